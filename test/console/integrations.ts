import { verifyWebhook } from '../../receiver/index.js';
import { startMockTracker, TRACKER_TOKEN } from '../api/trackers/mock-tracker.ts';
import { startRecorder } from '../support/recorder.ts';
import { expectSuccess } from '../support/service.ts';
import { SMTP_LOGIN, startSmtpServer } from '../support/smtp.ts';
import { startSourceHost } from '../support/source-host.ts';
import { waitUntil } from '../support/wait.ts';
import { openWorkspacePage } from './browser.ts';

export function defineIntegrationTests(fixture) {
  const servers = [];
  afterAll(() => Promise.all(servers.map((server) => server.close())));
  const trackServer = (server) => servers[servers.push(server) - 1];

  async function openAsOwner(path: string, tenant?) {
    tenant ??= await fixture.service.createTenant();
    const { api } = tenant;
    const consolePage = await openWorkspacePage(fixture, tenant, path);
    const { dialog, clickButton, fill } = consolePage;
    return {
      ...consolePage,
      api,
      selectOption: (label, option) => dialog.getByLabel(label, { exact: true }).selectOption(option),
      async fillFields(fields) {
        for (const [label, text] of Object.entries(fields)) await fill(label, text);
      },
      /** Returns the one-time values that the dialog shows, and closes it. */
      async readOneTimeSecrets() {
        await dialog.getByRole('button', { name: 'Done' }).waitFor();
        const texts = await dialog.locator('pre').allTextContents();
        await clickButton('Done');
        await dialog.waitFor({ state: 'detached' });
        return texts;
      },
    };
  }

  test('a repository is connected after a rejected token, edited, and its webhook secret is rotated', async () => {
    const remote = await trackServer(await startSourceHost(fixture.service.dns)).createRepository(undefined, 'GitLab');
    const { api, page, dialog, clickButton, selectOption, fillFields, waitForText, readOneTimeSecrets, pageErrors } =
      await openAsOwner('/repositories');
    await clickButton('Connect repository');
    await selectOption('Host', 'GitLab');
    const { url, token, caCertificate } = remote.connection;
    await fillFields({ URL: url, 'Access token': 'wrong', 'Certificate authority': caCertificate });
    await clickButton('Connect', dialog);
    await waitForText(/token/, dialog.getByRole('alert'));
    await fillFields({ 'Access token': token });
    await clickButton('Connect', dialog);
    const [hookUrl, oldSecret] = await readOneTimeSecrets();

    await clickButton('Edit repository');
    await selectOption('Pull requests', 'preview');
    await fillFields({ 'Preview URL': 'not yet known' });
    await selectOption('Pull requests', 'domain');
    await clickButton('Save', dialog);
    await waitForText('Pull requests', page.getByRole('table'));
    expect((await expectSuccess(api.get('/repositories'))).repositories).toMatchObject([
      { pullRequestScans: 'domain' },
    ]);

    await clickButton('Rotate webhook secret');
    await clickButton('Rotate webhook secret', dialog);
    const [, newSecret] = await readOneTimeSecrets();
    const sendPushWebhook = (hookSecret) =>
      remote.hook({ hookUrl, hookSecret }, 'push', { branch: 'other', before: remote.first, commit: remote.first });
    expect([(await sendPushWebhook(oldSecret)).status, (await sendPushWebhook(newSecret)).status]).toEqual([401, 200]);
    expect(pageErrors).toEqual([]);
  }, 240_000);

  test('trackers are connected and edited, and the values of hidden fields are not sent', async () => {
    const options = { service: fixture.service, certificate: fixture.ca.issue('tracker.example.com') };
    const [jira, github] = [
      trackServer(await startMockTracker('jira', options)),
      trackServer(await startMockTracker('github', options)),
    ];
    const { api, page, dialog, clickButton, selectOption, fillFields, waitForText, readOneTimeSecrets, pageErrors } =
      await openAsOwner('/settings/integrations');
    const credentialFields = { 'API token': TRACKER_TOKEN, 'Certificate authority': fixture.ca.certificate };

    await clickButton('Connect tracker');
    await selectOption('Tracker', 'github');
    await fillFields({ 'API URL': github.settings.baseUrl, Repository: github.settings.project, ...credentialFields });
    await clickButton('Connect', dialog);
    const [url, secret] = await readOneTimeSecrets();
    Object.assign(github.hook, { url, secret });
    expect((await github.sendWebhook(github.store.add({}))).ok).toBe(true);

    await clickButton('Connect tracker');
    const { baseUrl, project, email } = jira.settings;
    await fillFields({ Site: baseUrl, 'Project key': project, 'Account email': email, ...credentialFields });
    await selectOption('Create tickets', 'high');
    await clickButton('Connect', dialog);
    await readOneTimeSecrets();
    await clickButton('Edit tracker', page.getByRole('row', { name: 'High and above' }));
    await fillFields({ Name: 'Security board', 'Account email': 'nobody@example.com' });
    await clickButton('Save', dialog);
    await dialog.getByRole('alert').waitFor();
    await fillFields({ 'Account email': email });
    await clickButton('Save', dialog);
    await waitForText('Security board', page.getByRole('table'));
    expect((await expectSuccess(api.get('/trackers'))).trackers).toHaveLength(2);

    // Linear's API URL is fixed, so the request is intercepted instead of sent.
    await dialog.waitFor({ state: 'detached' });
    await clickButton('Connect tracker');
    await fillFields(credentialFields);
    await selectOption('Tracker', 'linear');
    await fillFields({ 'Team key': 'SEC' });
    const requestBody = Promise.withResolvers();
    await page.route('**/api/v1/trackers', (route) =>
      route.abort().then(() => requestBody.resolve(route.request().postDataJSON())),
    );
    await clickButton('Connect', dialog);
    expect(await requestBody.promise).toEqual({
      provider: 'linear',
      project: 'SEC',
      token: TRACKER_TOKEN,
      minSeverity: null,
    });
    expect(pageErrors).toEqual([]);
  }, 240_000);

  test('an email channel is added, tested, and edited without retyping its password', async () => {
    const server = trackServer(await startSmtpServer(fixture.ca.issue('smtp.example.com')));
    fixture.service.dns.a.set('smtp.example.com', ['127.0.0.1']);
    const { page, dialog, clickButton, selectOption, fillFields, waitForText, pageErrors } =
      await openAsOwner('/settings/integrations');
    await clickButton('Add channel');
    await selectOption('Type', 'smtp');
    await fillFields({
      ...{ 'SMTP server': 'smtp.example.com', Port: String(server.port) },
      ...{ Username: SMTP_LOGIN.username, Password: SMTP_LOGIN.password },
      ...{ Sender: 'assay@example.com', Recipients: 'ann@example.com' },
    });
    await clickButton('Add channel', dialog);
    await dialog.waitFor({ state: 'detached' });
    await clickButton('Edit channel');
    await fillFields({ Recipients: 'ann@example.com; bob@example.com' });
    await clickButton('Save', dialog);
    await waitForText('ann@example.com, bob@example.com', page.getByRole('table'));
    await clickButton('Send test message');
    await waitForText('Success', dialog);
    expect(server.received).toMatchObject([{ recipients: ['ann@example.com', 'bob@example.com'] }]);
    expect(pageErrors).toEqual([]);
  }, 240_000);

  test('a delivery is resent, and signed with the secret shown after a rotation', async () => {
    const receiver = trackServer(await startRecorder(undefined, fixture.ca.issue('inbox.example.com')));
    fixture.service.dns.a.set('inbox.example.com', ['127.0.0.1']);
    const tenant = await fixture.service.createTenant();
    const webhook = { url: `https://inbox.example.com:${receiver.port}/`, events: ['issue.created'] };
    const { endpoint } = await expectSuccess(tenant.api.post('/webhook-endpoints', webhook));
    const { dialog, clickButton, waitForText, readOneTimeSecrets, pageErrors } = await openAsOwner(
      `/webhooks/${endpoint.id}`,
      tenant,
    );
    await clickButton('Send test event');
    await clickButton('Rotate secret');
    await clickButton('Rotate secret', dialog);
    const [secret] = await readOneTimeSecrets();
    await clickButton('Resend');
    await waitForText('resent');
    const { body, headers } = await waitUntil(() => receiver.received[1], 'the second delivery');
    expect(verifyWebhook(body, headers['x-service-signature'], secret).event).toBe('issue.created');
    expect(pageErrors).toEqual([]);
  }, 240_000);
}
