import { type AppRef, SOURCE_TIMEOUT_SECONDS } from '../contracts/workflows.ts';
import { withPermit } from './permit.ts';
import { proxySandboxActivities, SANDBOX_QUEUE_TIMEOUT_SECONDS } from './proxies.ts';

/** Locates an app's existing issues in the source that it has just been given. */
export async function sourceMapping(ref: AppRef): Promise<void> {
  await withPermit(ref, 'short', () =>
    proxySandboxActivities(SOURCE_TIMEOUT_SECONDS, SANDBOX_QUEUE_TIMEOUT_SECONDS).locateIssues(ref),
  )();
}
