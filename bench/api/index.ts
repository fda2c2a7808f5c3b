// Measures the REST API on a large workspace, against bare express + objection and against itself on a tenth of the
// data.

import { hash, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { getPackageRoot } from '../../lib/paths.ts';
import { computeMedian } from '../median.ts';
import { startTempStack } from '../stack.ts';
import { compareVariants, printTableHeading, printTableRow } from '../table.ts';
import { seedBenchDatabase } from './seed.ts';
import { type BenchServer, CONNECTIONS, startBenchServer } from './server.ts';

const ROUNDS = 9;
const ROUND_MS = 500;
const SAMPLES = 41;

const getSeededId = (name: string) => hash('md5', name).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

async function measureRequestRate(server: BenchServer, getPath: (iteration: number) => string) {
  const start = performance.now();
  let requestCount = 0;
  const connections = Array.from({ length: CONNECTIONS }, async () => {
    while (performance.now() - start < ROUND_MS) await server.timeRequest(getPath(requestCount++));
  });
  await Promise.all(connections);
  return (requestCount * 1000) / (performance.now() - start);
}

const rareTerm = hash('md5', '777').slice(0, 10);
const QUERIES: [name: string, path: string, body?: object][] = [
  ['Endpoint search, common word', '/search/endpoints?q=invoices'],
  ['Endpoint search, one match', `/search/endpoints?q=${rareTerm}`],
  ['Endpoint search, no match', '/search/endpoints?q=nowhere'],
  ['Issue search, common word', '/search/issues?q=invoices&status=open,in-review'],
  ['Issue search, one match', `/search/issues?q=${rareTerm}`],
  ['First screen of unresolved issues', '/search/issues?status=open,in-review'],
  ['First screen of a status that none has', '/search/issues?status=false-positive&sort=newest'],
  ['First screen of one assignee', `/search/issues?status=open,in-review&assigneeId=${getSeededId('user1')}`],
  ['First screen of unassigned issues', '/search/issues?status=open,in-review&assigneeId=none'],
  ['First screen of overdue issues', '/search/issues?overdue=true'],
  ["One assignee's overdue issues", `/search/issues?overdue=true&assigneeId=${getSeededId('user1')}`],
  ['Comparison of two runs', `/pentests/${getSeededId('run1')}/comparison?baseId=${getSeededId('run0')}`],
  ["An issue's log, by level", '/issues/VULN-7/logs?level=warn'],
  ["A target's log", `/targets/${getSeededId('target7')}/logs`],
  ["Search in a target's log", `/targets/${getSeededId('target7')}/logs/search`, { query: 'answered 500' }],
  ["The end of a run's log", `/pentests/${getSeededId('run0')}/logs?tail=true`],
];

/** Lists every issue while a second caller keeps reading one. */
async function measureFullList(server: BenchServer) {
  for (let iteration = 0; iteration < 200; iteration++) await server.timeRequest('/issues/VULN-7');
  const before = await server.getMemoryMegabytes();
  let [isListing, peak] = [true, before];
  const reads: number[] = [];
  const repeatWhileListing = async (step: () => Promise<unknown>) => {
    while (isListing) await step().then(() => delay(10));
  };
  const [durationMs] = await Promise.all([
    server.timeRequest('/issues').finally(() => {
      isListing = false;
    }),
    repeatWhileListing(async () => reads.push(await server.timeRequest('/issues/VULN-7'))),
    repeatWhileListing(async () => {
      peak = Math.max(peak, await server.getMemoryMegabytes());
    }),
  ]);
  printTableHeading(
    'The whole issue list, ms',
    'Memory added, MB',
    'Other reads meanwhile',
    'Their median, ms',
    'Their slowest, ms',
  );
  printTableRow(
    ...[durationMs, peak - before, reads.length, computeMedian(reads), Math.max(...reads)].map((value) =>
      value.toFixed(0),
    ),
  );
}

export async function runBenchmark(args: string[]): Promise<void> {
  const { values } = parseArgs({ args, options: { quick: { type: 'boolean' } } });
  const size = values.quick ? 20_000 : 100_000;
  await using resources = new AsyncDisposableStack();
  const stack = resources.use(await startTempStack());

  console.error(`Seeding ${size} issues, ${size} endpoints and ${size * 10} log lines, and a tenth of that`);
  const [full, tenth] = await Promise.all([
    seedBenchDatabase(stack.databaseUrl, size),
    seedBenchDatabase(stack.databaseUrl, size / 10),
  ]);
  const startTracked = async (...serverArguments: Parameters<typeof startBenchServer>) =>
    resources.adopt(await startBenchServer(...serverArguments), (server) => server.stop());
  const settings = {
    PORT: '0',
    TEMPORAL_ADDRESS: stack.temporalAddress,
    SERVICE_MASTER_KEY: randomBytes(32).toString('base64'),
    SERVICE_API_REQUESTS_PER_MINUTE: '100000000',
  };
  const startAssayApi = ({ databaseUrl, key }: typeof full) =>
    startTracked([join(getPackageRoot(), 'cli/main.ts'), 'api'], { ...settings, DATABASE_URL: databaseUrl }, key);
  const assay = await startAssayApi(full);
  const small = await startAssayApi(tenth);
  const bare = await startTracked([join(import.meta.dirname, 'bare.ts'), full.databaseUrl, full.workspaceId], {});

  // First, while the process has not yet grown.
  await measureFullList(assay);

  printTableHeading('Milliseconds', `${size} issues`, 'A tenth', 'Ratio');
  for (const [name, ...request] of QUERIES)
    await compareVariants(name, [assay, small], SAMPLES, (server) => server.timeRequest(...request));

  printTableHeading('Requests a second', 'Assay', 'Bare', 'Ratio');
  const getIssuePath = (iteration: number) => `/issues/${getSeededId(`issue${((iteration * 7919) % size) + 1}`)}`;
  await compareVariants('One issue', [assay, bare], ROUNDS, (server) => measureRequestRate(server, getIssuePath));
  await compareVariants('1,000 issues', [assay, bare], ROUNDS, (server) =>
    measureRequestRate(server, () => '/issues?status=in-review'),
  );
}
