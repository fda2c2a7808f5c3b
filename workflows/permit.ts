import { CancellationScope, condition, defineSignal, patched, setHandler } from '@temporalio/workflow';
import { SLOT_RELEASED_SIGNAL } from '../contracts/workflows.ts';
import { databaseActivities } from './proxies.ts';

/**
 * A signal normally ends the wait. These delays only cover a lost signal, and they double so that the history stays
 * short.
 */
const RETRY_DELAY_MS = { initial: 5000, max: 900_000 };

/** Calls `tryAcquire` until it returns something other than `'wait'`. */
export async function waitForPermit<Result>(tryAcquire: () => Promise<Result | 'wait'>): Promise<Result> {
  let isSignalled = false;
  setHandler(defineSignal(SLOT_RELEASED_SIGNAL), () => {
    isSignalled = true;
  });
  for (let delayMs = RETRY_DELAY_MS.initial; ; delayMs = Math.min(2 * delayMs, RETRY_DELAY_MS.max)) {
    isSignalled = false;
    const result = await tryAcquire();
    if (result !== 'wait') return result;
    await condition(() => isSignalled, delayMs);
  }
}

/** Wraps `runSteps` so that it runs while holding one of the workspace's permits. */
export const withPermit =
  (ref: { workspaceId: string }, duration: 'long' | 'short', runSteps: () => Promise<void>) => async () => {
    if (!patched('turns')) return runSteps();
    try {
      await waitForPermit(() => databaseActivities.takeTurn(ref, duration));
      await runSteps();
    } finally {
      await CancellationScope.nonCancellable(() => databaseActivities.leaveTurn(ref));
    }
  };
