import { randomInt } from 'node:crypto';
import { findProduct, formatMultiplication, INTERPRETERS } from '../proof/assertions/evaluated.ts';
import type { InsertionPoint } from './insertion-point.ts';

/** Their product has nine digits or more, and fits a 32-bit integer. */
export const generateFactors = (): [number, number] => [randomInt(10_001, 46_000), randomInt(10_001, 46_000)];

/**
 * Sends all `forms` of one interpreter in one request, each with its own factors, and yields a proof for each form
 * whose product is in the response. `buildValue` makes the input's value from an expression. Returns the probe's
 * result.
 */
export async function* detectByArithmetic(
  insertionPoint: InsertionPoint,
  interpreter: keyof typeof INTERPRETERS,
  buildValue: (expression: string) => string,
  forms = INTERPRETERS[interpreter].forms,
) {
  const expressions = forms.map((form) => ({ form, factors: generateFactors() }));
  const result = await insertionPoint.sendProbe(
    buildValue(expressions.map(({ form, factors }) => formatMultiplication(form, ...factors)).join(' ')),
  );
  for (const { form } of expressions.filter(({ factors }) => findProduct(result.response.text, ...factors))) {
    const [a, b] = generateFactors();
    // The control is sent first, because the application may store the product.
    const steps = [
      insertionPoint.target.buildStep('baseline value'),
      insertionPoint.buildStep('multiplication', buildValue(formatMultiplication(form, a, b))),
    ];
    yield insertionPoint.target.buildProof(steps, {
      kind: 'evaluated',
      interpreter,
      a,
      b,
      probe: 'multiplication',
      control: 'baseline value',
    });
  }
  return result;
}
