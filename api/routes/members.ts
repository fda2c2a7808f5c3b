import { memberRoutes } from '../../contracts/rest/members.ts';
import {
  inviteMember,
  queryPendingInvitations,
  revokeInvitation,
  toInvitation,
} from '../../core/identity/members/invitations.ts';
import { changeMemberRole, queryMembers, removeMember } from '../../core/identity/members/members.ts';
import { implementRoutes } from '../implement-routes.ts';

export const memberHandlers = implementRoutes('Members', memberRoutes, {
  list: async ({ db, workspaceId }) => ({
    members: await queryMembers(db, workspaceId).orderBy('email'),
    invitations: (await queryPendingInvitations(db).where({ workspaceId })).map(toInvitation),
  }),
  invite: ({ core, actor, body }) => inviteMember(core, actor, body),
  async revokeInvitation({ core, actor, params: { invitationId } }) {
    await revokeInvitation(core, actor, invitationId);
    return { success: true, invitationId };
  },
  update: ({ core, actor, params, body }) => changeMemberRole(core, actor, params.userId, body.role),
  async remove({ core, actor, params: { userId } }) {
    await removeMember(core, actor, userId);
    return { success: true, userId };
  },
});
