import { CancellationScope, patched } from '@temporalio/workflow';
import { CLEAN_UP_TIMEOUT_SECONDS, type CleanUpRef } from '../contracts/workflows.ts';
import { runOptionalStep } from './outcome.ts';
import { databaseActivities, proxySandboxActivities, SANDBOX_QUEUE_TIMEOUT_SECONDS } from './proxies.ts';

async function removeResources(ref: CleanUpRef): Promise<void> {
  if (await databaseActivities.prepareCleanUp(ref))
    await proxySandboxActivities(CLEAN_UP_TIMEOUT_SECONDS, SANDBOX_QUEUE_TIMEOUT_SECONDS).cleanUp(ref);
}

/** Removes the resources that `ref` selects. A failure is recorded on those that remain, and does not fail the run. */
export async function cleanUp(ref: CleanUpRef): Promise<void> {
  if (!patched('clean-up')) return;
  await runOptionalStep(removeResources(ref), (reason) => databaseActivities.failCleanUp(ref, reason));
}

/** Calls `runSteps`, then removes what they created, even after a failure or a cancellation. */
export async function withCleanUp(ref: CleanUpRef, runSteps: () => Promise<void>): Promise<void> {
  try {
    await runSteps();
  } finally {
    await CancellationScope.nonCancellable(() => cleanUp(ref));
  }
}
