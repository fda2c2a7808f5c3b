import { AsyncLocalStorage } from 'node:async_hooks';

/** A request or an activity that has ended. Its labels come from small, fixed sets. */
export type Measurement = { seconds: number } & (
  | { kind: 'request'; labels: { method: string; route: string; status: number } }
  | { kind: 'activity'; labels: { activity: string; outcome: 'completed' | 'failed' } }
);

/** Connects requests and activities to the log context and to the metrics. */
export function createObserver() {
  const idStorage = new AsyncLocalStorage<Record<string, unknown>>();
  const listeners: ((measurement: Measurement) => void)[] = [];
  return {
    /** Every line that is logged during `work` includes `logIds`. */
    runWithIds: <Result>(logIds: Record<string, unknown>, work: () => Result) => idStorage.run(logIds, work),
    getIds: () => ({ ...idStorage.getStore() }),
    addListener: (listener: (measurement: Measurement) => void) => void listeners.push(listener),
    recordMeasurement(measurement: Measurement) {
      for (const listener of listeners) listener(measurement);
    },
  };
}
export type Observer = ReturnType<typeof createObserver>;
