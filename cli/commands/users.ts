import { Email, type WorkspaceRole } from '../../contracts/rest/members.ts';
import { createPasswordResetLink } from '../../core/identity/accounts/operator-links.ts';
import { inviteMember as createInvitation } from '../../core/identity/members/invitations.ts';
import { queryMemberships } from '../../core/identity/members/members.ts';
import { withCore, withWorkspace } from '../operator.ts';
import { logProgress, printLine, sanitizeForTerminal } from '../terminal.ts';

export const runListUsersCommand = () =>
  withCore(async ({ db }) => {
    const users = await db('users').orderBy('email').select('id', 'email', 'name');
    if (!users.length) logProgress('There are no accounts yet. The service prints a link that creates the first.');
    for (const user of users) {
      const roles = (await queryMemberships(db, user.id)).map(({ role, slug }) => `${role} of ${slug}`);
      printLine(`${user.email}\t${sanitizeForTerminal(user.name)}\t${roles.join(', ')}`);
    }
  });

export const runInviteUserCommand = (slugOrId: string, options: { email?: string; role: WorkspaceRole }) =>
  withWorkspace(slugOrId, async (core, actor, workspace) => {
    const email = Email.optional().safeParse(options.email);
    if (email.error) throw new Error('--email must be an email address');
    const { url } = await createInvitation(core, actor, { email: email.data, role: options.role });
    logProgress(`This link admits one ${options.role} to ${workspace.slug}, within 7 days:`);
    printLine(url);
  });

export const runResetPasswordCommand = (email: string) =>
  withCore(async (core) => {
    const url = await createPasswordResetLink(core, email);
    logProgress('This link sets a new password once, within a day:');
    printLine(url);
  });
