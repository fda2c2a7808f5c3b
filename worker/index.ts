import { join } from 'node:path';
import {
  DefaultLogger,
  IllegalStateError,
  makeTelemetryFilterString,
  NativeConnection,
  Runtime,
  Worker,
} from '@temporalio/worker';
import type { Logger } from 'pino';
import { createActivities } from '../activities/index.ts';
import { getSandboxQueueName, getWebhookQueueName } from '../contracts/workflows.ts';
import { reconcileSchedules } from '../core/automation/schedules/sync.ts';
import { enqueueDueTrackerSyncs } from '../core/delivery/trackers/queue.ts';
import { ensureMaintenanceSchedule } from '../core/delivery/webhooks/maintenance.ts';
import { purgeExpiredAuthRecords } from '../core/identity/accounts/purge.ts';
import { filterConnectedRepositoryIds } from '../core/inventory/repositories/access.ts';
import { expireRiskAcceptances } from '../core/issues/risk-acceptance.ts';
import { applyRetention } from '../core/operations/retention.ts';
import type { Core } from '../core/platform/core.ts';
import { createReconciler } from '../core/scans/reconciler.ts';
import { createCloneCache } from '../integrations/git/clones.ts';
import { buildWorkflowBundle } from './bundle.ts';
import { DELIVERY_WORKER_OPTIONS, WORKFLOW_WORKER_OPTIONS } from './options.ts';
import { startPeriodicJobs } from './periodic-jobs.ts';
import { createSandboxManager } from './sandboxes.ts';

export interface RunningWorker {
  /** The sandbox driver's name, or the reason that none is available. */
  sandbox: string;
  /** Rejects if the worker fails permanently. */
  stopped: Promise<unknown>;
  /** The next worker retries the activities that this interrupts. */
  stop(): Promise<void>;
}

/** Sends the SDK's messages to our log, and leaves signals to the command that runs the worker. */
function installRuntime(log: Logger) {
  const logger = new DefaultLogger('WARN', ({ level, message, meta }) => {
    // A failed run is already reported to its owner, and the sandbox task queue intentionally has no workflows.
    const isExpected = /^(Activity failed|Workflow failed|No workflows registered)/.test(message);
    log[isExpected ? 'debug' : level === 'ERROR' ? 'error' : 'warn'](
      { workflowId: meta?.workflowId, err: meta?.error },
      message,
    );
  });
  const logging = { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} };
  try {
    Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging } });
  } catch (error) {
    // A process has one runtime, which an earlier worker has installed.
    if (!(error instanceof IllegalStateError)) throw error;
  }
}

export async function startWorker(core: Core, taskQueue = core.config.taskQueue): Promise<RunningWorker> {
  const { config, log } = core;
  installRuntime(log);
  const sandboxes = createSandboxManager(config.sandbox);
  const clones = createCloneCache(join(config.dataDir, 'clones'));
  const [connection, codePath, sandbox] = await Promise.all([
    NativeConnection.connect({ address: config.temporalAddress, ...config.temporalAccess }),
    buildWorkflowBundle(),
    sandboxes.describe(),
  ]);
  const commonOptions = {
    connection,
    namespace: config.temporalNamespace,
    activities: createActivities({ core, clones, getSandboxDriver: sandboxes.getDriver }),
    maxHeartbeatThrottleInterval: 1000,
  };
  // A worker on a private queue serves one scan, and leaves deliveries to the service.
  const isServiceWorker = taskQueue === config.taskQueue;
  const deliveryOptions = {
    ...DELIVERY_WORKER_OPTIONS,
    taskQueue: getWebhookQueueName(taskQueue),
    workflowBundle: { codePath },
  };
  const workers = await Promise.all([
    Worker.create({ ...commonOptions, taskQueue, workflowBundle: { codePath }, ...WORKFLOW_WORKER_OPTIONS }),
    Worker.create({
      ...commonOptions,
      taskQueue: getSandboxQueueName(taskQueue),
      maxConcurrentActivityTaskExecutions: config.maxSandboxes,
    }),
    ...(isServiceWorker ? [Worker.create({ ...commonOptions, ...deliveryOptions })] : []),
  ]);
  const runs = workers.map((worker) => worker.run());
  const stopPeriodicJobs = startPeriodicJobs(
    [
      { name: 'purge of expired sign-ins', intervalMs: 3_600_000, run: () => purgeExpiredAuthRecords(core.db) },
      ...(isServiceWorker
        ? [{ name: 'tracker polling', intervalMs: 30_000, run: () => enqueueDueTrackerSyncs(core) }]
        : []),
      ...(isServiceWorker ? [{ name: 'reconciler', intervalMs: 30_000, run: createReconciler(core) }] : []),
      { name: 'expiry of risk acceptances', intervalMs: 1000, run: () => expireRiskAcceptances(core) },
      { name: 'retention', intervalMs: 3_600_000, run: (signal) => applyRetention(core, signal) },
      { name: 'outbox relay', intervalMs: 1000, run: () => core.outbox.relay() },
      ...(isServiceWorker
        ? [{ name: 'webhook schedule', intervalMs: 300_000, run: () => ensureMaintenanceSchedule(core) }]
        : []),
      { name: 'check of schedules', intervalMs: 120_000, run: () => reconcileSchedules(core) },
      {
        name: 'eviction of clones',
        intervalMs: 60_000,
        run: () => clones.evictUnused((ids) => filterConnectedRepositoryIds(core.db, ids)),
      },
      { name: 'sandbox reaper', intervalMs: 15_000, run: sandboxes.reap },
      { name: 'pruning of old builds', intervalMs: 3_600_000, run: sandboxes.prune },
    ],
    log,
  );
  return {
    sandbox,
    stopped: Promise.all(runs),
    async stop() {
      for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
      await Promise.allSettled([...runs, stopPeriodicJobs()]);
      await connection.close();
    },
  };
}
