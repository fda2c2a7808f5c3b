import { raw } from 'objection';
import type { Issue } from '../issues/model.ts';
import type { Db } from '../platform/db/connect.ts';
import { getModelUsage } from './objectives/usage.ts';
import type { Pentest, PentestApp } from './pentests/model.ts';
import { queryPentestApps } from './pentests/pentests.ts';
import { queryTargets } from './pentests/targets.ts';

/** What `loadTestedScope` needs besides `ROW_COLUMNS`. A site-wide check logs to the run, not a target. */
export const TESTED_SCOPE_COLUMNS = [
  'endpointId',
  'foundAt',
  'proof',
  'sourceRef',
  raw('exists (select from pentests where pentests.id = log_subject_id)').as('isSiteWide'),
];
export type TestedScopeIssue = Issue & { isSiteWide: boolean };

const formatRouteKey = (route: { applicationId: string | null; method: string | null; path: string | null }) =>
  `${route.applicationId} ${route.method} ${route.path}`;

function wasSourceAnalysed(pentest: Pentest, app: PentestApp, { file, kind }: NonNullable<Issue['sourceRef']>) {
  const isFullScope = pentest.scanType === 'whitebox' && !pentest.fixedScope && !app.narrowed;
  const hasGap = app.sourceGaps.some(({ incomplete, item }) => incomplete || item === file || kind === 'dependency');
  return pentest.status === 'completed' && isFullScope && !hasGap;
}

/**
 * Returns a predicate for whether `pentest` tested for an issue of `base`, so that not detecting it is evidence. It
 * returns false whenever the run's records do not show that.
 */
export async function loadTestedScope(db: Db, pentest: Pentest, base: Pentest) {
  const ref = { workspaceId: pentest.workspaceId, pentestId: pentest.id };
  const [apps, targets, modelUsage, baseModelUsage] = await Promise.all([
    queryPentestApps(db, ref),
    queryTargets(db, ref)
      .where({ status: 'completed' })
      .select('applicationId', 'endpointId', 'method', 'path', 'notTested'),
    getModelUsage(db, pentest.id),
    getModelUsage(db, base.id),
  ]);
  const appsById = new Map<string | null, PentestApp>(apps.map((app) => [app.applicationId, app]));
  const gapsByEndpointId = new Map(targets.map(({ endpointId, notTested }) => [endpointId, notTested]));
  const gapsByRoute = new Map(targets.map((target) => [formatRouteKey(target), target.notTested]));

  /** Returns the gaps of the step that tests for `issue`, or nothing if that step did not finish. */
  function findStepGaps(issue: TestedScopeIssue, app: PentestApp) {
    const location = issue.getProofLocation();
    if (!location.path || issue.isSiteWide) return app.siteGaps;
    return issue.endpointId && !issue.foundAt
      ? gapsByEndpointId.get(issue.endpointId)
      : gapsByRoute.get(formatRouteKey(location));
  }

  return function wasTested(issue: TestedScopeIssue): boolean {
    const app = appsById.get(issue.getProofLocation().applicationId);
    if (!app || app.error || app.setup?.disabledChecks?.includes(issue.checkId)) return false;
    if (!issue.proof) return issue.sourceRef !== null && wasSourceAnalysed(pentest, app, issue.sourceRef);
    // The base's model may have reached what the built-in checks alone cannot.
    if (baseModelUsage && !modelUsage) return false;
    const hasRoles = issue.proof.steps.every(({ role }) => !role || app.setup?.roles.includes(role));
    const gaps = findStepGaps(issue, app);
    if (!hasRoles || !gaps) return false;
    return !gaps.some(({ checkIds }) => checkIds?.includes(issue.checkId) ?? true);
  };
}
