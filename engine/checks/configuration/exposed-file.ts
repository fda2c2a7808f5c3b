import type { SiteCheck } from '../../scanner/check.ts';
import { detectExposures } from './exposure-detection.ts';

export const exposedFileCheck: SiteCheck = {
  id: 'exposed-file',
  title: 'Exposed file',
  cwe: 'CWE-538',
  cvss: { score: 7.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N' },
  description: 'The server exposes a file with source code, settings, keys or data that was never meant to be served.',
  method:
    'The start of the response matches the format of that kind of file, and the response for a nonexistent name does not. None of the content is stored.',
  remediation:
    'Move the file out of the served directory, deny names that start with a dot, and rotate any secret that it contained.',
  budget: 40,
  scope: 'site',
  run: (originContext) => detectExposures('exposed-file', originContext),
};
