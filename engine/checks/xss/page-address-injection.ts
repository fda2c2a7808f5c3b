import { findControlledUrls } from '../../proof/assertions/address-taken.ts';
import { getExternalHost } from '../../proof/assertions/redirect.ts';
import type { InputCheck } from '../../scanner/check.ts';

export const pageAddressInjectionCheck: InputCheck = {
  id: 'page-address-injection',
  title: 'Injected form, base or script URL',
  cwe: 'CWE-79',
  cvss: { score: 6.1, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N' },
  description:
    'The input chooses a form’s action, the page’s base URL or a script’s source. A link can send what a user types to another site, or give that site control of the page.',
  method:
    'A form’s action, the base URL or a script’s source resolves to a reserved host name that only the input supplied.',
  remediation:
    'Build these URLs from the application’s own routes and not from input. Set `form-action`, `base-uri` and `script-src` in the Content-Security-Policy.',
  budget: 10,
  scope: 'input',
  isApplicable: ({ position, value }) => ['query', 'form', 'multipart'].includes(position) && typeof value === 'string',

  async *run(insertionPoint) {
    const { markerProbe, marker } = await insertionPoint.profileParameter();
    if (findControlledUrls(markerProbe.response, marker).length === 0) return;
    for (const prefix of ['//', 'https://']) {
      const steps = [
        insertionPoint.buildStep('external host', `${prefix}${getExternalHost()}/`),
        insertionPoint.target.buildStep('baseline value'),
      ];
      yield insertionPoint.target.buildProof(steps, {
        kind: 'address-taken',
        probe: 'external host',
        control: 'baseline value',
      });
    }
  },
};
