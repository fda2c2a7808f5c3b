import { generateText, type ModelMessage } from 'ai';
import { classifyProviderError } from './provider-errors.ts';
import type { LlmContext, LlmTask, TaskResult } from './task.ts';
import { createToolRunner, MAX_CALLS_PER_STEP, MAX_RESULT_LENGTH } from './tool-runner.ts';
import { addCacheBreakpoint, CACHE_BREAKPOINT, compactMessages, estimateTokens } from './transcript.ts';

const MAX_OUTPUT_TOKENS = 8000;
/** Steps in a row without one usable tool call. */
const MAX_IDLE_STEPS = 3;
const MAX_COMPACTIONS = 3;
/** With the SDK's exponential backoff from 2 s, this covers a minute of 429 or 5xx responses. */
const MAX_RETRIES = 5;
/** No tokeniser needs less than this share of the estimate, so a server that counts fewer has dropped input. */
const MIN_COUNTED_SHARE = 1 / 3;

const describeLimits = ({ steps, tokens, seconds }: LlmContext['caps']) =>
  `Limits of this task: ${steps} steps, ${tokens} tokens and ${seconds} s. A step has at most ${MAX_CALLS_PER_STEP} tool calls and ${MAX_OUTPUT_TOKENS} output tokens. A tool result is cut to ${MAX_RESULT_LENGTH} characters.`;

const createFailure = (failure: string, fatal = false) => ({ failure, fatal });

/** Runs the model on `task`, one step at a time, until it calls `finish` or reaches a step, token or time limit. */
export async function runConversation<Output>(
  llmContext: LlmContext,
  task: LlmTask<Output>,
): Promise<TaskResult<Output>> {
  const { caps, meter, log, redact } = llmContext;
  const remainingRunMs = llmContext.deadline.getTime() - Date.now();
  const timeoutFailure =
    remainingRunMs < caps.seconds * 1000
      ? createFailure("The run's time for the model is used up", true)
      : createFailure(`It took more than ${caps.seconds} s`);
  if (remainingRunMs <= 0) return timeoutFailure;
  const timeout = AbortSignal.timeout(Math.min(remainingRunMs, caps.seconds * 1000));
  const abortSignal = AbortSignal.any([llmContext.signal, timeout]);

  const toolRunner = createToolRunner(llmContext, task, timeout);
  const systemText = `${task.instructions}\n\n${describeLimits(caps)}`;
  const instructions = { role: 'system', content: systemText, providerOptions: CACHE_BREAKPOINT } as const;
  const fixedTokens = estimateTokens([systemText, toolRunner.schemas]);
  let messages: ModelMessage[] = [{ role: 'user', content: redact(task.prompt) }];
  log('info', 'user', task.prompt);

  const used = { tokens: 0, idleSteps: 0, compactions: 0 };
  for (let step = 1; step <= caps.steps; step++) {
    const estimate = fixedTokens + estimateTokens(messages);
    const maxOutputTokens = Math.min(MAX_OUTPUT_TOKENS, caps.tokens - used.tokens - estimate);
    if (maxOutputTokens < MAX_OUTPUT_TOKENS / 8) return createFailure(`It needed more than ${caps.tokens} tokens`);
    const reserved = estimate + maxOutputTokens;
    if (!(await meter.reserve(reserved)))
      return createFailure("The run's steps or tokens for the model are used up", true);

    const result = await generateText({
      model: llmContext.model,
      instructions,
      messages: addCacheBreakpoint(messages),
      tools: toolRunner.declarations,
      maxOutputTokens,
      maxRetries: MAX_RETRIES,
      abortSignal,
      providerOptions: { openai: { store: false } },
    }).catch((error) => ({ error }));

    if ('error' in result) {
      // An aborted call may still be billed.
      const inputTokens = abortSignal.aborted ? estimate : 0;
      await meter.settle(reserved, { inputTokens, cachedTokens: 0, outputTokens: 0, estimated: inputTokens > 0 });
      llmContext.signal.throwIfAborted();
      if (timeout.aborted) return timeoutFailure;
      const providerFailure = classifyProviderError(result.error);
      if (providerFailure.kind !== 'overflow' || ++used.compactions > MAX_COMPACTIONS)
        return createFailure(redact(providerFailure.reason), providerFailure.kind === 'fatal');
      log('warn', 'system', "The conversation overflowed the model's context; trimming it");
      messages = compactMessages(messages);
      continue;
    }

    const { usage, text, toolCalls, finishReason } = result;
    const assistantMessages = result.responseMessages.filter(({ role }) => role === 'assistant');
    const [inputTokens, outputTokens] = [
      usage.inputTokens || estimate,
      usage.outputTokens || estimateTokens(assistantMessages),
    ];
    const cachedTokens = usage.inputTokenDetails.cacheReadTokens ?? 0;
    await meter.settle(reserved, { inputTokens, cachedTokens, outputTokens, estimated: !usage.inputTokens });
    used.tokens += inputTokens + outputTokens;
    if (text.trim()) log('info', 'assistant', text);

    if (inputTokens + cachedTokens < estimate * MIN_COUNTED_SHARE)
      return createFailure(
        `The model's server read only ${inputTokens} of about ${estimate} input tokens: raise its context length (OLLAMA_CONTEXT_LENGTH for Ollama)`,
        step === 1,
      );
    if (finishReason === 'content-filter') return createFailure("The model's provider refused to respond");
    if (finishReason === 'length') {
      const cause = `The response was cut off after ${outputTokens} output tokens`;
      log('warn', 'system', cause);
      if (++used.idleSteps === MAX_IDLE_STEPS) return createFailure(cause);
      // Its last tool call may be incomplete, so none is run.
      messages.push({ role: 'user', content: `${cause}, and none of its calls ran. Send a shorter one.` });
      continue;
    }

    const { results, finished } = await toolRunner.runCalls(toolCalls);
    if (finished) return finished;
    if (timeout.aborted) return timeoutFailure;
    used.idleSteps = toolCalls.some(({ invalid }) => !invalid) ? 0 : used.idleSteps + 1;
    if (used.idleSteps) log('warn', 'system', 'The model made no usable tool call');
    if (used.idleSteps === MAX_IDLE_STEPS) return createFailure('The model does not make usable tool calls');
    messages.push(...assistantMessages);
    if (results.length) messages.push({ role: 'tool', content: results });
    else messages.push({ role: 'user', content: 'Only tool calls have any effect. Call a tool, or call finish.' });
    if (step === caps.steps - 1) messages.push({ role: 'user', content: 'This is your last step. Call finish now.' });
  }
  return createFailure(`It was not finished in ${caps.steps} steps`);
}
