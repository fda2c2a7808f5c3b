import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';

export interface PeriodicJob {
  name: string;
  intervalMs: number;
  run(signal: AbortSignal): Promise<unknown>;
}

/**
 * Runs each job at its interval until stopped. These jobs repair state that Temporal does not track, so they do not
 * depend on Temporal.
 */
export function startPeriodicJobs(jobs: PeriodicJob[], log: Logger): () => Promise<void> {
  const stopController = new AbortController();
  const { signal } = stopController;
  const loops = jobs.map(async ({ name, intervalMs, run }) => {
    while (!signal.aborted) {
      await run(signal).catch((err) => log.warn({ err }, `The ${name} failed, and will run again`));
      await delay(intervalMs, undefined, { signal }).catch(() => undefined);
    }
  });
  return async () => {
    stopController.abort();
    await Promise.all(loops);
  };
}
