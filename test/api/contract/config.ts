import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildConfigJsonSchema } from '../../../contracts/config-file.ts';
import { runAssay } from '../../support/assay-process.ts';
import { expectSuccess } from '../../support/service.ts';
import { expectError } from '../support/fixture.ts';

const ORIGIN = 'https://shop.example.com';
const CUSTOMER = { role: 'customer', type: 'password', username: 's3cret-user', password: 's3cret-password' };
const SUPPRESSION = { checkId: 'sql-injection', path: '/sql/*', reason: 'The query console. /search is real' };
const CONFIG = {
  url: `${ORIGIN}/start?token=s3cret-query`,
  name: 'Shop',
  environment: 'staging',
  requestsPerSecond: 0.3,
  credentials: [CUSTOMER],
  headers: { 'X-Bypass': 's3cret-header' },
  allowedActions: ['POST /cart/*'],
  disabledChecks: ['cors', 'cleartext'],
  maxDurationSeconds: 600,
  effects: { 'POST /search': 'read' },
  schedules: [
    { frequency: 'weekly', time: '3:30', timeZone: 'europe/berlin' },
    { frequency: 'weekly', dayOfWeek: 4 },
  ],
  suppressions: [{ ...SUPPRESSION, expiresAt: '2999-01-01T02:00:00+02:00' }],
};

const summarizeChanges = ({ changes }) => changes.map(({ action, type, name }) => `${action} ${type} ${name}`);

