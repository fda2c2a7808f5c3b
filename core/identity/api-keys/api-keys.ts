import { hash, randomBytes } from 'node:crypto';
import type { ApiKeyView, NewApiKey } from '../../../contracts/rest/api-keys.ts';
import type { WorkspaceRole } from '../../../contracts/rest/members.ts';
import type { KeyScope } from '../../../contracts/rest/route.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { runPreparedQuery } from '../../platform/db/prepared.ts';
import { ClientError, createForbiddenError, requireFound } from '../../platform/errors.ts';
import { Membership } from '../members/model.ts';
import { SCOPES_BY_ROLE } from '../members/roles.ts';
import { ApiKey } from './model.ts';

/** A key has 256 random bits, so a fast hash is enough. */
const hashApiKey = (value: string) => hash('sha256', value);

type KeyCreator = Pick<ApiKey, 'createdBy' | 'membershipId'>;

/** Returns the key's plaintext `value` this once; only its hash is stored. Without `creator` it is an operator key. */
export async function createApiKey(
  db: Db,
  workspaceId: string,
  name: string,
  scopes: readonly KeyScope[],
  creator?: KeyCreator,
) {
  const value = `assay_${randomBytes(32).toString('base64url')}`;
  const secret = { hash: hashApiKey(value), prefix: value.slice(0, 10) };
  const key = await ApiKey.query(db)
    .insert({ workspaceId, name, scopes: [...new Set(scopes)], ...secret, ...creator })
    .returning('*');
  return { key, value };
}

interface KeyGrant extends Pick<ApiKey, 'scopes' | 'createdBy' | 'adoptedBy'> {
  /** The current role of the key's membership, or null if it has none. */
  role: WorkspaceRole | null;
}

const isSuspended = ({ createdBy, adoptedBy, role }: KeyGrant) => Boolean(adoptedBy ?? createdBy) && !role;

function getEffectiveScopes(grant: KeyGrant): KeyScope[] {
  const { scopes, role } = grant;
  if (isSuspended(grant)) return [];
  return role ? scopes.filter((scope) => SCOPES_BY_ROLE[role].includes(scope)) : scopes;
}

const selectUser = (db: Db, column: string, alias: string) =>
  db.raw(`(select json_build_object('id', id, 'name', name, 'email', email) from users where id = ??) as ??`, [
    `apiKeys.${column}`,
    alias,
  ]);

async function findApiKeyViews(db: Db, workspaceId: string, filter: Partial<ApiKey>): Promise<ApiKeyView[]> {
  const rows = await ApiKey.forWorkspace(db, workspaceId)
    .where(filter)
    .select('apiKeys.*', selectUser(db, 'createdBy', 'creator'), selectUser(db, 'adoptedBy', 'adopter'))
    .select(db('memberships').select('role').where('memberships.id', db.ref('apiKeys.membershipId')).as('role'))
    .orderBy('createdAt', 'desc')
    .castTo<(ApiKey & KeyGrant & Record<'creator' | 'adopter', ApiKeyView['createdBy']>)[]>();
  return rows.map((row) => ({
    id: row.id,
    name: row.name,
    prefix: row.prefix,
    scopes: row.scopes,
    effectiveScopes: getEffectiveScopes(row),
    suspended: isSuspended(row),
    createdBy: row.creator,
    adoptedBy: row.adopter,
    createdAt: row.createdAt,
    lastUsedAt: row.lastUsedAt,
    revokedAt: row.revokedAt,
  }));
}

export const listApiKeys = (db: Db, workspaceId: string) => findApiKeyViews(db, workspaceId, { revokedAt: null });

const getApiKeyView = async (db: Db, { workspaceId, id }: ApiKey) =>
  requireFound((await findApiKeyViews(db, workspaceId, { id }))[0], 'API key');

const lockApiKey = async (db: Db, workspaceId: string, id: string) =>
  requireFound(await ApiKey.forWorkspace(db, workspaceId).findOne({ id, revokedAt: null }).forNoKeyUpdate(), 'API key');

const toAuditSubject = ({ id, name }: ApiKey) => ({ type: 'api-key', id, name });

