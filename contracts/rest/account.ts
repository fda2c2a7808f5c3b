import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { Email, WorkspaceRole } from './members.ts';
import { DisplayName, defineRoutes } from './route.ts';
import { WorkspaceRef } from './workspaces.ts';

export const PASSWORD_LENGTH = { min: 12, max: 128 };
export const NewPassword = z
  .string()
  .min(PASSWORD_LENGTH.min, `must have at least ${PASSWORD_LENGTH.min} characters`)
  .max(PASSWORD_LENGTH.max, `must have at most ${PASSWORD_LENGTH.max} characters`);
const Password = z.string().min(1).max(PASSWORD_LENGTH.max);

export const UserView = z.object({ id: Uuid, name: z.string(), email: z.string() });
export type UserView = z.infer<typeof UserView>;

export const WorkspaceMembership = WorkspaceRef.extend({ role: WorkspaceRole });
export type WorkspaceMembership = z.infer<typeof WorkspaceMembership>;

export const Account = z.object({
  user: UserView.extend({ hasPassword: z.boolean(), hasSso: z.boolean() }).nullable(),
  workspaces: z.array(WorkspaceMembership),
  setupNeeded: z.boolean().describe('True until the first owner exists'),
  sso: z.object({ name: z.string() }).nullable().describe('Null unless single sign-on is configured'),
});
export type Account = z.infer<typeof Account>;

const SignInResponse = Account.extend({
  token: z.string().describe("The session cookie's value, for use as a bearer token"),
});

export const LinkPreview = z.object({
  kind: z.enum(['setup', 'invitation', 'reset']),
  email: z.string().nullable(),
  hasAccount: z
    .boolean()
    .describe(
      'Whether the email address has an account, so that its current password is required instead of a new one',
    ),
  workspace: WorkspaceRef.nullable(),
  role: WorkspaceRole.nullable(),
});
export type LinkPreview = z.infer<typeof LinkPreview>;

const LinkToken = z.string().trim().min(1).max(200);

export const RedeemLinkRequest = z.strictObject({
  token: LinkToken,
  email: Email.optional(),
  name: DisplayName.optional(),
  password: Password.optional(),
  workspaceName: DisplayName.optional(),
});
export type RedeemLinkRequest = z.infer<typeof RedeemLinkRequest>;

/** A same-origin path, which prevents an open redirect after sign-in. */
export const LocalPath = z
  .string()
  .max(8000)
  .regex(/^\/(?![/\\])[\x21-\x7e]*$/, 'must be a path on this site');

const ConsentRequest = z.string().min(1).max(8000).describe("The consent page's query string, without the ?");

export const McpConnection = z.object({
  id: Uuid,
  clientName: z.string(),
  workspace: WorkspaceRef,
  canWrite: z.boolean(),
  createdAt: Timestamp,
});
export type McpConnection = z.infer<typeof McpConnection>;

const SuccessResponse = z.object({ success: z.boolean() });
const RedirectResponse = z.object({ url: z.string().describe('The redirect URL') });

/** These routes are scoped to a user instead of a workspace, so they accept neither an API key nor `X-Workspace-Id`. */
export const accountRoutes = defineRoutes({
  get: {
    method: 'get',
    path: '/account',
    summary: 'Get the signed-in user, if any, and their workspaces',
    scope: null,
    response: Account,
  },
  update: {
    method: 'patch',
    path: '/account',
    summary: 'Change your name',
    scope: null,
    needs: 'user',
    body: z.strictObject({ name: DisplayName }),
    response: Account,
  },
  signIn: {
    method: 'post',
    path: '/account/sign-in',
    summary: 'Sign in with a password',
    scope: null,
    body: z.strictObject({ email: Email, password: Password }),
    response: SignInResponse,
  },
  signOut: {
    method: 'post',
    path: '/account/sign-out',
    summary: 'End this session',
    scope: null,
    response: SuccessResponse,
  },
  changePassword: {
    method: 'post',
    path: '/account/password',
    summary: 'Change your password, which ends your other sessions',
    scope: null,
    needs: 'user',
    body: z.strictObject({ currentPassword: Password, newPassword: NewPassword }),
    response: SignInResponse,
  },
  createWorkspace: {
    method: 'post',
    path: '/account/workspaces',
    summary: 'Create a workspace; requires owning one already',
    scope: null,
    needs: 'user',
    body: z.strictObject({ name: DisplayName }),
    status: 201,
    response: WorkspaceMembership,
  },
  previewLink: {
    method: 'post',
    path: '/account/links/preview',
    summary: 'Preview a setup, invitation or password reset link',
    scope: null,
    body: z.strictObject({ token: LinkToken }),
    response: LinkPreview,
  },
  redeemLink: {
    method: 'post',
    path: '/account/links/redeem',
    summary: 'Redeem a setup, invitation or password reset link, and sign in',
    scope: null,
    body: RedeemLinkRequest,
    response: SignInResponse,
  },
  startSso: {
    method: 'post',
    path: '/account/sso',
    summary: 'Start single sign-on; when signed in, connect it to your account',
    scope: null,
    body: z.strictObject({ next: LocalPath.default('/') }),
    response: RedirectResponse,
  },
  previewConsent: {
    method: 'post',
    path: '/account/consent/preview',
    summary: "Preview an MCP client's authorization request",
    scope: null,
    needs: 'user',
    body: z.strictObject({ request: ConsentRequest }),
    response: z.object({
      clientName: z.string().describe('Chosen by the client, and not verified'),
      redirectHost: z.string().describe('The host of the redirect URI, which receives the authorization code'),
      canWrite: z
        .boolean()
        .describe('Whether the client also requests permission to launch pentests and update issues'),
    }),
  },
  consent: {
    method: 'post',
    path: '/account/consent',
    summary: 'Grant or deny an MCP client access to one workspace',
    scope: null,
    needs: 'user',
    body: z.strictObject({ request: ConsentRequest, accept: z.boolean(), workspaceId: Uuid.optional() }),
    response: RedirectResponse,
  },
  listConnections: {
    method: 'get',
    path: '/account/connections',
    summary: 'List the MCP clients that you have authorized',
    scope: null,
    needs: 'user',
    response: z.object({ connections: z.array(McpConnection) }),
  },
  revokeConnection: {
    method: 'delete',
    path: '/account/connections/:connectionId',
    summary: "Revoke an MCP client's access",
    scope: null,
    needs: 'user',
    params: z.object({ connectionId: Uuid }),
    response: SuccessResponse,
  },
});
