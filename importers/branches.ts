import { MAX_TEMPLATES } from '../http/request-template.ts';
import { UnusableItemError } from './errors.ts';

const MAX_COMBINATIONS = 4 * MAX_TEMPLATES;

/** Selects a branch of each choice in a schema. Sampling raises `count` to the number of indexes that cover them all. */
export interface BranchChoice {
  index: number;
  count: number;
}

/** Sibling choices advance together with `branches.index`. A nested one advances each time its parents start over. */
export function createBranchSelector(branches: BranchChoice) {
  let period = 1;
  return {
    select<Option>(options: Option[]): Option | undefined {
      if (options.length === 0) return undefined;
      const option = options[Math.floor(branches.index / period) % options.length];
      period *= options.length;
      branches.count = Math.max(branches.count, period);
      return option;
    },

    /** Runs `sample` for one node, so that its choices do not count as parents of its siblings' choices. */
    runNested<Result>(sample: () => Result): Result {
      const outerPeriod = period;
      try {
        return sample();
      } finally {
        period = outerPeriod;
      }
    },
  };
}

/** Returns the distinct results of `sample` for every branch. Only the first branch must be usable. */
export function sampleBranches<Result>(sample: (branches: BranchChoice) => Result): [Result, ...Result[]] {
  const branches = { index: 0, count: 1 };
  const first = sample(branches);
  if (branches.count === 1) return [first];
  const seenResults = new Set([JSON.stringify(first)]);
  const results: [Result, ...Result[]] = [first];
  while (++branches.index < Math.min(branches.count, MAX_COMBINATIONS) && results.length < MAX_TEMPLATES) {
    try {
      const result = sample(branches);
      if (seenResults.size < seenResults.add(JSON.stringify(result)).size) results.push(result);
    } catch (error) {
      if (!(error instanceof UnusableItemError)) throw error;
    }
  }
  return results;
}
