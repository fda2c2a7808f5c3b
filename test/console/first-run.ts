import { readFile } from 'node:fs/promises';
import { createSetupLink } from '../../core/identity/accounts/operator-links.ts';
import { startService } from '../support/service.ts';
import { addFormLogin, PASSWORDS, useTestSites } from '../support/site.ts';
import { TEST_USER_PASSWORD } from '../support/users.ts';
import { findAccessibilityViolations, openConsolePage } from './browser.ts';

export function defineFirstRunTests(sharedRig) {
  const serveSite = useTestSites();
  // The set-up link requires a database in which no workspace has an owner.
  const fixture = { browser: undefined, service: undefined };
  beforeAll(async () => {
    Object.assign(fixture, { browser: sharedRig.browser, service: await startService({ worker: true }) });
  }, 240_000);
  afterAll(() => fixture.service?.close());

  test('leads from the one-time link to a verified domain, a run, triage, a retest and a report', async () => {
    let isFixed = false;
    const targetSite = await serveSite((app) => {
      const { guard } = addFormLogin(app);
      app.get('/', guard, (_request, response) => response.send('<a href="/search?q=tea">Search</a>'));
      app.get('/search', ({ query: { q = '' } }, response) => {
        response.send(`<p>Results for ${isFixed ? encodeURIComponent(q) : q}</p>`);
      });
    });
    const { page, dialog, pageErrors, clickButton, fill, waitForText, waitForHeading } = await openConsolePage(fixture);
    const violationsFound = [];
    const checkAccessibility = async () => violationsFound.push(...(await findAccessibilityViolations(page)));

    await page.goto(await createSetupLink(fixture.service.core));
    await fill('Your name', 'First owner');
    await fill('Email', 'owner@example.com');
    await fill('Password', TEST_USER_PASSWORD);
    await fill('Workspace name', 'Acme');
    await checkAccessibility();
    await clickButton('Create account');

    await fill('URL', targetSite.origin.replace('127.0.0.1', 'shop.example.com'));
    await page.getByLabel('Staging').check();
    await clickButton('Add domain');
    await clickButton('Verify');
    await waitForText('_assay.shop.example.com', page.getByRole('alert'));
    await checkAccessibility();
    const [name, value] = await page.locator('pre').allTextContents();
    fixture.service.dns.a.set('shop.example.com', ['127.0.0.1']);
    fixture.service.dns.txt.set(name, [value]);
    await clickButton('Verify');

    await clickButton('Add login');
    await fill('Username', 'alice');
    await fill('Password', PASSWORDS.alice);
    await checkAccessibility();
    await clickButton('Save login');
    await clickButton('Test logins');
    await waitForText('Every role signed in');
    await clickButton('Discover endpoints');
    await waitForText(/Discovery found \d+ endpoints/);
    await clickButton('Launch pentest');
    await clickButton('Launch', dialog);

    await waitForHeading('PEN-1');
    await page.getByRole('button', { name: 'Download report' }).waitFor({ timeout: 200_000 });
    await waitForText(/pentest-[\da-f-]{36}/);
    await checkAccessibility();
    const pentestUrl = page.url();
    await page.getByRole('link', { name: /cross-site scripting/i }).click();
    await page.locator('pre mark').first().waitFor();
    await waitForText('curl -sSi');
    await checkAccessibility();

    await clickButton('In review');
    await page.locator('.state', { hasText: 'In review' }).waitFor();
    isFixed = true;
    await clickButton('Retest');
    await waitForText('Closed as resolved');
    await waitForText('by a retest');

    await page.goto(pentestUrl);
    await clickButton('Download report');
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('menuitem', { name: 'HTML' }).first().click(),
    ]);
    expect(download.suggestedFilename()).toMatch(/PEN-1.*\.html$/i);
    expect(await readFile(await download.path(), 'utf8')).toMatch(/cross-site scripting/i);
    expect([...violationsFound, ...pageErrors]).toEqual([]);
  }, 480_000);
}
