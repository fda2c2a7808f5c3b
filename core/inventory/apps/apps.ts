import type { NewApp } from '../../../contracts/rest/apps.ts';
import type { PageRequest } from '../../../contracts/rest/route.ts';
import type { AppSearch } from '../../../contracts/rest/search.ts';
import { lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { recordAuditEntry, recordAuditUpdate, redactValue } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { fetchPage } from '../../platform/db/model.ts';
import { buildContainsPattern } from '../../platform/db/search.ts';
import { publishEvent } from '../../platform/domain-events.ts';
import { createBadRequestError, requireFound } from '../../platform/errors.ts';
import { getDomain } from '../domains/domains.ts';
import { App } from './model.ts';

export const getApp = async (db: Db, workspaceId: string, id: string) =>
  requireFound(await App.forWorkspace(db, workspaceId).findById(id), 'Application');

export const listApps = (db: Db, workspaceId: string, request: PageRequest) =>
  fetchPage(App.forWorkspace(db, workspaceId).orderBy(['createdAt', 'id']), request);

export function searchApps(db: Db, workspaceId: string, { q, limit, offset, ...columns }: AppSearch) {
  // Must match the expression of the database index exactly.
  const searchExpression = `name || ' ' || description || ' ' || coalesce(framework, '')`;
  const query = App.forWorkspace(db, workspaceId)
    .where(columns)
    .whereRaw(`(${searchExpression}) ilike ?`, [buildContainsPattern(q)]);
  return fetchPage(query.orderBy(['createdAt', 'id']), { limit, offset });
}

export function createApp(core: Core, actor: Actor, fields: NewApp) {
  const workspaceId = actor.workspace.id;
  return core.db.transaction(async (trx) => {
    await validateReferences(trx, workspaceId, fields);
    const app = await App.query(trx)
      .insert({ ...fields, workspaceId })
      .returning('*');
    await recordAuditEntry(trx, actor, 'app.created', app.toAuditSubject(), buildAuditDetails(fields));
    return app;
  });
}

export function updateApp(core: Core, actor: Actor, id: string, fields: Partial<NewApp>) {
  return core.db.transaction(async (trx) => {
    const current = requireFound(
      await App.forWorkspace(trx, actor.workspace.id).findById(id).forNoKeyUpdate(),
      'Application',
    );
    await validateReferences(trx, actor.workspace.id, fields);
    const before = { ...current };
    const isRelinked = fields.repositoryId && fields.repositoryId !== current.repositoryId;
    const app = await current.$query(trx).patchAndFetch({ ...fields, updatedAt: new Date().toISOString() });
    if (isRelinked || fields.sourcePaths) await publishEvent(core, trx, 'appSourceChanged', app);
    await recordAuditUpdate(trx, actor, 'app.updated', app.toAuditSubject(), {
      before,
      after: app,
      fields: Object.keys(fields),
      // A URL may contain a token.
      masks: { startPaths: redactValue, schemaUrls: redactValue, versionUrl: redactValue },
    });
    return app;
  });
}

export function deleteApp(core: Core, actor: Actor, id: string) {
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, actor.workspace.id);
    const app = await getApp(trx, actor.workspace.id, id);
    await publishEvent(core, trx, 'inventoryItemDeleting', actor, { applicationId: id });
    await app.$query(trx).delete();
    await recordAuditEntry(trx, actor, 'app.deleted', app.toAuditSubject());
  });
}

/**
 * Records values only for the fields that define the scan scope. The other values are omitted because a URL may contain
 * a token.
 */
function buildAuditDetails(fields: Partial<NewApp>) {
  const {
    domainId,
    extraDomainIds,
    supportOrigins,
    allowedActions,
    disallowedActions,
    disabledChecks,
    maxDurationSeconds,
  } = fields;
  return {
    fields: Object.keys(fields),
    domainId,
    extraDomainIds,
    supportOrigins,
    allowedActions,
    disallowedActions,
    disabledChecks,
    maxDurationSeconds,
  };
}

async function validateReferences(
  db: Db,
  workspaceId: string,
  { domainId, extraDomainIds = [], repositoryId }: Partial<NewApp>,
) {
  if (repositoryId)
    requireFound(await db('repositories').where({ workspaceId, id: repositoryId }).first('id'), 'Repository');
  if (domainId) await getDomain(db, workspaceId, domainId);
  for (const id of extraDomainIds) {
    const domain = await getDomain(db, workspaceId, id);
    if (!domain.verifiedAt) throw createBadRequestError(`extraDomainIds: ${domain.url} is not verified`);
  }
}
