import type { WorkspaceMembership as MembershipView } from '../../../contracts/rest/account.ts';
import type { Member, WorkspaceRole } from '../../../contracts/rest/members.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { publishEvent } from '../../platform/domain-events.ts';
import { createConflictError, requireFound } from '../../platform/errors.ts';
import { lockWorkspace } from '../workspaces/workspaces.ts';
import { Membership } from './model.ts';
import { authorizeActor } from './roles.ts';

export const queryMembers = (db: Db, workspaceId: string) =>
  db('memberships')
    .join('users', 'users.id', 'memberships.userId')
    .where({ workspaceId })
    .select<Member[]>('userId', 'name', 'email', 'role', 'memberships.createdAt');

/** A user's workspaces, in the order that they joined them. */
export const queryMemberships = (db: Db, userId: string) =>
  db('memberships')
    .join('workspaces', 'workspaces.id', 'memberships.workspaceId')
    .where({ userId })
    .orderBy(['memberships.createdAt', 'slug'])
    .select<MembershipView[]>('workspaces.id', 'name', 'slug', 'role');

/** Whether the workspace has an owner or, without one given, whether any has. */
export const hasOwner = async (db: Db, workspaceId?: string) =>
  Boolean(
    await (workspaceId ? Membership.forWorkspace(db, workspaceId) : Membership.query(db)).findOne({ role: 'owner' }),
  );

/** Someone who is a member already keeps their role, unless this makes them an owner. */
export async function addMember(db: Db, workspaceId: string, userId: string, role: WorkspaceRole): Promise<void> {
  const insert = db('memberships').insert({ workspaceId, userId, role }).onConflict(['userId', 'workspaceId']);
  await (role === 'owner' ? insert.merge(['role']) : insert.ignore());
}

/**
 * Returns the member. If they lose the owner role, it throws unless another owner remains, and deletes the links that
 * they created.
 */
async function prepareOwnerDemotion(
  trx: Transaction,
  workspaceId: string,
  userId: string,
  staysOwner = false,
): Promise<Member> {
  await lockWorkspace(trx, workspaceId);
  const member = requireFound((await queryMembers(trx, workspaceId).where({ userId }))[0], 'Member');
  if (member.role !== 'owner' || staysOwner) return member;
  if (!(await Membership.forWorkspace(trx, workspaceId).whereNot({ userId }).findOne({ role: 'owner' })))
    throw createConflictError('This is the last owner of the workspace. Make someone else an owner first');
  // Otherwise they could regain access with an invitation link that they saved.
  await trx('accessLinks').where({ workspaceId, createdBy: userId }).delete();
  return member;
}

const toAuditSubject = ({ userId, email }: Member) => ({ type: 'member', id: userId, name: email });

export const changeMemberRole = ({ db }: Core, actor: Actor, userId: string, role: WorkspaceRole): Promise<Member> =>
  db.transaction(async (trx) => {
    const member = await prepareOwnerDemotion(trx, actor.workspace.id, userId, role === 'owner');
    if (member.role === role) return member;
    await Membership.forWorkspace(trx, actor.workspace.id).where({ userId }).patch({ role });
    await recordAuditEntry(trx, actor, 'member.role_changed', toAuditSubject(member), { from: member.role, to: role });
    return { ...member, role };
  });

export async function removeMember(core: Core, actor: Actor, userId: string): Promise<void> {
  if (userId !== actor.id) authorizeActor(actor, { scope: 'write', needs: 'owner' });
  await core.db.transaction(async (trx) => {
    const member = await prepareOwnerDemotion(trx, actor.workspace.id, userId);
    await publishEvent(core, trx, 'memberRemoving', actor, userId);
    await Membership.forWorkspace(trx, actor.workspace.id).where({ userId }).delete();
    await trx('accessLinks').where({ workspaceId: actor.workspace.id, email: member.email }).delete();
    await recordAuditEntry(trx, actor, 'member.removed', toAuditSubject(member));
  });
}
