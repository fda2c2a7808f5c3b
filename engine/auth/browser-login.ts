import type { Locator, Page } from 'playwright-core';
import type { Browser, BrowserExchange, BrowserTab } from '../client/browser/index.ts';
import { RequestNotSentError, type TargetClient } from '../client/client.ts';
import { storeResponseToken } from './api-login.ts';
import { generateOneTimeCode, type SignInAttempt, SignInFailedError, stripQueryAndFragment } from './attempt.ts';
import { findRejectionMessage, hasPasswordInBody, SIGN_IN_WORDS } from './sign-in-detection.ts';

const MAX_STEPS = 8;
const NETWORK_IDLE_MS = 300;
const ACTION_TIMEOUT_MS = 10_000;
const TEXT_INPUT = 'input:is(:not([type]), [type=text], [type=email], [type=tel], [type=number])';
const CODE_HINTS = [
  '[autocomplete=one-time-code]',
  '[name*=otp i]',
  '[name*=mfa i]',
  '[name*="2fa" i]',
  '[id*=otp i]',
  '[name=code i]',
];
const USER_HINTS = ['user', 'mail', 'login', 'ident'].flatMap((word) =>
  ['name', 'id', 'type', 'autocomplete', 'placeholder'].map((attribute) => `[${attribute}*=${word} i]`),
);
/** Headers in which single-page apps carry their session. */
const SESSION_HEADER = /^(authorization|x-.*(auth|token|session|jwt|key).*)$/;

const locateVisible = (page: Page, selector: string) => page.locator(selector).filter({ visible: true }).first();
const isPresent = async (locator: Locator) => (await locator.count().catch(() => 0)) > 0;

/** Signs in by filling in the page in Chromium. Returns false if `url` has no sign-in form. */
export function signInByBrowser(
  attempt: SignInAttempt,
  url: string,
  { browser, getScope }: { browser: Pick<Browser, 'withSignInPage'>; getScope: TargetClient['getScope'] },
): Promise<boolean> {
  return browser.withSignInPage(attempt.send, async (tab) => {
    tab.page.setDefaultTimeout(ACTION_TIMEOUT_MS);
    await tab.navigate({ method: 'GET', url });
    const passwordExchangeIndex = await completeSignInSteps(attempt, tab);
    const outOfScopeUrl =
      tab.blockedNavigations[0] ?? (passwordExchangeIndex === undefined ? findBlockedScriptUrl(tab) : undefined);
    if (outOfScopeUrl && (passwordExchangeIndex === undefined || getScope(tab.page.url()) !== 'verified')) {
      throw new SignInFailedError(`the sign-in needs ${new URL(outOfScopeUrl).origin}, which is not in supportOrigins`);
    }
    if (passwordExchangeIndex === undefined) return false;
    await captureSession(attempt, tab, passwordExchangeIndex, getScope);
    return true;
  });
}

const findBlockedScriptUrl = ({ exchanges }: BrowserTab) =>
  exchanges.find(
    ({ type, response }) => type === 'Script' && response instanceof RequestNotSentError && response.code === 'scope',
  )?.request.url;

/**
 * Performs the sign-in steps. Returns the number of exchanges before the password was submitted, or undefined if it
 * never was.
 */
