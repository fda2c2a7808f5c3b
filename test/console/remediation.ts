import { readFile } from 'node:fs/promises';
import { startPageServer } from '../support/recorder.ts';
import { expectSuccess } from '../support/service.ts';
import { createSignedInUser } from '../support/users.ts';
import { waitUntil } from '../support/wait.ts';
import { findAccessibilityViolations, openConsolePage } from './browser.ts';

export function defineRemediationTests(fixture) {
  let site;
  let isFixed = false;
  beforeAll(async () => {
    site = await startPageServer(({ url }, response) => {
      const { pathname, searchParams } = new URL(url, 'http://site');
      if (pathname !== '/go') return '<h1>Home</h1>';
      response.writeHead(302, { location: isFixed ? '/' : encodeURI(searchParams.get('next') ?? '/') }).end();
    });
  });
  afterAll(() => site.close());

  test('a finding goes from assignment through a comment, an expired acceptance and a retest to the period report', async () => {
    const tenant = await fixture.service.createTenant();
    const { app, endpoints } = await tenant.createTestableApp({ url: site.origin, endpoints: ['/go?next=/home'] });
    const runPentest = () => tenant.runPentest({ endpointIds: [endpoints[0].id] });
    await runPentest();
    const [issue] = await expectSuccess(tenant.api.get('/issues?q=redirect'));
    const getIssue = () => expectSuccess(tenant.api.get(`/issues/${issue.id}`));
    const user = await createSignedInUser(fixture.service, tenant, 'member');
    const { page, dialog, clickButton, fill, waitForText, pageErrors } = await openConsolePage(fixture, user);
    const workspacePath = `/w/${tenant.workspace.slug}`;
    async function submitDialog(buttonName) {
      await clickButton(buttonName, dialog.locator('form'));
      await dialog.waitFor({ state: 'detached' });
    }

    await page.goto(`${workspacePath}/issues`);
    await page.getByLabel(`Select ${issue.issueLabel}`).check();
    await clickButton('Assign');
    await submitDialog('Assign');
    await page.getByText('Mine').click();
    await page.waitForURL(/assigneeId=me/);
    await page.getByRole('link', { name: issue.title }).click();
    await page.getByRole('textbox', { name: 'Comment' }).fill('Fix planned for <b>Friday</b>');
    await clickButton('Add comment');
    await page.getByRole('paragraph').getByText('Fix planned for <b>Friday</b>').waitFor();
    await clickButton('Change due date');
    await fill('Due date', '2020-01-31');
    await submitDialog('Save');
    await waitForText('Overdue');
    await clickButton('Change severity');
    await dialog.getByLabel('Severity').selectOption('critical');
    await fill('Reason', 'Used in the login flow');
    await submitDialog('Save');
    await waitForText(`Detected as ${issue.severity}. Used in the login flow`);

    await clickButton('Close');
    await page.getByLabel('Close as').selectOption('risk-accepted');
    await fill('Accepted until', '2999-01-31');
    await submitDialog('Close');
    await waitForText('Until Jan 31, 2999');
    expect(await findAccessibilityViolations(page)).toEqual([]);
    // The form's shortest acceptance lasts until midnight.
    await fixture.service.core.db('issues').where({ id: issue.id }).update({ riskAcceptedUntil: new Date() });
    await waitUntil(async () => (await getIssue()).status === 'open', 'the acceptance to expire');
    await page.reload();
    await page.getByRole('tab', { name: 'History' }).click();
    await waitForText('Risk acceptance expired');

    isFixed = true;
    await page.goto(`${workspacePath}/pentests/${(await runPentest()).id}`);
    await page.getByRole('tab', { name: 'Comparison' }).click();
    await waitForText(issue.title, page.locator('section', { hasText: 'Absent (1)' }));
    await page.goto(`${workspacePath}/apps/${app.id}`);
    await clickButton('Retest open issues');
    await waitForText(/retests? queued/);
    // The page reads the issue before the retest ends, and the retests after it.
    const retestEnded = waitUntil(async () =>
      (await expectSuccess(tenant.api.get(`/issues/${issue.id}/retests`))).find(({ completedAt }) => completedAt),
    );
    await page.route('**/retests', (route) => retestEnded.then(() => route.continue()));
    await page.goto(`${workspacePath}/issues/${issue.issueLabel}`);
    expect(await retestEnded).toMatchObject({ status: 'fixed', error: null });
    await waitForText('Closed as resolved');
    expect(await getIssue()).toMatchObject({ closedMethod: 'retest', assigneeId: user.id, severity: 'critical' });
    await page.getByRole('link', { name: 'Reports' }).click();
    await waitForText('0 on time, 1 late');
    expect(pageErrors).toEqual([]);
  }, 480_000);

  test('a manual finding gets its due date from the edited policy, and is in the CSV export', async () => {
    const tenant = await fixture.service.createTenant();
    const user = await createSignedInUser(fixture.service, tenant, 'member');
    const { page, dialog, clickButton, fill, waitForText, waitForHeading } = await openConsolePage(fixture, user);
    await page.goto(`/w/${tenant.workspace.slug}/settings/remediation-policy`);
    await fill('Medium', '');
    await clickButton('Save policy');
    await waitForText('The policy was saved');
    await page.getByRole('link', { name: 'Issues' }).click();
    await clickButton('Add finding');
    await fill('Name', '=1+1');
    await fill('Description', 'Found in a code review');
    await clickButton('Add finding', dialog);
    await waitForHeading('=1+1');
    await waitForText('No due date');
    await page.goBack();
    const [download] = await Promise.all([page.waitForEvent('download'), clickButton('Export CSV')]);
    expect(await readFile(await download.path(), 'utf8')).toContain(`"VULN-1","'=1+1"`);
  }, 240_000);
}
