import { createBadRequestError } from '../core/platform/errors.ts';

const MAX_DEPTH = 32;
const WINDOW_MS = 60_000;

function validateText(text: string, path: string) {
  const fieldPath = path.slice(0, 200) || 'The body';
  if (text.includes('\0')) throw createBadRequestError(`${fieldPath}: must not contain a NUL character`);
  if (!text.isWellFormed())
    throw createBadRequestError(`${fieldPath}: must be valid Unicode, but contains a lone surrogate`);
}

/** Rejects input that exceeds `MAX_DEPTH` or that PostgreSQL cannot store. Runs before schema validation. */
export function validateInput(value: unknown, path = '', depth = 0): void {
  if (typeof value === 'string') validateText(value, path);
  if (typeof value !== 'object' || value === null) return;
  if (depth === MAX_DEPTH) throw createBadRequestError(`The body is nested more than ${MAX_DEPTH} levels deep`);
  for (const [key, child] of Object.entries(value)) {
    validateText(key, 'A field name');
    validateInput(child, path ? `${path}.${key.slice(0, 60)}` : key.slice(0, 60), depth + 1);
  }
}

/**
 * Returns a function that counts one request for `callerId` and returns the retry delay in seconds, or 0 within the
 * limit.
 */
export function createFixedWindowRateLimiter(requestsPerMinute: number, getTime = () => performance.now()) {
  // Windows are inserted in start order, so iteration reaches the expired ones first.
  const windows = new Map<string, { endsAt: number; count: number }>();
  return (callerId: string): number => {
    const time = getTime();
    for (const [expiredCallerId, { endsAt }] of windows) {
      if (endsAt > time) break;
      windows.delete(expiredCallerId);
    }
    const window = windows.getOrInsert(callerId, { endsAt: time + WINDOW_MS, count: 0 });
    return ++window.count > requestsPerMinute ? Math.ceil((window.endsAt - time) / 1000) : 0;
  };
}
