import { getDomain } from '../../core/inventory/domains/domains.ts';
import { createTestIssues } from '../api/findings.ts';
import { expectSuccess } from '../support/service.ts';
import { createTestCa } from '../support/tls.ts';
import { expectNoHorizontalOverflow, openWorkspacePage, PHONE_VIEWPORT } from './browser.ts';

export function defineFormTests(fixture) {
  test('one login is edited without retyping, which clears the result of the sign-in test', async () => {
    const { core } = fixture.service;
    const tenant = await fixture.service.createTenant();
    const alice = { role: 'user', type: 'password', username: 'alice', password: 'old', loginUrl: '/login' };
    const credentials = [
      { ...alice, totpSecret: 'JBSWY3DP' },
      { role: 'admin', type: 'bearer', token: 'kept' },
    ];
    const { domain, app } = await tenant.createTestableApp({ domain: { credentials, environment: 'production' } });
    const { page, dialog, clickButton, fill, waitForText } = await openWorkspacePage(fixture, tenant, '/domains');
    await clickButton('Add domain');
    await fill('URL', domain.url);
    await page.getByLabel('Staging').check();
    await clickButton('Add domain', dialog);
    await waitForText('was already added, as production');

    // The first-run test covers a real sign-in, so this one starts from a stored result.
    const storedTest = { workspaceId: tenant.workspace.id, applicationId: app.id, status: 'completed' };
    const [signInTest] = await core.db('signInTests').insert(storedTest).returning('id');
    await page.route('**/apps/*/sign-in-tests', (route) => route.fulfill({ json: signInTest }));
    await clickButton('Test logins');
    await waitForText('Every role signed in');
    await clickButton('Edit login', page.getByRole('group', { name: 'Login user' }));
    await fill('Password', 'new');
    await clickButton('Save login');
    await page.getByText('Every role signed in').waitFor({ state: 'detached' });
    const readCredentials = async () =>
      (await getDomain(core.db, tenant.workspace.id, domain.id)).decryptSecrets(core.vault).credentials;
    expect(await readCredentials()).toMatchObject([{ ...credentials[0], password: 'new' }, credentials[1]]);
    await clickButton('Remove login', page.getByRole('group', { name: 'Login admin' }));
    await clickButton('Remove login', dialog);
    await dialog.waitFor({ state: 'detached' });
    expect(await readCredentials()).toHaveLength(1);
  }, 240_000);

  test('OAuth and recorded-session logins and a client certificate are stored', async () => {
    const { core } = fixture.service;
    const tenant = await fixture.service.createTenant();
    const { id } = await tenant.createVerifiedDomain();
    const { page, dialog, clickButton, fill, waitForText } = await openWorkspacePage(fixture, tenant, `/domains/${id}`);
    const cookie = { name: 'sid', value: 'a', domain: 'shop.example' };
    for (const [type, fields] of Object.entries({
      oauth2: { 'Token URL': '/token', 'Client ID': 'scanner', 'Refresh token': 'first' },
      session: { 'Storage state': JSON.stringify({ cookies: [cookie] }) },
    })) {
      await clickButton('Add login');
      await page.getByLabel('Signs in with').selectOption(type);
      for (const [label, text] of Object.entries({ Role: type, ...fields })) await fill(label, text);
      await clickButton('Save login');
      await dialog.waitFor({ state: 'detached' });
    }
    const { cert, key } = createTestCa().issue('scanner');
    await clickButton('Edit');
    await page.getByLabel('Present a client certificate').check();
    await dialog.getByRole('textbox', { name: 'Client certificate' }).fill(cert);
    await fill('Private key', key);
    await clickButton('Save');
    await waitForText('CN=scanner, valid until');
    expect((await getDomain(core.db, tenant.workspace.id, id)).decryptSecrets(core.vault).credentials).toMatchObject([
      { type: 'oauth2', tokenUrl: '/token', clientId: 'scanner', refreshToken: 'first' },
      { type: 'session', storageState: { cookies: [cookie] } },
    ]);
  }, 240_000);

  test('on a phone, an endpoint is validated, edited and selected, and deselected once it is excluded', async () => {
    const tenant = await fixture.service.createTenant();
    const { app } = await tenant.createTestableApp({ endpoints: ['/first', '/second'] });
    const { page, dialog, clickButton, fill, waitForText } = await openWorkspacePage(
      fixture,
      tenant,
      `/apps/${app.id}`,
    );
    await page.setViewportSize(PHONE_VIEWPORT);
    await clickButton('Edit endpoint', page.getByRole('row', { name: '/first' }));
    for (const [text, message] of [
      ['GTE /typo', /^Endpoint must start with a path or one of GET.*not "GTE"/],
      ['doctors', /^Endpoint must have a path that starts with a slash/],
    ]) {
      await fill('Method and path', text);
      await clickButton('Save');
      await waitForText(message, dialog);
    }
    await fill('Method and path', 'POST /doctors?ward=west');
    await clickButton('Save');
    await page.getByLabel('Select POST /doctors').check();
    await page.getByLabel('Select GET /second').check();
    await waitForText('Test 2 endpoints');
    await clickButton('Edit endpoint', page.getByRole('row', { name: '/second' }));
    await page.getByLabel('Exclude it from pentests').check();
    await clickButton('Save');
    await waitForText('Test 1 endpoint');
    expect(await page.getByLabel('Select GET /second').isChecked()).toBe(false);
    await expectNoHorizontalOverflow(page);
  }, 240_000);

  test('a double click creates one key, errors use labels, and the audit log tells a key from a user', async () => {
    const tenant = await fixture.service.createTenant();
    const { page, dialog, user, clickButton, fill, waitForText } = await openWorkspacePage(
      fixture,
      tenant,
      '/settings',
    );
    await clickButton('Create API key');
    await fill('Name', user.email);
    for (const checkbox of await dialog.getByRole('checkbox').all()) await checkbox.uncheck();
    await clickButton('Create key');
    await waitForText(/^Scopes must have at least 1 item$/, dialog);
    await dialog.getByRole('checkbox', { name: 'write' }).check();
    // Both clicks are dispatched before React can render the pending state.
    await dialog.getByRole('button', { name: 'Create key' }).evaluate((button) => [button.click(), button.click()]);
    const key = await dialog.locator('pre').textContent();
    await clickButton('Done');
    expect((await expectSuccess(tenant.api.get('/api-keys'))).apiKeys).toHaveLength(2);
    await waitForText(`Created by ${user.email}`);

    await expectSuccess(tenant.api.call('POST', '/apps', { name: 'A', description: 'B' }, { 'x-api-key': key }));
    await page.getByRole('link', { name: 'Audit log' }).click();
    await waitForText(/^API key [\da-f]{8}$/, page.getByRole('row', { name: 'App created' }));
    await waitForText(/^User$/, page.getByRole('row', { name: 'API key created' }));

    await page.getByRole('link', { name: 'Attack surface' }).click();
    await clickButton('Add app');
    await fill('Name', 'Once');
    await fill('Description', 'Submitted twice');
    await dialog.getByRole('button', { name: 'Add app' }).dblclick();
    await page.getByRole('heading', { name: 'Once' }).waitFor();
    expect((await expectSuccess(tenant.api.get('/apps'))).apps).toHaveLength(2);
  }, 240_000);

  test('a schedule shows its next run in its zone, its default name follows an edit, and its app warns of it', async () => {
    const tenant = await fixture.service.createTenant();
    const { app } = await tenant.createTestableApp();
    await expectSuccess(tenant.api.post('/schedules', { frequency: 'weekly', applicationId: app.id, time: '17:45' }));
    const { page, dialog, clickButton, waitForText } = await openWorkspacePage(fixture, tenant, '/schedules');
    await clickButton('Edit schedule');
    await dialog.getByLabel('Repeats').selectOption('daily');
    for (const timeZone of ['Europe/Kyiv', 'Asia/Kolkata']) await dialog.getByLabel('Time zone').selectOption(timeZone);
    await clickButton('Save');
    await waitForText('Daily pentest');
    await waitForText('Every day at 17:45 (Asia/Kolkata)');
    expect(await page.locator('td time').last().textContent()).toMatch(/^\w{3} \d+, \d{4}\D+17:45$/);

    await page.goto(`/w/${tenant.workspace.slug}/apps/${app.id}`, { waitUntil: 'networkidle' });
    await clickButton('Delete app');
    await waitForText('Its schedule “Daily pentest” is deleted too', dialog);
  }, 240_000);

  test('a false-positive pattern previews its matches, a matched issue says so, and a long tag fits a phone', async () => {
    const tenant = await fixture.service.createTenant();
    const issueColumns = ['/a', '/b'].map((path) => ({ path, method: 'GET', cwe: 'CWE-89', name: `SQLi at ${path}` }));
    await createTestIssues(fixture.service, tenant, issueColumns);
    const { page, dialog, clickButton, fill, waitForText } = await openWorkspacePage(fixture, tenant, '/knowledge');
    await clickButton('Add entry');
    await fill('Title', 'Query console');
    await dialog.getByLabel('Category').selectOption('false_positive_pattern');
    await fill('Paths', '/a');
    await fill('CWE IDs', 'SQLi');
    await waitForText(/^CWE IDs \(item 1\) must be a CWE id/, dialog);
    await fill('CWE IDs', '89');
    await fill('Reason', 'Unlike the CWE-89 on /b');
    await fill('Tags', 'long'.repeat(40));
    await waitForText('Matches 1 existing issue', dialog);
    await waitForText('VULN-1 SQLi at /a', dialog);
    await clickButton('Add entry', dialog);
    await waitForText(/^Suppresses CWE-89 on \/a$/);
    await page.setViewportSize(PHONE_VIEWPORT);
    await expectNoHorizontalOverflow(page);
    await page.goto(`/w/${tenant.workspace.slug}/issues/VULN-1`);
    await waitForText('A false-positive pattern suppresses this finding');
  }, 240_000);
}