async function completeSignInSteps(attempt: SignInAttempt, tab: BrowserTab) {
  const { credential } = attempt;
  const { page } = tab;
  const { usernameSelector, passwordSelector, totpSelector, submitSelector } = credential.login ?? {};
  const passwordInput = locateVisible(page, passwordSelector ?? 'input[type=password]');
  const codeInput = locateVisible(page, totpSelector ?? `input:is(${CODE_HINTS})`);
  const usernameInput = locateVisible(page, usernameSelector ?? `${TEXT_INPUT}:is(${USER_HINTS})`);
  const signInButton = page
    .locator('a, button, [role=button]')
    .filter({ hasText: SIGN_IN_WORDS, visible: true })
    .first();
  const progress = { usernameSubmitted: false, signInClicked: false, waitCount: 0 };
  let passwordExchangeIndex: number | undefined;

  async function submitField(field: Locator) {
    const previousExchangeCount = tab.exchanges.length;
    if (submitSelector) return page.locator(submitSelector).first().click();
    await field.press('Enter');
    await tab.waitForNetworkIdle(NETWORK_IDLE_MS);
    // Outside a form, Enter does nothing.
    const button = page.getByRole('button', { name: /log ?[io]n|sign ?in|continue|next|submit|verify/i }).last();
    if (tab.exchanges.length === previousExchangeCount && (await isPresent(field)) && (await isPresent(button)))
      await button.click();
  }

  for (let step = 0; step < MAX_STEPS; step++) {
    await tab.waitForNetworkIdle(NETWORK_IDLE_MS);
    if (passwordExchangeIndex === undefined && (await isPresent(passwordInput))) {
      const nameInput = (await isPresent(usernameInput)) ? usernameInput : locateVisible(page, TEXT_INPUT);
      if ((await isPresent(nameInput)) && (await nameInput.isEditable())) await nameInput.fill(credential.username);
      await passwordInput.fill(credential.password);
      if (credential.totpSecret && (await isPresent(codeInput)))
        await codeInput.fill(await generateOneTimeCode(attempt));
      passwordExchangeIndex = tab.exchanges.length;
      await submitField(passwordInput);
    } else if (passwordExchangeIndex !== undefined && (await isPresent(passwordInput))) {
      const rejectionMessage = findRejectionMessage(await page.locator('body').innerText());
      // Slow hashing or an animation may keep the form up for a moment.
      if (!rejectionMessage && progress.waitCount++ < 3) continue;
      const sendError = tab.exchanges
        .slice(passwordExchangeIndex)
        .find(
          ({ request, response }) => request.method === 'POST' && response instanceof RequestNotSentError,
        )?.response;
      if (sendError instanceof RequestNotSentError)
        throw new SignInFailedError(`its request was not sent: ${sendError.message}`);
      const detail = rejectionMessage ? `"${rejectionMessage}"` : 'it still shows the sign-in form';
      throw new SignInFailedError(
        `${stripQueryAndFragment(page.url())} did not accept the user name and password (${detail})`,
      );
    } else if (passwordExchangeIndex !== undefined && (await isPresent(codeInput))) {
      if (attempt.codesSent >= 2)
        throw new SignInFailedError(`${stripQueryAndFragment(page.url())} did not accept the one-time code`);
      await codeInput.fill(await generateOneTimeCode(attempt));
      await submitField(codeInput);
    } else if (passwordExchangeIndex !== undefined) break;
    else if (
      !progress.usernameSubmitted &&
      (progress.signInClicked || SIGN_IN_WORDS.test(page.url() + (await page.title()))) &&
      (await isPresent(usernameInput))
    ) {
      progress.usernameSubmitted = true;
      await usernameInput.fill(credential.username);
      await submitField(usernameInput);
    } else if (!progress.signInClicked && (await isPresent(signInButton))) {
      progress.signInClicked = true;
      await signInButton.click();
    } else if (progress.waitCount++ >= 3) break;
  }
  return passwordExchangeIndex;
}

/** Returns the headers with a session's name, or with one of `tokens` as their value, that a page sent to the app. */
export function listSessionHeaders(
  exchanges: BrowserExchange[],
  getScope: TargetClient['getScope'],
  tokens: string[] = [],
) {
  return new Map(
    exchanges
      .filter(({ request }) => getScope(request.url) === 'verified' && !hasPasswordInBody(request))
      .flatMap(({ request }) => request.headers ?? [])
      .filter(([name, value]) => SESSION_HEADER.test(name) || tokens.includes(value.replace(/^\w+ /, ''))),
  );
}

/** Copies the page's session headers, cookies and web storage into `attempt.session`. */
async function captureSession(
  attempt: SignInAttempt,
  { page, exchanges }: BrowserTab,
  passwordExchangeIndex: number,
  getScope: TargetClient['getScope'],
) {
  const { session } = attempt;
  const laterExchanges = exchanges.slice(passwordExchangeIndex);
  const passwordResponse = laterExchanges.find(({ request }) => hasPasswordInBody(request))?.response;
  if (passwordResponse && !(passwordResponse instanceof RequestNotSentError) && passwordResponse.status >= 400) {
    throw new SignInFailedError(
      `${stripQueryAndFragment(passwordResponse.url)} did not accept the user name and password (status ${passwordResponse.status})`,
    );
  }
  const sessionHeaders = listSessionHeaders(laterExchanges, getScope);
  for (const [name, value] of sessionHeaders) await session.setHeader(name, value);
  for (const { request, response } of sessionHeaders.size > 0 ? [] : laterExchanges) {
    if (request.method === 'POST' && !(response instanceof RequestNotSentError))
      await storeResponseToken(attempt, response);
  }
  if (getScope(page.url()) !== 'verified')
    throw new SignInFailedError(`the sign-in stopped at ${stripQueryAndFragment(page.url())}`);
  attempt.landingUrl = page.url();
  const storedCookies = new Set(session.listCookies().map(({ name, value }) => `${name}=${value}`));
  for (const { name, value } of await page.context().cookies(page.url())) {
    if (!storedCookies.has(`${name}=${value}`)) await session.setCookie(name, value, page.url());
  }
  const storage: { local: Record<string, string>; session: Record<string, string> } = await page.evaluate(
    '({ local: { ...localStorage }, session: { ...sessionStorage } })',
  );
  session.storage[new URL(page.url()).origin] = storage;
  await session.reportSecrets(JSON.stringify(storage).match(/[\w.~+-]{32,}/g) ?? []);
}
