import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  isCancellation,
  TimeoutFailure,
} from '@temporalio/workflow';
import { type RunOutcome, SCOPE_REVOKED_FAILURE } from '../contracts/workflows.ts';

/** Returns a user-facing message for an activity failure. Rethrows any other error. */
export function getFailureReason(error: unknown): string {
  if (!(error instanceof ActivityFailure)) throw error;
  if (error.cause instanceof TimeoutFailure) return `No worker finished ${error.activityType} in time`;
  return error.cause instanceof ApplicationFailure ? error.cause.message : error.message;
}

export const isScopeRevoked = (error: unknown) =>
  error instanceof ActivityFailure &&
  error.cause instanceof ApplicationFailure &&
  error.cause.type === SCOPE_REVOKED_FAILURE;

/** If `step` fails, calls `recordFailure` and lets the run continue. A cancellation is rethrown. */
export const runOptionalStep = (step: Promise<void>, recordFailure: (reason: string) => Promise<void>) =>
  step.catch((error) => (isCancellation(error) ? Promise.reject(error) : recordFailure(getFailureReason(error))));

/**
 * Calls `runSteps`, then `recordOutcome`, even after a cancellation. Errors are rethrown, so the workflow has the same
 * outcome.
 */
export async function runAndRecordOutcome(
  runSteps: () => Promise<void>,
  recordOutcome: (outcome: RunOutcome) => Promise<void>,
) {
  try {
    await runSteps();
  } catch (error) {
    const outcome: RunOutcome = isCancellation(error)
      ? { status: 'cancelled' }
      : { status: 'failed', error: getFailureReason(error) };
    await CancellationScope.nonCancellable(() => recordOutcome(outcome));
    throw error;
  }
  await CancellationScope.nonCancellable(() => recordOutcome({ status: 'completed' }));
}
