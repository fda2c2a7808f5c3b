import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { defineRoutes } from './route.ts';

export const WorkspaceRole = z.enum(['owner', 'member', 'viewer']);
export type WorkspaceRole = z.infer<typeof WorkspaceRole>;

export const Email = z.string().trim().toLowerCase().max(254).pipe(z.email('must be an email address'));

export const Member = z.object({
  userId: Uuid,
  name: z.string(),
  email: z.string(),
  role: WorkspaceRole,
  createdAt: Timestamp,
});
export type Member = z.infer<typeof Member>;

export const Invitation = z.object({
  id: Uuid,
  email: z.string().nullable().describe('Null for an operator-issued link that is not bound to an email address'),
  role: WorkspaceRole,
  createdAt: Timestamp,
  expiresAt: Timestamp,
});
export type Invitation = z.infer<typeof Invitation>;

const MemberParams = z.object({ userId: Uuid });

export const memberRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/members',
    summary: 'List members and pending invitations',
    scope: 'read',
    response: z.object({ members: z.array(Member), invitations: z.array(Invitation) }),
  },
  invite: {
    method: 'post',
    path: '/members/invitations',
    summary: 'Invite a user; the link is returned only once and replaces their previous invitation',
    scope: 'write',
    needs: 'owner',
    body: z.strictObject({ email: Email, role: WorkspaceRole.default('member') }),
    status: 201,
    response: z.object({ invitation: Invitation, url: z.string() }),
  },
  revokeInvitation: {
    method: 'delete',
    path: '/members/invitations/:invitationId',
    summary: 'Revoke an invitation',
    scope: 'write',
    needs: 'owner',
    params: z.object({ invitationId: Uuid }),
    response: z.object({ success: z.boolean(), invitationId: Uuid }),
  },
  update: {
    method: 'patch',
    path: '/members/:userId',
    summary: "Change a member's role",
    scope: 'write',
    needs: 'owner',
    params: MemberParams,
    body: z.strictObject({ role: WorkspaceRole }),
    response: Member,
  },
  remove: {
    method: 'delete',
    path: '/members/:userId',
    summary: 'Remove a member (owners), or leave (anyone)',
    scope: null,
    needs: 'user',
    params: MemberParams,
    response: z.object({ success: z.boolean(), userId: Uuid }),
  },
});
