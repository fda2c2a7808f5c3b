import { hash } from 'node:crypto';
import * as fc from 'fast-check';
import { LocalPath } from '../../../contracts/rest/account.ts';
import { createPasswordResetLink } from '../../../core/identity/accounts/operator-links.ts';
import { purgeExpiredAuthRecords } from '../../../core/identity/accounts/purge.ts';
import { createRestClient, expectSuccess } from '../../support/service.ts';
import { createSignedInUser, extractLinkToken, generateEmail } from '../../support/users.ts';
import { createBrowserClient } from './browser.ts';

export function defineSessionTests(context) {
  async function signInUser() {
    const { service } = context;
    const tenant = await service.createTenant();
    const user = await createSignedInUser(service, tenant);
    const browserClient = createBrowserClient(service);
    const response = await browserClient.post('/account/sign-in', {
      email: ` ${user.email.toUpperCase()} `,
      password: user.password,
    });
    return { service, tenant, user, browserClient, response };
  }

  test('the cookie and the token both authenticate, until sign-out', async () => {
    const { service, tenant, browserClient, response } = await signInUser();
    expect(response.headers.get('set-cookie')).toMatch(/^assay\.session_token=.*HttpOnly; SameSite=Lax/);
    const bearerClient = createRestClient(service.baseUrl, { authorization: `Bearer ${response.body.token}` });
    for (const client of [browserClient, bearerClient])
      expect(await expectSuccess(client.get('/auth/validate'))).toEqual({ workspace: tenant.workspace });

    await expectSuccess(browserClient.post('/account/sign-out'));
    for (const client of [browserClient, bearerClient]) expect((await client.get('/issues')).status).toBe(401);
  });

  test('the stored value is not a valid session token, and an expired session is rejected and purged', async () => {
    const { service, user } = await signInUser();
    const querySessions = () => service.core.db('sessions').where({ userId: user.id });
    const { token } = await querySessions().first();
    for (const bearer of [token, `${token}.AAAA`])
      expect(
        (await createRestClient(service.baseUrl, { authorization: `Bearer ${bearer}` }).get('/issues')).status,
      ).toBe(401);

    await querySessions().update({ expiresAt: new Date(Date.now() - 1000) });
    expect((await user.api.get('/issues')).status).toBe(401);
    await purgeExpiredAuthRecords(service.core.db);
    expect(await querySessions()).toEqual([]);
  });

  test('CSRF: a cookie-authenticated write is rejected unless it is same-origin', async () => {
    const { service, browserClient, user } = await signInUser();
    const app = { name: 'App', description: 'Made by cookie' };
    const crossSiteHeaders = [
      {},
      { origin: 'https://other.example' },
      { origin: 'null' },
      { 'sec-fetch-site': 'same-site' },
    ];
    for (const headers of crossSiteHeaders) {
      expect((await browserClient.call('POST', '/apps', app, headers)).status).toBe(403);
      expect((await browserClient.call('POST', '/account/sign-out', {}, headers)).status).toBe(403);
    }
    const login = { email: user.email, password: user.password };
    expect(
      (await createBrowserClient(service).call('POST', '/account/sign-in', login, crossSiteHeaders[1])).status,
    ).toBe(403);
    expect((await expectSuccess(browserClient.get('/apps'))).apps).toEqual([]);
    await expectSuccess(browserClient.call('POST', '/apps', app, { 'sec-fetch-site': 'same-origin' }));
  });

  test("X-Workspace-Id selects among the user's workspaces, and is ignored for an API key", async () => {
    const { service, tenant, browserClient } = await signInUser();
    const second = await expectSuccess(browserClient.post('/account/workspaces', { name: 'Second' }));
    const otherTenant = await service.createTenant();
    const validateWorkspace = (id) =>
      browserClient.call('GET', '/auth/validate', undefined, id ? { 'x-workspace-id': id } : {});

    expect((await expectSuccess(validateWorkspace(second.id))).workspace.name).toBe('Second');
    expect(await validateWorkspace(undefined)).toMatchObject({
      status: 400,
      body: { error: expect.stringMatching(/X-Workspace-Id/) },
    });
    expect((await validateWorkspace('second')).status).toBe(400);
    expect((await validateWorkspace(otherTenant.workspace.id)).status).toBe(403);
    const apiKeyResult = await expectSuccess(
      tenant.api.call('GET', '/auth/validate', undefined, { 'x-workspace-id': second.id }),
    );
    expect(apiKeyResult.workspace).toEqual(tenant.workspace);
  });

  test('a password change requires the current password, and revokes the other sessions', async () => {
    const { browserClient, user } = await signInUser();
    const newPassword = 'ünïcode and long enough';
    expect((await browserClient.post('/account/password', { currentPassword: 'wrong', newPassword })).status).toBe(403);
    await expectSuccess(browserClient.post('/account/password', { currentPassword: user.password, newPassword }));
    expect((await user.api.get('/issues')).status).toBe(401);
    await expectSuccess(browserClient.get('/issues'));
    await expectSuccess(browserClient.post('/account/sign-in', { email: user.email, password: newPassword }));
  });

  const redeemResetLink = (url, password) =>
    createBrowserClient(context.service).post('/account/links/redeem', { token: extractLinkToken(url), password });

  test('a password change or a newer reset link invalidates a reset link, and each step is audited', async () => {
    const { service, tenant, browserClient, user } = await signInUser();
    const replacedUrl = await createPasswordResetLink(service.core, user.email);
    const url = await createPasswordResetLink(service.core, user.email);
    expect((await redeemResetLink(replacedUrl, 'set by an old link')).status).toBe(410);
    const newPassword = 'changed by its owner';
    await expectSuccess(browserClient.post('/account/password', { currentPassword: user.password, newPassword }));
    expect((await redeemResetLink(url, 'set by an old link')).status).toBe(410);
    expect((await expectSuccess(tenant.api.get(`/audit-log?subjectId=${user.id}&limit=2`))).entries).toMatchObject([
      { action: 'member.password_changed', actor: { kind: 'user', id: user.id } },
      { action: 'member.reset_link_created', actor: { kind: 'system' } },
    ]);
  });

  test('a password reset lifts the sign-in lock, and is audited', async () => {
    const { service, tenant, user } = await signInUser();
    const attemptSignIn = (password) =>
      createBrowserClient(service).post('/account/sign-in', { email: user.email, password });
    await attemptSignIn('wrong');
    // Exhausts the counters directly, because each attempt costs one scrypt hash.
    await service.core
      .db('authAttempts')
      .whereLike('key', `%${hash('sha256', user.email)}`)
      .update({ points: 100 });
    expect((await attemptSignIn(user.password)).status).toBe(429);
    await expectSuccess(redeemResetLink(await createPasswordResetLink(service.core, user.email), 'set by the reset'));
    await expectSuccess(attemptSignIn('set by the reset'));
    expect((await expectSuccess(tenant.api.get('/audit-log?action=member.password_reset'))).entries).toMatchObject([
      { actor: { kind: 'user', id: user.id }, subject: { id: user.id } },
    ]);
  });

  test('failed sign-ins are rate-limited per network, identically for known and unknown email addresses', async () => {
    const { service, user } = await signInUser();
    const attemptSignIn = (email, password, clientIp = '203.0.113.7') =>
      createBrowserClient(service).call(
        'POST',
        '/account/sign-in',
        { email, password },
        { 'x-forwarded-for': clientIp },
      );
    const collectOutcomes = async (email) => {
      const responses = await Promise.all(Array.from({ length: 12 }, () => attemptSignIn(email, 'wrong')));
      return responses.map(({ status, body }) => `${status} ${body.error}`).sort();
    };
    const knownUserOutcomes = await collectOutcomes(user.email);
    expect(knownUserOutcomes.filter((line) => line.startsWith('401'))).toHaveLength(10);
    expect(await collectOutcomes(generateEmail())).toEqual(knownUserOutcomes);

    const lockedResponse = await attemptSignIn(user.email, user.password);
    expect(lockedResponse.status).toBe(429);
    expect(Number(lockedResponse.headers.get('retry-after'))).toBeGreaterThan(0);
    await expectSuccess(attemptSignIn(user.email, user.password, '203.0.113.8'));
  });

  test("better-auth's own sign-up and sign-in routes are not exposed", async () => {
    for (const path of ['sign-up/email', 'sign-in/email', 'oauth2/consent', 'oauth2/create-client']) {
      const response = await fetch(`${context.service.origin}/auth/${path}`, { method: 'POST', body: '{}' });
      expect(response.status).toBe(404);
    }
  });

  test('a path that is accepted as `next` is always same-origin', async () => {
    const fragment = fc.constantFrom('/', '\\', '\t', '\n', '.', '@', ':', 'evil.example', '%2f', '?', '#', ' ');
    const paths = fc.array(fragment, { maxLength: 6 }).map((fragments) => `/${fragments.join('')}`);
    const base = 'https://assay.example';
    const isSameOrigin = (path) => !LocalPath.safeParse(path).success || new URL(path, base).origin === base;
    await fc.assert(fc.property(paths, isSameOrigin), { seed: 8, numRuns: 2000 });
  });
}
