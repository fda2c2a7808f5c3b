import { Context } from '@temporalio/activity';

const HEARTBEAT_INTERVAL_MS = 1000;

/** Heartbeats while `work` runs. That is how Temporal notices a dead worker, and how a cancellation arrives. */
export async function runWithHeartbeat<Result>(
  work: (cancellationSignal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(), HEARTBEAT_INTERVAL_MS);
  try {
    return await work(context.cancellationSignal);
  } finally {
    clearInterval(timer);
  }
}
