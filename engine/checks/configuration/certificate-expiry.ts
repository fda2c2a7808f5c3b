import { isCertificateExpiring } from '../../proof/assertions/weak-transport.ts';
import type { SiteCheck } from '../../scanner/check.ts';
import { proposeHomePageProof } from '../../scanner/reference-pages.ts';

export const certificateExpiryCheck: SiteCheck = {
  id: 'certificate-expiry',
  title: 'Certificate about to expire',
  cwe: 'CWE-324',
  cvss: { score: 3.7, vector: 'CVSS:3.1/AV:N/AC:H/PR:N/UI:N/S:U/C:N/I:N/A:L' },
  description:
    'Once the certificate expires, clients reject the site or their users learn to ignore certificate warnings.',
  method:
    'A server that is not on loopback presents a certificate that expires within two days. A certificate that is already invalid, or a server without TLS 1.2, fails the run before any check.',
  remediation: 'Renew the certificate, and automate the renewal.',
  budget: 8,
  scope: 'site',
  run: (originContext) =>
    proposeHomePageProof(originContext, isCertificateExpiring, { kind: 'weak-transport', fault: 'certificate-expiry' }),
};
