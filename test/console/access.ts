import { inviteMember } from '../../core/identity/members/invitations.ts';
import { createTestIssues } from '../api/findings.ts';
import { createRestClient, expectSuccess } from '../support/service.ts';
import { createSignedInUser, generateEmail, TEST_USER_PASSWORD } from '../support/users.ts';
import { findAccessibilityViolations, openConsolePage, waitForPageLoad } from './browser.ts';

export function defineAccessTests(fixture) {
  test('an invited viewer can read, and sees no control that modifies the workspace', async () => {
    const tenant = await fixture.service.createTenant();
    await tenant.createTestableApp();
    await createTestIssues(fixture.service, tenant, [{}]);
    const { page, clickButton, fill, waitForHeading, pageErrors } = await openConsolePage(fixture);
    await page.goto(
      (await inviteMember(fixture.service.core, tenant.actor, { email: generateEmail(), role: 'viewer' })).url,
    );
    await fill('Your name', 'Reader');
    await fill('Password', TEST_USER_PASSWORD);
    await clickButton('Join workspace');
    await waitForHeading('Overview');

    const controlLabels = [];
    for (const name of ['Issues', 'SQL injection in q', 'Attack surface', 'App', 'Domains', 'Schedules', 'Settings']) {
      const link = page.getByRole('link', { name, exact: true }).first();
      const href = await link.getAttribute('href');
      await link.click();
      await page.waitForURL(({ pathname }) => pathname.startsWith(href));
      await waitForPageLoad(page);
      const controls = page.locator('main :is(button:not([role=tab]), td input)');
      controlLabels.push(
        ...(await controls.evaluateAll((elements) =>
          elements.map((element) => element.ariaLabel ?? element.textContent),
        )),
      );
    }
    expect(controlLabels).toContain('Details');
    expect(controlLabels.filter((name) => !/^(Shortcuts|Details|Export CSV|Copy: .*)$/.test(name))).toEqual([]);
    expect(pageErrors).toEqual([]);
  }, 240_000);

  test("an anonymous user signs in, is redirected to the issue's URL, and can then authorize an MCP client", async () => {
    const tenant = await fixture.service.createTenant();
    await createTestIssues(fixture.service, tenant, [{}]);
    const user = await createSignedInUser(fixture.service, tenant, 'member');
    const { url } = await expectSuccess(tenant.api.get('/issues/VULN-1'));
    const { page, clickButton, fill, waitForText, waitForHeading, pageErrors } = await openConsolePage(fixture);
    await page.goto(url);
    await fill('Email', user.email);
    await fill('Password', 'not the password');
    await clickButton('Sign in');
    await page.getByRole('alert').waitFor();
    await fill('Password', user.password);
    await clickButton('Sign in');
    await waitForHeading('SQL injection in q');
    expect(page.url()).toBe(url);

    const redirectUri = `${fixture.service.origin}/health/live`;
    const client = { client_name: 'Helper', redirect_uris: [redirectUri], token_endpoint_auth_method: 'none' };
    const { client_id } = await expectSuccess(
      createRestClient(fixture.service.origin, {}).post('/auth/oauth2/register', client),
    );
    const pkce = { code_challenge: 'c'.repeat(43), code_challenge_method: 'S256' };
    const query = {
      response_type: 'code',
      client_id,
      redirect_uri: redirectUri,
      resource: `${fixture.service.origin}/mcp`,
      ...pkce,
    };
    await page.goto(`/auth/oauth2/authorize?${new URLSearchParams(query)}`);
    await waitForText('Helper requests access on your behalf');
    expect(await findAccessibilityViolations(page)).toEqual([]);
    await clickButton('Allow');
    await page.waitForURL(({ searchParams }) => searchParams.has('code'));
    expect((await expectSuccess(user.api.get('/account/connections'))).connections).toMatchObject([
      { workspace: { id: tenant.workspace.id } },
    ]);
    expect(pageErrors).toEqual([]);
  }, 240_000);
}
