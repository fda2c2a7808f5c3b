import { Email } from '../../../contracts/rest/members.ts';
import type { Core } from '../../platform/core.ts';
import { ClientError } from '../../platform/errors.ts';
import { createAccessLink } from '../members/access-links.ts';
import { inviteMember } from '../members/invitations.ts';
import { hasOwner } from '../members/members.ts';
import { createSystemActor, getWorkspace } from '../workspaces/workspaces.ts';
import { recordPasswordEvent } from './passwords.ts';
import { findUser } from './users.ts';

/** Returns a link that creates the first owner, or `undefined` if an owner exists. */
export async function createSetupLink(core: Core, next?: string): Promise<string | undefined> {
  if (!(await hasOwner(core.db))) return (await createAccessLink(core, core.db, { kind: 'setup' }, next)).url;
}

/**
 * Returns a link that makes its user the workspace's owner and then opens the page `next`, or `undefined` if the
 * workspace has an owner.
 */
export async function createOwnershipLink(core: Core, workspaceId: string, next?: string): Promise<string | undefined> {
  if (await hasOwner(core.db, workspaceId)) return undefined;
  const operator = createSystemActor(await getWorkspace(core.db, workspaceId));
  return (await createSetupLink(core, next)) ?? (await inviteMember(core, operator, { role: 'owner' }, next)).url;
}

export async function createPasswordResetLink(core: Core, email: string): Promise<string> {
  const user = await findUser(core.db, Email.safeParse(email).data ?? '');
  if (!user) throw new ClientError(404, `No account has the email address ${email}. List them with: assay user list`);
  return core.db.transaction(async (trx) => {
    await recordPasswordEvent(trx, user, 'reset_link_created');
    return (await createAccessLink(core, trx, { kind: 'reset', email: user.email })).url;
  });
}
