import { randomUUID } from 'node:crypto';
import { inviteMember } from '../../../core/identity/members/invitations.ts';
import { expectSuccess } from '../../support/service.ts';
import { createSignedInUser, extractLinkToken, generateEmail } from '../../support/users.ts';
import { createBrowserClient } from './browser.ts';

export function defineSsoTests(context) {
  const createClaims = (email = generateEmail()) => ({ sub: randomUUID(), email, email_verified: true, name: 'Pat' });

  const configureProvider = (options = {}) => context.provider.configure(context.service.origin, options);
  beforeEach(() => configureProvider());

  /** Runs the OIDC redirect flow, and returns the final URL and the signed-in account. */
  async function signInWithSso(claims, browserClient = createBrowserClient(context.service), next = '/w/home') {
    context.provider.state.userClaims = claims;
    const { url } = await expectSuccess(browserClient.post('/account/sso', { next }));
    const providerClient = createBrowserClient({ origin: context.provider.issuer });
    let callbackUrl = new URL(url);
    while (callbackUrl.origin === context.provider.issuer) {
      const response = await providerClient.visit(callbackUrl.href);
      if (!response.headers.has('location')) throw new Error(`The provider returned: ${await response.text()}`);
      callbackUrl = new URL(response.headers.get('location'), callbackUrl);
    }
    const finalUrl = new URL((await browserClient.visit(callbackUrl.href)).headers.get('location'));
    return {
      finalUrl,
      error: finalUrl.searchParams.get('error'),
      browserClient,
      ...(await expectSuccess(browserClient.get('/account'))),
    };
  }

  async function createInvitedUser() {
    const tenant = await context.service.createTenant();
    const claims = createClaims();
    const { url } = await inviteMember(context.service.core, tenant.actor, { email: claims.email, role: 'member' });
    return { tenant, claims, url };
  }

  test('a provider outage returns 502, and sign-in works after recovery', async () => {
    const startSignIn = () => createBrowserClient(context.service).post('/account/sso', {});
    context.provider.state.isDown = true;
    expect(await startSignIn()).toMatchObject({
      status: 502,
      body: { error: expect.stringMatching(/OpenID configuration/) },
    });
    context.provider.state.isDown = false;
    await expectSuccess(startSignIn());
  });

  test('an invited user signs in, from the invitation page and again later', async () => {
    const { tenant, claims, url } = await createInvitedUser();
    const next = url.slice(context.service.origin.length);
    const first = await signInWithSso({ ...claims, email: claims.email.toUpperCase() }, undefined, next);
    expect(first.finalUrl.href).toBe(url);
    expect(first.user).toMatchObject({ email: claims.email, name: 'Pat', hasPassword: false, hasSso: true });
    expect(first.workspaces).toEqual([{ ...tenant.workspace, role: 'member' }]);
    await expectSuccess(first.browserClient.post('/account/links/redeem', { token: extractLinkToken(url) }));

    expect((await signInWithSso(claims)).user.id).toBe(first.user.id);
    const stored = await context.service.core.db('logins').where({ userId: first.user.id });
    expect(stored).toMatchObject([{ accessToken: null, idToken: null }]);
  });

  test.each([
    ['client_secret_basic', []],
    ['client_secret_post', []],
    ['client_secret_post', ['email', 'email_verified', 'name']],
    // As Okta does.
    ['client_secret_post', ['email', 'name']],
  ])('sign-in works with %s and the ID token claims %j', async (authMethod, idTokenClaims) => {
    configureProvider({ authMethod, idTokenClaims });
    const { claims } = await createInvitedUser();
    expect(await signInWithSso(claims)).toMatchObject({ error: null, user: { email: claims.email, name: 'Pat' } });
  });

  test('an uninvited user, an unverified email address and a forged ID token get no account', async () => {
    const { claims } = await createInvitedUser();
    expect(await signInWithSso(createClaims())).toMatchObject({ error: 'not_invited', user: null });
    expect(await signInWithSso({ ...claims, email_verified: false })).toMatchObject({
      error: 'email_not_verified',
      user: null,
    });
    configureProvider({ forgesSignature: true });
    const forged = await signInWithSso(claims);
    expect([forged.user, forged.finalUrl.pathname]).toEqual([null, '/sign-in']);
    expect(await context.service.core.db('users').where({ email: claims.email })).toEqual([]);
  });

  test('an account with a password is linked to the provider only by its signed-in user', async () => {
    const { service } = context;
    const { id, email, password } = await createSignedInUser(service, await service.createTenant());
    const claims = createClaims(email);
    expect(await signInWithSso(claims)).toMatchObject({ error: 'account_not_linked', user: null });

    const browserClient = createBrowserClient(service);
    await expectSuccess(browserClient.post('/account/sign-in', { email, password }));
    expect((await signInWithSso(claims, browserClient)).user).toMatchObject({ hasPassword: true, hasSso: true });
    expect((await signInWithSso(claims)).user.id).toBe(id);
  });
}
