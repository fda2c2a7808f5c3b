import type { UserView } from '../../../contracts/rest/account.ts';
import type { Invitation, WorkspaceRole } from '../../../contracts/rest/members.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { createConflictError, requireFound } from '../../platform/errors.ts';
import { getWorkspace, toWorkspaceRef } from '../workspaces/workspaces.ts';
import { type AccessLink, createAccessLink, queryUnusedLinks } from './access-links.ts';
import { addMember, queryMembers } from './members.ts';
import { createUserActor } from './roles.ts';

export type InvitationLink = AccessLink & { workspaceId: string; role: WorkspaceRole };

export const queryPendingInvitations = (db: Db) =>
  queryUnusedLinks(db).where({ kind: 'invitation' }).orderBy('createdAt').castTo<InvitationLink[]>();

export function toInvitation({ id, email, role, createdAt, expiresAt }: InvitationLink): Invitation {
  return { id, email, role, createdAt, expiresAt };
}

const toAuditSubject = ({ id, email }: AccessLink) => ({ type: 'invitation', id, name: email ?? undefined });

/** Only the operator can omit `email`, and only the operator can promote an existing member with an invitation. */
export function inviteMember(
  core: Core,
  actor: Actor,
  { email, role }: { email?: string; role: WorkspaceRole },
  next?: string,
) {
  const workspaceId = actor.workspace.id;
  const createdBy = actor.kind === 'user' ? actor.id : null;
  return core.db.transaction(async (trx) => {
    if (createdBy && (await queryMembers(trx, workspaceId).where({ email })).length)
      throw createConflictError(`${email} is a member already`);
    if (email) await queryUnusedLinks(trx).where({ workspaceId, email }).delete();
    const { link, url } = await createAccessLink(
      core,
      trx,
      { kind: 'invitation', workspaceId, email, role, createdBy },
      next,
    );
    await recordAuditEntry(trx, actor, 'invitation.created', toAuditSubject(link), { role });
    return { invitation: toInvitation(link as InvitationLink), url };
  });
}

export const revokeInvitation = ({ db }: Core, actor: Actor, id: string) =>
  db.transaction(async (trx) => {
    const [link] = await queryUnusedLinks(trx).where({ workspaceId: actor.workspace.id, id }).delete().returning('*');
    await recordAuditEntry(trx, actor, 'invitation.revoked', toAuditSubject(requireFound(link, 'Invitation')));
  });

/** The caller holds the link's row lock. */
export async function acceptInvitation(trx: Transaction, link: InvitationLink, user: UserView): Promise<void> {
  const { role } = link;
  await link.$query(trx).patch({ usedBy: user.id });
  await addMember(trx, link.workspaceId, user.id, role);
  const actor = createUserActor(user, { ...toWorkspaceRef(await getWorkspace(trx, link.workspaceId)), role });
  await recordAuditEntry(trx, actor, 'member.joined', { type: 'member', id: user.id, name: user.email }, { role });
}

/** For a new user whose email address an identity provider has verified, which is equivalent to having the link. */
export const acceptPendingInvitations = (db: Db, user: UserView) =>
  db.transaction(async (trx) => {
    for (const link of await queryPendingInvitations(trx).where({ email: user.email }).forUpdate())
      await acceptInvitation(trx, link, user);
  });
