import { readFile } from 'node:fs/promises';
import { renderReport } from '../../core/reports/index.ts';
import { createTestIssues } from '../api/findings.ts';
import { buildSampleReport } from '../core/reports/sample.ts';
import { expectSuccess } from '../support/service.ts';
import { createSignedInUser } from '../support/users.ts';
import { findAccessibilityViolations, openConsolePage, PHONE_VIEWPORT } from './browser.ts';

export function defineReportTests(fixture) {
  test('a viewer reads and downloads the period report and an attestation', async () => {
    const tenant = await fixture.service.createTenant();
    const [issue] = await createTestIssues(fixture.service, tenant, [{}, {}]);
    const coverage = { complete: true, tested: 1, total: 1, known: 1, notTested: [] };
    await fixture.service.core.db('pentests').where({ id: issue.pentestId }).update({ coverage });
    await expectSuccess(tenant.api.patch('/issues/VULN-1', { status: 'closed' }));
    const viewer = await createSignedInUser(fixture.service, tenant, 'viewer');
    const { page, clickButton, fill, waitForText, pageErrors } = await openConsolePage(fixture, viewer);
    async function downloadFile(menuItem) {
      await clickButton('Download report');
      const [download] = await Promise.all([
        page.waitForEvent('download'),
        page.getByRole('menuitem', { name: menuItem, exact: true }).click(),
      ]);
      return [download.suggestedFilename(), await readFile(await download.path(), 'latin1')];
    }

    await page.goto(`/w/${tenant.workspace.slug}/reports`);
    await waitForText('1 on time, 0 late');
    expect(await findAccessibilityViolations(page)).toEqual([]);
    expect(await downloadFile('CSV')).toEqual([
      expect.stringMatching(/^period-.*csv$/),
      expect.stringContaining('VULN-2'),
    ]);
    await fill('From', '2020-01-01');
    await fill('To', '2020-12-31');
    await waitForText('0 on time, 0 late');

    await page.goto(`/w/${tenant.workspace.slug}/pentests/${issue.pentestId}`);
    expect(await downloadFile('Attestation, PDF')).toEqual([
      expect.stringMatching(/-attestation\.pdf$/),
      expect.stringMatching(/^%PDF-/),
    ]);
    expect(pageErrors).toEqual([]);
  }, 240_000);

  test("on a phone, the HTML report shows every cell, including a finding's status", async () => {
    const { page } = await openConsolePage(fixture);
    await page.setViewportSize(PHONE_VIEWPORT);
    await page.setContent((await renderReport({ report: buildSampleReport(), format: 'html' })).body.toString());
    expect(await page.locator('td', { hasText: /^Open$/ }).isVisible()).toBe(true);
    expect(await page.locator('td').filter({ visible: false }).count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE_VIEWPORT.width);
  }, 240_000);
}
