import { isCleartext } from '../../proof/assertions/weak-transport.ts';
import type { SiteCheck } from '../../scanner/check.ts';
import { proposeHomePageProof } from '../../scanner/reference-pages.ts';

export const cleartextCheck: SiteCheck = {
  id: 'cleartext',
  title: 'Site served without TLS',
  cwe: 'CWE-319',
  cvss: { score: 5.9, vector: 'CVSS:3.1/AV:N/AC:H/PR:N/UI:N/S:U/C:H/I:N/A:N' },
  description: 'Passwords, sessions and data cross the network in plain text, where others can read and change them.',
  method: 'An `http:` origin whose IP address is not loopback serves its home page and does not redirect to HTTPS.',
  remediation: 'Serve the site over HTTPS, and answer plain HTTP with a redirect only.',
  budget: 8,
  scope: 'site',
  run: (originContext) =>
    proposeHomePageProof(originContext, isCleartext, { kind: 'weak-transport', fault: 'cleartext' }),
};
