import { randomUUID } from 'node:crypto';
import { raw } from 'objection';
import type { CoverageGap } from '../contracts/coverage.ts';
import type { RetestVerdict } from '../contracts/finding.ts';
import { createGap } from '../contracts/gap-codes.ts';
import type { Snapshot } from '../contracts/repository.ts';
import { isWithinSourcePaths } from '../contracts/repository.ts';
import type { AppRef, DiscoveryRef, PentestAppRef, RetestRef } from '../contracts/workflows.ts';
import { getApp } from '../core/inventory/apps/apps.ts';
import { queryAppEndpoints } from '../core/inventory/endpoints/app-endpoints.ts';
import type { Issue } from '../core/issues/model.ts';
import { findAnalysis, saveAnalysis } from '../core/issues/source-mapping/analyses.ts';
import { addSourceRoutes, mapEndpointsToSource } from '../core/issues/source-mapping/endpoints.ts';
import { computeSourceFingerprint, locateIssue, recordSourceFinding } from '../core/issues/source-mapping/issues.ts';
import { createSourceLocator } from '../core/issues/source-mapping/locate.ts';
import { queryUnlocatedIssues } from '../core/issues/source-mapping/mapping.ts';
import { createRouteIndex } from '../core/issues/source-mapping/routes.ts';
import type { Db } from '../core/platform/db/connect.ts';
import { createUnprocessableError } from '../core/platform/errors.ts';
import { queryDiscovery } from '../core/scans/discoveries/discoveries.ts';
import { setPentestPhase } from '../core/scans/pentests/lifecycle.ts';
import { findPentestApp, getPentest } from '../core/scans/pentests/pentests.ts';
import { queryTargets } from '../core/scans/pentests/targets.ts';
import { evaluateSourceRetest } from '../core/scans/retests/retest.ts';
import { stringifyForPostgres } from '../lib/postgres-text.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { runWithHeartbeat } from './heartbeat.ts';
import { getLocationFieldsWithBlame } from './source-map.ts';
import { analyseSourceFiles } from './source-sandbox.ts';
import { openSourceSnapshot } from './source-snapshot.ts';

/** Analyses an app's source, stores the result for the run, and locates the issues that were found without it. */
function analyseAndMapSource(
  deps: ActivityDependencies,
  ref: AppRef & { pentestId?: string },
  runId: string,
  { addsRoutes }: { addsRoutes: boolean },
) {
  const { core } = deps;
  return runWithHeartbeat(async (signal) => {
    const source = await openSourceSnapshot(deps, ref, signal);
    if (!source) return undefined;
    const { repositoryId, commit: commitSha, branch } = source;
    const result = await analyseSourceFiles(deps, source, {
      runId,
      signal,
      fixes: true,
      dependencies: !!ref.pentestId,
    });
    const version = { repositoryId, commitSha, branch };
    const analysis = await saveAnalysis(core, { ...ref, runId }, version, result);
    const app = await getApp(core.db, ref.workspaceId, ref.applicationId);
    if (addsRoutes) await addSourceRoutes(core.db, app, analysis);
    await mapEndpointsToSource(core.db, app, analysis);

    const locateFinding = createSourceLocator(result);
    for (const issue of await queryUnlocatedIssues(core.db, ref)) {
      const { method, path } = issue.getProofLocation();
      const match = method && path && locateFinding({ ...issue, endpoint: { method, path } });
      if (match)
        await locateIssue(core, analysis, issue, {
          flow: match.flow,
          fields: await getLocationFieldsWithBlame(deps, source, match.location, match.precision),
        });
    }
    return result;
  });
}

/**
 * Records the source findings that the live test did not prove. A run with a limited scope records only the data flows
 * of its endpoints.
 */
