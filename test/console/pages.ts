import { createTestIssues } from '../api/findings.ts';
import { expectSuccess } from '../support/service.ts';
import { createSignedInUser } from '../support/users.ts';
import { expectNoHorizontalOverflow, findAccessibilityViolations, openConsolePage, PHONE_VIEWPORT } from './browser.ts';

export function definePageTests(fixture) {
  test('an owner fills each section through its form; each passes axe and fits a phone', async () => {
    const tenant = await fixture.service.createTenant();
    await tenant.createTestableApp();
    await createTestIssues(fixture.service, tenant, [{}]);
    fixture.service.dns.a.set('hooks.example.com', ['127.0.0.1']);
    const { page, dialog, clickButton, fill, waitForText, pageErrors } = await openConsolePage(
      fixture,
      await createSignedInUser(fixture.service, tenant),
    );
    const violationsFound = [];
    let colorScheme = 'light';

    async function checkAccessibilityAndLayout() {
      await dialog.waitFor({ state: 'detached' });
      violationsFound.push(...(await findAccessibilityViolations(page)));
      const { width, height } = page.viewportSize();
      await page.setViewportSize(PHONE_VIEWPORT);
      await expectNoHorizontalOverflow(page);
      await page.setViewportSize({ width, height });
      colorScheme = colorScheme === 'light' ? 'dark' : 'light';
      await page.emulateMedia({ colorScheme });
    }
    async function followLink(name, expectedText) {
      await page.getByRole('link', { name, exact: true }).first().click();
      if (expectedText) await waitForText(expectedText, page.getByRole('main'));
    }
    async function submitDialog(openButton, fields, submitButton = openButton) {
      await clickButton(openButton);
      for (const [label, text] of Object.entries(fields)) await fill(label, text);
      await clickButton(submitButton, dialog);
    }
    async function readOneTimeSecret() {
      const text = await dialog.locator('pre').textContent();
      await clickButton('Done');
      return text;
    }

    await page.goto(`/w/${tenant.workspace.slug}`);
    await waitForText('Time to fix');
    await checkAccessibilityAndLayout();
    await followLink('Issues', 'VULN-1');
    await checkAccessibilityAndLayout();
    await followLink('Attack surface');
    await followLink('App');
    await submitDialog('Add endpoint', { 'Method and path': 'POST /orders/{id}', Description: 'Changes an order' });
    await waitForText('POST /orders/{id}');
    await page.getByLabel('Effect of POST /orders/{id}').selectOption('read');
    await waitForText('Sent', page.getByRole('row').filter({ hasText: 'The owner set this effect' }));
    await checkAccessibilityAndLayout();
    await clickButton('Edit');
    await fill('Run timeout in seconds', '600');
    await dialog.getByRole('combobox', { name: 'Disabled checks' }).fill('cors');
    await page.getByRole('option', { name: 'cors' }).click();
    await dialog.getByRole('heading').click();
    await clickButton('Save', dialog);
    await waitForText('600 s');
    expect((await expectSuccess(tenant.api.get('/apps'))).apps).toMatchObject([{ disabledChecks: ['cors'] }]);
    await followLink('Schedules');
    await submitDialog('Add schedule', { Name: 'Weekly run' });
    await waitForText('Every Monday at 02:00');
    await checkAccessibilityAndLayout();
    await followLink('Knowledge');
    await submitDialog('Add entry', { Title: 'Tenancy', Content: 'One schema for each customer', Tags: 'db, tenants' });
    await waitForText('tenants', page.getByRole('table'));
    await checkAccessibilityAndLayout();

    await followLink('Settings');
    await submitDialog('Create API key', { Name: 'Pipeline' }, 'Create key');
    const key = await readOneTimeSecret();
    expect((await tenant.api.call('GET', '/auth/validate', undefined, { 'x-api-key': key })).status).toBe(200);
    await submitDialog('Add webhook', { URL: 'https://hooks.example.com:9/assay' });
    expect(await readOneTimeSecret()).toMatch(/^whsec_/);
    await checkAccessibilityAndLayout();
    expect(await page.content()).not.toContain(key);
    await clickButton('Revoke key', page.getByRole('row', { name: 'Pipeline' }));
    expect((await expectSuccess(tenant.api.get('/api-keys'))).apiKeys).toHaveLength(2);
    await clickButton('Revoke key', dialog);
    await dialog.waitFor({ state: 'detached' });
    expect((await expectSuccess(tenant.api.get('/api-keys'))).apiKeys).toHaveLength(1);

    await followLink('https://hooks.example.com:9/assay');
    await clickButton('Send test event');
    await waitForText('attempt 1');
    await checkAccessibilityAndLayout();
    await followLink('Settings');
    await followLink('Members');
    await submitDialog('Invite someone', { Email: 'new@example.com' }, 'Create invitation');
    expect(await readOneTimeSecret()).toContain('/invite');
    await checkAccessibilityAndLayout();
    await followLink('Audit log', 'API key revoked');
    await checkAccessibilityAndLayout();
    expect([...violationsFound, ...pageErrors]).toEqual([]);
  }, 480_000);
}
