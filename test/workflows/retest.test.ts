import { startOAuthServer } from '../support/oauth-server.ts';
import { startPageServer, startRecorder } from '../support/recorder.ts';
import { expectSuccess, startService } from '../support/service.ts';
import { createTestCa } from '../support/tls.ts';
import { waitUntil } from '../support/wait.ts';

let service;
let site;
let tenant;
let domain;
let app;
let issue;
let behaviour;
let isEnvFileExposed = false;

const sendRedirect = (response, location) => void response.writeHead(302, { location }).end();
const BEHAVIOURS = {
  vulnerable: (next, response) => sendRedirect(response, next),
  fixed: (_next, response) => sendRedirect(response, '/'),
  forbidding: (_next, response) => void response.writeHead(403).end('Forbidden'),
};

beforeAll(async () => {
  service = await startService({ worker: true });
  behaviour = 'vulnerable';
  site = await startPageServer(({ url }, response) => {
    const { pathname, searchParams } = new URL(url, 'http://site');
    if (behaviour === 'down') return void response.destroy();
    if (pathname === '/go') return BEHAVIOURS[behaviour](encodeURI(searchParams.get('next') ?? '/'), response);
    if (pathname === '/.env' && isEnvFileExposed) return void response.end('APP_NAME=shop\nSTRIPE_KEY=sk-live-4821\n');
    return pathname === '/' ? '<h1>Home</h1>' : void response.writeHead(404).end('Not found');
  });
  tenant = await service.createTenant();
  const created = await tenant.createTestableApp({ url: site.origin, endpoints: ['/go?next=/home'] });
  ({ domain, app } = created);
  await tenant.runPentest({ endpointIds: [created.endpoints[0].id] });
  const listed = await expectSuccess(tenant.api.get('/issues'));
  issue = listed.find(({ title }) => /redirect/i.test(title));
}, 120_000);

afterAll(async () => {
  site.close();
  await service.close();
});

async function retestWithBehaviour(state) {
  behaviour = state;
  const { sessionId } = await expectSuccess(tenant.api.post(`/issues/${issue.issueLabel}/retest`));
  const retest = await waitUntil(async () =>
    (await expectSuccess(tenant.api.get(`/issues/${issue.id}/retests`))).find(
      ({ id, completedAt }) => id === sessionId && completedAt,
    ),
  );
  return { ...retest, issue: await expectSuccess(tenant.api.get(`/issues/${issue.id}`)) };
}

const buildErrorMatcher = (error) => ({
  status: 'error',
  stillExists: null,
  error: expect.stringMatching(error),
  issue: { status: 'open' },
});

test('a vulnerability that is still there keeps the issue open, and the exchanges are logged', async () => {
  const retest = await retestWithBehaviour('vulnerable');
  expect(retest).toMatchObject({
    status: 'still-vulnerable',
    stillExists: true,
    confidence: 'high',
    issue: { status: 'open' },
  });
  expect(JSON.stringify(await expectSuccess(tenant.api.get(`/retests/${retest.id}/logs`)))).toContain('/go');
});

test('a target that is down is an error', async () =>
  expect(await retestWithBehaviour('down')).toMatchObject(buildErrorMatcher('cannot be reached')));

test('a target that responds 403 to every request is an error', async () =>
  expect(await retestWithBehaviour('forbidding')).toMatchObject(buildErrorMatcher('403')));

test('a domain whose record is gone is an error, and gets no request', async () => {
  const { name, value } = domain.verification;
  service.dns.txt.delete(name);
  const requests = site.received.length;
  expect(await retestWithBehaviour('fixed')).toMatchObject(buildErrorMatcher('not verified'));
  expect(site.received).toHaveLength(requests);
  service.dns.txt.set(name, [value]);
  await expectSuccess(tenant.api.post(`/domains/${domain.id}/verify`));
});