async function recordSourceFindings(deps: ActivityDependencies, ref: PentestAppRef): Promise<void> {
  const { core } = deps;
  const { db } = core;
  const [pentest, pentestApp, analysis] = await Promise.all([
    getPentest(db, ref),
    findPentestApp(db, ref),
    findAnalysis(db, { ...ref, runId: ref.pentestId }),
  ]);
  const unmitigatedFindings = analysis?.result.findings.filter(({ mitigated }) => !mitigated) ?? [];
  if (!pentest.isActive() || !analysis || unmitigatedFindings.length === 0) return;

  const isFullScope = !pentest.fixedScope && !pentestApp?.narrowed;
  const targetEndpointIds = new Set(
    (await queryTargets(db, ref).select('endpointId')).map(({ endpointId }) => endpointId),
  );
  const app = await getApp(db, ref.workspaceId, ref.applicationId);
  const endpoints = (await queryAppEndpoints(db, app)).filter(({ id }) => isFullScope || targetEndpointIds.has(id));
  const findRoutes = createRouteIndex(analysis.result.routes);
  const endpointsByRoute = new Map(
    endpoints
      .toReversed()
      .flatMap((endpoint) => findRoutes(endpoint).map(({ method, path }) => [`${method} ${path}`, endpoint])),
  );
  const source: Promise<Snapshot | null> = openSourceSnapshot(deps, ref);
  source.catch(() => {});

  const recordedFingerprints = new Set<string>();
  for (const finding of unmitigatedFindings) {
    if (app.disabledChecks.includes(finding.rule)) continue;
    const routes = finding.reaches.flatMap(({ route }) => route ?? []);
    const endpoint = routes.map(({ method, path }) => endpointsByRoute.get(`${method} ${path}`)).find(Boolean);
    const inScope = isFullScope || endpoint || (routes.length === 0 && !pentest.fixedScope);
    const fingerprint = computeSourceFingerprint(analysis, finding);
    if (!inScope || recordedFingerprints.has(fingerprint)) continue;
    recordedFingerprints.add(fingerprint);
    const fields = await getLocationFieldsWithBlame(
      deps,
      source,
      finding.place,
      finding.kind === 'dependency' ? 'handler' : 'flow',
    );
    await recordSourceFinding(core, ref, analysis, { finding, fields, endpoint });
  }
}

/** A finding that came from source alone is retested by running its rule on the current source. */
export function retestSourceIssue(
  deps: ActivityDependencies,
  { workspaceId, retestId }: RetestRef,
  issue: Issue,
): Promise<RetestVerdict> {
  const { sourceRef, repositoryId } = issue;
  const { applicationId } = issue.getProofLocation();
  if (!sourceRef) throw createUnprocessableError('This finding has no recorded proof to replay');
  if (!applicationId) throw createUnprocessableError('The application in which this was found has been deleted');
  return runWithHeartbeat(async (signal) => {
    const app = await getApp(deps.core.db, workspaceId, applicationId);
    const isSameSource = repositoryId === app.repositoryId && isWithinSourcePaths(app.sourcePaths, sourceRef.file);
    const source = isSameSource && (await openSourceSnapshot(deps, { workspaceId, applicationId }, signal));
    if (!source)
      throw createUnprocessableError(`The source in which this was found no longer belongs to "${app.name}"`);
    const result = await analyseSourceFiles(deps, source, {
      runId: retestId,
      signal,
      fixes: false,
      dependencies: sourceRef.kind === 'dependency',
    });
    return evaluateSourceRetest(sourceRef, result, source.commit ? `commit ${source.commit}` : 'the current source');
  });
}

async function addDiscoveryGaps(db: Db, ref: DiscoveryRef, gaps: CoverageGap[]): Promise<void> {
  const text = stringifyForPostgres(gaps);
  await queryDiscovery(db, ref).patch({ sourceGaps: raw('source_gaps || ?::jsonb', [text]) });
}

export const createSourceActivities = (deps: ActivityDependencies, { core } = deps) => ({
  async analyseSource(ref: PentestAppRef) {
    const pentest = await getPentest(core.db, ref);
    if (!pentest.isActive()) return;
    await setPentestPhase(core.db, ref, 'source');
    const result = await analyseAndMapSource(deps, ref, ref.pentestId, { addsRoutes: !pentest.fixedScope });
    await findPentestApp(core.db, ref).patch({ sourceGaps: result?.notTested ?? [] });
  },

  /** The live test goes on without source, but the run cannot be complete. */
  async failSource(ref: PentestAppRef, reason: string) {
    const pentestApp = await findPentestApp(core.db, ref);
    await findPentestApp(core.db, ref).patch({
      sourceGaps: [createGap(`Source of ${pentestApp?.name}`, 'source-unavailable', reason)],
    });
  },

  fileSourceFindings: (ref: PentestAppRef) => runWithHeartbeat(() => recordSourceFindings(deps, ref)),

  async discoverSource(ref: DiscoveryRef, applicationId: string) {
    const result = await analyseAndMapSource(deps, { workspaceId: ref.workspaceId, applicationId }, ref.discoveryId, {
      addsRoutes: true,
    });
    // A discovery looks for endpoints, and so does not look at dependencies.
    const gaps = result?.notTested.filter(({ code }) => code !== 'dependencies-not-checked') ?? [];
    if (gaps.length) await addDiscoveryGaps(core.db, ref, gaps);
  },

  failDiscoverySource: (ref: DiscoveryRef, reason: string) =>
    addDiscoveryGaps(core.db, ref, [createGap('Source', 'source-unavailable', reason)]),

  locateIssues: async (ref: AppRef) => void (await analyseAndMapSource(deps, ref, randomUUID(), { addsRoutes: false })),
});
