import type { SiteCheck } from '../../scanner/check.ts';
import { getCookieObservationKey, proposeCookiesWithoutFlag } from './cookie-flags.ts';

export const cookieSecureCheck: SiteCheck = {
  id: 'cookie-secure',
  title: 'Session cookie sent without TLS',
  cwe: 'CWE-614',
  cvss: { score: 3.1, vector: 'CVSS:3.1/AV:N/AC:H/PR:N/UI:R/S:U/C:L/I:N/A:N' },
  description:
    'The session cookie lacks Secure, so a browser also sends it over plain HTTP, where it can be intercepted.',
  method:
    'An HTTPS site set the cookie without the flag, and either the role is denied access without the cookie or it has a framework’s session name.',
  remediation: 'Set Secure on the session cookie. Behind a proxy, tell the framework that the connection is HTTPS.',
  budget: 20,
  scope: 'site',
  getObservationKey: (originContext) => getCookieObservationKey('secure', originContext),

  async *run(originContext) {
    if (originContext.origin.startsWith('https:')) yield* proposeCookiesWithoutFlag('secure', originContext);
  },
};
