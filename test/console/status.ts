import { formatPlaceholder } from '../../contracts/proof.ts';
import { saveFix } from '../../core/issues/fixes/fixes.ts';
import { createLogWriter } from '../../core/scans/logs/writer.ts';
import { createTestIssues } from '../api/findings.ts';
import { startMockTracker } from '../api/trackers/mock-tracker.ts';
import { startPageServer } from '../support/recorder.ts';
import { expectSuccess } from '../support/service.ts';
import { waitUntil } from '../support/wait.ts';
import { createZip } from '../support/zip.ts';
import { openWorkspacePage } from './browser.ts';

export function defineStatusTests(fixture) {
  test('a run of one endpoint says so everywhere, shows its live log and progress, and can be resumed', async () => {
    const { core } = fixture.service;
    const tenant = await fixture.service.createTenant();
    const workspaceId = tenant.workspace.id;
    const site = await startPageServer();
    using _siteCloser = { [Symbol.dispose]: site.close };
    const { app, endpoints } = await tenant.createTestableApp({
      url: site.origin,
      app: { name: 'Shop' },
      endpoints: ['/a', '/b', '/c'],
    });
    const [{ pentestId }] = await createTestIssues(fixture.service, tenant, [{}, {}]);
    const rowIds = { workspaceId, pentestId, applicationId: app.id };
    await core.db('pentestApps').insert({ ...rowIds, name: app.name });
    await core
      .db('targets')
      .insert({ ...rowIds, endpointId: endpoints[0].id, method: 'GET', path: '/a', status: 'completed' });
    const updatePentest = (columns) => core.db('pentests').where({ id: pentestId }).update(columns);
    await updatePentest({ number: 1, completedAt: new Date() });
    const { page, waitForText } = await openWorkspacePage(fixture, tenant, '');
    await waitForText(/^1 of 3 tested$/);
    await page.getByRole('link', { name: 'Pentests' }).click();
    await waitForText('Shop · Selected endpoints');
    await waitForText('2 findings');

    await updatePentest({ status: 'running', completedAt: null });
    await page.getByRole('link', { name: 'PEN-1' }).click();
    await page.getByRole('tab', { name: 'Log' }).click();
    await waitForText('Shop · Selected endpoints');
    await page.getByLabel('Search the log').fill('needle');
    await waitForText('No line matches');
    const writer = createLogWriter(core, workspaceId, pentestId);
    writer.write({ subjectId: pentestId, level: 'info', role: 'system', message: 'A later needle' });
    await writer.flush();
    await waitForText('1 matching line');
    await core.db('pentestApps').where(rowIds).update({ requestsSent: 1204, requestsPerSecond: 48 });
    await waitForText('1,204 requests, 48/s');

    await updatePentest({ status: 'cancelled', completedAt: new Date() });
    await core.db('workspaces').where({ id: workspaceId }).update({ lastPentestNumber: 1 });
    await page.getByRole('button', { name: 'Resume pentest' }).click();
    await page.getByRole('button', { name: 'Resume', exact: true }).click();
    await waitForText('Resumes PEN-1');
    await expectSuccess(tenant.api.post(`/pentests/${page.url().split('/').at(-1)}/cancel`));
  }, 240_000);

  test('a discovery that started elsewhere shows its progress, and its failure outlives a reload', async () => {
    const tenant = await fixture.service.createTenant();
    const { app } = await tenant.createTestableApp();
    const queryDiscoveries = () => fixture.service.core.db('discoveries');
    const [discovery] = await queryDiscoveries()
      .insert({ workspaceId: tenant.workspace.id, applicationId: app.id, status: 'running' })
      .returning('id');
    const { page, waitForText } = await openWorkspacePage(fixture, tenant, `/apps/${app.id}`);
    await waitForText('Discovering endpoints');
    await queryDiscoveries()
      .where(discovery)
      .update({ status: 'failed', errorMessage: 'The host refused the connection', completedAt: new Date() });
    await page.reload();
    await waitForText('The host refused the connection', page.getByRole('alert'));
  }, 240_000);

  test('a zip is replaced under its name, and a fix offers no pull request once its repository is gone', async () => {
    const tenant = await fixture.service.createTenant();
    const buffer = await createZip({ 'README.md': 'Text' });
    const { id: repositoryId } = await expectSuccess(tenant.api.post('/repositories/zip?name=shop', buffer));
    const [issue] = await createTestIssues(fixture.service, tenant, [{}]);
    const fix = { origin: 'rule', title: 'Bind q', filePath: 'a.js', diff: '@@', explanation: 'Binds it' };
    await saveFix(fixture.service.core.db, issue, { ...fix, repositoryId, commitSha: 'a'.repeat(40) });
    const { page, dialog, clickButton, waitForText } = await openWorkspacePage(fixture, tenant, '/issues/VULN-1');
    await waitForText('Open pull request');

    await page.getByRole('link', { name: 'Repositories' }).click();
    await clickButton('Replace files');
    await dialog.locator('input[type=file]').setInputFiles({ name: 'v2.zip', mimeType: 'application/zip', buffer });
    expect(await dialog.getByLabel('Name').count()).toBe(0);
    await clickButton('Upload', dialog);
    await waitForText('shop now has the files of v2.zip');
    await clickButton('Disconnect repository');
    await clickButton('Disconnect repository', dialog);
    await waitForText('No repositories yet');
    await page.goBack();
    await waitForText('Proposed fix');
    expect(await page.getByText('Open pull request').count()).toBe(0);
  }, 240_000);

  test('a tracker is failing while a ticket is, its notification opens it, and "Sync now" clears the error', async () => {
    const certificate = fixture.ca.issue('tracker.example.com');
    const remote = await startMockTracker('github', { service: fixture.service, certificate });
    using _closeRemote = { [Symbol.dispose]: remote.close };
    const tenant = await fixture.service.createTenant();
    const { api } = tenant;
    const tracker = await expectSuccess(
      api.post('/trackers', { ...remote.settings, caCertificate: fixture.ca.certificate }),
    );
    await createTestIssues(fixture.service, tenant, [{}, {}]);
    const addTicket = (label) => expectSuccess(api.post(`/issues/${label}/tickets`, { trackerId: tracker.id }));
    const getTrackerError = async () => (await expectSuccess(api.get(`/trackers/${tracker.id}`))).error;
    remote.errorInjection.getNextError = ({ isWrite }) => (isWrite ? 422 : undefined);
    await addTicket('VULN-1');
    await waitUntil(getTrackerError, 'the first ticket to fail');
    remote.errorInjection.getNextError = () => undefined;
    await addTicket('VULN-2');
    await waitUntil(async () => !(await getTrackerError()), 'the second ticket to sync');

    const { page, clickButton, waitForText } = await openWorkspacePage(fixture, tenant, '/settings/notifications');
    await page.getByRole('link', { name: /is not in sync/ }).click();
    await waitForText('Failing', page.getByRole('row', { name: '1 ticket failed to sync' }));
    await page.goto(`/w/${tenant.workspace.slug}/issues/VULN-1`);
    await waitForText('422');
    const [response] = await Promise.all([page.waitForResponse(/\/tickets\/.*\/sync/), clickButton('Sync now')]);
    expect(await response.json()).toMatchObject({ sync: 'pending', error: null });
    await waitForText('Synced');
    expect(await page.getByText('422').count()).toBe(0);
  }, 240_000);

  test('a proof shows the values that were sent, and explains a control without an excerpt', async () => {
    const tenant = await fixture.service.createTenant();
    const [issue] = await createTestIssues(fixture.service, tenant, [{}]);
    const buildStep = (name, query, captures?) => ({
      name,
      role: null,
      method: 'GET',
      url: `https://shop.example/?${query}`,
      headers: [],
      captures,
    });
    const steps = [
      buildStep('control', `q=${formatPlaceholder('unique')}`, [{ name: 'csrf', from: 'field', key: 'csrf' }]),
      buildStep('probe', `q=run%28${formatPlaceholder('nonce')}%29&csrf=${formatPlaceholder('csrf')}`),
    ];
    const observations = [
      { step: 'control', status: 200, excerpt: '' },
      { step: 'probe', status: 200, excerpt: 'id=987654321 run(123456789)', mark: 'id=987654321 run(123456789)' },
    ];
    await issue
      .$query(fixture.service.core.db)
      .patch({ proof: { steps, assertion: { kind: 'script-ran', control: 'control' } }, observations });
    const { page, waitForText } = await openWorkspacePage(fixture, tenant, '/issues/VULN-1');
    await waitForText('q=run%28123456789%29&csrf=‹csrf from response 1›');
    await waitForText('q=‹unique number›');
    await waitForText('The control does not show the vulnerability');
    expect(await page.content()).not.toContain('__assay_');
  }, 240_000);
}
