import { FRAMEWORK_SESSION_COOKIE_NAME, isCsrfTokenName } from '../../../policy/secret-names.ts';
import { buildInvalidCookieStep } from '../../analysis/cookies.ts';
import type { ProofProposal } from '../../scanner/check.ts';
import type { OriginContext } from '../../scanner/origin-context.ts';
import { fetchAuthenticatedPage, fetchHomePage } from '../../scanner/reference-pages.ts';

type CookieFlag = 'httpOnly' | 'secure';

/** Returns the names of the session cookies without `flag` that any page has issued to the anonymous user. */
export async function getCookieObservationKey(flag: CookieFlag, context: OriginContext): Promise<string> {
  const cookies = await context.getIssuedCookies(null, `${context.origin}/`);
  return cookies
    .filter((cookie) => !cookie[flag] && FRAMEWORK_SESSION_COOKIE_NAME.test(cookie.name))
    .map(({ name }) => name)
    .join();
}

/** Yields a proposal for each cookie that lacks `flag` and may be the session cookie. */
export async function* proposeCookiesWithoutFlag(
  flag: CookieFlag,
  context: OriginContext,
): AsyncIterable<ProofProposal> {
  const role = context.roles.find(({ username }) => username)?.name ?? null;
  async function listCookiesWithoutFlag(roleName: string | null) {
    const cookies = await context.getIssuedCookies(roleName, `${context.origin}/`);
    return cookies.filter((cookie) => !cookie[flag] && !isCsrfTokenName(cookie.name));
  }
  if (role !== null && (await listCookiesWithoutFlag(role)).length === 0) return;
  const page = (role !== null && (await fetchAuthenticatedPage(context, role))) || (await fetchHomePage(context));
  for (const { name } of (await listCookiesWithoutFlag(page.step.role)).slice(0, 4)) {
    if (page.step.role === null && !FRAMEWORK_SESSION_COOKIE_NAME.test(name)) continue;
    const steps = [{ ...page.step, name: 'with the cookie' }, buildInvalidCookieStep(page.step, name)];
    const assertion = {
      kind: 'cookie-flag',
      flag,
      cookie: name,
      probe: 'with the cookie',
      control: 'without the cookie',
    };
    yield { proof: { steps, assertion } };
  }
}