test('a rejected sign-in is an error, and a sign-in test names the role', async () => {
  const token = { role: 'robot', type: 'bearer', token: 'a-token' };
  const password = {
    role: 'customer',
    type: 'password',
    username: 'u',
    password: 'a-wrong-password',
    loginUrl: '/go',
    login: { method: 'json' },
  };
  const runSignInTest = async () =>
    tenant.waitForRunEnd(
      `/sign-in-tests/${(await expectSuccess(tenant.api.post(`/apps/${app.id}/sign-in-tests`))).id}`,
    );
  await expectSuccess(tenant.api.patch(`/domains/${domain.id}`, { credentials: [token, password] }));
  const [retest, failed] = await Promise.all([retestWithBehaviour('forbidding'), runSignInTest()]);
  expect(retest).toMatchObject(buildErrorMatcher('"customer" could not sign in'));
  expect(failed).toMatchObject({
    status: 'failed',
    roles: [
      { role: 'robot', ok: true },
      { role: 'customer', ok: false },
    ],
  });

  await expectSuccess(tenant.api.patch(`/domains/${domain.id}`, { credentials: [token] }));
  expect(await runSignInTest()).toMatchObject({ status: 'completed', roles: [{ role: 'robot', ok: true }] });
  await expectSuccess(tenant.api.patch(`/domains/${domain.id}`, { credentials: [] }));
});

test('concurrent runs share a rotating refresh token, on a domain that requires a client certificate', async () => {
  const ca = createTestCa();
  const oauthServer = await startOAuthServer();
  const tlsSite = await startRecorder(undefined, {
    ...ca.issue('*.example.com'),
    ca: ca.certificate,
    requestCert: true,
  });
  try {
    const { api, createTestableApp, waitForRunEnd } = await service.createTenant();
    const credentials = [{ ...oauthServer.credential, refreshToken: await oauthServer.issueRefreshToken('alice') }];
    const created = await createTestableApp({
      url: tlsSite.origin,
      domain: { credentials, caCertificate: ca.certificate },
    });
    const otherApp = await expectSuccess(
      api.post('/apps', { name: 'Other', description: 'Other', domainId: created.domain.id }),
    );
    const runSignInTest = async ({ id }) =>
      waitForRunEnd(`/sign-in-tests/${(await expectSuccess(api.post(`/apps/${id}/sign-in-tests`))).id}`);
    const updateDomain = (settings) => expectSuccess(api.patch(`/domains/${created.domain.id}`, settings));
    expect((await runSignInTest(created.app)).errorMessage).toMatch(/requires? a client certificate/);

    const { cert: certificate, key } = ca.issue('scanner');
    await updateDomain({ clientCertificate: { certificate, key } });
    const results = await Promise.all([created.app, otherApp].map(runSignInTest));
    // Another scope needs another access token, from the rotated refresh token.
    await updateDomain({ credentials: [{ ...credentials[0], scope: 'offline_access api' }] });
    results.push(await runSignInTest(created.app));
    expect(results.map(({ status, errorMessage }) => errorMessage ?? status)).toEqual(Array(3).fill('completed'));
    expect(oauthServer.issuedTokens).toHaveLength(2);

    await updateDomain({ credentials: [] });
    expect(await service.core.db('domainTokens').where({ domainId: created.domain.id })).toEqual([]);
  } finally {
    oauthServer.close();
    tlsSite.close();
  }
}, 120_000);

test('a fix closes the issue, even one that was moved off its endpoint', async () => {
  await expectSuccess(tenant.api.patch(`/issues/${issue.id}`, { endpointId: null }));
  expect(await retestWithBehaviour('fixed')).toMatchObject({
    status: 'fixed',
    stillExists: false,
    confidence: 'high',
    issue: { status: 'closed', closedMethod: 'retest', closedDisposition: 'resolved' },
  });
});

test('an exposed file that was removed is fixed, although it is no endpoint of the app', async () => {
  isEnvFileExposed = true;
  await tenant.runPentest({ scanLevel: 'full' });
  issue = (await expectSuccess(tenant.api.get('/issues'))).find(({ title }) => title.includes('/.env'));
  isEnvFileExposed = false;
  expect(await retestWithBehaviour('fixed')).toMatchObject({ status: 'fixed', issue: { status: 'closed' } });
}, 120_000);
