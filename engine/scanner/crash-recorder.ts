import type { ProofStep } from '../../contracts/proof.ts';
import { findStackFrame } from '../analysis/stack-traces.ts';
import type { Replay } from '../proof/replay.ts';

const MAX_STACK_TRACE_REQUESTS = 8;

/** Records the first requests whose response held a stack trace, so that finding one costs no request per endpoint. */
export function createCrashRecorder() {
  const stackTraceRequests: ProofStep[][] = [];
  const recordCrashes =
    (replay: Replay): Replay =>
    async (steps, values) => {
      const results = await replay(steps, values);
      const lastResult = results.at(-1);
      if (
        lastResult &&
        stackTraceRequests.length < MAX_STACK_TRACE_REQUESTS &&
        steps.length <= 2 &&
        findStackFrame(lastResult.response)
      )
        stackTraceRequests.push(steps);
      return results;
    };
  return { crashes: stackTraceRequests, recordCrashes };
}
