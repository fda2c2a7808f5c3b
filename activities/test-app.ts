import { SITE_CHECK_IDS } from '../contracts/check-ids.ts';
import type { TestResult } from '../contracts/engine.ts';
import { createGap, type GapCode } from '../contracts/gap-codes.ts';
import type { PentestAppRef } from '../contracts/workflows.ts';
import { queryAppEndpoints } from '../core/inventory/endpoints/app-endpoints.ts';
import type { Endpoint } from '../core/inventory/endpoints/model.ts';
import { loadAppScope } from '../core/inventory/scope.ts';
import type { Db } from '../core/platform/db/connect.ts';
import { setPentestPhase } from '../core/scans/pentests/lifecycle.ts';
import type { Pentest } from '../core/scans/pentests/model.ts';
import { findPentestApp, getPentest } from '../core/scans/pentests/pentests.ts';
import { markRequiredBaseline, recordAcceptedBaseline } from '../core/scans/pentests/required-baselines.ts';
import { openPentestApp } from '../core/scans/pentests/scan-counters.ts';
import {
  addTargets,
  finishTarget,
  queryUnfinishedTargets,
  skipTargets,
  startTarget,
} from '../core/scans/pentests/targets.ts';
import { SandboxDeadlineError } from '../sandbox/index.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { planEndpoints } from './discover.ts';
import { scheduleByRisk, splitIntoPhases } from './schedule.ts';
import { type ScanSessionOptions, withScanSession } from './session.ts';
import { openSourceMap } from './source-map.ts';
import { testTargets } from './test-targets.ts';

/** A target that was running during this many failed attempts may be their cause, so it is tested last. */
const DEPRIORITIZE_AFTER_ATTEMPTS = 3;

const DEADLINE_CAUSE = 'The run reached its deadline';

function getSkipReason(pentest: Pentest, endpoint: Endpoint | undefined): [GapCode, string] | undefined {
  if (!endpoint) return ['excluded', 'The endpoint was deleted'];
  if (endpoint.excludedFromScan) {
    return ['excluded', `Excluded from scans${endpoint.exclusionReason ? `: ${endpoint.exclusionReason}` : ''}`];
  }
  if (pentest.previewUrl && endpoint.origin) return ['excluded', `It is on ${endpoint.origin}, not on the preview`];
  return undefined;
}

/** Returns the targets that remain to be tested, riskiest first. The others are marked as skipped, with a reason. */
async function selectPendingTargets(db: Db, ref: PentestAppRef, pentest: Pentest, endpoints: Endpoint[]) {
  const byId = new Map(endpoints.map((endpoint) => [endpoint.id, endpoint]));
  const pendingTargets = [];
  for (const target of await queryUnfinishedTargets(db, ref)) {
    const endpoint = byId.get(target.endpointId);
    const skipReason = getSkipReason(pentest, endpoint);
    if (skipReason) await skipTargets(queryUnfinishedTargets(db, ref).where({ id: target.id }), ...skipReason);
    else if (endpoint) pendingTargets.push({ target, endpoint, riskScore: endpoint.riskScore });
  }
  const { selected, skipped } = scheduleByRisk(pendingTargets, pentest.scanLevel);
  const ids = skipped.map(({ target }) => target.id);
  await skipTargets(
    queryUnfinishedTargets(db, ref).whereRaw('id = any(?)', [ids]),
    'low-priority',
    'Not among the riskiest endpoints',
  );
  const getRetryPenalty = ({ target }: (typeof selected)[number]) =>
    Number(target.attempt >= DEPRIORITIZE_AFTER_ATTEMPTS);
  return selected.sort((a, b) => getRetryPenalty(a) - getRetryPenalty(b));
}

/** Tests one app in one sandbox. Each result is stored at once, so a retry on any worker does only what is left. */
export async function testPentestApp(deps: ActivityDependencies, ref: PentestAppRef): Promise<void> {
  const { core } = deps;
  const { db } = core;
  const pentest = await getPentest(db, ref);
  if (!pentest.isActive()) return;
  const app = await loadAppScope(core, ref.workspaceId, ref.applicationId, pentest.previewUrl);
  const { pentestApp, scanCounters } = await openPentestApp(db, ref, app);
  const sourceMap = await openSourceMap(deps, ref);
  const endpoints = await queryAppEndpoints(db, app.app);
  const fixedScope = pentest.fixedScope || pentestApp.narrowed;
  if (!fixedScope) await addTargets(db, ref, endpoints);
  await setPentestPhase(db, ref, 'testing');

  // Named endpoints are the whole scope, so the checks that concern the whole site do not run.
  let areSiteChecksPending = !fixedScope && pentestApp.siteGaps === null;
  const options: ScanSessionOptions = {
    app,
    scanCounters,
    runId: ref.pentestId,
    deadline: pentest.getDeadline(app.app),
    surface: endpoints.map((endpoint) => endpoint.toSpec(app.origin)),
    onRequest: sourceMap.onRequest,
    handlers: {
      finding: async (report) => void (await sourceMap.recordFinding({ ...ref, ...report, primaryOrigin: app.origin })),
    },
  };

  try {
    await withScanSession(deps, options, async ({ engine, masker, log }) => {
      await planEndpoints(db, engine, app, endpoints);
      const chosen = await selectPendingTargets(db, ref, pentest, endpoints);
      const assignments = chosen.map(({ target, endpoint }) => ({
        targetId: target.id,
        endpoint: endpoint.toSpec(app.origin),
        objectives: endpoint.objectives,
        repeatsSiteChecks: !fixedScope,
        onStart() {
          const message = [
            `Testing ${target.getDisplayName()}`,
            ...endpoint.objectives.map(({ text }) => `- ${text}`),
          ].join('\n');
          log({ subjectId: target.id, level: 'info', role: 'system', message });
          return startTarget(db, target, endpoint.objectives).execute();
        },
        async onFinish(result: TestResult) {
          const context = { pentest, pentestApp, endpoint };
          await recordAcceptedBaseline(db, context, result);
          await finishTarget(db, target, markRequiredBaseline(context, masker.maskDeep(result)));
        },
      }));
      async function testOrigins() {
        const results = await Promise.all(app.setup.origins.map(({ origin }) => engine.testSite({ origin })));
        await findPentestApp(db, ref).patch({
          siteGaps: masker.maskDeep(results.flatMap(({ notTested }) => notTested)),
          siteCheckIds: results.some(({ tested }) => tested) ? SITE_CHECK_IDS : [],
        });
        areSiteChecksPending = false;
        return results.every(({ tested }) => tested);
      }

      const mustRetrySiteChecks = areSiteChecksPending && !(await testOrigins());
      for (const phase of splitIntoPhases(assignments, app.scope)) await testTargets(engine, phase);
      // The endpoints' responses can show that an origin works although its home page does not.
      if (mustRetrySiteChecks) await testOrigins();
    });
  } catch (error) {
    if (!(error instanceof SandboxDeadlineError)) throw error;
    await skipTargets(queryUnfinishedTargets(db, ref), 'deadline', DEADLINE_CAUSE);
    if (areSiteChecksPending)
      await findPentestApp(db, ref).patch({
        siteGaps: [createGap(`Site-wide checks of ${pentestApp.name}`, 'deadline', DEADLINE_CAUSE)],
      });
  }
}
