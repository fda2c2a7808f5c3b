import { z } from 'zod';
import { stripMethodAndOrigin } from '../../analysis/request-text.ts';
import { assertProof, assertSameEndpoint, defineAssertion } from '../assertion.ts';
import { getEnumKeys } from '../query-languages.ts';

/**
 * Each interpreter's syntaxes for a multiplication, with `%` as its placeholder. None is valid in a plain calculator.
 */
export const INTERPRETERS = {
  shell: { flawClass: 'command-injection', name: 'a shell', forms: ['$((%))', 'set /a %'] },
  template: {
    flawClass: 'template-injection',
    name: 'a template engine',
    // biome-ignore lint/suspicious/noTemplateCurlyInString: other languages' syntax
    forms: ['{{%}}', '${%}', '#{%}', '<%=%%>', '%{%}', '@(%)', '#set($a=%)$a', '{%}'],
  },
  expression: {
    flawClass: 'expression-injection',
    name: 'the application’s own language',
    forms: ['(%).toString()', '(%).__str__()', 'strval(%)', '(%).to_s', 'T(Math).abs(%)'],
  },
  include: { flawClass: 'file-inclusion', name: 'PHP, as an included file', forms: ['data://text/plain,<?=%?>'] },
};

/** Substitutes `a*b` for the placeholder in `form`: the first `%` that is not followed by `=`, `{` or `>`. */
export const formatMultiplication = (form: string, a: number, b: number) =>
  form.replace(/%(?![={>])/, () => `${a}*${b}`);

/** Returns the product of `a` and `b` as it occurs in `text`, with or without thousands separators. */
export const findProduct = (text: string, a: number, b: number) =>
  new RegExp((a * b).toLocaleString('en').replaceAll(',', '[,.\\s]?')).exec(text)?.[0];

const Factor = z.int().min(10_000).max(46_000);

/** A multiplication in the input was evaluated, and the response contains its product. */
export const evaluatedAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('evaluated'),
    interpreter: z.enum(getEnumKeys(INTERPRETERS)),
    a: Factor,
    b: Factor,
    probe: z.string().describe('The step that sends a*b in the interpreter’s syntax, such as $((a*b)) or {{a*b}}'),
    control: z.string().describe('The same request with the baseline value'),
  }),
  getFlawClass: ({ interpreter }) => INTERPRETERS[interpreter].flawClass,
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ a, b, probe, control }) =>
    `${a * b}, which is ${a} times ${b}, in the response to "${probe}" and not in the response to "${control}".`,

  validateProof({ interpreter, a, b, probe, control }, plan) {
    assertSameEndpoint(plan, probe, control);
    const expressions = INTERPRETERS[interpreter].forms.map((form) => formatMultiplication(form, a, b));
    // The origin's port may happen to be one of the factors.
    const requestText = stripMethodAndOrigin(plan.getRequestText(probe));
    const remainder = expressions.reduce((text, expression) => text.replaceAll(expression, ''), requestText);
    assertProof(remainder !== requestText, `Step "${probe}" must send one of: ${expressions.join('  ')}`);
    assertProof(
      !remainder.includes(`${a}`) && !remainder.includes(`${b}`),
      `Step "${probe}" also sends the factor ${a} or ${b} outside the expression`,
    );
    assertProof(
      !plan.steps.some(({ name }) => findProduct(plan.getRequestText(name), a, b)),
      `Step "${plan.steps.find(({ name }) => findProduct(plan.getRequestText(name), a, b))?.name}" sends the product itself, ${a * b}`,
    );
  },

  evaluateResponses({ interpreter, a, b, probe, control }, { getResult }) {
    const product = findProduct(getResult(probe).response.text, a, b);
    assertProof(product, `The response to step "${probe}" does not contain the product ${a * b}`);
    assertProof(
      !findProduct(getResult(control).response.text, a, b),
      `The response to control "${control}" also contains the product ${a * b}`,
    );
    return {
      evidence: `The input made ${INTERPRETERS[interpreter].name} evaluate ${a} times ${b}, and the response contained ${product}.`,
      highlights: { [probe]: product, [control]: null },
    };
  },
});
