import {
  type LinkPreview,
  NewPassword,
  type RedeemLinkRequest,
  type UserView,
} from '../../../contracts/rest/account.ts';
import type { Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { ClientError, createBadRequestError, createForbiddenError, requireFound } from '../../platform/errors.ts';
import { type AccessLink, findAccessLink, queryUnusedLinks } from '../members/access-links.ts';
import { acceptInvitation, type InvitationLink } from '../members/invitations.ts';
import { hasOwner } from '../members/members.ts';
import { Workspace } from '../workspaces/model.ts';
import { createWorkspace, getWorkspace, toWorkspaceRef } from '../workspaces/workspaces.ts';
import { resetPassword } from './passwords.ts';
import { createUser, findUser, takeOwnership } from './users.ts';

const SETUP_LOCK = 7_202_703;

const createLinkGoneError = () =>
  new ClientError(410, 'This link has been used, was withdrawn or has expired. Ask for a new one');

/**
 * A used invitation stays readable by the user who used it, because single sign-on redeems it before the page loads.
 */
async function getUsableLink(db: Db, token: string, currentUser?: UserView): Promise<AccessLink> {
  const link = await findAccessLink(db, token);
  if (!link || (link.usedBy && link.usedBy !== currentUser?.id)) throw createLinkGoneError();
  if (link.kind === 'setup' && (await hasOwner(db))) throw createLinkGoneError();
  return link;
}

export async function previewLink({ db }: Core, token: string, currentUser?: UserView): Promise<LinkPreview> {
  const { kind, email, role, workspaceId } = await getUsableLink(db, token, currentUser);
  return {
    kind,
    email,
    role,
    hasAccount: kind === 'invitation' && Boolean(email && (await findUser(db, email))),
    workspace: workspaceId ? toWorkspaceRef(await getWorkspace(db, workspaceId)) : null,
  };
}

export interface PasswordService {
  hash(password: string): Promise<string>;
  /** Throws unless `password` is the password of the account `email`. */
  check(email: string, password: string): Promise<void>;
  /** Lifts the sign-in rate limits of the account `email`. */
  clearFailedAttempts(trx: Transaction, email: string): Promise<void>;
}

function requireField(value: string | undefined, field: string): string {
  if (!value) throw createBadRequestError(`${field}: is required`);
  return value;
}

function hashNewPassword(passwords: PasswordService, password: string | undefined) {
  const { error } = NewPassword.safeParse(password ?? '');
  if (error) throw createBadRequestError(`password: ${error.issues[0]?.message}`);
  return passwords.hash(password ?? '');
}

type UserResolver = (trx: Transaction) => Promise<UserView>;

/**
 * Returns a function that finds, creates or updates the user in a transaction. Password hashing is slow, so it is done
 * here, before that transaction.
 */
async function createUserResolver(
  db: Db,
  link: AccessLink,
  form: RedeemLinkRequest,
  passwords: PasswordService,
  currentUser?: UserView,
) {
  if (link.kind === 'invitation' && currentUser && !form.password) {
    if (link.email && link.email !== currentUser.email)
      throw createForbiddenError(`This invitation is for ${link.email}. Sign out, then open it again`);
    return async () => currentUser;
  }
  const email = link.email ?? requireField(form.email, 'email');
  const user = await findUser(db, email);
  if (link.kind === 'invitation' && user) {
    await passwords.check(email, requireField(form.password, 'password'));
    return async () => user;
  }
  const passwordHash = await hashNewPassword(passwords, form.password);
  if (link.kind === 'reset')
    return async (trx: Transaction) => {
      const account = requireFound(user, 'User');
      await resetPassword(trx, account, passwordHash);
      await passwords.clearFailedAttempts(trx, email);
      return account;
    };
  const name = requireField(form.name, 'name');
  return (trx: Transaction) => createUser(trx, { name, email }, passwordHash);
}

/** No workspace has an owner yet, so the first user becomes the owner of every workspace. */
async function createFirstOwner(
  trx: Transaction,
  resolveUser: UserResolver,
  workspaceName?: string,
): Promise<UserView> {
  await trx.raw('select pg_advisory_xact_lock(?)', [SETUP_LOCK]);
  if (await hasOwner(trx)) throw createLinkGoneError();
  const user = await resolveUser(trx);
  const workspaces = await Workspace.query(trx);
  if (workspaceName ? !workspaces.some(({ name }) => name === workspaceName) : !workspaces.length)
    workspaces.push(await createWorkspace(trx, workspaceName ?? 'My workspace'));
  for (const workspace of workspaces) await takeOwnership(trx, user, workspace);
  return user;
}

/** Redeems a link and returns the user to sign in. On an error the link stays unused. */
export async function redeemLink(
  { db }: Core,
  form: RedeemLinkRequest,
  passwords: PasswordService,
  currentUser?: UserView,
): Promise<UserView> {
  const link = await getUsableLink(db, form.token, currentUser);
  if (link.usedBy && currentUser) return currentUser;
  const resolveUser: UserResolver = await createUserResolver(db, link, form, passwords, currentUser);
  return db.transaction(async (trx) => {
    if (link.kind === 'setup') return createFirstOwner(trx, resolveUser, form.workspaceName);
    if (!(await queryUnusedLinks(trx).findById(link.id).forUpdate())) throw createLinkGoneError();
    const user = await resolveUser(trx);
    if (link.kind === 'invitation') await acceptInvitation(trx, link as InvitationLink, user);
    return user;
  });
}
