// Scans endpoints that have no vulnerability, and whose content, status or latency is random.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { parseArgs } from 'node:util';
import type { Finding } from '../../contracts/finding.ts';
import { startLocalEngine } from '../local-engine.ts';
import { printTableHeading, printTableRow } from '../table.ts';
import { createNoisyApplication, getNoiseKind, listEndpoints, NOISE_KIND_NAMES } from './application.ts';

const CONCURRENCY = 50;

/** Runs every planned check on the noisy endpoints with these `indexes`. */
export async function scanNoisyEndpoints(indexes: number[], seed: number) {
  await using server = createServer(createNoisyApplication(seed)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const requestPaths: string[] = [];
  server.on('request', ({ url = '' }) => requestPaths.push(url.replace(/\?.*/s, '')));
  const findings: Finding[] = [];
  await using run = await startLocalEngine(origin, [], (finding) => findings.push(finding));
  const surface = listEndpoints(origin, indexes);
  const plans = await run.engine.plan({ surface });
  const testedPaths: string[] = [];
  const queue = surface.entries();
  async function testQueuedEndpoints() {
    for (const [index, endpoint] of queue) {
      const objectives = plans[index]?.objectives ?? [];
      const { tested } = await run.engine.test({ targetId: endpoint.path, endpoint, objectives });
      if (tested) testedPaths.push(endpoint.path);
    }
  }
  await Promise.all(Array.from({ length: CONCURRENCY }, testQueuedEndpoints));
  const falseFindings = findings.filter(({ cvss }) => cvss.score >= 4);
  return { paths: surface.map(({ path }) => path), testedPaths, requestPaths, falseFindings };
}

export async function runBenchmark(args: string[]) {
  const { values } = parseArgs({
    args,
    options: { endpoints: { type: 'string', default: '1000' }, seed: { type: 'string', default: '1' } },
  });
  const { paths, testedPaths, requestPaths, falseFindings } = await scanNoisyEndpoints(
    Array.from({ length: Number(values.endpoints) }, (_, index) => index),
    Number(values.seed),
  );
  const columns = [paths, testedPaths, requestPaths, falseFindings.map(({ endpoint }) => endpoint?.path ?? '')];
  printTableHeading('Noise', 'endpoints', 'tested', 'requests', 'findings above low');
  for (const kind of NOISE_KIND_NAMES)
    printTableRow(
      kind,
      ...columns.map((column) => String(column.filter((path) => getNoiseKind(path) === kind).length)),
    );
  if (falseFindings.length > 0)
    throw new Error(`These findings are false: ${falseFindings.map(({ name }) => name).join('; ')}`);
}
