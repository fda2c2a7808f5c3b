import { findProduct, INTERPRETERS } from '../../proof/assertions/evaluated.ts';
import { detectByArithmetic, generateFactors } from '../../scanner/arithmetic.ts';
import type { InputCheck } from '../../scanner/check.ts';
import { detectHiddenEvaluation } from '../../scanner/code-injection.ts';

const CODE_PARAMETER_PATTERN = /expr|calc|formula|eval|code|rule|condition|filter/i;

export const expressionInjectionCheck: InputCheck = {
  id: 'expression-injection',
  title: 'Expression injection',
  cwe: 'CWE-94',
  cvss: { score: 9.8, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H' },
  description:
    'The input is evaluated as code in the application’s own language or expression language, so an attacker can run code on the server.',
  method:
    'A multiplication inside a call that only JavaScript, Python, PHP, Ruby or Spring’s expression language can evaluate is returned as its product. Where the result is hidden, the response depends on an expression that throws if a condition is false, or response times follow a short delay.',
  remediation:
    'Do not pass input to `eval` or an expression parser. Parse numbers and JSON with their own parsers, and use a small grammar of your own for formulas.',
  budget: 200,
  scope: 'input',
  storedValueUse: 'sink',
  isApplicable: ({ value }) => typeof value !== 'boolean',

  async *run(insertionPoint) {
    const { value, input } = insertionPoint;
    const { affectsResponse, isSyntaxSensitive, isReflected, isNumericOnly } = await insertionPoint.profileParameter();
    const isCode = CODE_PARAMETER_PATTERN.test(input.name) || (affectsResponse && /^[\d\s.+*/()-]+$/.test(value));
    const { forms } = INTERPRETERS.expression;
    const [a, b] = generateFactors();
    // Plain arithmetic is a one-request precheck. It proves nothing, because a calculator evaluates it too.
    if (isCode && !isNumericOnly && findProduct((await insertionPoint.sendProbe(`${a}*${b}`)).response.text, a, b)) {
      for (const form of forms) yield* detectByArithmetic(insertionPoint, 'expression', (code) => code, [form]);
    }
    // The value may be written into a string of the code. These two forms are syntax errors in SQL, where "+" is unsafe.
    for (const quote of isReflected && isSyntaxSensitive ? [`'`, `"`] : []) {
      const buildValue = (code: string) => `${value}${quote}+${code}+${quote}`;
      for (const form of forms.slice(0, 2)) yield* detectByArithmetic(insertionPoint, 'expression', buildValue, [form]);
    }
    yield* detectHiddenEvaluation(insertionPoint, CODE_PARAMETER_PATTERN.test(input.name));
  },
};
