import type { UserView } from '../../../contracts/rest/account.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { queryUnusedLinks } from '../members/access-links.ts';
import { queryMemberships } from '../members/members.ts';
import { createUserActor } from '../members/roles.ts';
import { createSystemActor } from '../workspaces/workspaces.ts';
import { revokeConnections } from './mcp-connections.ts';
import { setPassword } from './users.ts';

type PasswordEvent = 'password_changed' | 'password_reset' | 'reset_link_created';

/**
 * Deletes the user's reset links, which `event` supersedes, and audits it in each of their workspaces, because an
 * account belongs to no single one.
 */
export async function recordPasswordEvent(trx: Transaction, user: UserView, event: PasswordEvent): Promise<void> {
  await queryUnusedLinks(trx).where({ kind: 'reset', email: user.email }).delete();
  for (const membership of await queryMemberships(trx, user.id)) {
    const actor = event === 'reset_link_created' ? createSystemActor(membership) : createUserActor(user, membership);
    await recordAuditEntry(trx, actor, `member.${event}`, { type: 'member', id: user.id, name: user.email });
  }
}

/** Called after better-auth has stored the new password and revoked the other sessions. */
export const completePasswordChange = (db: Db, user: UserView) =>
  db.transaction(async (trx) => {
    await revokeConnections(trx, user.id);
    await recordPasswordEvent(trx, user, 'password_changed');
  });

export async function resetPassword(trx: Transaction, user: UserView, passwordHash: string): Promise<void> {
  await setPassword(trx, user.id, passwordHash);
  await trx('sessions').where({ userId: user.id }).delete();
  await revokeConnections(trx, user.id);
  await recordPasswordEvent(trx, user, 'password_reset');
}