export function defineConfigTests(fixture) {
  async function createConfigTenant() {
    const tenant = await fixture.createTenant();
    const { db } = fixture.core;
    const tables = ['domains', 'apps', 'endpoints', 'schedules', 'knowledge', 'appliedConfigs', 'auditLog'];
    const getResource = (path) => expectSuccess(tenant.api.get(path));
    return {
      ...tenant,
      getResource,
      applyConfig: (config) => expectSuccess(tenant.api.post('/config/apply', config)),
      /** `xmin` changes with every write to a row, even one that keeps its values. */
      readRows: () =>
        Promise.all(
          tables.map((table) =>
            db(table).where({ workspaceId: tenant.workspace.id }).select('*', 'xmin').orderBy('id'),
          ),
        ),
    };
  }

  test('a dry run reports what an apply does and changes nothing; a second apply writes no row', async () => {
    const { applyConfig, getResource, readRows } = await createConfigTenant();
    const initialRows = await readRows();
    const plan = await applyConfig({ ...CONFIG, dryRun: true });
    expect(plan).toMatchObject({ dryRun: true, applicationId: null, domain: null });
    expect(await readRows()).toEqual(initialRows);

    const result = await applyConfig(CONFIG);
    expect(result.changes).toEqual(plan.changes);
    expect(summarizeChanges(result)).toEqual([
      `add domain ${ORIGIN}`,
      'add credential customer',
      'add header x-bypass',
      'add app Shop',
      'add effect POST /search',
      'add schedule Weekly pentest',
      'add schedule Weekly pentest',
      'add suppression sql-injection on /sql/*',
    ]);
    expect(await getResource(`/apps/${result.applicationId}`)).toMatchObject({
      domainId: result.domain.id,
      startPaths: ['/start?token=s3cret-query'],
      disabledChecks: ['cleartext', 'cors'],
      maxDurationSeconds: 600,
    });
    expect((await getResource('/schedules')).schedules).toContainEqual(
      expect.objectContaining({
        ...{ applicationId: result.applicationId, time: '03:30', timeZone: 'Europe/Berlin' },
        nextRunAt: expect.any(String),
      }),
    );

    const rows = await readRows();
    expect(await applyConfig(CONFIG)).toMatchObject({ changes: [], warnings: [] });
    expect(await readRows()).toEqual(rows);

    const rotation = await applyConfig({ ...CONFIG, credentials: [{ ...CUSTOMER, password: 's3cret-new' }] });
    expect(rotation.changes).toEqual([
      { action: 'update', type: 'credential', name: 'customer', fields: [{ field: 'password' }] },
    ]);
    expect(JSON.stringify([plan, rotation, await getResource('/audit-log')])).not.toContain('s3cret');

    fixture.dns.txt.set(result.domain.verification.name, [result.domain.verification.value]);
    expect([result.domain.verified, (await applyConfig(CONFIG)).domain.verified]).toEqual([false, true]);
  });

  test('concurrent applies of one file create each resource once', async () => {
    const { applyConfig } = await createConfigTenant();
    const results = await Promise.all([1, 2, 3].map(() => applyConfig(CONFIG)));
    expect(results.map(({ changes }) => changes.length).sort()).toEqual([0, 0, 8]);
  });

  test('an entry that leaves the file is removed, and whatever people made is kept', async () => {
    const { api, applyConfig, getResource, createUser } = await createConfigTenant();
    const manualSettings = {
      credentials: [{ role: 'admin', type: 'bearer', token: 'manual' }],
      headers: { 'X-Manual': 'manual' },
      requestsPerSecond: CONFIG.requestsPerSecond,
    };
    const domain = await expectSuccess(api.post('/domains', { url: ORIGIN, ...manualSettings }));
    const manualApp = { name: 'Shop', description: 'Manual', domainId: domain.id, disallowedActions: 'Never DELETE' };
    const app = await expectSuccess(api.post('/apps', manualApp));
    const schedule = await expectSuccess(api.post('/schedules', { frequency: 'weekly', applicationId: app.id }));
    const matcher = { checkIds: [SUPPRESSION.checkId], paths: [SUPPRESSION.path] };
    const pattern = { category: 'false_positive_pattern', title: 'Manual', content: 'Manual', matcher };
    const entry = await expectSuccess((await createUser()).api.post('/knowledge', pattern));

    expect((await applyConfig(CONFIG)).applicationId).toBe(app.id);
    await expectSuccess(api.patch(`/apps/${app.id}`, { maxDurationSeconds: 900 }));
    const result = await applyConfig({ url: ORIGIN, name: 'Shop' });
    expect(result.warnings).toEqual(
      ['requestsPerSecond', 'maxDurationSeconds'].map((field) => expect.stringMatching(`^${field} .* is kept`)),
    );
    expect(await getResource(`/domains/${domain.id}`)).toMatchObject({
      environmentChosen: false,
      requestsPerSecond: CONFIG.requestsPerSecond,
      roles: [{ role: 'admin' }],
      headerNames: ['X-Manual'],
    });
    expect(await getResource(`/apps/${app.id}`)).toMatchObject({
      ...manualApp,
      ...{ allowedActions: [], disabledChecks: [], startPaths: [], maxDurationSeconds: 900 },
    });
    expect((await getResource(`/apps/${app.id}/endpoints`)).endpoints).toMatchObject([{ effectSetByOwner: false }]);
    expect((await getResource('/schedules')).schedules).toEqual([schedule]);
    expect(await getResource('/knowledge?status=active')).toEqual([entry]);
    expect(await applyConfig({ url: ORIGIN, name: 'Shop' })).toMatchObject({ changes: [], warnings: [] });
  });

  test('an apply reverts manual edits of what the file sets, but not a pause of a schedule', async () => {
    const { api, applyConfig, getResource, createUser } = await createConfigTenant();
    const config = { ...CONFIG, schedules: [{ name: 'Nightly', frequency: 'daily' }] };
    const { applicationId } = await applyConfig(config);
    const [schedule] = (await getResource('/schedules')).schedules;
    const [entry] = await getResource('/knowledge');
    await expectSuccess(api.patch(`/apps/${applicationId}`, { name: 'Renamed', disabledChecks: [] }));
    await expectSuccess(api.patch(`/schedules/${schedule.id}`, { time: '12:00', enabled: false }));
    await expectSuccess((await createUser()).api.delete(`/knowledge/${entry.id}`));

    expect((await applyConfig(config)).changes).toMatchObject([
      { type: 'app', fields: [{ field: 'name', from: 'Renamed', to: 'Shop' }, { field: 'disabledChecks' }] },
      { type: 'schedule', fields: [{ field: 'time', from: '12:00', to: '02:00' }] },
      { type: 'suppression', action: 'add' },
    ]);
    expect((await getResource('/schedules')).schedules).toMatchObject([
      { id: schedule.id, time: '02:00', enabled: false },
    ]);
    expect(await getResource('/knowledge')).toMatchObject([{ id: entry.id, status: 'active', source: 'config' }]);
  });

  test('a credential that two files name stays, and a new url takes the secrets off the former domain', async () => {
    const { applyConfig, getResource } = await createConfigTenant();
    const { applicationId, domain } = await applyConfig(CONFIG);
    const otherApp = await applyConfig({ url: ORIGIN, name: 'Admin', credentials: [CUSTOMER] });
    expect(summarizeChanges(otherApp)).toEqual(['add app Admin']);

    const moved = await applyConfig({ ...CONFIG, url: 'https://moved.example.com' });
    expect(await getResource(`/apps/${applicationId}`)).toMatchObject({ domainId: moved.domain.id });
    expect(await getResource(`/domains/${domain.id}`)).toMatchObject({
      roles: [{ role: 'customer' }],
      headerNames: [],
    });
  });

  test.each([
    [{ schedules: [{ frequency: 'daily', timeZone: 'Berlin' }] }, 400, /timeZone/],
    [{ schedules: [{ frequency: 'daily', dayOfWeek: 1 }] }, 400, /dayOfWeek/],
    [{ effects: { 'POST /a/{id}': 'read', 'POST /a/:key': 'delete' } }, 400, /same endpoint/],
    [{ caCertificate: 'text' }, 400, /caCertificate/],
    [{ url: 'http://localhost:3000' }, 400, /localhost/],
    [{ name: 'Production' }, 409, /not on https:\/\/shop/],
  ])('the invalid file %j changes nothing, and fails its dry run', async (mistake, status, message) => {
    const { api, readRows, createTestableApp } = await createConfigTenant();
    await createTestableApp({ app: { name: 'Production' } });
    const rows = await readRows();
    for (const dryRun of [true, false])
      await expectError(api.post('/config/apply', { ...CONFIG, ...mistake, dryRun }), status, message);
    expect(await readRows()).toEqual(rows);
  });

  test('a viewer and a key without the write scope can neither apply nor dry-run, nor disable a check', async () => {
    const { createUser, createScopedClient, applyConfig } = await createConfigTenant();
    const { applicationId } = await applyConfig({ url: ORIGIN });
    for (const api of [(await createUser('viewer')).api, await createScopedClient('read', 'ci')]) {
      for (const dryRun of [true, false]) await expectError(api.post('/config/apply', { ...CONFIG, dryRun }), 403);
      await expectError(api.patch(`/apps/${applicationId}`, { disabledChecks: ['cors'] }), 403);
    }
  });

  test('a suppression hides only its check and path, in its own app, until it expires', async () => {
    const { applyConfig, createTestableApp, startRun, getResource } = await createConfigTenant();
    const shop = await createTestableApp({ app: { name: 'Shop' }, endpoints: ['/sql/run'] });
    const other = await createTestableApp({ endpoints: ['/sql/run'] });
    const [shopRun, otherRun] = [await startRun(shop), await startRun(other)];
    const otherIssue = await otherRun.recordFinding('/sql/run');
    const applyExpiry = (expiresAt) =>
      applyConfig({ url: shop.domain.url, name: 'Shop', suppressions: [{ ...SUPPRESSION, expiresAt }] });

    await applyExpiry('2999-01-01T00:00:00Z');
    expect(await shopRun.recordFinding('/sql/run')).toBeNull();
    expect((await getResource(`/pentests/${shopRun.id}`)).suppressed).toMatchObject([
      { knowledgeEntryTitle: SUPPRESSION.reason },
    ]);
    expect(await shopRun.recordFinding('/search')).not.toBeNull();
    expect(await shopRun.recordFinding('/sql/run', { checkId: 'cors', flawClass: 'cors' })).not.toBeNull();
    expect(await otherRun.recordFinding('/sql/run')).not.toBeNull();
    expect(await getResource(`/issues/${otherIssue.id}/suppressions`)).toEqual([]);

    expect((await applyExpiry('2020-01-01T00:00:00Z')).warnings).toEqual([expect.stringContaining('expired')]);
    const issue = await shopRun.recordFinding('/sql/run');
    expect(await getResource(`/issues/${issue.id}/suppressions`)).toEqual([]);
    await applyExpiry(undefined);
    expect(await getResource(`/issues/${issue.id}/suppressions`)).toMatchObject([{ title: SUPPRESSION.reason }]);
  });

  test('assay apply prints a diff without secrets, imports a schema once, and changes nothing for a bad schema', async () => {
    const { key, getResource, readRows } = await createConfigTenant();
    const directory = mkdtempSync(join(tmpdir(), 'assay-apply-'));
    const [configPath, schemaPath] = ['assay.yaml', 'openapi.json'].map((name) => join(directory, name));
    const lines = [
      `url: ${ORIGIN}`,
      'name: Shop',
      `credentials: [{role: admin, type: bearer, token: "\${TOKEN}"}]`,
      'schemas: [openapi.json]',
      'disabledChecks: [cors]',
      'suppressions: [{checkId: csrf, path: /vote, reason: Anonymous, expiresAt: 2999/3/1}]',
    ];
    writeFileSync(configPath, `\ufeff${lines.join('\r\n')}`);
    const env = { SERVICE_API_URL: fixture.baseUrl, SERVICE_API_KEY: key, TOKEN: 's3cret' };
    const runApply = (...args) => runAssay(['apply', configPath, ...args], env);
    try {
      const initialRows = await readRows();
      writeFileSync(schemaPath, '{"openapi":');
      expect(await runApply()).toMatchObject({ code: 2, stderr: expect.stringContaining('openapi.json') });
      writeFileSync(schemaPath, JSON.stringify({ openapi: '3.0.0', info: {}, paths: { '/orders': { get: {} } } }));
      expect((await runApply('--dry-run')).stdout.split('\n')).toEqual([
        `+ domain ${ORIGIN}`,
        '+ credential admin',
        '    type: bearer',
        '    token: (value not shown)',
        '+ app Shop',
        `    domain: ${ORIGIN}`,
        '    disabledChecks:',
        '      + cors',
        '+ schema openapi.json',
        '+ suppression csrf on /vote',
        '    reason: Anonymous',
        '    expiresAt: 2999-03-01T00:00:00.000Z',
        '',
        'Dry run: 5 changes to apply. Nothing was changed.',
        '',
      ]);
      expect(await readRows()).toEqual(initialRows);

      const { applicationId } = JSON.parse((await runApply('--json')).stdout);
      expect((await getResource(`/apps/${applicationId}/endpoints`)).endpoints).toMatchObject([
        { endpoint: '/orders' },
      ]);
      const rows = await readRows();
      expect(await runApply()).toMatchObject({ code: 0, stdout: expect.stringMatching(/ TXT .*\nNo changes.\n$/) });
      expect(await readRows()).toEqual(rows);
    } finally {
      rmSync(directory, { recursive: true });
    }
  }, 120_000);

  test("the config file's JSON Schema needs no key", async () => {
    expect(await (await fetch(`${fixture.baseUrl}/config.schema.json`)).json()).toEqual(buildConfigJsonSchema());
  });
}
