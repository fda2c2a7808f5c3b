import { createLogWriter } from '../../core/scans/logs/writer.ts';
import { createTestIssues } from '../api/findings.ts';
import { expectSuccess } from '../support/service.ts';
import { createSignedInUser } from '../support/users.ts';
import { openConsolePage } from './browser.ts';

const MARKUP = '<img src=x onerror="document.title=1" class="injected"></pre><script>document.title=1</script>';

export function defineTriageTests(fixture) {
  async function openWithIssues(columnOverrides) {
    const tenant = await fixture.service.createTenant();
    const issues = await createTestIssues(fixture.service, tenant, columnOverrides);
    const consolePage = await openConsolePage(fixture, await createSignedInUser(fixture.service, tenant, 'member'));
    return { ...consolePage, tenant, issues, workspacePath: `/w/${tenant.workspace.slug}` };
  }

  test('filters are stored in the URL, and the keyboard closes several issues at once', async () => {
    const columnOverrides = ['critical', 'high', 'high', 'low'].map((severity, index) => ({
      severity,
      name: `Vulnerability ${index + 1}`,
    }));
    const { page, dialog, clickButton, fill, waitForText, pageErrors, tenant, workspacePath } =
      await openWithIssues(columnOverrides);
    const rows = page.locator('[data-issue]');
    const waitForIssueNames = async (rowCount) => {
      await page.waitForFunction(
        (expectedCount) => document.querySelectorAll('[data-issue]').length === expectedCount,
        rowCount,
      );
      return rows.allTextContents();
    };
    await page.goto(`${workspacePath}/issues?severity=HIGH,low&status=nonsense`);
    expect(await waitForIssueNames(3)).toEqual(['Vulnerability 3', 'Vulnerability 2', 'Vulnerability 4']);

    for (const key of 'jxjxc') await page.keyboard.press(key);
    await page.getByLabel('Close as').selectOption('risk-accepted');
    await fill('Reason', 'Internal only');
    await clickButton('Close', dialog.locator('form'));
    expect(await waitForIssueNames(1)).toEqual(['Vulnerability 4']);
    expect(await expectSuccess(tenant.api.get('/issues/VULN-2'))).toMatchObject({
      status: 'closed',
      closedDisposition: 'risk-accepted',
      closedReason: 'Internal only',
      closedMethod: 'manual',
    });

    await page.getByLabel('Status').selectOption('closed');
    await page.getByRole('searchbox').fill('Vulnerability 3');
    await page.waitForURL(/q=Vulnerability/);
    await page.reload();
    await waitForText('Vulnerability 3');
    expect(await waitForIssueNames(1)).toEqual(['Vulnerability 3']);
    expect(pageErrors).toEqual([]);
  }, 240_000);

  test('closing leaves an accepted risk alone, and a close from a stale page is refused', async () => {
    const { page, dialog, clickButton, waitForText, tenant, workspacePath } = await openWithIssues([{}, {}, {}]);
    const acceptance = { status: 'closed', closedDisposition: 'risk-accepted', closedReason: 'VPN only' };
    await expectSuccess(tenant.api.patch('/issues/VULN-1', acceptance));
    await page.goto(`${workspacePath}/issues?status=all`);
    for (const label of ['VULN-1', 'VULN-2']) await page.getByLabel(`Select ${label}`).check();
    await page.keyboard.press('c');
    await waitForText('Close VULN-2', dialog);
    await clickButton('Close', dialog.locator('form'));
    await waitForText('Resolved', page.getByRole('table'));
    await dialog.waitFor({ state: 'detached' });

    await page.getByLabel('Select VULN-3').check();
    await page.keyboard.press('c');
    await expectSuccess(tenant.api.patch('/issues/VULN-3', acceptance));
    await clickButton('Close', dialog.locator('form'));
    await waitForText('VULN-3 was changed after it was read', dialog);
    expect(await expectSuccess(tenant.api.get('/issues'))).toMatchObject(
      ['risk-accepted', 'resolved', 'risk-accepted'].map((closedDisposition) => ({ closedDisposition })),
    );
  }, 240_000);

  test("a closed issue's label is found, duplicates are named, and the breadcrumb keeps the filters", async () => {
    const { page, waitForText, waitForHeading, tenant, issues, workspacePath } = await openWithIssues([
      { name: 'Original' },
      { name: 'Repeat' },
    ]);
    const duplicate = { status: 'closed', closedDisposition: 'duplicate', duplicateOf: 'VULN-1' };
    await expectSuccess(tenant.api.patch('/issues/VULN-2', duplicate));
    await page.goto(`${workspacePath}/issues?severity=high&q=vuln-2`);
    await page.getByRole('link', { name: 'Repeat' }).click();
    await page.getByRole('tab', { name: 'History' }).click();
    await waitForText('Original: VULN-1');
    expect(await page.getByRole('main').textContent()).not.toContain(issues[0].id);
    await page.getByRole('link', { name: 'VULN-1: Original' }).click();
    await waitForHeading('Original');
    await waitForText('VULN-2: Repeat');
    await page.getByRole('main').getByRole('link', { name: 'Issues' }).click();
    await waitForHeading('Issues');
    expect(Object.fromEntries(new URL(page.url()).searchParams)).toEqual({ q: 'vuln-2', severity: 'high' });
  }, 240_000);

  test('markup in a finding, a response or a log line is rendered as text', async () => {
    const {
      page,
      waitForText,
      waitForHeading,
      pageErrors,
      tenant,
      issues: [issue],
      workspacePath,
    } = await openWithIssues([{ name: MARKUP, description: `Said ${MARKUP}`, poc: `curl ${MARKUP}` }]);
    const step = { name: 'probe', role: null, method: 'GET', url: `https://shop.example/${MARKUP}`, headers: [] };
    await fixture.service.core
      .db('issues')
      .where({ id: issue.id })
      .update({
        proof: JSON.stringify({ steps: [step], assertion: { kind: 'contains' } }),
        observations: JSON.stringify([{ step: 'probe', status: 200, excerpt: `Response ${MARKUP}`, mark: MARKUP }]),
      });
    const log = createLogWriter(fixture.service.core, tenant.workspace.id, issue.pentestId);
    log.write({ subjectId: issue.pentestId, level: 'info', role: 'system', message: `Logged ${MARKUP}` });
    await log.flush();

    await page.goto(`${workspacePath}/issues/vuln-01`);
    await waitForHeading(MARKUP);
    for (const prefix of ['Said', 'curl', 'Response']) await waitForText(`${prefix} ${MARKUP}`);
    expect(await page.locator('mark').allTextContents()).toEqual([MARKUP]);
    expect(await page.locator('.injected').count()).toBe(0);

    await page.goto(`${workspacePath}/pentests/${issue.pentestId}`);
    await page.getByRole('tab', { name: 'Log' }).click();
    await waitForText(`Logged ${MARKUP}`);
    await page.getByRole('searchbox').fill('<IMG');
    expect(await page.locator('mark').textContent()).toBe('<img');
    expect(await page.locator('.injected').count()).toBe(0);
    expect(pageErrors).toEqual([]);
  }, 240_000);
}
