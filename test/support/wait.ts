import { setTimeout as delay } from 'node:timers/promises';

/** The interval grows slowly, since frequent polls of a long run take CPU time from that run. */
const INTERVAL_GROWTH = 1.2;
const MAX_INTERVAL_MS = 400;

/** Polls `probe` and returns its first truthy result. Throws once a falsy result arrives after `timeoutMs`. */
export async function waitUntil(condition, description = String(condition), timeoutMs = 55_000) {
  const deadline = performance.now() + timeoutMs;
  for (let intervalMs = 10; ; intervalMs = Math.min(intervalMs * INTERVAL_GROWTH, MAX_INTERVAL_MS)) {
    const value = await condition();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`Timed out after ${timeoutMs} ms waiting for ${description}`);
    await delay(intervalMs);
  }
}
