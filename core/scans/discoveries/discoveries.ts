import type { DiscoveryQuery } from '../../../contracts/rest/discoveries.ts';
import type { DiscoveryRef, RunOutcome } from '../../../contracts/workflows.ts';
import { App } from '../../inventory/apps/model.ts';
import { createIneligibleAppError, findIneligibilityReason, listAppDomains } from '../../inventory/scope.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { fetchPage } from '../../platform/db/model.ts';
import { requireFound } from '../../platform/errors.ts';
import { ACTIVE_STATUSES } from '../pentests/model.ts';
import { Discovery, getDiscoveryWorkflowId } from './model.ts';

export const queryDiscovery = (db: Db, { workspaceId, discoveryId }: DiscoveryRef) =>
  Discovery.forWorkspace(db, workspaceId).findById(discoveryId);

export async function listDiscoveries(db: Db, workspaceId: string, { limit, offset, ...filter }: DiscoveryQuery) {
  const query = Discovery.forWorkspace(db, workspaceId).where(filter).orderBy('createdAt', 'desc').orderBy('id');
  const { rows, ...pagination } = await fetchPage(query, { limit, offset });
  return { discoveries: rows.map((row) => row.toView()), ...pagination };
}

export const getDiscovery = async (db: Db, ref: DiscoveryRef) =>
  requireFound(await queryDiscovery(db, ref), 'Discovery');

/**
 * Queues a discovery, unless the app already has an active one of the same kind. `taskQueue` is for a process that runs
 * it with a worker of its own.
 */
export function launchDiscovery(
  core: Core,
  actor: Actor,
  applicationId: string,
  { readOnly = false, taskQueue }: { readOnly?: boolean; taskQueue?: string } = {},
): Promise<Discovery> {
  const workspaceId = actor.workspace.id;
  return core.db.transaction(async (trx) => {
    const app = requireFound(
      await App.forWorkspace(trx, workspaceId).findById(applicationId).forNoKeyUpdate(),
      'Application',
    );
    const ineligibility = findIneligibilityReason(await listAppDomains(trx, app));
    if (ineligibility) throw createIneligibleAppError(app, ineligibility);
    const active = await Discovery.forWorkspace(trx, workspaceId)
      .findOne({ applicationId, readOnly })
      .whereIn('status', ACTIVE_STATUSES);
    if (active) return active;

    const discovery = await Discovery.query(trx).insert({ workspaceId, applicationId, readOnly }).returning('*');
    const input: DiscoveryRef = { workspaceId, discoveryId: discovery.id };
    await core.outbox.add(trx, {
      workflowType: 'discovery',
      workflowId: getDiscoveryWorkflowId(discovery.id),
      input,
      taskQueue,
    });
    await recordAuditEntry(trx, actor, 'app.discovery_queued', app.toAuditSubject(), { discoveryId: discovery.id });
    return discovery;
  });
}

export async function startDiscovery({ db }: Core, ref: DiscoveryRef) {
  await queryDiscovery(db, ref)
    .where({ status: 'queued' })
    .patch({ status: 'running', startedAt: new Date().toISOString() });
  const applicationId = requireFound((await getDiscovery(db, ref)).applicationId ?? undefined, 'Application');
  return {
    applicationId,
    withSource: !!(await App.forWorkspace(db, ref.workspaceId).findById(applicationId))?.repositoryId,
  };
}

export async function endDiscovery({ db }: Core, ref: DiscoveryRef, outcome: RunOutcome): Promise<void> {
  await queryDiscovery(db, ref)
    .whereIn('status', ACTIVE_STATUSES)
    .patch({
      status: outcome.status,
      errorMessage: outcome.status === 'failed' ? outcome.error : null,
      completedAt: new Date().toISOString(),
    });
}
