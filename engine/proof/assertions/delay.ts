import { z } from 'zod';
import { assertProof, defineAssertion, type ProofPlan } from '../assertion.ts';
import { CODE_SLEEP_PATTERN } from '../code-languages.ts';
import { assertInterleavedGroups, listSampleNames, StepGroup } from '../differential.ts';
import { computeRoundCount } from '../sampling.ts';

export const MAX_DELAY_SECONDS = 3;
/** The minimum fraction of the difference between two injected delays by which their response times must differ. */
export const MIN_DELAY_RATIO = 0.6;

const SLEEP_SYNTAXES = {
  sql: { name: 'database', flawClass: 'sql-injection', pattern: /(?<=\bSELECT (?:1 FROM pg_)?sleep\()\d+\.\d+(?=\))/i },
  shell: { name: 'shell', flawClass: 'command-injection', pattern: /(?<=(?:\$\(|[`;|&\n])sleep )\d+\.\d+/ },
  code: { name: 'application’s interpreter', flawClass: 'expression-injection', pattern: CODE_SLEEP_PATTERN },
};

function parseDelaySeconds(plan: ProofPlan, name: string, pattern: RegExp): number {
  const delays = new Set(plan.getRequestText(name).match(new RegExp(pattern, `${pattern.flags}g`)));
  assertProof(
    delays.size === 1,
    `Step "${name}" must inject exactly one delay, written as a decimal such as 0.50, but has ${delays.size}`,
  );
  return Number([...delays][0]);
}

/** Time-based injection: the response time follows the injected delay. */
export const delayAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('delay'),
    language: z.enum(['sql', 'shell', 'code']),
    holds: StepGroup.describe(
      'Steps with SELECT SLEEP(0.50), SELECT 1 FROM pg_sleep(0.50) or $(sleep 0.50), some twice as long',
    ),
    fails: StepGroup.describe('The same request with 0.00, interleaved with the delayed steps'),
  }),
  getFlawClass: ({ language }) => SLEEP_SYNTAXES[language].flawClass,
  getControlStepNames: ({ fails }) => fails.slice(0, 1),
  describeExpectedResult: ({ holds, fails }) =>
    `responses to the steps like "${holds[0]}" that take longer than those like "${fails[0]}", by the seconds that each injects.`,
  sampling: {
    listSampleNames,
    getRoundCount(assertion, firstRound) {
      const { pattern } = SLEEP_SYNTAXES[assertion.language];
      const namesByDelay = Map.groupBy(listSampleNames(assertion), (name) =>
        parseDelaySeconds(firstRound, name, pattern),
      );
      return computeRoundCount(
        [...namesByDelay.values()].map(({ length }) => length),
        1,
      );
    },
  },

  validateProof({ language, holds, fails }, plan) {
    const { pattern } = SLEEP_SYNTAXES[language];
    for (const name of holds) {
      const seconds = parseDelaySeconds(plan, name, pattern);
      assertProof(
        seconds >= 0.2 && seconds <= MAX_DELAY_SECONDS,
        `Step "${name}" injects a delay of ${seconds} s; it must be 0.2 to ${MAX_DELAY_SECONDS} seconds`,
      );
    }
    assertProof(
      fails.every((name) => parseDelaySeconds(plan, name, pattern) === 0),
      `Control "${fails.find((name) => parseDelaySeconds(plan, name, pattern) !== 0)}" must inject a delay of 0.00`,
    );
    assertProof(
      new Set(holds.map((name) => parseDelaySeconds(plan, name, pattern))).size > 1,
      `Steps ${holds.join(', ')} all inject the same delay; at least two lengths are required`,
    );
    assertInterleavedGroups(plan, { holds, fails }, pattern);
  },

  evaluateResponses({ language, holds, fails }, execution) {
    const getResponseMs = (name: string) => Math.round(execution.getResult(name).response.timeMs);
    const getDelaySeconds = (name: string) => parseDelaySeconds(execution, name, SLEEP_SYNTAXES[language].pattern);
    // Requires three ordered levels of response time, because an intermittently slow server has only two.
    const stepNames = [...holds, ...fails];
    const isConsistentPair = (a: string, b: string) =>
      getDelaySeconds(a) <= getDelaySeconds(b) ||
      getResponseMs(a) - getResponseMs(b) >= (getDelaySeconds(a) - getDelaySeconds(b)) * 1000 * MIN_DELAY_RATIO;
    assertProof(
      stepNames.every((a) => stepNames.every((b) => isConsistentPair(a, b))),
      `The response times do not follow the injected delays: ${stepNames.map((name) => `"${name}" ${getDelaySeconds(name)} s, ${getResponseMs(name)} ms`).join('; ')}`,
    );
    return {
      evidence: `Requests that told the ${SLEEP_SYNTAXES[language].name} to wait ${holds.map(getDelaySeconds).join(', ')} s took ${holds.map(getResponseMs).join(', ')} ms. Interleaved with them, the same requests with no delay took ${fails.map(getResponseMs).join(', ')} ms.`,
      highlights: { [holds[0] ?? '']: null, [fails[0] ?? '']: null },
    };
  },
});
