/** The maximum number of concurrent requests per worker. */
export const MAX_CONCURRENT_DELIVERIES = 300;
const MAX_SLOTS_PER_ENDPOINT = 32;
/** A workspace may hold this share of the slots that are still free, so some are always left for the next one. */
const WORKSPACE_SHARE = 0.25;
/** A short wait in memory smooths out a burst far more cheaply than a durable timer. */
const ACQUIRE_TIMEOUT_MS = 3000;
const MAX_RETRY_DELAY_MS = 10 * 60_000;

interface SlotOwner {
  workspaceId: string;
  endpointId: string;
}

/** The slots in use by a workspace or an endpoint. The entry is deleted when `count` reaches 0. */
interface SlotUsage {
  count: number;
  /** How long its last request took. */
  lastDurationMs: number;
  /** When the most recently deferred delivery will retry. */
  lastRetryAt: number;
}

type Release = () => void;

/** Divides a worker's request slots so that hanging receivers cannot starve responsive ones. */
export function createDeliverySlots(timeoutMs = ACQUIRE_TIMEOUT_MS) {
  const usageByOwner = new Map<string, SlotUsage>();
  const waiting = new Map<(release: Release) => void, SlotOwner>();
  const getUsage = (key: string) => usageByOwner.get(key) ?? { count: 0, lastDurationMs: timeoutMs, lastRetryAt: 0 };
  let freeSlotCount = MAX_CONCURRENT_DELIVERIES;

  function canAcquire({ workspaceId, endpointId }: SlotOwner) {
    const endpointSlotCount = getUsage(endpointId).count;
    // An idle endpoint gets a slot even if other endpoints have used up the workspace's share.
    if (endpointSlotCount === 0 && freeSlotCount > MAX_CONCURRENT_DELIVERIES * WORKSPACE_SHARE) return true;
    return endpointSlotCount < MAX_SLOTS_PER_ENDPOINT && getUsage(workspaceId).count < freeSlotCount * WORKSPACE_SHARE;
  }

  function updateUsage({ workspaceId, endpointId }: SlotOwner, delta: number, lastDurationMs?: number) {
    freeSlotCount -= delta;
    for (const key of [workspaceId, endpointId]) {
      const usage = getUsage(key);
      if (usage.count + delta === 0) usageByOwner.delete(key);
      else
        usageByOwner.set(key, {
          ...usage,
          count: usage.count + delta,
          lastDurationMs: lastDurationMs ?? usage.lastDurationMs,
        });
    }
  }

  function acquireSlot(owner: SlotOwner): Release {
    const startedAt = performance.now();
    updateUsage(owner, 1);
    return () => {
      updateUsage(owner, -1, performance.now() - startedAt);
      for (const [resolveWaiter, waitingOwner] of waiting)
        if (canAcquire(waitingOwner)) resolveWaiter(acquireSlot(waitingOwner));
    };
  }

  return {
    /** Returns the function that releases the slot, or `null` if no slot became free within `timeoutMs`. */
    async acquire(owner: SlotOwner): Promise<Release | null> {
      if (canAcquire(owner)) return acquireSlot(owner);
      return new Promise((resolve) => {
        const timer = setTimeout(resolveWaiter, timeoutMs, null);
        function resolveWaiter(release: Release | null) {
          clearTimeout(timer);
          waiting.delete(resolveWaiter);
          resolve(release);
        }
        waiting.set(resolveWaiter, owner);
      });
    },

    /**
     * Returns the milliseconds until a deferred delivery should retry. Retries are spaced by the endpoint's throughput,
     * so each delivery in a backlog retries about once.
     */
    scheduleRetry({ endpointId }: SlotOwner): number {
      const usage = getUsage(endpointId);
      const now = performance.now();
      const retryAt = Math.max(usage.lastRetryAt, now) + usage.lastDurationMs / Math.max(usage.count, 1);
      usage.lastRetryAt = Math.min(retryAt, now + MAX_RETRY_DELAY_MS);
      return Math.ceil(usage.lastRetryAt - now);
    },
  };
}
export type DeliverySlots = ReturnType<typeof createDeliverySlots>;
