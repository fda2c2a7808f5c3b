import * as fc from 'fast-check';
import { formatWrites } from '../../cli/scan/summary.ts';
import { describePhase } from '../../cli/terminal.ts';
import { estimateSecondsLeft } from '../../core/scans/pentests/progress.ts';

test.each([
  [{ requestsSent: 0, requestsPerSecond: 0, estimatedSecondsLeft: null }, ''],
  [{ requestsSent: 12, requestsPerSecond: 0.4, estimatedSecondsLeft: null }, ', 12 requests, 0.4/s'],
  [
    { requestsSent: 1204, requestsPerSecond: 47.6, estimatedSecondsLeft: 170 },
    ', 1,204 requests, 48/s, about 3 min left',
  ],
  [{ requestsSent: 9, requestsPerSecond: 0, estimatedSecondsLeft: 7190 }, ', 9 requests, about 2 h 0 min left'],
])('the status line for %j', (progress, expected) => {
  expect(describePhase('testing', 3, 40, progress)).toBe(`Testing: 3 of 40 endpoints${expected}`);
});

test('the estimate extrapolates from the finished endpoints, and never passes the deadline', async () => {
  const state = { finishedCount: 8, runningCount: 4, queuedCount: 28, elapsedSeconds: 20 };
  expect(estimateSecondsLeft(state, 3600)).toBe(60);
  expect(estimateSecondsLeft({ ...state, finishedCount: 2 }, 3600)).toBeNull();
  const count = fc.nat(10_000);
  const states = fc.record({ finishedCount: count, runningCount: count, queuedCount: count, elapsedSeconds: count });
  await fc.assert(
    fc.property(states, fc.integer({ min: -60, max: 14_400 }), (anyState, secondsToDeadline) => {
      const seconds = estimateSecondsLeft(anyState, secondsToDeadline) ?? 0;
      return Number.isInteger(seconds) && seconds >= 0 && seconds <= Math.max(0, secondsToDeadline);
    }),
    { seed: 7 },
  );
});

test('the records left in a disposable environment are counted, not listed', () => {
  const resource = { request: 'POST /notes', role: null, ids: ['7'], url: null, marker: null, reason: 'Not removed' };
  const writes = { accepted: 2, created: 2, removed: 0, leftBehind: [resource, resource], modified: [] };
  expect(formatWrites(writes, true)).toEqual([expect.stringContaining('2 left behind')]);
  expect(formatWrites(writes, false)).toHaveLength(3);
});
