import { z } from 'zod';
import { assertProof, defineAssertion } from '../assertion.ts';
import {
  assertGroupsDiffer,
  assertInterleavedGroups,
  createContentSampling,
  describeDifferentialResult,
  StepGroup,
} from '../differential.ts';

const OPERATOR_PATTERN = /(?<=["[])\$(?:in|ni)(?=["\]])/;

/**
 * NoSQL injection: an object in place of a value reaches a document database, which accepts a real operator and not a
 * misspelt one.
 */
export const queryOperatorAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('query-operator'),
    holds: StepGroup.describe('Steps that send {"$in": [value]} in place of a value'),
    fails: StepGroup.describe('The same request with "$ni", interleaved with those steps'),
  }),
  getFlawClass: () => 'nosql-injection',
  getControlStepNames: ({ holds }) => holds.slice(0, 1),
  describeExpectedResult: ({ holds, fails }) => describeDifferentialResult({ holds, fails }),
  sampling: createContentSampling(),

  validateProof({ holds, fails }, plan) {
    const usesOperator = (operator: string) => (name: string) =>
      OPERATOR_PATTERN.exec(plan.getRequestText(name))?.[0] === operator;
    assertProof(
      holds.every(usesOperator('$in')) && fails.every(usesOperator('$ni')),
      `Steps ${holds.join(', ')} must send $in, and steps ${fails.join(', ')} must send $ni`,
    );
    assertInterleavedGroups(plan, { holds, fails }, OPERATOR_PATTERN);
  },

  evaluateResponses({ holds, fails }, execution) {
    const highlights = assertGroupsDiffer(execution, { holds, fails });
    // Some APIs support operators intentionally, and those validate them.
    const isValidated = fails.every((name) => [400, 422].includes(execution.getResult(name).response.status));
    return {
      highlights,
      evidence: `The operator $in in place of a value was evaluated, and a misspelt one got a different response, ${holds.length} times each.${isValidated ? ' The misspelt one was rejected as invalid, so review whether operators are supported intentionally.' : ''}`,
      needsReview: isValidated,
    };
  },
});
