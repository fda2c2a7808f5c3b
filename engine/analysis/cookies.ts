import { Cookie } from 'tough-cookie';
import type { ProofStep } from '../../contracts/proof.ts';
import { FRAMEWORK_SESSION_COOKIE_NAME, isCsrfTokenName } from '../../policy/secret-names.ts';
import type { HttpResponse, IssuedCookie } from '../client/client.ts';
import { toIssuedCookie } from '../client/cookie-headers.ts';

export const parseSetCookieHeaders = ({ headers }: HttpResponse): IssuedCookie[] =>
  headers.flatMap(([name, line]) => {
    const cookie = name === 'set-cookie' ? Cookie.parse(line) : undefined;
    return cookie?.value ? toIssuedCookie(cookie) : [];
  });

/** Whether a browser would add the session to a request that another site makes. */
export function isSessionSentCrossSite({ headers, cookies }: { headers: string[]; cookies: IssuedCookie[] }): boolean {
  const nonCsrfCookies = cookies.filter(({ name }) => !isCsrfTokenName(name));
  const sessionCookies = nonCsrfCookies.filter(
    ({ httpOnly, name }) => httpOnly || FRAMEWORK_SESSION_COOKIE_NAME.test(name),
  );
  const lacksSameSite = ({ sameSite = '' }: IssuedCookie) => !/^(?:lax|strict)$/i.test(sameSite);
  return (
    headers.join() === 'cookie' && (sessionCookies.length > 0 ? sessionCookies : nonCsrfCookies).every(lacksSameSite)
  );
}

export const buildInvalidCookieStep = (step: ProofStep, cookieName: string): ProofStep => ({
  ...step,
  name: 'without the cookie',
  headers: [...step.headers, ['cookie', `${cookieName}=none`]],
});
