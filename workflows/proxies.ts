import { ActivityCancellationType, proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import { getSandboxQueueName } from '../contracts/workflows.ts';

/** Outlasts a restart or failover of PostgreSQL. */
export const LONG_RETRY_POLICY = { initialInterval: '500ms', maximumInterval: '30s', maximumAttempts: 60 } as const;

/** Short work on the database, and DNS look-ups. */
export const databaseActivities = proxyActivities<Activities>({ startToCloseTimeout: '30s', retry: LONG_RETRY_POLICY });

/** Polls the application, and so needs no sandbox. */
export const deploymentActivities = proxyActivities<Activities>({
  startToCloseTimeout: '1h',
  heartbeatTimeout: '15s',
  retry: LONG_RETRY_POLICY,
});

/** Time for an activity to close its sandbox and store what it has, after its own deadline. */
const SHUTDOWN_GRACE_SECONDS = 300;

/** How long short work may wait while pentests hold every sandbox. */
export const SANDBOX_QUEUE_TIMEOUT_SECONDS = 12 * 60 * 60;

/** Proxies the activities that run a sandbox. A cancellation waits until the sandbox has been removed. */
export const proxySandboxActivities = (timeoutSeconds: number, queueTimeoutSeconds = timeoutSeconds) =>
  proxyActivities<Activities>({
    taskQueue: getSandboxQueueName(workflowInfo().taskQueue),
    startToCloseTimeout: (timeoutSeconds + SHUTDOWN_GRACE_SECONDS) * 1000,
    scheduleToCloseTimeout: (timeoutSeconds + queueTimeoutSeconds + SHUTDOWN_GRACE_SECONDS) * 1000,
    heartbeatTimeout: '15s',
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: { ...LONG_RETRY_POLICY, maximumInterval: '10s' },
  });
