import { execFile } from 'node:child_process';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import type { Finding } from '../../contracts/finding.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { renderCurl } from '../../http/curl.ts';
import { stripSelector } from '../../http/endpoint-key.ts';
import { startLocalEngine } from '../local-engine.ts';
import { createReachApplication, getCasePath, type ReachCase } from './application.ts';

export interface ReachResult {
  name: string;
  reachCase: ReachCase;
  isFound: boolean;
  isFoundOnSafeTwin: boolean;
  /** The pasted commands got the statuses that the proof observed. */
  isCurlWorking: boolean;
}

async function isCurlWorking({ proof, observations }: Finding): Promise<boolean> {
  const { stdout } = await promisify(execFile)('bash', ['-c', renderCurl(proof)]);
  const statuses = [...stdout.matchAll(/^HTTP\/1\.1 (\d+)/gm)].map(([, status]) => Number(status));
  const printedSteps = proof.steps.filter(({ prerequisite, captures }) => !prerequisite && !captures?.length);
  return observations.every(
    ({ step, status }) => statuses[printedSteps.findIndex(({ name }) => name === step)] === status,
  );
}

/** Discovers the application in the browser, then runs each case's check on it and on its safe twin. */
export async function runReachCases(cases: ReachCase[]): Promise<ReachResult[]> {
  const { app, state } = createReachApplication(cases);
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const findings: Finding[] = [];
  const endpoints = new Map<string, EndpointSpec>();
  try {
    await using run = await startLocalEngine(origin, [], (finding) => findings.push(finding), {
      environment: 'disposable',
      onEndpoint: (endpoint) => endpoints.set(`${endpoint.method} ${stripSelector(endpoint.path)}`, endpoint),
    });
    await run.engine.discover({ known: [], schemaUrls: [], budgetMs: 600_000 });

    async function scanCases(isSafe: boolean) {
      state.isSafe = isSafe;
      const surface = [...endpoints.values()];
      const plans = await run.engine.plan({ surface });
      return await Array.fromAsync(cases, async ({ sink }, index) => {
        const endpoint = endpoints.get(`POST ${getCasePath(index)}`);
        if (!endpoint) return undefined;
        const objectives =
          plans[surface.indexOf(endpoint)]?.objectives.filter(({ checkId }) => checkId === sink.checkId) ?? [];
        await run.engine.test({ targetId: String(index), endpoint, objectives });
        return findings.splice(0)[0];
      });
    }
    const safeFindings = await scanCases(true);
    return await Array.fromAsync(await scanCases(false), async (finding, index) => {
      const reachCase = cases[index] as ReachCase;
      return {
        name: `${reachCase.sink.checkId} in ${reachCase.location.id} with token ${reachCase.tokenKind.id}`,
        reachCase,
        isFound: finding !== undefined,
        isFoundOnSafeTwin: safeFindings[index] !== undefined,
        isCurlWorking: finding !== undefined && (await isCurlWorking(finding)),
      };
    });
  } finally {
    server.close().closeAllConnections();
  }
}
