import { randomBytes } from 'node:crypto';
import { createUser } from '../../core/identity/accounts/users.ts';
import { inviteMember } from '../../core/identity/members/invitations.ts';
import { createRestClient, expectSuccess } from './service.ts';

export const TEST_USER_PASSWORD = 'a long enough password';

let passwordHash: Promise<string>;

export const generateEmail = () => `user-${randomBytes(4).toString('hex')}@example.com`;

export const extractLinkToken = (link: string) => new URLSearchParams(new URL(link).hash.slice(1)).get('token');

/** Creates a user through an invitation. `api` sends their session token and the tenant's `X-Workspace-Id`. */
export async function createSignedInUser(service, tenant, role = 'owner') {
  const email = generateEmail();
  // Hashing is slow on purpose, so all users share one hash.
  passwordHash ??= import('better-auth/crypto').then(({ hashPassword }) => hashPassword(TEST_USER_PASSWORD));
  await createUser(service.core.db, { name: `Test ${role}`, email }, await passwordHash);
  const { url } = await inviteMember(service.core, tenant.actor, { email, role });
  const form = { token: extractLinkToken(url), password: TEST_USER_PASSWORD };
  const { user, token } = await expectSuccess(
    createRestClient(service.baseUrl, {}).post('/account/links/redeem', form),
  );
  const api = createRestClient(service.baseUrl, {
    authorization: `Bearer ${token}`,
    'x-workspace-id': tenant.workspace.id,
  });
  return { id: user.id, email, password: TEST_USER_PASSWORD, token, cookie: `assay.session_token=${token}`, api };
}
