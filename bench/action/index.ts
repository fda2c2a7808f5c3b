import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposableSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { load as parseYaml } from 'js-yaml';
import { getPackageRoot } from '../../lib/paths.ts';
import { compareVariants, printTableHeading } from '../table.ts';

/** The last commit whose Action installed npm packages. */
const BASE_COMMIT = 'ce65adf';

interface ActionMetadata {
  runs: { main?: string; steps?: { run?: string }[] };
}

/** Returns the command that GitHub's runner starts for the Action in `directory`. It omits a `setup-node` step. */
function buildActionCommand(directory: string): [program: string, args: string[]] {
  const { runs } = parseYaml(readFileSync(join(directory, 'action.yml'), 'utf8')) as ActionMetadata;
  if (runs.main) return [process.execPath, [join(directory, runs.main)]];
  return ['bash', ['-ec', runs.steps?.at(-1)?.run ?? '']];
}

/** Unpacks `commit`, as the runner does, and returns the milliseconds from the Action's start to its first request. */
async function measureTimeToFirstRequest(commit: string): Promise<number> {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'assay-action-'));
  const archivePath = join(directory.path, 'action.tar');
  execFileSync('git', ['archive', '--output', archivePath, commit], { cwd: getPackageRoot() });
  execFileSync('tar', ['-xf', archivePath], { cwd: directory.path });

  let requestedAt: number | undefined;
  await using server = createServer((_request, response) => {
    requestedAt ??= performance.now();
    response.writeHead(401).end('{"error":"The benchmark ends here"}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const apiUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/api/v1`;
  const env = {
    ...process.env,
    GITHUB_ACTION_PATH: directory.path,
    SERVICE_CACHE_DIR: join(directory.path, 'cache'),
    NODE_COMPILE_CACHE: undefined,
    no_proxy: '127.0.0.1',
    'INPUT_API-URL': apiUrl,
    'INPUT_API-KEY': 'key',
    SERVICE_API_URL: apiUrl,
    SERVICE_API_KEY: 'key',
  };

  const [program, args] = buildActionCommand(directory.path);
  const startedAt = performance.now();
  const child = spawn(program, args, { env, cwd: directory.path, stdio: ['ignore', 'ignore', 'pipe'] });
  const [stderr] = await Promise.all([text(child.stderr), once(child, 'close')]);
  if (requestedAt === undefined) throw new Error(`The Action of ${commit} sent no request:\n${stderr.slice(-2000)}`);
  return requestedAt - startedAt;
}

export async function runBenchmark(args: string[]): Promise<void> {
  printTableHeading('Measure', 'HEAD', BASE_COMMIT, 'Ratio');
  const iterations = args.includes('--quick') ? 1 : 4;
  await compareVariants(
    'Milliseconds to the first API call',
    ['HEAD', BASE_COMMIT],
    iterations,
    measureTimeToFirstRequest,
  );
  console.log('\nGoal: a ratio under 0.2.');
}
