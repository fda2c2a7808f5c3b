import { MAX_DELAY_SECONDS, MIN_DELAY_RATIO } from '../proof/assertions/delay.ts';
import type { InsertionPoint } from './insertion-point.ts';
import { buildDifferentialProof } from './query-injection.ts';

const MIN_DELAY_SECONDS = 0.2;

/**
 * Time-based detection: injects a delay just long enough to exceed the endpoint's jitter. Costs one request unless the
 * response is delayed.
 */
export async function* detectByDelay(
  insertionPoint: InsertionPoint,
  language: 'sql' | 'shell' | 'code',
  buildValue: (seconds: string) => string,
) {
  const { markerProbe, metacharacterProbe, isNumericOnly } = await insertionPoint.profileParameter();
  if (isNumericOnly || insertionPoint.hasKnownSink()) return;
  // The two probes estimate the response time better than the baseline: like the delay payload, they match no data.
  const [fasterMs = 0, slowerMs = 0] = [markerProbe, metacharacterProbe]
    .map(({ response }) => response.timeMs)
    .sort((a, b) => a - b);
  async function measureResponseMs(seconds: number) {
    const maxTimeMs = fasterMs + Math.max(seconds, MIN_DELAY_SECONDS) * 1000 * MIN_DELAY_RATIO;
    return (await insertionPoint.sendDelayProbe(buildValue(seconds.toFixed(2)), maxTimeMs)).response.timeMs;
  }

  const initialSeconds = Math.min(0.5, Math.max(MIN_DELAY_SECONDS, ((slowerMs - fasterMs) * 3) / 1000));
  // A load spike on the server can invalidate a measurement, so longer delays follow.
  for (const seconds of [initialSeconds, initialSeconds * 2.5, MAX_DELAY_SECONDS / 2]) {
    const exceedsByDelay = (delayedMs: number, referenceMs: number) =>
      delayedMs - referenceMs >= seconds * 1000 * MIN_DELAY_RATIO;
    const delayedMs = await measureResponseMs(seconds);
    if (delayedMs < seconds * 1000 || !exceedsByDelay(delayedMs, fasterMs / 2)) return;
    const undelayedMs = await measureResponseMs(0);
    if (!exceedsByDelay(delayedMs, undelayedMs)) {
      // The endpoint is slow without the payload too. If both times are close, the delay was not executed.
      if (Math.abs(delayedMs - undelayedMs) < seconds * 300) return;
      continue;
    }
    let delayedStepCount = 0;
    const buildStepValue = (isDelayed: boolean) =>
      buildValue((isDelayed ? seconds * (1 + (delayedStepCount++ % 2)) : 0).toFixed(2));
    // With six undelayed steps, which take no time, the verifier needs two rounds instead of three.
    yield buildDifferentialProof(
      insertionPoint,
      ['wait', 'no wait'],
      buildStepValue,
      { kind: 'delay', language },
      { falseCount: 6 },
    );
  }
}
