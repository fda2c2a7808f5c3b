// Resource fixtures for the tests that iterate over all routes. Those tests fail with a hint when a fixture is missing
// here.

import { randomUUID } from 'node:crypto';
import { createNotification } from '../../../core/delivery/notifications/notifications.ts';
import { saveFix } from '../../../core/issues/fixes/fixes.ts';
import { createRestClient, expectSuccess } from '../../support/service.ts';
import { extractLinkToken } from '../../support/users.ts';
import { createZip } from '../../support/zip.ts';
import { getConsentQuery, TEST_REDIRECT_URI } from '../mcp/client.ts';

/** Request bodies, keyed by `METHOD /path`, for routes where a valid body cannot be generated from the schema. */
const BODIES = {
  'POST /webhook-endpoints': { url: 'https://hooks.example.com/new', events: ['issue.created'] },
  'PATCH /webhook-endpoints/:endpointId': { enabled: true },
  'POST /notification-channels': { type: 'slack', url: 'https://hooks.example.com/channel' },
  'POST /config/apply': { url: 'applied.example.com' },
  'POST /domains': { url: 'new.example.com' },
  'POST /domains/:domainId/credentials': { role: 'added', type: 'bearer', token: 'sample' },
  'POST /knowledge/matches/search': { matcher: { paths: ['/**'], cwes: ['CWE-89'] } },
};

/** Registers an MCP client, starts its authorization, and returns the query string of the consent page. */
async function startAuthorization({ origin }, name: string) {
  const serverMetadata = await (await fetch(`${origin}/.well-known/oauth-authorization-server`)).json();
  const metadata = { client_name: name, redirect_uris: [TEST_REDIRECT_URI], token_endpoint_auth_method: 'none' };
  const { client_id } = await expectSuccess(
    createRestClient(serverMetadata.registration_endpoint, {}).post('', metadata),
  );
  const pkceParams = { code_challenge: 'c'.repeat(43), code_challenge_method: 'S256' };
  const query = {
    client_id,
    redirect_uri: TEST_REDIRECT_URI,
    response_type: 'code',
    resource: `${origin}/mcp`,
    ...pkceParams,
  };
  return getConsentQuery(`${serverMetadata.authorization_endpoint}?${new URLSearchParams(query)}`);
}

/**
 * Creates a workspace with one of every resource and `marker` in every text field. `ids` maps the path segment before a
 * parameter to the parameter's value.
 */
export async function createSeededTenant(fixture, marker: string) {
  const { db } = fixture.core;
  const tenant = await fixture.createTenant(marker);
  const { api, workspace } = tenant;
  const [owner, member] = await Promise.all([tenant.createUser('owner'), tenant.createUser('member')]);
  const createResource = (path, body?) => expectSuccess(owner.api.post(path, body));

  fixture.dns.a.set('hooks.example.com', ['127.0.0.1']);
  const webhook = await createResource('/webhook-endpoints', {
    url: `https://hooks.example.com/${marker}`,
    events: ['issue.created'],
  });
  const credentials = [{ role: marker, type: 'password', username: marker, password: marker }];
  const appFixture = await tenant.createTestableApp({
    domain: { credentials },
    app: { name: marker },
    endpoints: [`/${marker}`],
  });
  const run = await tenant.startRun(appFixture);
  const issue = await run.recordFinding(`/${marker}`);
  await run.log([{ message: marker }]);
  await run.end();
  await saveFix(db, issue, { origin: 'rule', title: marker, filePath: marker, diff: marker, explanation: marker });
  await createNotification(db, workspace.id, { kind: 'test', title: marker, body: marker });
  // Inserted directly, because the route would first call the remote tracker.
  const trackerId = randomUUID();
  await db('trackers').insert({
    ...{ id: trackerId, workspaceId: workspace.id, provider: 'linear', name: marker, project: marker },
    baseUrl: 'https://tracker.example.com',
    sealed: fixture.core.vault.seal({ token: marker, hookSecret: marker }, trackerId),
  });
  const getFirstId = async (table) => (await db(table).where({ workspaceId: workspace.id }).first('id')).id;

  const consent = { request: await startAuthorization(fixture, marker), accept: true, workspaceId: workspace.id };
  await createResource('/account/consent', consent);
  const token = extractLinkToken(
    (await createResource('/members/invitations', { email: `${randomUUID()}@example.com` })).url,
  );
  const bodies = {
    ...BODIES,
    'POST /account/sign-in': { email: member.email, password: member.password },
    'POST /account/password': { currentPassword: owner.password, newPassword: 'another long password' },
    'POST /account/links/preview': { token },
    'POST /account/links/redeem': { token, name: 'Newcomer', password: owner.password },
    'POST /account/consent/preview': { request: consent.request },
    'POST /account/consent': consent,
  };

  const ids = {
    owner: owner.id,
    connections: (await expectSuccess(owner.api.get('/account/connections'))).connections[0].id,
    domains: appFixture.domain.id,
    credentials: marker,
    apps: appFixture.app.id,
    endpoints: appFixture.endpoints[0].id,
    pentests: run.id,
    status: run.id,
    targets: run.targets[0].id,
    issues: issue.id,
    fixes: await getFirstId('fixes'),
    discoveries: (await createResource(`/apps/${appFixture.app.id}/discoveries`)).id,
    'sign-in-tests': (await createResource(`/apps/${appFixture.app.id}/sign-in-tests`)).id,
    retests: (await createResource(`/issues/${issue.id}/retest`)).sessionId,
    knowledge: (await createResource('/knowledge', { title: marker, content: marker, category: 'user_note' })).id,
    'api-keys': (await createResource('/api-keys', { name: marker })).id,
    'webhook-endpoints': webhook.endpoint.id,
    deliveries: await getFirstId('webhookDeliveries'),
    notifications: await getFirstId('notifications'),
    'notification-channels': (
      await createResource('/notification-channels', {
        type: 'smtp',
        name: marker,
        host: 'hooks.example.com',
        from: `${marker}@example.com`,
        to: [`${marker}@example.com`],
      })
    ).id,
    trackers: trackerId,
    tickets: (await createResource(`/issues/${issue.id}/tickets`, { trackerId })).id,
    repositories: (await createResource(`/repositories/zip?name=${marker}`, await createZip({ 'README.md': marker })))
      .id,
    schedules: (await createResource('/schedules', { name: marker, frequency: 'daily', enabled: false })).id,
    members: member.id,
    invitations: (await createResource('/members/invitations', { email: `${marker}@example.com` })).invitation.id,
  };

  function getClientForRoute({ path, needs }) {
    // The owner's session is still needed after a sign-out.
    if (path === '/account/sign-out') return member.api;
    return needs || path.startsWith('/account') ? owner.api : api;
  }
  return { workspace, getClientForRoute, ids, bodies };
}
