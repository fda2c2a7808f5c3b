import { MAX_CONCURRENT_DELIVERIES } from '../core/delivery/webhooks/slots.ts';

export const WORKFLOW_WORKER_OPTIONS = {
  // Histories are short, so replaying one elsewhere is cheaper than waiting for a worker that has died.
  stickyQueueScheduleToStartTimeout: '2s',
  shutdownGraceTime: '12s',
} as const;

/** An attempt occupies a workflow task while it waits for its receiver, and while it waits for a request slot. */
const DELIVERY_TASK_SLOTS = MAX_CONCURRENT_DELIVERIES + 150;

export const DELIVERY_WORKER_OPTIONS = {
  ...WORKFLOW_WORKER_OPTIONS,
  maxConcurrentWorkflowTaskExecutions: DELIVERY_TASK_SLOTS,
  maxConcurrentLocalActivityExecutions: DELIVERY_TASK_SLOTS,
  maxCachedWorkflows: DELIVERY_TASK_SLOTS + 200,
  // Most deliveries are one workflow task, which no worker has cached.
  nonStickyToStickyPollRatio: 0.8,
} as const;
