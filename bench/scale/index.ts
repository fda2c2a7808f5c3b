import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import { z } from 'zod';
import { Coverage } from '../../contracts/coverage.ts';
import { startGeneratedApp, TOKENS } from './app.ts';
import { watchResourceUsage } from './usage.ts';

const Output = z.object({
  pentest: z.object({ coverage: Coverage, startedAt: z.coerce.date(), completedAt: z.coerce.date() }),
  issues: z.array(z.unknown()),
});

async function measureScan(endpoints: number, directory: string) {
  const app = await startGeneratedApp(endpoints);
  try {
    const command = [join(import.meta.dirname, '../../bin/assay.js'), 'scan', app.url, '--json'];
    const settings = { SERVICE_DATA_DIR: join(directory, 'data'), SERVICE_SANDBOX: 'bubblewrap' };
    const unset = { DATABASE_URL: undefined, TEMPORAL_ADDRESS: undefined, SERVICE_MODEL: undefined };
    const start = performance.now();
    const child = spawn(process.execPath, [...command, '--config', join(directory, 'config.json')], {
      env: { ...process.env, ...settings, ...unset },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const stopWatching = watchResourceUsage(child.pid ?? 0);
    const [json, log] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    const { engine, worker } = stopWatching();
    if (!json.trim()) throw new Error(`assay scan gave no result:\n${log.slice(-2000)}`);
    const { pentest, issues } = Output.parse(JSON.parse(json));
    const { complete, tested } = pentest.coverage;
    if (!complete || tested < endpoints)
      throw new Error(`The scan tested ${tested} of ${endpoints}:\n${log.slice(-2000)}`);
    return {
      tested,
      issues: issues.length,
      requests: app.getRequestCount(),
      'command s': (performance.now() - start) / 1000,
      'run s': (pentest.completedAt.getTime() - pentest.startedAt.getTime()) / 1000,
      'engine CPU s': engine.seconds,
      'worker CPU s': worker.seconds,
      'engine MB': engine.megabytes,
      'worker MB': worker.megabytes,
    };
  } finally {
    app.close();
  }
}

/** Scans a generated application at two sizes, one ten times the other. */
export async function runBenchmark(args: string[]) {
  const { values } = parseArgs({ args, options: { quick: { type: 'boolean' } } });
  const size = values.quick ? 20 : 100;
  const directory = mkdtempSync(join(tmpdir(), 'assay-scale-'));
  try {
    // PostgreSQL runs as another user when this one is root.
    chmodSync(directory, 0o755);
    const credentials = Object.entries(TOKENS).map(([role, token]) => ({ role, type: 'bearer', token }));
    const config = { environment: 'disposable', requestsPerSecond: 10_000, credentials };
    writeFileSync(join(directory, 'config.json'), JSON.stringify(config));
    // The first scan also creates the database, which would distort the ratio.
    await measureScan(5, directory);
    const [small, large] = [await measureScan(size, directory), await measureScan(10 * size, directory)];
    const round = (value: number) => Number(value.toFixed(1));
    const rows = (Object.keys(small) as (keyof typeof small)[]).map((key) => [
      key,
      { small: round(small[key]), large: round(large[key]), ratio: small[key] && round(large[key] / small[key]) },
    ]);
    console.table(Object.fromEntries(rows));
    console.log('Goals: the time ratio at most 12, and the engine under 300 MB.');
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}
