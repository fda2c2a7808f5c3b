import type { InputCheck } from '../../scanner/check.ts';
import { variesWithEveryValue } from '../../scanner/insertion-point.ts';
import {
  buildSyntaxPairs,
  createStringTemplate,
  detectByCondition,
  detectBySyntaxError,
  numericTemplate,
  type PayloadTemplate,
} from '../../scanner/query-injection.ts';

/** XPath 1 skips the right side of a false `and`. This form is evaluated for every node, and matches none. */
const createUnconditionalTemplate =
  (quote: string): PayloadTemplate =>
  (condition) =>
    `${quote} * (${condition}) and ${quote}2${quote}=${quote}3`;

export const xpathInjectionCheck: InputCheck = {
  id: 'xpath-injection',
  title: 'XPath injection',
  cwe: 'CWE-643',
  cvss: { score: 7.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N' },
  description:
    'The input becomes part of an XPath expression, so an attacker can read the whole XML document behind the endpoint, or pass a test that the document decides.',
  method: 'A syntax error that disappears with valid syntax, or a response that depends on a true or false condition.',
  remediation: 'Pass the value as an XPath variable, and never concatenate it into the expression’s text.',
  budget: 150,
  scope: 'input',
  identifiesSink: true,
  storedValueUse: 'sink',
  isApplicable: () => true,

  async *run(insertionPoint) {
    const templates = [
      ...(/^\d+$/.test(insertionPoint.value) ? [numericTemplate] : []),
      createStringTemplate(`'`),
      createStringTemplate(`"`),
    ];
    yield* detectBySyntaxError(insertionPoint, 'xpath', buildSyntaxPairs('xpath', templates));
    yield* detectByCondition(insertionPoint, 'xpath', templates);
    if ((await insertionPoint.profileParameter()).isSyntaxSensitive && !(await variesWithEveryValue(insertionPoint)))
      yield* detectByCondition(insertionPoint, 'xpath', [`'`, `"`].map(createUnconditionalTemplate));
  },
};
