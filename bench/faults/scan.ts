import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import * as fc from 'fast-check';
import pLimit from 'p-limit';
import type { Credential } from '../../contracts/credentials.ts';
import type { Finding } from '../../contracts/finding.ts';
import { startLocalEngine } from '../local-engine.ts';
import {
  createFaultyApplication,
  FAULTS,
  type FaultSchedule,
  listEndpoints,
  PASSWORD_CREDENTIAL,
  TOKEN_CREDENTIAL,
} from './application.ts';

/** Cases spend most of their time waiting for a recovery. */
const CONCURRENT_CASE_COUNT = 8;

/** Starts the application on loopback. Each scan and retest gets a new engine behind the real gateway. */
export async function startFixture() {
  const { app, state, database } = createFaultyApplication();
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const surface = listEndpoints(origin);

  async function startEngine(credentials: Credential[], schedule: FaultSchedule | undefined) {
    const findings = new Map<string | undefined, Finding>();
    state.schedule = undefined;
    const run = await startLocalEngine(origin, credentials, (finding) => findings.set(finding.endpoint?.path, finding));
    const { engine } = run;
    await engine.signIn({ surface });
    await engine.plan({ surface });
    Object.assign(state, { schedule, requestCount: 0 });
    return { ...run, findings };
  }

  return {
    state,
    database,
    origin,
    surface,
    [Symbol.dispose]: () => server.close().closeAllConnections(),

    async scan(schedule?: FaultSchedule, credentials = [TOKEN_CREDENTIAL]) {
      await using run = await startEngine(credentials, schedule);
      const objectives = [{ checkId: 'sql-injection', text: '' }];
      const results = await Promise.all(
        surface.map((endpoint) => run.engine.test({ targetId: endpoint.path, endpoint, objectives })),
      );
      const gaps = results.flatMap(({ notTested }) => notTested).filter(({ incomplete }) => incomplete);
      return { findings: run.findings, results, gaps, requestCount: state.requestCount };
    },

    async retest(finding: Finding, schedule?: FaultSchedule, credentials = [TOKEN_CREDENTIAL]) {
      await using run = await startEngine(credentials, schedule);
      const endpoint = surface.find(({ path }) => path === finding.endpoint?.path) ?? null;
      return await run.engine.retest({ finding, endpoint });
    },
  };
}

/** Runs `caseCount` seeded cases, each on a new application, and returns the outcomes of their scans and retests. */
export async function runFaultCases(caseCount: number, seed: number) {
  using undisturbedFixture = await startFixture();
  const undisturbed = await undisturbedFixture.scan();
  const cases = fc.record({
    fault: fc.constantFrom(...FAULTS),
    startIndex: fc.nat(undisturbed.requestCount),
    length: fc.oneof(fc.constant(null), fc.integer({ min: 1, max: 5 }), fc.integer({ min: 6, max: 60 })),
    credential: fc.constantFrom<Credential>(TOKEN_CREDENTIAL, PASSWORD_CREDENTIAL),
    finding: fc.constantFrom(...[...undisturbed.findings.keys()].sort().map((path) => undisturbed.findings.get(path))),
    retestStartIndex: fc.nat(8),
  });
  const samples = await fc.sample(fc.noBias(cases), { numRuns: caseCount, seed });
  return await pLimit(CONCURRENT_CASE_COUNT).map(
    samples,
    async ({ credential, finding, retestStartIndex, ...schedule }) => {
      using fixture = await startFixture();
      const { findings, gaps } = await fixture.scan(schedule, [credential]);
      const movedFinding = JSON.parse(JSON.stringify(finding).replaceAll(undisturbedFixture.origin, fixture.origin));
      const verdict = await fixture.retest(movedFinding, { ...schedule, startIndex: retestStartIndex }, [credential]);
      const hasFoundAll = undisturbed.findings.keys().every((path) => findings.has(path));
      const outcome = gaps.length > 0 ? 'incomplete' : hasFoundAll ? 'found all' : 'missed';
      const isRetestFixed = verdict.stillExists === false;
      return { ...schedule, credentialType: credential.type, outcome, reason: gaps[0]?.reason, isRetestFixed };
    },
  );
}
