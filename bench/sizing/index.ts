// Measures what one typical pentest costs each component. CPU time and bytes are reliable even on a busy machine.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import type { Db } from '../../core/platform/db/connect.ts';
import { getPentestWorkflowId } from '../../core/scans/pentests/model.ts';
import { addMemorySettings } from '../../lib/portable/memory.js';
import { parsePid } from '../../lib/portable/processes.js';
import { startGeneratedApp, TOKENS } from '../scale/app.ts';
import { getCpuSeconds, watchResourceUsage } from '../scale/usage.ts';
import { startTempStack } from '../stack.ts';
import { printTableHeading, printTableRow } from '../table.ts';
import { startWebhookFixture } from '../webhooks/fixture.ts';

const ENDPOINTS = 100;

async function queryStorageUsage(db: Db) {
  const { rows } = await db.raw(
    `select pg_database_size(current_database()) / 1e6 as stored, pg_total_relation_size('logs') / 1e6 as logs,
            (pg_current_wal_lsn() - '0/0') / 1e6 as wal, (select count(*) from logs) as lines,
            pg_snapshot_xmax(pg_current_snapshot())::text as writes`,
  );
  return rows[0];
}

export async function runBenchmark(args: string[]): Promise<void> {
  const { quick } = parseArgs({ args, options: { quick: { type: 'boolean' } } }).values;
  const runs = quick ? 2 : 8;
  await using resources = new AsyncDisposableStack();
  const { dataDir } = resources.use(await startTempStack());
  const fixture = resources.adopt(await startWebhookFixture(), ({ close }) => close());
  const app = resources.adopt(await startGeneratedApp(ENDPOINTS), ({ close }) => close());
  const pid = Number((await fixture.startWorker(addMemorySettings({}))).child.pid);
  const readServerPid = (name: string) =>
    parsePid(JSON.parse(readFileSync(join(dataDir, name, 'instance.json'), 'utf8')).identity);

  const tenant = await fixture.createTenant();
  const credentials = Object.entries(TOKENS).map(([role, token]) => ({ role, type: 'bearer', token }));
  await tenant.createTestableApp({ url: app.url, domain: { environment: 'disposable', credentials } });
  await fixture.subscribe(tenant);
  async function runFullPentest() {
    const { id, coverage } = await tenant.runPentest({ scanLevel: 'full' }, 600_000);
    if (!coverage.complete || coverage.tested < ENDPOINTS) throw new Error('A run did not test the whole application');
    return id;
  }
  async function readCounters() {
    const { stored, logs, wal, lines, writes } = await queryStorageUsage(fixture.core.db);
    return Object.entries({
      'Requests to the target': app.getRequestCount(),
      "PostgreSQL's processor time, s": getCpuSeconds(readServerPid('postgres')),
      "Temporal's processor time, s": getCpuSeconds(readServerPid('temporal')),
      'Transactions that write': writes,
      'Log lines': lines,
      'Database growth, MB': stored,
      'Of that, run logs, MB': logs,
      'Write-ahead log, MB': wal,
    }).map(([name, value]) => ({ name, value: Number(value) }));
  }

  // The first run creates the endpoints, and warms the worker up.
  const firstRunId = await runFullPentest();
  const [before, workerBefore] = [await readCounters(), getCpuSeconds(pid, { excludeChildren: true })];
  const stopWatching = watchResourceUsage(pid);
  for (let runIndex = 0; runIndex < runs; runIndex++) await runFullPentest();
  const { engine, worker } = stopWatching();

  printTableHeading(`A pentest of ${ENDPOINTS} endpoints`, `Mean of ${runs}`);
  printTableRow("The worker's processor time, s", ((worker.seconds - workerBefore) / runs).toFixed(1));
  printTableRow("The sandboxes' processor time, s", (engine.seconds / runs).toFixed(1));
  for (const [index, { name, value }] of (await readCounters()).entries())
    printTableRow(name, ((value - (before[index]?.value ?? 0)) / runs).toFixed(1));
  const { historyLength, historySize } = await fixture.core.temporal.workflow
    .getHandle(getPentestWorkflowId(firstRunId))
    .describe();
  printTableRow('Workflow history', `${historyLength} events, ${Math.round(Number(historySize) / 1000)} kB`);
  printTableRow(
    'Peak memory of the worker and of a sandbox, MB',
    `${worker.megabytes.toFixed(0)} and ${engine.megabytes.toFixed(0)}`,
  );
}
