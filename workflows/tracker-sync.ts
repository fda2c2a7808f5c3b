import { proxyActivities, sleep } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import type { TrackerRef } from '../contracts/workflows.ts';

const { syncTracker } = proxyActivities<Activities>({
  startToCloseTimeout: '5m',
  heartbeatTimeout: '15s',
  retry: { initialInterval: '1s', maximumInterval: '30s', maximumAttempts: 20 },
});

/** Limits the history size. If an outage lasts longer, the tracker's next periodic sync continues. */
const MAX_ROUNDS = 200;

export async function trackerSync(ref: TrackerRef): Promise<void> {
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const delaySeconds = await syncTracker(ref);
    if (delaySeconds === null) return;
    if (delaySeconds > 0) await sleep(delaySeconds * 1000);
  }
}
