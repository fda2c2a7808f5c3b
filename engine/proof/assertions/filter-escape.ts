import { z } from 'zod';
import { diffResponses } from '../../analysis/response-diff.ts';
import { assertProof, defineAssertion } from '../assertion.ts';
import {
  assertGroupsDiffer,
  assertInterleavedGroups,
  createContentSampling,
  describeDifferentialResult,
  StepGroup,
  type StepGroups,
} from '../differential.ts';

const LDAP_ESCAPE_PATTERN = /\\([46][1-9a-f]|[57][\da])/;

/**
 * An LDAP escape sequence matches the same entries as the letter that it encodes, so the input is part of an LDAP
 * filter.
 */
export const filterEscapeAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('filter-escape'),
    plain: z.string().describe('The step with a value that finds something'),
    holds: StepGroup.describe('The same request with one letter written as a backslash and two hex digits'),
    fails: StepGroup.describe('The same with the escape of another letter, interleaved with those steps'),
  }),
  getFlawClass: () => 'ldap-injection',
  getControlStepNames: ({ plain }) => [plain],
  describeExpectedResult: ({ holds, fails }) => describeDifferentialResult({ holds, fails }),
  sampling: createContentSampling<StepGroups & { plain: string }>(({ plain, holds, fails }) => [
    [[plain, ...holds], fails],
  ]),

  validateProof({ plain, holds, fails }, plan) {
    const decodesToPlainRequest = (name: string) => {
      assertProof(
        LDAP_ESCAPE_PATTERN.test(plan.getRequestText(name)),
        `Step "${name}" contains no LDAP-escaped letter such as \\61`,
      );
      return (
        plan.getRequestText(name).replace(LDAP_ESCAPE_PATTERN, (_, hex) => Buffer.from(hex, 'hex').toString()) ===
        plan.getRequestText(plain)
      );
    };
    assertProof(
      holds.every(decodesToPlainRequest),
      `Step "${holds.find((name) => !decodesToPlainRequest(name))}" is listed in "holds", but does not decode to the request of step "${plain}"`,
    );
    assertProof(
      !fails.some(decodesToPlainRequest),
      `Step "${fails.find(decodesToPlainRequest)}" is listed in "fails", but decodes to the request of step "${plain}"`,
    );
    assertInterleavedGroups(plan, { holds, fails }, LDAP_ESCAPE_PATTERN);
  },

  evaluateResponses({ plain, holds, fails }, execution) {
    const highlights = assertGroupsDiffer(execution, { holds, fails });
    const { leftOnly, rightOnly } = diffResponses(
      [plain, ...holds].map(execution.getResult),
      fails.map(execution.getResult),
    );
    assertProof(
      leftOnly.length + rightOnly.length > 0,
      `The unescaped step "${plain}" did not get the same response as the escaped steps ${holds.join(', ')}`,
    );
    return {
      highlights,
      evidence: `A letter written as an LDAP filter escape gave the same page as the letter itself, and another letter’s escape did not, ${holds.length} times each.`,
    };
  },
});
