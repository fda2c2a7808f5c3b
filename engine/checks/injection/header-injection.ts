import { MARKER_HEADER } from '../../proof/assertions/header-added.ts';
import type { InputCheck } from '../../scanner/check.ts';

/** The last is for servers that keep only the low byte of each character. */
const LINE_BREAKS = ['\r\n', '\n', '\u010d\u010a'];

export const headerInjectionCheck: InputCheck = {
  id: 'header-injection',
  title: 'HTTP header injection',
  cwe: 'CWE-113',
  cvss: { score: 6.1, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N' },
  description:
    'The input is written into a response header with its line breaks (CRLF injection). A link can then set cookies, turn security headers off or replace the page.',
  method: 'A line break in the input adds a marker header to the response.',
  remediation:
    'Set headers through the framework’s own functions, which reject line breaks, and percent-encode a value before it goes into a URL or a cookie.',
  budget: 15,
  scope: 'input',
  isApplicable: ({ position, value }) => position !== 'header' && position !== 'cookie' && typeof value === 'string',

  async *run(insertionPoint) {
    const { target, value } = insertionPoint;
    const { markerProbe, marker } = await insertionPoint.profileParameter();
    if (!markerProbe.response.headers.some(([, text]) => text.includes(marker))) return;
    for (const lineBreak of LINE_BREAKS) {
      const probe = insertionPoint.buildStep('line break', `${value}${lineBreak}${MARKER_HEADER}`);
      const { response } = await target.send(probe);
      if (response.headers.some(([name]) => MARKER_HEADER.startsWith(`${name}:`))) {
        const assertion = { kind: 'header-added', probe: 'line break', control: 'baseline value' };
        yield target.buildProof([probe, target.buildStep('baseline value')], assertion);
      }
      // A server that escapes or rejects the first line break does the same with the others.
      if (response.headers.some(([, text]) => /%0d%0a| {2}x-assay/i.test(text))) return;
    }
  },
};
