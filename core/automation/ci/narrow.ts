import { createGap } from '../../../contracts/gap-codes.ts';
import type { PentestAppRef } from '../../../contracts/workflows.ts';
import { getApp } from '../../inventory/apps/apps.ts';
import { queryAppEndpoints } from '../../inventory/endpoints/app-endpoints.ts';
import type { Endpoint } from '../../inventory/endpoints/model.ts';
import { findAffectedEndpoints } from '../../issues/source-mapping/affected.ts';
import { findAnalysis } from '../../issues/source-mapping/analyses.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { findPentestApp, getPentest } from '../../scans/pentests/pentests.ts';
import { addTargets } from '../../scans/pentests/targets.ts';
import { carryOverBaselineIssues } from './baseline.ts';
import { findCiRun } from './model.ts';
import { getChangedFilesByApp } from './plan.ts';

/** Returns the endpoints that `files` can affect, or `undefined` if that cannot be determined. Stores those that they do affect. */
async function findEndpointsAffectedByFiles(
  db: Db,
  ref: PentestAppRef,
  repositoryId: string | null,
  appEndpoints: Endpoint[],
  files: string[],
) {
  if (!files.length) return [];
  const analysis = await findAnalysis(db, { ...ref, runId: ref.pentestId });
  if (!analysis || analysis.repositoryId !== repositoryId) return undefined;
  const { endpoints, unmapped, unknownFiles } = findAffectedEndpoints(analysis.result, appEndpoints, files);
  await findPentestApp(db, ref).patch({ diffEndpointIds: endpoints.map(({ id }) => id) });
  // A change that reaches every route, as one to the app's set-up does, can also affect the site as a whole.
  if (unknownFiles.length || endpoints.length + unmapped.length === appEndpoints.length) return undefined;
  return [...endpoints, ...unmapped];
}

/**
 * Restricts an app's targets to the endpoints that the run's change affects, and returns their count. Returns `null` if
 * the whole app must be tested.
 */
export async function narrowApp({ db }: Core, ref: PentestAppRef): Promise<number | null> {
  const [pentest, run] = await Promise.all([getPentest(db, ref), findCiRun(db, ref)]);
  const files = run?.changedFiles && (await getChangedFilesByApp(db, pentest, run)).get(ref.applicationId);
  if (!run || !files) return null;
  const appEndpoints = await queryAppEndpoints(db, await getApp(db, ref.workspaceId, ref.applicationId));
  const affected = await findEndpointsAffectedByFiles(db, ref, pentest.repositoryId, appEndpoints, files);
  if (!affected) return null;

  const affectedSet = new Set(affected);
  const unaffectedItems = appEndpoints
    .filter((endpoint) => !affectedSet.has(endpoint))
    .map(({ method, path }) => `${method} ${path}`);
  await db.transaction(async (trx) => {
    await addTargets(trx, ref, affected);
    const pentestApp = await findPentestApp(trx, ref);
    const discoveryGaps = [...unaffectedItems, `Site-wide checks of ${pentestApp?.name}`].map((item) =>
      createGap(item, 'not-in-diff', 'The change does not affect it'),
    );
    await findPentestApp(trx, ref).patch({ narrowed: true, discoveryGaps });
    await carryOverBaselineIssues(trx, pentest, run);
  });
  return affected.length;
}
