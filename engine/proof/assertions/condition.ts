import { z } from 'zod';
import type { ProofStep } from '../../../contracts/proof.ts';
import { decodeRequestText } from '../../analysis/request-text.ts';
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
import { CONDITION_LANGUAGES, getEnumKeys, misspellFunctionName } from '../query-languages.ts';
import { shuffleItems } from '../sampling.ts';

const EXAMPLES = Object.entries(CONDITION_LANGUAGES).map(([id, { compare }]) => `${id}: ${compare(41, 41)}`);

/** Substitutes the digits of the comparison that `pattern` matches in `step`, which keeps its length and its result. */
function randomizeOperands(step: ProofStep, pattern: RegExp): ProofStep {
  const digits = ['0', ...shuffleItems([...'123456789'])];
  const { a, b } = pattern.exec(decodeRequestText(step))?.groups ?? {};
  const { url, headers, body, encodedValues } = step;
  const toStep = (json: string): ProofStep => ({ ...step, ...JSON.parse(json) });
  const stripComparison = (candidate: ProofStep) => decodeRequestText(candidate).replace(pattern, '');
  let requestJson = JSON.stringify({ url, headers, body, encodedValues });
  // The request is encoded, so each occurrence of an operand is replaced only if nothing outside the comparison changes.
  for (const { index, groups } of requestJson.matchAll(new RegExp(`(?=(?<operand>${a ?? b}|${b})(?!\\d))`, 'g'))) {
    const replacement = (groups?.operand ?? '').replace(/\d/g, (digit) => digits[Number(digit)] ?? digit);
    const candidateJson = requestJson.slice(0, index) + replacement + requestJson.slice(index + replacement.length);
    if (stripComparison(toStep(candidateJson)) === stripComparison(step)) requestJson = candidateJson;
  }
  return toStep(requestJson);
}

/** Boolean-based injection: the response depends on a condition that only the query or programming language can evaluate. */
export const conditionAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('condition'),
    language: z.enum(getEnumKeys(CONDITION_LANGUAGES)),
    holds: StepGroup.describe(`Steps with a true comparison, each with different numbers: ${EXAMPLES.join('; ')}`),
    fails: StepGroup.describe('The same request with unequal numbers, interleaved with the true steps'),
    unknown: z
      .string()
      .describe(
        `The same request with a function that does not exist, as in ${misspellFunctionName(CONDITION_LANGUAGES.sql.compare(41, 41))}`,
      ),
  }),
  getFlawClass: ({ language }) => CONDITION_LANGUAGES[language].flawClass,
  getControlStepNames: ({ holds }) => holds.slice(0, 1),
  describeExpectedResult: ({ holds, fails }) => describeDifferentialResult({ holds, fails }),
  sampling: {
    ...createContentSampling<StepGroups & { unknown: string }>(({ holds, fails, unknown }) => [
      [holds, fails],
      [holds, [unknown]],
    ]),
    varySample: ({ language }, step) => randomizeOperands(step, CONDITION_LANGUAGES[language].pattern),
  },

  validateProof({ language, holds, fails, unknown }, plan) {
    const { pattern, compare } = CONDITION_LANGUAGES[language];
    const parseComparison = (name: string) => {
      const match = pattern.exec(plan.getRequestText(name));
      assertProof(match?.groups, `Step "${name}" contains no comparison of the form ${compare(41, 41)}`);
      return { name, text: match[0], isTrue: match.groups.a === match.groups.b };
    };
    const [trueComparisons, falseComparisons] = [holds.map(parseComparison), fails.map(parseComparison)];
    const wronglyTrue = trueComparisons.find(({ isTrue }) => !isTrue);
    const wronglyFalse = falseComparisons.find(({ isTrue }) => isTrue);
    assertProof(
      !wronglyTrue,
      `Step "${wronglyTrue?.name}" is listed as a true condition, but its comparison ${wronglyTrue?.text} is false`,
    );
    assertProof(
      !wronglyFalse,
      `Step "${wronglyFalse?.name}" is listed as a false condition, but its comparison ${wronglyFalse?.text} is true`,
    );
    const comparisonTexts = [...trueComparisons, ...falseComparisons].map(({ text }) => text);
    assertProof(
      new Set(comparisonTexts).size === comparisonTexts.length,
      `Steps ${[...holds, ...fails].join(', ')} must each compare different numbers, but they send ${comparisonTexts.join('; ')}`,
    );
    assertProof(
      new Set(comparisonTexts.map(({ length }) => length)).size === 1,
      `The comparisons of steps ${[...holds, ...fails].join(', ')} must have equal lengths, but they are ${comparisonTexts.join('; ')}`,
    );
    assertInterleavedGroups(plan, { holds, fails }, pattern);
    const firstTrueStep = holds[0] ?? '';
    const normalizeNumbers = (text: string) => text.replace(/\d+/g, '0');
    assertProof(
      plan.getStep(unknown).role === plan.getStep(firstTrueStep).role &&
        normalizeNumbers(plan.getRequestText(unknown)) ===
          normalizeNumbers(plan.getRequestText(firstTrueStep).replace(pattern, misspellFunctionName)),
      `Step "${unknown}" must equal step "${firstTrueStep}" with its function name misspelt, as in ${misspellFunctionName(compare(41, 41))}`,
    );
  },

  evaluateResponses({ language, holds, fails, unknown }, execution) {
    const highlights = assertGroupsDiffer(execution, { holds, fails });
    const { leftOnly, rightOnly } = diffResponses(holds.map(execution.getResult), [execution.getResult(unknown)]);
    assertProof(
      leftOnly.length + rightOnly.length > 0,
      `Step "${unknown}" calls a nonexistent function and got the same response as step "${holds[0]}", so the condition is not evaluated`,
    );
    return {
      highlights,
      evidence: `${holds.length} requests with a true condition in ${CONDITION_LANGUAGES[language].name} got one response, and ${fails.length} with a false or malformed condition got another. The requests differed in nothing else.`,
    };
  },
});
