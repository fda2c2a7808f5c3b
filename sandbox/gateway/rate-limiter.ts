import { setTimeout as sleep } from 'node:timers/promises';
import type { AdaptiveBackoff } from './adaptive-backoff.ts';

/** One lease covers at most this much time, so a high limit costs few round trips and a low one wastes no slots. */
const LEASE_MS = 50;
/** A slot may be used this late; an older one is dropped, so that idle time never adds up to a burst. */
const GRACE_MS = 20;

export interface RateLimiterOptions {
  requestsPerSecond: number;
  /** Reserves `count` evenly spaced slots and returns the milliseconds until the first. */
  reserve(count: number): Promise<number>;
  backoff: AdaptiveBackoff;
  deadline: Date;
  signal: AbortSignal;
}

/**
 * Returns a function that waits for the next request slot, in FIFO order. It resolves to false if the slot is after
 * `deadline` or `signal` aborts.
 */
export function createRateLimiter({ requestsPerSecond, reserve, backoff, deadline, signal }: RateLimiterOptions) {
  const intervalMs = 1000 / requestsPerSecond;
  const maxLeaseSize = Math.max(1, Math.floor(LEASE_MS / intervalMs));
  let nextSlot = 0;
  let remainingSlots = 0;
  let usedSlots = 0;
  let lastSentAt = Number.NEGATIVE_INFINITY;
  let queue: Promise<unknown> = Promise.resolve();

  async function waitUntil(time: number): Promise<boolean> {
    const ms = time - performance.now();
    if (signal.aborted || Date.now() + Math.max(ms, 0) >= deadline.getTime()) return false;
    return ms < 1 || sleep(ms, true, { signal }).catch(() => false);
  }

  async function acquirePermit(): Promise<boolean> {
    do {
      if (!(await waitUntil(backoff.getNextSendTime(lastSentAt)))) return false;
      const expiredSlots = Math.max(0, Math.ceil((performance.now() - GRACE_MS - nextSlot) / intervalMs));
      remainingSlots -= expiredSlots;
      nextSlot += expiredSlots * intervalMs;
      if (remainingSlots <= 0) {
        // Sized by demand, since slots that go unused are lost to the domain's other runs.
        const batch = Math.min(maxLeaseSize, Math.max(Math.ceil(maxLeaseSize / 10), usedSlots * 2));
        const waitMs = await reserve(batch);
        nextSlot = performance.now() + waitMs;
        remainingSlots = batch;
        usedSlots = 0;
      }
      if (!(await waitUntil(nextSlot))) return false;
      remainingSlots--;
      usedSlots++;
      nextSlot += intervalMs;
      // The target may have sent Retry-After in the meantime.
    } while (backoff.getNextSendTime(lastSentAt) - performance.now() > GRACE_MS);
    lastSentAt = performance.now();
    return true;
  }

  return function waitForSlot(): Promise<boolean> {
    const permit = queue.then(acquirePermit);
    queue = permit.catch(() => {});
    return permit;
  };
}

/** Creates a `reserve` function for a rate limit that is not shared with other processes. */
export function createLocalReserve(requestsPerSecond: number) {
  let nextFreeAt = 0;
  return async (count: number) => {
    const now = performance.now();
    const firstSlotAt = Math.max(now, nextFreeAt);
    nextFreeAt = firstSlotAt + (count * 1000) / requestsPerSecond;
    return firstSlotAt - now;
  };
}
