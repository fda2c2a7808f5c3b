import { randomInt } from 'node:crypto';
import type { ProofStep } from '../../contracts/proof.ts';

/** The upper bound on the probability that a differential proof passes on responses that do not depend on the input. */
const MAX_FALSE_POSITIVE_PROBABILITY = 1e-6;

/** Returns a copy of `items` in a uniformly random order. */
export function shuffleItems<T>(items: T[]): T[] {
  const shuffled: T[] = [];
  for (const item of items) shuffled.splice(randomInt(shuffled.length + 1), 0, item);
  return shuffled;
}

/** Permutes the steps in `sampleNames` at random. Every other step, such as a CSRF token fetch, keeps its index. */
export function shuffleSamples(steps: ProofStep[], sampleNames: string[]): ProofStep[] {
  const samples = shuffleItems(steps.filter(({ name }) => sampleNames.includes(name)));
  return steps.map((step) => (sampleNames.includes(step.name) ? (samples.pop() ?? step) : step));
}

/**
 * Appends `count` empty query parameters to a GET. Applications ignore them, and a cache that is keyed by URL does not,
 * so a repeated sample is an independent one.
 */
export const addCacheBuster = (step: ProofStep, count: number): ProofStep =>
  step.method === 'GET'
    ? { ...step, url: step.url.replace(/^[^#]*/, (url) => `${url}${url.includes('?') ? '' : '?'}${'&'.repeat(count)}`) }
    : step;

const computeFactorial = (n: number): number => (n <= 1 ? 1 : n * computeFactorial(n - 1));

/**
 * Returns the number of rounds that a permutation test needs. Whatever the distribution of the noise, a measured
 * quantity matches at most one of a round's equally likely assignments of samples to groups of `groupSizes`.
 * `hypothesisCount` is the number of quantities of which any one would pass the proof (Bonferroni correction).
 */
export function computeRoundCount(groupSizes: number[], hypothesisCount: number): number {
  const sampleCount = groupSizes.reduce((sum, size) => sum + size, 0);
  const assignmentCount = groupSizes.reduce(
    (count, size) => count / computeFactorial(size),
    computeFactorial(sampleCount),
  );
  return Math.floor(Math.log(hypothesisCount / MAX_FALSE_POSITIVE_PROBABILITY) / Math.log(assignmentCount)) + 1;
}
