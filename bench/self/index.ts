// Assay on Assay: `assay scan` tests the API and the console of a second service, with three roles.
import { spawn } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import type { Request, Response } from 'express';
import { workspaceScopedRoutes } from '../../api/routes/index.ts';
import { startDnsResponder } from '../../cli/scan/dns-responder.ts';
import { openService } from '../../cli/service.ts';
import type { Report } from '../../contracts/report.ts';
import { accountRoutes } from '../../contracts/rest/account.ts';
import { readSettings } from '../../core/platform/config.ts';
import { getPackageRoot } from '../../lib/paths.ts';
import { printTableHeading, printTableRow } from '../table.ts';
import { seedSelfScanTarget } from './target.ts';

async function runAssay(dataDir: string, ...args: string[]): Promise<Pick<Report, 'pentest' | 'issues'>> {
  const overrides = {
    SERVICE_DATA_DIR: dataDir,
    SERVICE_ADVISORIES_URL: 'off',
    DATABASE_URL: '',
    TEMPORAL_ADDRESS: '',
  };
  const child = spawn(process.execPath, [join(getPackageRoot(), 'cli/main.ts'), ...args, '--json'], {
    env: { ...process.env, ...overrides },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [json] = await Promise.all([text(child.stdout), once(child, 'close')]);
  if (!json.trim()) throw new Error(`assay ${args[0]} gave no result`);
  return JSON.parse(json);
}

/** Records the route and status of every response that this process sends while `callback` runs. */
async function recordResponses<Result>(callback: () => Promise<Result>) {
  const responses: { route: string; status: number }[] = [];
  function recordResponse(message: unknown) {
    const { request, response } = message as { request: Request; response: Response };
    responses.push({ route: `${request.method} ${request.route?.path}`, status: response.statusCode });
  }
  subscribe('http.server.response.finish', recordResponse);
  return { responses, ...(await callback().finally(() => unsubscribe('http.server.response.finish', recordResponse))) };
}

/** The target is disposable, so these actions are allowed although they are classified as unsafe. */
const ALLOWED_ACTIONS = ['POST /api/v1/api-keys', 'POST /api/v1/members/invitations', 'PATCH /api/v1/domains/*'];
/** With a second workspace, the owner would have to name one in each request. */
const DISALLOWED_ACTIONS = 'Never POST /api/v1/account/workspaces';

export async function runBenchmark(args: string[]): Promise<void> {
  const { values } = parseArgs({
    args,
    options: { report: { type: 'string' }, seconds: { type: 'string', default: '600' } },
  });
  await using resources = new AsyncDisposableStack();
  const directory = await mkdtemp(join(tmpdir(), 'assay-bench-'));
  resources.defer(() => rm(directory, { recursive: true, force: true }));
  const [targetDataDir, scannerDataDir, configFile] = [
    join(directory, 'target'),
    join(directory, 'scanner'),
    join(directory, 'scan.json'),
  ];

  await runAssay(targetDataDir, 'demo');
  // No name resolves and no worker runs, so no input from the scanner can make the target send a request.
  const dns = await startDnsResponder();
  resources.defer(dns.close);
  const env = {
    PORT: '0',
    SERVICE_DATA_DIR: targetDataDir,
    SERVICE_DNS_SERVERS: dns.address,
    SERVICE_LOG_LEVEL: 'error',
  };
  const { core, close } = await openService(readSettings(env), { api: true });
  resources.defer(close);
  const origin = core.config.publicUrl;
  const config = {
    environment: 'disposable',
    requestsPerSecond: 400,
    maxDurationSeconds: Number(values.seconds),
    allowedActions: ALLOWED_ACTIONS,
    disallowedActions: DISALLOWED_ACTIONS,
    credentials: await seedSelfScanTarget(core),
    schemas: [`${origin}/api/v1/openapi.json`],
  };
  await writeFile(configFile, JSON.stringify(config));

  const report = values.report ? ['--report', values.report] : [];
  const startedAt = performance.now();
  const { pentest, issues, responses } = await recordResponses(() =>
    runAssay(scannerDataDir, 'scan', origin, '--config', configFile, ...report),
  );
  const { tested, total, complete } = pentest.coverage;
  const declared = [...workspaceScopedRoutes, ...Object.values(accountRoutes)].map(
    ({ method, path }) => `${method.toUpperCase()} ${path}`,
  );
  const reached = new Set(responses.flatMap(({ route, status }) => (status < 300 ? route : [])));
  const failed = responses.filter(({ status }) => status >= 500);

  printTableHeading('Assay on Assay', 'Result');
  printTableRow('Findings', `${issues.length}`);
  printTableRow('Responses with a 5xx status', `${failed.length} of ${responses.length}`);
  printTableRow('Endpoints tested', `${tested} of ${total}, ${complete ? 'complete' : 'incomplete'}`);
  printTableRow(
    'REST routes that returned 2xx',
    `${declared.filter((route) => reached.has(route)).length} of ${declared.length}`,
  );
  printTableRow('Seconds of the scan', ((performance.now() - startedAt) / 1000).toFixed(0));
  for (const { severity, name } of issues) console.log(`Found: ${severity} ${name}`);
  for (const route of new Set(failed.map(({ route }) => route))) console.log(`Failed: ${route}`);
  if (issues.length || failed.length || pentest.status !== 'completed') process.exitCode = 1;
}
