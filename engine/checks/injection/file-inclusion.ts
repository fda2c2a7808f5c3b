import { detectByArithmetic } from '../../scanner/arithmetic.ts';
import type { InputCheck } from '../../scanner/check.ts';
import { isLikelyFileParameter } from '../../scanner/file-parameters.ts';

/** Extensions of pages that are not served by PHP. */
const NON_PHP_PATH_PATTERN = /\.(?:jspx?|do|action|aspx?|ashx|cfm)$/i;

export const fileInclusionCheck: InputCheck = {
  id: 'file-inclusion',
  title: 'File inclusion',
  cwe: 'CWE-98',
  cvss: { score: 9.8, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H' },
  description:
    'The input names a file that PHP includes, and a URL is accepted in its place. An attacker can run code on the server.',
  method: 'A `data:` URL that contains only a multiplication is included, and the response contains the product.',
  remediation: 'Choose the file to include from an allowlist, and turn `allow_url_include` off.',
  budget: 10,
  scope: 'input',
  isApplicable: ({ value, position, within }, { path }) =>
    typeof value === 'string' &&
    within?.part !== 'file-name' &&
    position !== 'header' &&
    !NON_PHP_PATH_PATTERN.test(path),

  async *run(insertionPoint) {
    if (await isLikelyFileParameter(insertionPoint)) yield* detectByArithmetic(insertionPoint, 'include', (url) => url);
  },
};
