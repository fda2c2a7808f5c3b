import { createGap } from '../../../contracts/gap-codes.ts';
import type { DiscoveryRef } from '../../../contracts/workflows.ts';
import { lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { App } from '../../inventory/apps/model.ts';
import { Endpoint } from '../../inventory/endpoints/model.ts';
import { getRepository } from '../../inventory/repositories/access.ts';
import { findIneligibilityReason, listAppDomains } from '../../inventory/scope.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { ACTIVE_STATUSES } from '../pentests/model.ts';
import { getDiscovery, queryDiscovery } from './discoveries.ts';
import { Discovery, getDiscoveryWorkflowId } from './model.ts';

const queryRepositoryApps = (db: Db, workspaceId: string, repositoryId: string | null) =>
  App.forWorkspace(db, workspaceId).where({ repositoryId }).whereNotNull('repositoryId').orderBy(['createdAt', 'id']);

/** Queues a discovery of every app of a repository. A repository that has no app gets one, named after it. */
export function discoverRepository(core: Core, actor: Actor, repositoryId: string): Promise<Discovery> {
  const workspaceId = actor.workspace.id;
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, workspaceId);
    const repository = await getRepository(trx, workspaceId, repositoryId);
    const active = await Discovery.forWorkspace(trx, workspaceId)
      .findOne({ repositoryId })
      .whereIn('status', ACTIVE_STATUSES);
    if (active) return active;

    const apps = await queryRepositoryApps(trx, workspaceId, repositoryId);
    if (!apps.length) {
      const fields = { workspaceId, repositoryId, name: repository.name, description: 'Found in its repository' };
      const app = await App.query(trx).insert(fields);
      await recordAuditEntry(trx, actor, 'app.created', app.toAuditSubject(), { repositoryId });
      apps.push(app);
    }
    const applicationId = apps.length === 1 ? apps[0]?.id : null;
    const discovery = await Discovery.query(trx).insert({ workspaceId, repositoryId, applicationId }).returning('*');
    const input: DiscoveryRef = { workspaceId, discoveryId: discovery.id };
    await core.outbox.add(trx, {
      workflowType: 'repositoryDiscovery',
      workflowId: getDiscoveryWorkflowId(discovery.id),
      input,
    });
    await recordAuditEntry(trx, actor, 'repository.discovery_queued', repository.toAuditSubject(), {
      discoveryId: discovery.id,
    });
    return discovery;
  });
}

/**
 * Returns the apps to discover. An app that cannot be tested is discovered from source only, and a coverage gap records
 * that.
 */
export async function startRepositoryDiscovery({ db }: Core, ref: DiscoveryRef) {
  const { repositoryId } = await getDiscovery(db, ref);
  const apps = [];
  const notTested = [];
  for (const app of await queryRepositoryApps(db, ref.workspaceId, repositoryId)) {
    const ineligibility = findIneligibilityReason(await listAppDomains(db, app));
    apps.push({ applicationId: app.id, live: !ineligibility });
    if (ineligibility)
      notTested.push(
        createGap(
          app.name,
          ineligibility.isIntentional ? 'excluded' : 'app-not-testable',
          `Not crawled: ${ineligibility.reason}`,
        ),
      );
  }
  await queryDiscovery(db, ref)
    .where({ status: 'queued' })
    .patch({ status: 'running', notTested, startedAt: new Date().toISOString() });
  return apps;
}

export async function countRepositoryEndpoints({ db }: Core, ref: DiscoveryRef): Promise<void> {
  const { repositoryId } = await getDiscovery(db, ref);
  const apps = queryRepositoryApps(db, ref.workspaceId, repositoryId).select('id');
  const endpointsFound = await Endpoint.forWorkspace(db, ref.workspaceId).whereIn('applicationId', apps).resultSize();
  await queryDiscovery(db, ref).patch({ endpointsFound });
}
