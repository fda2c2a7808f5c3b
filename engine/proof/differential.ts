import { z } from 'zod';
import { countVaryingWords, diffResponses } from '../analysis/response-diff.ts';
import { isBlockPage } from '../analysis/waf.ts';
import {
  assertIdenticalExcept,
  assertProof,
  type Evidence,
  type ProofExecution,
  type ProofPlan,
  type Sampling,
} from './assertion.ts';
import { computeRoundCount } from './sampling.ts';

/** One group of a round's samples. The verifier repeats the round until chance is excluded; see `Sampling`. */
export const StepGroup = z.array(z.string()).min(4);

export interface StepGroups {
  holds: string[];
  fails: string[];
}

/**
 * Asserts that the steps differ only in `pattern`, and are in an order that a page which changes once or alternates
 * cannot match.
 */
export function assertInterleavedGroups(plan: ProofPlan, { holds, fails }: StepGroups, pattern: RegExp) {
  assertIdenticalExcept(plan, [...holds, ...fails], pattern);
  const order = plan.steps
    .flatMap(({ name }) => (holds.includes(name) ? 'a' : fails.includes(name) ? 'b' : []))
    .join('');
  assertProof(
    /ab+a|ba+b/.test(order) && /aa|bb/.test(order),
    `The steps in "holds" (a) and "fails" (b) must be interleaved without strictly alternating, but their order is ${order}`,
  );
}

/** Asserts that all responses of `holds` differ from all responses of `fails` in something other than a reflection. */
export function assertGroupsDiffer(
  { getResult }: ProofExecution,
  { holds, fails }: StepGroups,
): Evidence['highlights'] {
  assertProof(
    ![...holds, ...fails].some((name) => isBlockPage(getResult(name).response)),
    `A WAF blocked step "${[...holds, ...fails].find((name) => isBlockPage(getResult(name).response))}"`,
  );
  const { leftOnly, rightOnly } = diffResponses(holds.map(getResult), fails.map(getResult));
  assertProof(
    leftOnly.length + rightOnly.length > 0,
    `The responses to steps ${holds.join(', ')} do not differ consistently from those to steps ${fails.join(', ')}`,
  );
  const findHighlight = (name: string, words: string[]) => {
    const word = words.find((candidate) => candidate.length > 2 && !candidate.startsWith('status '));
    return [name, (word && new RegExp(`\\b${word}\\b`, 'i').exec(getResult(name).response.text)?.[0]) || null];
  };
  return Object.fromEntries([findHighlight(holds[0] ?? '', leftOnly), findHighlight(fails[0] ?? '', rightOnly)]);
}

export const listSampleNames = ({ holds, fails }: StepGroups) => [...holds, ...fails];

/**
 * The sampling of a proof that compares response content. For each pair of step groups that `listComparisons` returns,
 * the same word must separate the groups in every round.
 */
export const createContentSampling = <A extends StepGroups>(
  listComparisons: (assertion: A) => [string[], string[]][] = ({ holds, fails }) => [[holds, fails]],
): Sampling<A> => ({
  listSampleNames,
  // Each word that varies could separate the groups by chance, in either direction.
  getRoundCount: (assertion, { getResult }) =>
    computeRoundCount(
      [assertion.holds.length, assertion.fails.length],
      2 * countVaryingWords(listSampleNames(assertion).map(getResult)),
    ),
  assertRoundsAgree(assertion, rounds) {
    for (const [leftNames, rightNames] of listComparisons(assertion)) {
      const commonWords = rounds
        .map(({ getResult }) => diffResponses(leftNames.map(getResult), rightNames.map(getResult)))
        .map(({ leftOnly, rightOnly }) => new Set([...leftOnly, ...rightOnly.map((word) => `-${word}`)]))
        .reduce((common, words) => common.intersection(words));
      assertProof(
        commonWords.size > 0,
        `The difference between steps ${leftNames.join(', ')} and steps ${rightNames.join(', ')} did not recur in round ${rounds.length}`,
      );
    }
  },
});

export const describeDifferentialResult = ({ holds, fails }: StepGroups) =>
  `one response for the steps like "${holds[0]}", and another for those like "${fails[0]}".`;
