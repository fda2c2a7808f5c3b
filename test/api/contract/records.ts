import { createPrivateKey } from 'node:crypto';
import { getDomain } from '../../../core/inventory/domains/domains.ts';
import { expectSuccess } from '../../support/service.ts';
import { createTestCa } from '../../support/tls.ts';
import { expectError } from '../support/fixture.ts';

const ALICE = {
  role: 'shop/user',
  type: 'password',
  username: 'alice',
  password: 'secret-old',
  loginUrl: '/secret-login',
  totpSecret: 'SECRETTOTP',
};
const ADMIN = { role: 'admin', type: 'bearer', token: 'secret-token', privileged: true };

export function defineRecordTests(fixture) {
  const listAuditEntries = async (api, query) => (await expectSuccess(api.get(`/audit-log?${query}`))).entries;

  async function createDomainWithLogins() {
    const tenant = await fixture.createTenant();
    const { id } = await tenant.createVerifiedDomain(undefined, { credentials: [ALICE, ADMIN], headers: { a: 'b' } });
    const readSecrets = async () =>
      (await getDomain(fixture.core.db, tenant.workspace.id, id)).decryptSecrets(fixture.core.vault);
    const basePath = `/domains/${id}/credentials`;
    return { ...tenant, readSecrets, basePath, alicePath: `${basePath}/${encodeURIComponent(ALICE.role)}` };
  }

  test('an update is audited with only the changed fields, their old and new values, and no secret', async () => {
    const { api, createTestableApp, createUser } = await fixture.createTenant();
    const { domain, app, endpoints } = await createTestableApp({ domain: { credentials: [ADMIN] } });
    const { api: userApi } = await createUser();
    fixture.dns.a.set('hooks.example.com', ['127.0.0.1']);
    const webhook = { url: 'https://hooks.example.com/secret-1', events: ['issue.created', 'issue.updated'] };
    const { endpoint } = await expectSuccess(api.post('/webhook-endpoints', webhook));
    const schedule = await expectSuccess(api.post('/schedules', { frequency: 'daily', enabled: false }));
    const note = { title: 'Old', content: 'Text', category: 'user_note' };
    const entry = await expectSuccess(userApi.post('/knowledge', note));
    const maskedUrl = 'https://hooks.example.com/…';
    // biome-ignore format: one update a line
    const updates = [
      [`/webhook-endpoints/${endpoint.id}`, { ...webhook, events: webhook.events.toReversed(), description: 'New' }, { description: { from: null, to: 'New' } }],
      [`/webhook-endpoints/${endpoint.id}`, { url: 'https://hooks.example.com/secret-2' }, { url: { from: maskedUrl, to: maskedUrl } }],
      [`/domains/${domain.id}`, { credentials: [ADMIN], pentestEnabled: false }, { pentestEnabled: { from: true, to: false } }],
      [`/domains/${domain.id}`, { credentials: [ALICE] }, { credentials: { from: ['admin'], to: [ALICE.role] } }],
      [`/apps/${app.id}`, { name: 'Shop', description: app.description, startPaths: [] }, { name: { from: 'App', to: 'Shop' } }],
      [`/endpoints/${endpoints[0].id}`, { endpoint: 'GET /new', authRequired: false }, { endpoint: { from: '/', to: '/new' } }],
      [`/schedules/${schedule.id}`, { frequency: 'daily', time: '3:00' }, { time: { from: '02:00', to: '03:00' } }],
      [`/knowledge/${entry.id}`, { ...note, title: 'New' }, { title: { from: 'Old', to: 'New' } }],
    ];
    for (const [path, body, changes] of updates) {
      await expectSuccess(userApi.patch(path, body));
      const entries = await listAuditEntries(api, 'limit=1');
      expect(entries[0].details).toEqual({ changes });
      await expectSuccess(userApi.patch(path, body));
      expect(await listAuditEntries(api, 'limit=1')).toEqual(entries);
    }
    expect(JSON.stringify(await listAuditEntries(api, ''))).not.toMatch(/secret/i);
  });

  test('adding a domain that exists returns its record unchanged', async () => {
    const { api, createVerifiedDomain } = await fixture.createTenant();
    const domain = await createVerifiedDomain(undefined, { environment: 'production', credentials: [ADMIN] });
    const entries = await listAuditEntries(api, '');
    const repeated = { url: domain.url, environment: 'staging', credentials: [] };
    expect(await expectSuccess(api.post('/domains', repeated))).toEqual(domain);
    expect(await listAuditEntries(api, '')).toEqual(entries);
  });

  test('one login is updated, added or deleted, and every other stored value is kept', async () => {
    const { api, readSecrets, basePath, alicePath } = await createDomainWithLogins();
    await expectSuccess(api.patch(alicePath, { password: 'secret-new' }));
    expect(await readSecrets()).toEqual({
      credentials: [{ ...ALICE, password: 'secret-new' }, ADMIN],
      headers: { a: 'b' },
    });
    expect((await listAuditEntries(api, 'limit=1'))[0]).toMatchObject({ action: 'domain.login_updated' });
    expect((await listAuditEntries(api, 'limit=1'))[0].details).toEqual({
      role: ALICE.role,
      changes: { password: { from: '[redacted]', to: '[redacted]' } },
    });

    await expectSuccess(api.patch(alicePath, { totpSecret: null, password: ALICE.password }));
    await expectSuccess(api.patch(`${basePath}/admin`, { type: 'headers', headers: { 'x-key': 'secret-key' } }));
    await expectSuccess(api.post(basePath, { ...ADMIN, role: 'third' }));
    expect((await readSecrets()).credentials).toEqual([
      { ...ALICE, totpSecret: undefined },
      { role: 'admin', privileged: true, type: 'headers', headers: { 'x-key': 'secret-key' } },
      { ...ADMIN, role: 'third' },
    ]);
    const domain = await expectSuccess(api.delete(alicePath));
    expect(domain.roles.map(({ role }) => role)).toEqual(['admin', 'third']);
    expect(JSON.stringify([domain, await listAuditEntries(api, '')])).not.toMatch(/secret-|SECRETTOTP/);
  });

  test('a refused change of a login names its cause and changes nothing', async () => {
    const { api, createUser, readSecrets, basePath, alicePath } = await createDomainWithLogins();
    const secrets = await readSecrets();
    await expectError(api.patch(alicePath, { password: null }), 400, 'password: is required');
    await expectError(api.patch(alicePath, { type: 'bearer' }), 400, 'token: is required');
    await expectError(api.patch(alicePath, { token: 'of another type' }), 400, 'token');
    await expectError(api.patch(alicePath, { role: 'admin' }), 409, 'admin');
    await expectError(api.post(basePath, ADMIN), 409, 'admin');
    await expectError(api.delete(`${basePath}/nobody`), 404, 'Role');
    for (const patch of [{ loginUrl: '//other.example/login' }, { login: { totpUrl: 'https://other.example/' } }])
      await expectError(api.patch(alicePath, patch), 400, 'password: must be entered again');
    const { api: viewerApi } = await createUser('viewer');
    await expectError(viewerApi.post(basePath, { ...ADMIN, role: 'new' }), 403);
    await expectError(viewerApi.patch(alicePath, { password: 'new' }), 403);
    await expectError(viewerApi.delete(alicePath), 403);
    expect(await readSecrets()).toEqual(secrets);
  });

  test('a client certificate is validated, encrypted and never returned', async () => {
    const { api, createVerifiedDomain } = await fixture.createTenant();
    const { id } = await createVerifiedDomain();
    const ca = createTestCa();
    const { cert: certificate, key } = ca.issue('scanner');
    const setCertificate = (clientCertificate) => api.patch(`/domains/${id}`, { clientCertificate });
    const encryptedKey = createPrivateKey(key).export({
      type: 'pkcs8',
      format: 'pem',
      cipher: 'aes-128-cbc',
      passphrase: 'text',
    });
    await expectError(setCertificate({ certificate: 'text', key }), 400, 'must be a certificate');
    await expectError(setCertificate({ certificate, key: certificate }), 400, 'must be a private key');
    await expectError(setCertificate({ certificate, key: encryptedKey }), 400, 'has a passphrase');
    await expectError(setCertificate({ certificate: ca.certificate, key }), 400, 'is not the key');

    await expectSuccess(setCertificate({ certificate: certificate.replaceAll('\n', '\r\n'), key: `\ufeff${key}` }));
    const domain = await expectSuccess(api.patch(`/domains/${id}`, { credentials: [ADMIN] }));
    expect(domain.clientCertificateSummary).toMatchObject({ subject: 'CN=scanner' });
    const entries = await listAuditEntries(api, '');
    expect(entries[1].details.changes).toEqual({ clientCertificate: { from: null, to: '[redacted]' } });
    const rows = await fixture.core.db('domains').where({ id });
    expect(JSON.stringify([domain, entries, rows])).not.toContain('-----BEGIN');
    expect((await expectSuccess(setCertificate(null))).clientCertificateSummary).toBeNull();
  });

  test('a stored client secret cannot be redirected to another token URL', async () => {
    const { api, basePath } = await createDomainWithLogins();
    const credential = { role: 'api', type: 'oauth2', tokenUrl: '/token', clientId: 'a', clientSecret: 'secret-1' };
    await expectError(api.post(basePath, { ...credential, tokenUrl: 'login.example/token' }), 400, 'tokenUrl');
    await expectSuccess(api.post(basePath, credential));
    const patch = { tokenUrl: 'https://other.example/token' };
    await expectError(api.patch(`${basePath}/api`, patch), 400, 'clientSecret: must be entered again');
  });

  test('a malformed request line is refused as an endpoint, and an identifier is accepted', async () => {
    const { api, createTestableApp } = await fixture.createTenant();
    const { app, endpoints } = await createTestableApp();
    const createEndpoint = (fields) => api.post(`/apps/${app.id}/endpoints`, { description: 'Text', ...fields });
    for (const endpoint of ['GET doctors?ward=west', 'doctors?ward=west', 'post doctors'])
      await expectError(createEndpoint({ endpoint }), 400, 'starts with a slash, such as "/doctors');
    for (const endpoint of ['GTE /typo', 'gte /typo', 'GTE typo']) {
      await expectError(createEndpoint({ endpoint }), 400, /not "gte"/i);
      await expectError(api.patch(`/endpoints/${endpoints[0].id}`, { endpoint }), 400, /not "gte"/i);
    }
    await expectSuccess(createEndpoint({ endpoint: 'OrderService.Get' }));
    await expectSuccess(createEndpoint({ endpoint: 'S3 invoices', type: 'file-storage' }));
  });

  test("the overview's coverage of an app does not depend on the run's other apps", async () => {
    const { api, createTestableApp, startRun } = await fixture.createTenant();
    const [blog, shop] = [
      await createTestableApp({ app: { name: 'Blog' } }),
      await createTestableApp({ app: { name: 'Shop' } }),
    ];
    const run = await startRun({ ...shop, endpoints: [...blog.endpoints, ...shop.endpoints] });
    await fixture.core
      .db('pentestApps')
      .where({ applicationId: blog.app.id })
      .update({ error: 'A role was locked out' });
    await run.end();
    expect((await expectSuccess(api.get(`/pentests/${run.id}`))).coverage.complete).toBe(false);
    expect((await expectSuccess(api.get('/overview'))).coverage).toMatchObject([
      { name: 'Blog', lastPentest: { complete: false } },
      { name: 'Shop', lastPentest: { complete: true } },
    ]);
  });
}
