import { listMissingSecurityHeaders } from '../../proof/assertions/missing-headers.ts';
import type { SiteCheck } from '../../scanner/check.ts';
import { proposeHomePageProof } from '../../scanner/reference-pages.ts';

export const securityHeadersCheck: SiteCheck = {
  id: 'security-headers',
  title: 'Missing security headers',
  cwe: 'CWE-693',
  cvss: { score: 3.1, vector: 'CVSS:3.1/AV:N/AC:H/PR:N/UI:R/S:U/C:N/I:L/A:N' },
  description:
    'Pages lack the headers with which browsers mitigate script injection, clickjacking, MIME sniffing or a downgrade to HTTP.',
  method:
    'The home page lacks a Content-Security-Policy, framing protection or `nosniff`; or an HTTPS site that is not on loopback lacks HSTS.',
  remediation:
    'Send Content-Security-Policy with frame-ancestors, X-Content-Type-Options: nosniff and, over HTTPS, Strict-Transport-Security.',
  budget: 8,
  scope: 'site',
  run: (originContext) =>
    proposeHomePageProof(originContext, (response) => listMissingSecurityHeaders(response).length > 0, {
      kind: 'missing-headers',
    }),
};
