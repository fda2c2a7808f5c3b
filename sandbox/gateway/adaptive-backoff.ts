import { looksLikeSignIn, SELECTOR_PARAMETER } from '../../policy/unsafe-actions.ts';
import type { NormalizedRequest } from './normalized-request.ts';

const MAX_INTERVAL_MS = 1000;
const MAX_PAUSE_MS = 10 * 60_000;
/**
 * Latency counts as rising only when most recent responses were slow, because a time-based probe is surrounded by fast
 * controls.
 */
const LATENCY_WINDOW = 20;
const SLOW_RESPONSE_THRESHOLD = 16;
const MAX_ROUTES = 5000;

/**
 * Returns a key for requests that likely run the same handler. One path may have many handlers, selected by a
 * parameter.
 */
export function getHandlerKey({ methods, paths, fields }: NormalizedRequest): string {
  const selectorValues = fields.filter(([name]) => SELECTOR_PARAMETER.test(name)).map(([, value]) => value);
  return `${methods} ${paths[0].split('/', 4).join('/')} ${selectorValues}`.replace(/\d+/g, '0').slice(0, 200);
}

export interface ResponseSample {
  route: string;
  /** On the clock of `performance.now()`, like the other times here. */
  sentAt: number;
  now: number;
  timeMs: number;
  /** Null when the request timed out. */
  status: number | null;
  retryAfter?: string;
}

function parseRetryAfter(retryAfter: string): number {
  const ms = /^\s*\d+\s*$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return Math.min(ms || 0, MAX_PAUSE_MS);
}

/**
 * Tracks sign-in URLs that rate-limit failed attempts for over a minute. That limit does not apply to the rest of the
 * application, so only the probes of that URL stop.
 */
export function createLockoutTracker() {
  const lockedUrls = new Set<string>();
  const getUrl = ({ origin, paths }: NormalizedRequest) => origin + paths[0];
  return {
    isLocked: (normalized: NormalizedRequest) => normalized.isWrite && lockedUrls.has(getUrl(normalized)),
    /** Returns whether this response was a lockout. */
    recordResponse(normalized: NormalizedRequest, status: number, retryAfter = ''): boolean {
      const isLockout =
        status === 429 &&
        normalized.isWrite &&
        parseRetryAfter(retryAfter) > 60_000 &&
        looksLikeSignIn(normalized.paths[0]);
      if (isLockout) lockedUrls.add(getUrl(normalized));
      return isLockout;
    },
  };
}

/** Increases the interval between requests while a target is overloaded, and decreases it as the target recovers. */
export function createAdaptiveBackoff(requestsPerSecond: number) {
  const initialIntervalMs = Math.max(2000 / requestsPerSecond, 20);
  /** Each route's baseline latency, since a route that is always slow does not indicate overload. */
  const baselineLatencies = new Map<string, number>();
  const recentSlowFlags: boolean[] = [];
  let intervalMs = 0;
  let increasedAt = Number.NEGATIVE_INFINITY;
  let pausedUntil = 0;

  function isLatencyRising({ route, timeMs }: ResponseSample): boolean {
    const baselineMs = baselineLatencies.get(route) ?? timeMs;
    // The baseline rises gradually, so that it adapts to a lasting change.
    if (baselineLatencies.has(route) || baselineLatencies.size < MAX_ROUTES)
      baselineLatencies.set(route, Math.min(timeMs, baselineMs * 1.02 + 0.5));
    const isSlow = timeMs > baselineMs * 3 + 200;
    recentSlowFlags.push(isSlow);
    if (recentSlowFlags.length > LATENCY_WINDOW) recentSlowFlags.shift();
    // A fast response shows that the interval is long enough, however slow the earlier ones were.
    return isSlow && recentSlowFlags.filter(Boolean).length >= SLOW_RESPONSE_THRESHOLD;
  }

  return {
    /** The earliest time for the next request. */
    getNextSendTime: (lastSentAt: number) => Math.max(pausedUntil, lastSentAt + intervalMs),

    /** Returns whether this response caused a pause or a longer interval. */
    observe(sample: ResponseSample): boolean {
      const { status, retryAfter, now } = sample;
      const pauseMs = retryAfter && (status ?? 0) >= 400 ? parseRetryAfter(retryAfter) : 0;
      if (pauseMs > 0) pausedUntil = Math.max(pausedUntil, now + pauseMs);
      if (!isLatencyRising(sample) && status !== 429 && status !== 503) {
        intervalMs = intervalMs < 1 ? 0 : intervalMs * 0.8;
        return pauseMs > 0;
      }
      // A request sent before the last increase does not reflect the new interval.
      if (sample.sentAt < increasedAt) return false;
      increasedAt = now;
      intervalMs = Math.min(Math.max(intervalMs * 2, initialIntervalMs), Math.max(MAX_INTERVAL_MS, initialIntervalMs));
      return true;
    },
  };
}

export type AdaptiveBackoff = ReturnType<typeof createAdaptiveBackoff>;
