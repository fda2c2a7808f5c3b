import type { Account, UserView, WorkspaceMembership } from '../../../contracts/rest/account.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { createConflictError, createForbiddenError } from '../../platform/errors.ts';
import { addMember, hasOwner, queryMemberships } from '../members/members.ts';
import { createUserActor } from '../members/roles.ts';
import { createWorkspace, toWorkspaceRef } from '../workspaces/workspaces.ts';

/** better-auth's name for a login by password. */
const PASSWORD_PROVIDER_ID = 'credential';

export const findUser = (db: Db, email: string): Promise<UserView | undefined> =>
  db('users').where({ email }).first('id', 'name', 'email');

export async function setPassword(db: Db, userId: string, passwordHash: string): Promise<void> {
  await db('logins')
    .insert({ userId, providerId: PASSWORD_PROVIDER_ID, accountId: userId, password: passwordHash })
    .onConflict(['providerId', 'accountId'])
    .merge(['password']);
}

export async function createUser(
  db: Db,
  { name, email }: Omit<UserView, 'id'>,
  passwordHash: string,
): Promise<UserView> {
  const [user] = await db('users').insert({ name, email }).onConflict('email').ignore().returning('id');
  if (!user) throw createConflictError(`${email} has an account already. Sign in, then open the link again`);
  await setPassword(db, user.id, passwordHash);
  return { id: user.id, name, email };
}

export async function renameUser(db: Db, user: UserView, name: string): Promise<UserView> {
  await db('users').where({ id: user.id }).update({ name });
  return { ...user, name };
}

export async function describeAccount({ db, config }: Core, user?: UserView): Promise<Account> {
  const sso = config.oidc ? { name: config.oidc.name } : null;
  if (!user) return { user: null, workspaces: [], setupNeeded: !(await hasOwner(db)), sso };
  const [workspaces, providers] = await Promise.all([
    queryMemberships(db, user.id),
    db('logins').where({ userId: user.id }).pluck('provider_id'),
  ]);
  const logins = {
    hasPassword: providers.includes(PASSWORD_PROVIDER_ID),
    hasSso: providers.some((id) => id !== PASSWORD_PROVIDER_ID),
  };
  return { user: { ...user, ...logins }, workspaces, setupNeeded: false, sso };
}

export async function takeOwnership(trx: Transaction, user: UserView, workspace: Omit<WorkspaceMembership, 'role'>) {
  const membership: WorkspaceMembership = { ...toWorkspaceRef(workspace), role: 'owner' };
  await addMember(trx, workspace.id, user.id, 'owner');
  const subject = { type: 'member', id: user.id, name: user.email };
  await recordAuditEntry(trx, createUserActor(user, membership), 'member.joined', subject, { role: 'owner' });
  return membership;
}

/**
 * Only owners may create a workspace: an owner can invite anyone, so a member or viewer could otherwise give outsiders
 * access to the service.
 */
export const createWorkspaceForUser = ({ db }: Core, user: UserView, name: string): Promise<WorkspaceMembership> =>
  db.transaction(async (trx) => {
    const balances = await queryMemberships(trx, user.id).where({ role: 'owner' }).clearSelect().pluck('credits');
    if (!balances.length) throw createForbiddenError('Only someone who owns a workspace may create another');
    const workspace = await createWorkspace(trx, name);
    // Otherwise a new workspace would bypass the operator's credit limit.
    if (!balances.includes(null)) await workspace.$query(trx).patch({ credits: 0 });
    return takeOwnership(trx, user, workspace);
  });
