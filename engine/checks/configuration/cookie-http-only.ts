import type { SiteCheck } from '../../scanner/check.ts';
import { getCookieObservationKey, proposeCookiesWithoutFlag } from './cookie-flags.ts';

export const cookieHttpOnlyCheck: SiteCheck = {
  id: 'cookie-http-only',
  title: 'Session cookie readable by scripts',
  cwe: 'CWE-1004',
  cvss: { score: 3.1, vector: 'CVSS:3.1/AV:N/AC:H/PR:N/UI:R/S:U/C:L/I:N/A:N' },
  description: 'The session cookie lacks HttpOnly, so any script that is injected into a page can steal the session.',
  method:
    'The cookie was set without the flag, and either the role is denied access without the cookie or it has a framework’s session name.',
  remediation: 'Set HttpOnly on the session cookie.',
  budget: 20,
  scope: 'site',
  getObservationKey: (originContext) => getCookieObservationKey('httpOnly', originContext),
  run: (originContext) => proposeCookiesWithoutFlag('httpOnly', originContext),
};
