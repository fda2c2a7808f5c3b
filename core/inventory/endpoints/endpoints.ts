import { UniqueViolationError } from 'objection';
import type { HttpMethod } from '../../../contracts/common.ts';
import type { EndpointFilter, EndpointPatch, NewEndpoint } from '../../../contracts/rest/endpoints.ts';
import type { PageRequest } from '../../../contracts/rest/route.ts';
import type { EndpointSearch } from '../../../contracts/rest/search.ts';
import { lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { recordAuditEntry, recordAuditUpdate } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { fetchPage } from '../../platform/db/model.ts';
import { buildContainsPattern } from '../../platform/db/search.ts';
import { publishEvent } from '../../platform/domain-events.ts';
import { createBadRequestError, createConflictError, requireFound } from '../../platform/errors.ts';
import { getApp } from '../apps/apps.ts';
import { convertAnnotationsToColumns } from './annotations.ts';
import { mergeRequestTemplates } from './merge-templates.ts';
import { computeEndpointKey, Endpoint } from './model.ts';
import { parseEndpointNotation, validateEndpointNotation } from './notation.ts';

const DEFAULT_ENDPOINT_TYPE = 'api-endpoint';

export const getEndpoint = async (db: Db, workspaceId: string, id: string) =>
  requireFound(await Endpoint.forWorkspace(db, workspaceId).findById(id), 'Endpoint');

export async function listEndpoints(
  db: Db,
  workspaceId: string,
  applicationId: string,
  { type, minRiskScore, ...request }: PageRequest & EndpointFilter,
) {
  await getApp(db, workspaceId, applicationId);
  const query = Endpoint.forWorkspace(db, workspaceId).where({ applicationId, ...(type && { type }) });
  if (minRiskScore) query.where('riskScore', '>=', minRiskScore);
  return fetchPage(query.orderBy('position'), request);
}

export function searchEndpoints(db: Db, workspaceId: string, search: EndpointSearch) {
  const { q, authRequired, minRiskScore, limit, offset, ...columns } = search;
  // Must match the expression of the database index exactly.
  const searchExpression = `method || ' ' || path || ' ' || description`;
  const query = Endpoint.forWorkspace(db, workspaceId)
    .where(columns)
    .whereRaw(`(${searchExpression}) ilike ?`, [buildContainsPattern(q)]);
  if (authRequired !== undefined) query.whereRaw(authRequired ? 'auth_required' : 'auth_required is not true');
  if (minRiskScore) query.where('riskScore', '>=', minRiskScore);
  return fetchPage(query.orderBy('position'), { limit, offset });
}

export function createEndpoint(core: Core, actor: Actor, applicationId: string, fields: NewEndpoint) {
  const workspaceId = actor.workspace.id;
  const { endpoint, method, type = DEFAULT_ENDPOINT_TYPE, effect, ...otherFields } = fields;
  validateEndpointNotation(endpoint, type, method);
  const { inputs, ...identity } = parseEndpointIdentity(endpoint, method, { origin: '', method: 'GET' });
  return core.db.transaction(async (trx) => {
    await getApp(trx, workspaceId, applicationId);
    const created = await Endpoint.query(trx)
      .insert({
        ...convertAnnotationsToColumns(otherFields),
        ...identity,
        type,
        ownerEffect: effect,
        recipe: { inputs },
        workspaceId,
        applicationId,
      })
      .returning('*')
      .catch(createDuplicateErrorHandler(identity));
    await recordAuditEntry(trx, actor, 'endpoint.created', created.toAuditSubject(), { applicationId, effect });
    return created;
  });
}

/** `effect` is the owner's own answer, which is a change even if it equals Assay's classification. */
const toAuditedFields = (endpoint: Endpoint) => ({ ...endpoint.toView(), effect: endpoint.ownerEffect });

export function updateEndpoint(core: Core, actor: Actor, id: string, fields: EndpointPatch) {
  const { endpoint, method, type, effect, ...otherFields } = fields;
  const effectFields = effect === undefined ? {} : { ownerEffect: effect, effectFromConfig: false };
  return core.db.transaction(async (trx) => {
    if (fields.applicationId) {
      // A move changes issues, which needs the workspace lock before any row lock.
      await lockWorkspace(trx, actor.workspace.id);
      await getApp(trx, actor.workspace.id, fields.applicationId);
    }
    const current = requireFound(
      await Endpoint.forWorkspace(trx, actor.workspace.id).findById(id).forNoKeyUpdate(),
      'Endpoint',
    );
    const before = toAuditedFields(current);
    if (endpoint) validateEndpointNotation(endpoint, fields.type ?? current.type, method);
    const { inputs, ...identity } = parseEndpointIdentity(endpoint ?? current.path, method, current);
    const requestTemplate = endpoint
      ? mergeRequestTemplates(current.recipe, { inputs }, identity.path)
      : current.recipe;
    const previousAppId = current.applicationId;
    const columns = {
      ...convertAnnotationsToColumns(otherFields, current),
      type: type === null ? DEFAULT_ENDPOINT_TYPE : type,
    };
    const updated = await current
      .$query(trx)
      .patchAndFetch({
        ...columns,
        ...effectFields,
        ...identity,
        recipe: requestTemplate,
        updatedAt: new Date().toISOString(),
      })
      .catch(createDuplicateErrorHandler(identity));
    if (updated.applicationId !== previousAppId) await publishEvent(core, trx, 'endpointMoved', actor, updated);
    await recordAuditUpdate(trx, actor, 'endpoint.updated', updated.toAuditSubject(), {
      before,
      after: toAuditedFields(updated),
      fields: [...Object.keys(fields), 'method', 'inputs', 'authRequired'],
    });
    return updated;
  });
}

export function deleteEndpoint(core: Core, actor: Actor, id: string) {
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, actor.workspace.id);
    const endpoint = await getEndpoint(trx, actor.workspace.id, id);
    await publishEvent(core, trx, 'inventoryItemDeleting', actor, { endpointId: id });
    await endpoint.$query(trx).delete();
    await recordAuditEntry(trx, actor, 'endpoint.deleted', endpoint.toAuditSubject(), {
      applicationId: endpoint.applicationId,
    });
  });
}

function parseEndpointIdentity(
  text: string,
  requestedMethod: HttpMethod | undefined,
  current: { origin: string; method: HttpMethod },
) {
  const { path, inputs, method: parsedMethod } = parseEndpointNotation(text);
  if (requestedMethod && parsedMethod && requestedMethod !== parsedMethod)
    throw createBadRequestError(`method is ${requestedMethod}, but endpoint says ${parsedMethod}`);
  const method = requestedMethod ?? parsedMethod ?? current.method;
  return { method, path, inputs, shape: computeEndpointKey(current.origin, method, path) };
}

const createDuplicateErrorHandler =
  ({ method, path }: { method: string; path: string }) =>
  (error: unknown): never => {
    throw error instanceof UniqueViolationError
      ? createConflictError(`This application already has ${method} ${path}`)
      : error;
  };
