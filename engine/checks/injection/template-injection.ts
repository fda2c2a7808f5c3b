import { INTERPRETERS } from '../../proof/assertions/evaluated.ts';
import { detectByArithmetic } from '../../scanner/arithmetic.ts';
import type { InputCheck } from '../../scanner/check.ts';

export const templateInjectionCheck: InputCheck = {
  id: 'template-injection',
  title: 'Template injection',
  cwe: 'CWE-1336',
  cvss: { score: 9.8, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H' },
  description:
    'The input becomes part of a template’s source, so the server evaluates expressions in it. In most template engines that leads to running code on the server.',
  method: 'A multiplication in a template engine’s syntax is returned as its product.',
  remediation:
    'Pass the value to a fixed template as data. If users must write templates, use an engine with no logic and no access to objects.',
  budget: 40,
  scope: 'input',
  storedValueUse: 'sink',
  isApplicable: ({ value }) => typeof value === 'string',

  async *run(insertionPoint) {
    const { isReflected, markerProbe, marker } = await insertionPoint.profileParameter();
    if (!isReflected) return;
    const buildValue = (expression: string) => `${insertionPoint.value}${marker} ${expression}`;
    const { response } = yield* detectByArithmetic(insertionPoint, 'template', buildValue);
    // One engine's syntax can be an error in another, so after an error each form is sent separately.
    if (
      response.status < 500 &&
      (response.status !== markerProbe.response.status || response.text.toLowerCase().includes(marker))
    )
      return;
    for (const form of INTERPRETERS.template.forms)
      yield* detectByArithmetic(insertionPoint, 'template', buildValue, [form]);
  },
};
