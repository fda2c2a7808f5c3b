import type { CreatedResource } from '../../../contracts/resources.ts';
import type { Scope } from '../../../contracts/scope.ts';
import type { CleanUpRef } from '../../../contracts/workflows.ts';
import { type AppScope, loadAppScope } from '../../inventory/scope.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { OUTSTANDING_STATUSES, StoredResource } from './model.ts';
import { loadResources } from './writes.ts';

const ACTIVE_RUN_IDS_SQL = `
  select id from pentests where workspace_id = :workspaceId and status in ('queued', 'running')
  union all select id from discoveries where workspace_id = :workspaceId and status in ('queued', 'running')
  union all select id from retests where workspace_id = :workspaceId and completed_at is null`;

/** Selects the outstanding resources that the clean-up step `ref` is responsible for. */
function queryResourcesToRemove(db: Db, { workspaceId, runId, applicationId, endedRuns }: CleanUpRef) {
  const query = StoredResource.forWorkspace(db, workspaceId)
    .whereIn('status', OUTSTANDING_STATUSES)
    .where(applicationId ? { applicationId } : {});
  return endedRuns
    ? query
        .where({ previewUrl: endedRuns.previewUrl })
        .whereRaw(`run_id not in (${ACTIVE_RUN_IDS_SQL})`, { workspaceId })
    : query.where({ runId });
}

/** Why a resource is not removed. Without `status` it stays outstanding, so that the app's next pentest tries again. */
export interface RemovalFailure {
  reason: string;
  status?: 'left-behind';
}

/** Records `failure` on the step's outstanding resources, or on those among `resources`. */
export async function recordRemovalFailure(
  db: Db,
  ref: CleanUpRef,
  failure: RemovalFailure,
  resources?: CreatedResource[],
): Promise<void> {
  const query = queryResourcesToRemove(db, ref);
  if (resources) query.whereRaw('id = any(?)', [resources.map(({ id }) => id)]);
  await query.patch(failure);
}

const DISPOSABLE_FAILURE: RemovalFailure = {
  reason: 'The environment is disposable, so nothing is removed',
  status: 'left-behind',
};
const PRODUCTION_FAILURE: RemovalFailure = { reason: 'The environment is now production, so no write may be sent' };
const OUT_OF_SCOPE_FAILURE: RemovalFailure = { reason: 'Its origin is no longer a domain of the app' };

function predictRemovalFailure({ request }: CreatedResource, scope: Scope): RemovalFailure | undefined {
  const resourceOrigin = URL.parse(request.slice(request.indexOf(' ') + 1))?.origin;
  const verifiedOrigin = scope.origins.find(({ origin }) => origin === resourceOrigin);
  if (!verifiedOrigin) return OUT_OF_SCOPE_FAILURE;
  if (verifiedOrigin.environment === 'staging') return undefined;
  return verifiedOrigin.environment === 'disposable' ? DISPOSABLE_FAILURE : PRODUCTION_FAILURE;
}

/**
 * Returns the resources that a sandbox has to remove, for each app that has any. For the other outstanding resources it
 * records why they stay. Throws a `ClientError` if an app can no longer be tested.
 */
export async function planCleanUp(core: Core, ref: CleanUpRef) {
  const plans: { app: AppScope; resources: CreatedResource[] }[] = [];
  const apps = await queryResourcesToRemove(core.db, ref).distinct('applicationId', 'previewUrl');
  for (const { applicationId, previewUrl } of apps) {
    const app = await loadAppScope(core, ref.workspaceId, applicationId, previewUrl);
    const outstanding = await loadResources(core, queryResourcesToRemove(core.db, { ...ref, applicationId }));
    const byFailure = Map.groupBy(outstanding, (resource) => predictRemovalFailure(resource, app.scope));
    for (const [failure, resources] of byFailure) {
      if (failure) await recordRemovalFailure(core.db, ref, failure, resources);
      else plans.push({ app, resources });
    }
  }
  return plans;
}
