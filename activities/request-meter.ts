const INTERVAL_MS = 1000;
/** The rate is the mean over this many intervals. */
const WINDOW_LENGTH = 5;

export type AddRequests = (count: number, requestsPerSecond: number) => Promise<unknown>;

/** Reports the increase of `getSentCount` and its rate once a second. `stop` reports the rest, with a rate of 0. */
export function startRequestMeter(getSentCount: () => number, addRequests: AddRequests) {
  const samples = [{ count: 0, time: performance.now() }];
  let reportedCount = 0;
  let pendingReport: Promise<unknown> | undefined;

  async function reportRequests(requestsPerSecond: number) {
    const count = getSentCount();
    await addRequests(count - reportedCount, requestsPerSecond);
    reportedCount = count;
  }

  const timer = setInterval(() => {
    const sample = { count: getSentCount(), time: performance.now() };
    const [oldest = sample] = samples;
    if (samples.push(sample) > WINDOW_LENGTH) samples.shift();
    // The next report includes the count of one that failed.
    pendingReport ??= reportRequests((1000 * (sample.count - oldest.count)) / (sample.time - oldest.time))
      .catch(() => {})
      .finally(() => {
        pendingReport = undefined;
      });
  }, INTERVAL_MS);

  return {
    async stop() {
      clearInterval(timer);
      await pendingReport;
      await reportRequests(0);
    },
  };
}
