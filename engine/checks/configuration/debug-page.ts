import type { SiteCheck } from '../../scanner/check.ts';
import { detectExposures } from './exposure-detection.ts';

export const debugPageCheck: SiteCheck = {
  id: 'debug-page',
  title: 'Exposed debug page',
  cwe: 'CWE-489',
  cvss: { score: 5.3, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:L/I:N/A:N' },
  description: 'A diagnostic page shows the server’s settings, requests or internals to anyone.',
  method: 'An anonymous request gets a page with that tool’s characteristic markup, and a nonexistent URL does not.',
  remediation: 'Turn the tool off outside development, or serve it only on a private port.',
  budget: 30,
  scope: 'site',
  run: (originContext) => detectExposures('debug-page', originContext),
};
