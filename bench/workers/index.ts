import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { importEndpoints } from '../../core/inventory/import.ts';
import { getPentestWorkflowId } from '../../core/scans/pentests/model.ts';
import { addMemorySettings } from '../../lib/portable/memory.js';
import { startTempStack } from '../stack.ts';
import { startWebhookFixture, type WebhookFixture } from '../webhooks/fixture.ts';
import { startRedirectSite } from './site.ts';

/** A workspace whose every run tests one endpoint of the site. */
async function createRunner(fixture: WebhookFixture, url: string) {
  const tenant = await fixture.createTenant();
  const { endpoints } = await tenant.createTestableApp({ url, endpoints: ['/away?next=/'] });
  return () => tenant.runPentest({ endpointIds: endpoints.map(({ id }) => id) }, 600_000);
}

/** Measures runs per minute, with one sandbox per worker and a target whose latency dominates the duration. */
async function measureThroughput(fixture: WebhookFixture, workers: number, runs: number) {
  const site = await startRedirectSite(400);
  const workerProcesses = await Promise.all(
    Array.from({ length: workers }, () => fixture.startWorker(addMemorySettings({ SERVICE_MAX_SANDBOXES: '1' }))),
  );
  const runners = await Promise.all(Array.from({ length: runs }, () => createRunner(fixture, site.url)));
  const startedAt = performance.now();
  await Promise.all(runners.map((run) => run()));
  const perMinute = (runs * 60_000) / (performance.now() - startedAt);
  await Promise.all([site.close(), ...workerProcesses.map(({ stop }) => stop('SIGTERM'))]);
  return perMinute;
}

/** One worker's resident memory after each quarter of the runs, and then the history of one very large run. */
async function measureLongRunUsage(fixture: WebhookFixture, runs: number, endpoints: number) {
  const [site, worker] = await Promise.all([startRedirectSite(0), fixture.startWorker(addMemorySettings({}))]);
  const runners = await Promise.all([1, 2].map(() => createRunner(fixture, site.url)));
  const megabytes = [];
  for (let completedRuns = 0; completedRuns < runs;) {
    completedRuns += (await Promise.all(runners.map((run) => run()))).length;
    if (completedRuns % (runs / 4)) continue;
    megabytes.push(
      Math.round(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${worker.child.pid}/status`, 'utf8'))?.[1]) / 1024),
    );
  }

  const tenant = await fixture.createTenant();
  const { app } = await tenant.createTestableApp({ url: site.url });
  const paths = Object.fromEntries(Array.from({ length: endpoints }, (_, index) => [`/page-${index}x`, { get: {} }]));
  await importEndpoints(fixture.core, tenant.actor, app.id, Buffer.from(JSON.stringify({ openapi: '3.1.0', paths })));
  const { id, coverage } = await tenant.runPentest({ scanLevel: 'full' }, 600_000);
  const { historyLength } = await fixture.core.temporal.workflow.getHandle(getPentestWorkflowId(id)).describe();
  site.close();
  return { megabytes, targets: coverage.total, historyLength };
}

export async function runBenchmark(args: string[]): Promise<void> {
  const { quick, only } = parseArgs({ args, options: { quick: { type: 'boolean' }, only: { type: 'string' } } }).values;
  if (!['throughput', 'memory'].includes(only ?? 'memory')) throw new Error('--only takes throughput or memory');
  await using resources = new AsyncDisposableStack();
  resources.use(await startTempStack());
  const fixture = resources.adopt(await startWebhookFixture(), ({ close }) => close());

  if (only !== 'memory') {
    const rounds = quick ? 1 : 3;
    const [oneWorkerRate, fourWorkerRate] = [
      await measureThroughput(fixture, 1, rounds),
      await measureThroughput(fixture, 4, 4 * rounds),
    ];
    console.log(
      `Runs a minute: ${oneWorkerRate.toFixed(1)} with one worker, ${fourWorkerRate.toFixed(1)} with four; ratio ${(fourWorkerRate / oneWorkerRate).toFixed(2)}`,
    );
  }
  if (only === 'throughput') return;
  const runs = quick ? 16 : 200;
  const { megabytes, targets, historyLength } = await measureLongRunUsage(fixture, runs, quick ? 100 : 1000);
  console.log(`A worker's memory after each quarter of ${runs} runs: ${megabytes.join(', ')} MB`);
  console.log(`The history of a run with ${targets} targets: ${historyLength} events`);
}