/** An actor cannot create or revoke a key that has a scope which the actor lacks. */
function requireScopes(actor: Actor, scopes: readonly KeyScope[]) {
  const missing = scopes.filter((scope) => !actor.scopes.includes(scope));
  if (missing.length) throw createForbiddenError(`That key has scopes that you do not have: ${missing.join(', ')}`);
}

const getMembershipId = async (db: Db, { workspace, id }: Actor) =>
  requireFound(await Membership.forWorkspace(db, workspace.id).findOne({ userId: id }), 'Member').id;

/** A key that another key creates belongs to the same member, so that it cannot outlive their membership. */
async function resolveCreator(db: Db, actor: Actor): Promise<KeyCreator | undefined> {
  if (!actor.id) return undefined;
  if (actor.kind === 'user') return { createdBy: actor.id, membershipId: await getMembershipId(db, actor) };
  const parent = requireFound(await ApiKey.forWorkspace(db, actor.workspace.id).findById(actor.id), 'API key');
  return { createdBy: parent.adoptedBy ?? parent.createdBy, membershipId: parent.membershipId };
}

export function issueApiKey(core: Core, actor: Actor, { name, scopes = [...actor.scopes] }: NewApiKey) {
  requireScopes(actor, scopes);
  return core.db.transaction(async (trx) => {
    const { key, value } = await createApiKey(trx, actor.workspace.id, name, scopes, await resolveCreator(trx, actor));
    await recordAuditEntry(trx, actor, 'api-key.created', toAuditSubject(key), { scopes: key.scopes });
    return { ...(await getApiKeyView(trx, key)), key: value };
  });
}

/** Binds the key to the membership of `actor`, which reactivates it if it is suspended. */
export const adoptApiKey = (core: Core, actor: Actor, id: string): Promise<ApiKeyView> =>
  core.db.transaction(async (trx) => {
    const key = await lockApiKey(trx, actor.workspace.id, id);
    const membershipId = await getMembershipId(trx, actor);
    if (key.membershipId !== membershipId) {
      await key.$query(trx).patch({ adoptedBy: actor.id, membershipId });
      await recordAuditEntry(trx, actor, 'api-key.adopted', toAuditSubject(key));
    }
    return getApiKeyView(trx, key);
  });

export const revokeApiKey = (core: Core, actor: Actor, id: string): Promise<ApiKeyView> =>
  core.db.transaction(async (trx) => {
    const key = await lockApiKey(trx, actor.workspace.id, id);
    requireScopes(actor, key.scopes);
    await recordAuditEntry(trx, actor, 'api-key.revoked', toAuditSubject(key));
    await key.$query(trx).patch({ revokedAt: new Date().toISOString() });
    return getApiKeyView(trx, key);
  });

interface AuthenticatedKey extends KeyGrant, Pick<ApiKey, 'id' | 'name'>, Pick<Actor, 'workspace'> {
  isUseRecorded: boolean | null;
}

/**
 * Not cached, so that a revocation or a role change takes effect immediately in every process. `lastUsedAt` is written
 * at most once a minute, so that most requests only read.
 */
export async function authenticateApiKey(db: Db, value: string): Promise<Actor> {
  const [row] = await runPreparedQuery<AuthenticatedKey>(
    db,
    'actor-of-key',
    `select key.id, key.name, key.scopes, key.created_by as "createdBy", key.adopted_by as "adoptedBy", m.role,
       key.last_used_at > now() - interval '1 minute' as "isUseRecorded",
       json_build_object('id', w.id, 'name', w.name, 'slug', w.slug) as workspace
     from api_keys key join workspaces w on w.id = key.workspace_id left join memberships m on m.id = key.membership_id
     where key.hash = $1 and key.revoked_at is null`,
    [hashApiKey(value)],
  );
  if (!row) throw new ClientError(401, 'Invalid API key');
  if (isSuspended(row))
    throw new ClientError(
      401,
      'This API key is suspended, because its member left the workspace. An owner can adopt it',
    );
  const { id, name, workspace } = row;
  if (!row.isUseRecorded) await ApiKey.query(db).findById(id).patch({ lastUsedAt: new Date().toISOString() });
  return { kind: 'api-key', id, name, workspace, scopes: getEffectiveScopes(row) };
}
