import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createSignedInUser } from '../support/users.ts';

const AXE_SOURCE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

export const PHONE_VIEWPORT = { width: 390, height: 844 };

/**
 * Opens a page in a new browser context. `pageErrors` collects uncaught errors and Content Security Policy violations.
 */
export async function openConsolePage({ browser, service }, user?) {
  const context = await browser.newContext({ baseURL: service.origin, reducedMotion: 'reduce' });
  context.setDefaultTimeout(90_000);
  if (user) await context.addCookies([{ name: 'assay.session_token', value: user.token, url: service.origin }]);
  const page = await context.newPage();
  const pageErrors = [];
  page.on('pageerror', (error) => pageErrors.push(error.message));
  page.on('console', (message) => /Content Security Policy/.test(message.text()) && pageErrors.push(message.text()));
  const dialog = page.getByRole('dialog');
  return {
    page,
    dialog,
    pageErrors,
    clickButton: (name, container = page) => container.getByRole('button', { name, exact: true }).click(),
    fill: (label, text) => page.getByLabel(new RegExp(`^${label}( \\*)?$`)).fill(text),
    waitForText: (text, container = page) => container.getByText(text).filter({ visible: true }).first().waitFor(),
    waitForHeading: (name) => page.getByRole('heading', { name, level: 1 }).waitFor(),
  };
}

/** Opens `path` in the tenant's workspace as a new owner. */
export async function openWorkspacePage(fixture, tenant, path: string) {
  const user = await createSignedInUser(fixture.service, tenant);
  const consolePage = await openConsolePage(fixture, user);
  await consolePage.page.goto(`/w/${tenant.workspace.slug}${path}`);
  return { ...consolePage, user };
}

export const expectNoHorizontalOverflow = (page) =>
  page.waitForFunction(() =>
    [...document.querySelectorAll('html, table')].every((element) => element.scrollWidth <= innerWidth),
  );

export async function waitForPageLoad(page) {
  await page.locator('h1').waitFor();
  await page.locator('.mantine-Skeleton-root').first().waitFor({ state: 'detached' });
}

/** Returns the axe violations rated serious or critical, after finishing all CSS transitions. */
export async function findAccessibilityViolations(page) {
  await waitForPageLoad(page);
  await page.evaluate(`window.axe || (() => { ${AXE_SOURCE} })(); undefined`);
  const allViolations = await page.evaluate(async () => {
    for (const animation of document.getAnimations()) if (animation instanceof CSSTransition) animation.finish();
    return (await window.axe.run({ resultTypes: ['violations'] })).violations;
  });
  return allViolations
    .filter(({ impact }) => ['serious', 'critical'].includes(impact))
    .map(({ id, nodes }) => `${id} at ${new URL(page.url()).pathname}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}
