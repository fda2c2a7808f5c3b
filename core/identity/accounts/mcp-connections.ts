import { hash } from 'node:crypto';
import type { McpConnection } from '../../../contracts/rest/account.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { requireFound } from '../../platform/errors.ts';
import { createUserActor } from '../members/roles.ts';

/** The audience of every access token. */
export const getMcpResourceUrl = ({ config }: Core) => `${config.publicUrl}/mcp`;

export const hashToken = (token: string) => hash('sha256', token);

/** Strips control characters from `name` and truncates it, because OAuth clients choose their own names. */
export const sanitizeClientName = (name?: string | null) =>
  name
    ?.replace(/[\p{Cc}\p{Cf}]/gu, '')
    .trim()
    .slice(0, 100) || 'An unnamed client';

/** Queries consents or access tokens, joined with the client, the user and the membership of each grant. */
const queryGrants = (db: Db, table: 'oauthConsent' | 'oauthAccessToken') =>
  db(`${table} as granted`)
    .join('oauthClient as client', 'client.clientId', 'granted.clientId')
    .join('memberships', 'memberships.id', 'granted.referenceId')
    .join('workspaces', 'workspaces.id', 'memberships.workspaceId')
    .join('users', 'users.id', 'memberships.userId')
    .select('granted.*', 'client.name as clientName', 'role', 'workspaceId', 'slug', 'workspaces.name as workspaceName')
    .select('email', 'users.name as userName');

type Grant = Awaited<ReturnType<typeof queryGrants>>[number];

const getGrantWorkspace = (row: Grant) => ({ id: row.workspaceId, name: row.workspaceName, slug: row.slug });

const toGrantorActor = (row: Grant) =>
  createUserActor(
    { id: row.userId, name: row.userName, email: row.email },
    { ...getGrantWorkspace(row), role: row.role },
  );

const toAuditSubject = (row: Grant) => ({ type: 'mcp-client', id: row.id, name: sanitizeClientName(row.clientName) });

/** Returns the user of an access token, with the scopes that both their current role and the token allow. */
export async function findActorByAccessToken(core: Core, token: string): Promise<Actor | undefined> {
  const row = await queryGrants(core.db, 'oauthAccessToken')
    .where({ token: hashToken(token), revoked: null, confirmation: null })
    .where('expiresAt', '>', core.db.fn.now())
    .first();
  if (!row?.resources?.includes(getMcpResourceUrl(core))) return undefined;
  const actor = toGrantorActor(row);
  const mcpClient = sanitizeClientName(row.clientName);
  const scopes = actor.scopes.filter((scope) => row.scopes.includes(scope));
  return { ...actor, name: `${actor.name} through ${mcpClient}`, scopes, mcpClient };
}

export async function listConnections(db: Db, userId: string): Promise<McpConnection[]> {
  const rows = await queryGrants(db, 'oauthConsent')
    .where('granted.userId', userId)
    .orderBy('granted.createdAt', 'desc');
  return rows.map((row) => ({
    id: row.id,
    clientName: sanitizeClientName(row.clientName),
    workspace: getGrantWorkspace(row),
    canWrite: row.scopes.includes('write'),
    createdAt: row.createdAt,
  }));
}

/** Records a consent that the OAuth provider has just stored. */
export const auditConsent = (db: Db, membershipId: string, clientId: string) =>
  db.transaction(async (trx) => {
    const where = { 'granted.referenceId': membershipId, 'granted.clientId': clientId };
    const row = await queryGrants(trx, 'oauthConsent').where(where).first();
    if (row)
      await recordAuditEntry(trx, toGrantorActor(row), 'mcp-client.connected', toAuditSubject(row), {
        scopes: row.scopes,
      });
  });

/** Deletes the OAuth consent, which also deletes its tokens. */
export const revokeConnection = (db: Db, userId: string, id: string) =>
  db.transaction(async (trx) => {
    const where = { 'granted.id': id, 'granted.userId': userId };
    const row = requireFound(await queryGrants(trx, 'oauthConsent').where(where).first(), 'Connection');
    await trx('oauthConsent').where({ id }).delete();
    await recordAuditEntry(trx, toGrantorActor(row), 'mcp-client.disconnected', toAuditSubject(row));
  });

/** Called on a password change, because anyone who knew the old password may have connected a client. */
export const revokeConnections = (db: Db, userId: string) => db('oauthConsent').where({ userId }).delete();
