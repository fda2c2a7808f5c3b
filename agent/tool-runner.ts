import type { ToolResultPart, ToolSet, TypedToolCall } from 'ai';
import { getErrorMessage } from '../lib/errors.ts';
import type { LlmContext, LlmTask } from './task.ts';
import { declareToolInput, toPortableSchema } from './tool-schema.ts';
import { truncateMiddle } from './transcript.ts';

export const MAX_CALLS_PER_STEP = 6;
export const MAX_RESULT_LENGTH = 12_000;

/** The SDK's own message repeats the whole input before it names the cause. */
const findRootCause = (error: unknown): unknown =>
  error instanceof Error && error.cause ? findRootCause(error.cause) : error;

/** A task's tools: declared to the SDK, which validates each call, and run here, one at a time. */
export function createToolRunner<Output>(
  { log, redact }: LlmContext,
  { tools, finish }: LlmTask<Output>,
  timeout: AbortSignal,
) {
  const allTools = Object.entries({ ...tools, finish });
  const timedOut = new Promise<string>((resolve) => timeout.addEventListener('abort', () => resolve('Out of time')));

  async function runCalls(calls: TypedToolCall<ToolSet>[]) {
    const results: ToolResultPart[] = [];
    let finished: { output: Output } | undefined;

    async function executeCall({ toolName, input, invalid, error }: TypedToolCall<ToolSet>): Promise<unknown> {
      if (invalid) return `This call is not valid. ${truncateMiddle(getErrorMessage(findRootCause(error)), 1500)}`;
      if (results.length >= MAX_CALLS_PER_STEP) return `Not run: a step has at most ${MAX_CALLS_PER_STEP} calls`;
      if (toolName !== 'finish') return tools[toolName]?.run(input);
      const rejectionReason = await finish.validate?.(input as Output);
      if (!rejectionReason) finished = { output: input as Output };
      return rejectionReason ?? 'Finished';
    }

    for (const call of calls) {
      if (finished || timeout.aborted) break;
      const { toolCallId, toolName } = call;
      log('info', 'tool-call', `${toolName} ${JSON.stringify(call.input)}`);
      const toolOutput = await Promise.race([executeCall(call), timedOut]);
      const value = truncateMiddle(
        redact(typeof toolOutput === 'string' ? toolOutput : JSON.stringify(toolOutput)),
        MAX_RESULT_LENGTH,
      );
      log(call.invalid ? 'warn' : 'info', 'tool-result', `${toolName}: ${value}`);
      results.push({ type: 'tool-result', toolCallId, toolName, output: { type: 'text', value } });
    }
    return { results, finished };
  }

  return {
    declarations: Object.fromEntries(
      allTools.map(([name, { description, input }]) => [name, { description, inputSchema: declareToolInput(input) }]),
    ) as ToolSet,
    /** The tools' descriptions and JSON Schemas, for estimating their token count. */
    schemas: allTools.map(([, { description, input }]) => [description, toPortableSchema(input)]),
    runCalls,
  };
}
