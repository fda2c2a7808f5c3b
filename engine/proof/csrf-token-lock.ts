import pLimit, { type LimitFunction } from 'p-limit';
import { isPrerequisiteStep, type ProofStep } from '../../contracts/proof.ts';

/** A token that is unchanged after this many uses is assumed not to be rotated by a use or by another page. */
const STABLE_TOKEN_USE_COUNT = 3;

/**
 * A session often has one valid CSRF token at a time, so a role's replays that fetch one are serialized until the token
 * is seen to be stable.
 */
export function createCsrfTokenLock() {
  const queues = new Map<string | null, LimitFunction>();
  const tokenStates = new Map<string, { tokens: string; unchangedCount: number }>();

  return function withCsrfTokenLock<T>(
    steps: ProofStep[],
    values: Map<string, string>,
    execute: () => Promise<T>,
  ): Promise<T> {
    const csrfFetchStep = steps.findLast(isPrerequisiteStep);
    if (!csrfFetchStep) return execute();
    const { role, url, captures = [] } = csrfFetchStep;
    const key = JSON.stringify([role, url, captures]);

    async function executeAndTrackToken() {
      const result = await execute();
      const tokens = JSON.stringify(captures.map(({ name }) => values.get(name)));
      const tokenState = tokenStates.get(key);
      // One that has changed once may change again at any time.
      const unchangedCount = tokenState
        ? tokenState.tokens === tokens
          ? tokenState.unchangedCount + 1
          : Number.NEGATIVE_INFINITY
        : 0;
      tokenStates.set(key, { tokens, unchangedCount });
      return result;
    }

    // The earlier step of a form, or a page's cookie, is state that a concurrent replay would replace.
    const isStateful = captures.length === 0 || csrfFetchStep.method !== 'GET';
    if (!isStateful && (tokenStates.get(key)?.unchangedCount ?? 0) >= STABLE_TOKEN_USE_COUNT)
      return executeAndTrackToken();
    const queue = queues.get(role) ?? pLimit(1);
    queues.set(role, queue);
    return queue(executeAndTrackToken);
  };
}
