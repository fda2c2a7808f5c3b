import { CHECK_CATALOGUE } from '../../contracts/check-catalogue.ts';
import { getOwaspCategories } from '../../contracts/owasp.ts';
import type { ReportCheck } from '../../contracts/report.ts';
import type { PentestRef } from '../../contracts/workflows.ts';
import type { Db } from '../platform/db/connect.ts';
import type { PentestApp } from '../scans/pentests/model.ts';
import { queryTargets } from '../scans/pentests/targets.ts';

/** Returns the checks that ran on a tested target or on a whole site, or `null` if the run did not record them. */
export async function listChecksThatRan(db: Db, ref: PentestRef, apps: PentestApp[]): Promise<ReportCheck[] | null> {
  const targets = await queryTargets(db, ref).where({ status: 'completed' }).select('applicationId', 'checkIds');
  if (targets.some(({ checkIds }) => checkIds === null)) return null;
  const setupsById = new Map(apps.map(({ applicationId, setup }) => [applicationId, setup]));
  const listEnabledIds = (applicationId: string, checkIds: string[] | null) => [
    ...new Set(checkIds).difference(new Set(setupsById.get(applicationId)?.disabledChecks)),
  ];
  const endpointRunsById = Map.groupBy(
    targets.flatMap(({ applicationId, checkIds }) => listEnabledIds(applicationId, checkIds)),
    (id) => id,
  );
  const siteCheckIds = new Set(apps.flatMap((app) => listEnabledIds(app.applicationId, app.siteCheckIds)));
  return CHECK_CATALOGUE.flatMap(({ id, title, cwe, isSiteWide }) => {
    const endpointCount = isSiteWide ? null : (endpointRunsById.get(id)?.length ?? 0);
    const hasRun = isSiteWide ? siteCheckIds.has(id) : endpointCount !== 0;
    return hasRun ? [{ id, title, cwe, ...getOwaspCategories(cwe), endpointCount }] : [];
  });
}
