import { z } from 'zod';
import { findInOutput } from '../../analysis/output-encoding.ts';
import { isBlockPage } from '../../analysis/waf.ts';
import { assertProof, assertSameEndpoint, defineAssertion } from '../assertion.ts';
import { getEnumKeys, QUERY_LANGUAGES } from '../query-languages.ts';

const groupCharacters = (text: string) => Map.groupBy(text, (character) => character);

/**
 * Error-based injection: invalid syntax in an input causes a parser error, and the same characters in a valid order do
 * not.
 */
export const syntaxErrorAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('syntax-error'),
    language: z.enum(getEnumKeys(QUERY_LANGUAGES)),
    probe: z.string().describe('The step whose input breaks the syntax, such as with one quote'),
    control: z
      .string()
      .describe('The same request with valid syntax and all the probe’s characters, such as two quotes'),
  }),
  getFlawClass: ({ language }) => QUERY_LANGUAGES[language].flawClass,
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ language, probe, control }) =>
    `a syntax error from ${QUERY_LANGUAGES[language].name} in the response to "${probe}", and none in the response to "${control}".`,

  validateProof({ language, probe, control }, plan) {
    assertSameEndpoint(plan, probe, control);
    assertProof(
      !findInOutput(QUERY_LANGUAGES[language].syntaxError, plan.getRequestText(probe)),
      `Step "${probe}" sends the error text of ${QUERY_LANGUAGES[language].name} itself`,
    );
    // Otherwise an input filter that rejects one character would explain the difference.
    const [probeCharacters, controlCharacters] = [
      groupCharacters(plan.getRequestText(probe)),
      groupCharacters(plan.getRequestText(control)),
    ];
    assertProof(
      [...probeCharacters].every(
        ([character, occurrences]) => (controlCharacters.get(character)?.length ?? 0) >= occurrences.length,
      ),
      `Control "${control}" must contain every character of step "${probe}", at least as often`,
    );
    const getSyntaxSkeleton = (name: string) => plan.getRequestText(name).replace(/[\p{L}\p{N}]+/gu, 'w');
    assertProof(
      getSyntaxSkeleton(probe) !== getSyntaxSkeleton(control),
      `Step "${probe}" and control "${control}" must differ in punctuation, not only in letters or digits`,
    );
  },

  evaluateResponses({ language, probe, control }, { getResult }) {
    const { name, syntaxError: pattern } = QUERY_LANGUAGES[language];
    const error = findInOutput(pattern, getResult(probe).response.text);
    assertProof(
      error,
      `The response to step "${probe}" (status ${getResult(probe).response.status}) contains no syntax error from ${name}`,
    );
    assertProof(
      !findInOutput(pattern, getResult(control).response.text),
      `The response to control "${control}" also contains a syntax error from ${name}`,
    );
    assertProof(
      !isBlockPage(getResult(control).response),
      `A WAF blocked control "${control}" (status ${getResult(control).response.status})`,
    );
    return {
      evidence: `Invalid syntax in the input caused an error from ${name} ("${error}"). The same characters in a valid order did not.`,
      highlights: { [probe]: error, [control]: null },
    };
  },
});
