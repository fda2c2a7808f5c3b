import { createLanguageModel } from '../../agent/model.ts';
import { startRecorder } from './recorder.ts';

const getContentText = (content) =>
  typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('');
const serializeArguments = ({ raw, input }) => raw ?? JSON.stringify(input);

/** Each provider's published request and response formats, by URL path. */
const PROTOCOLS = {
  '/v1/messages': {
    read: ({ messages }) => ({
      prompt: getContentText(messages[0].content),
      turn: messages.filter(({ role }) => role === 'assistant').length,
      results: messages
        .flatMap(({ content }) => content)
        .filter(({ type }) => type === 'tool_result')
        .map(({ content }) => getContentText(content)),
    }),
    write: ({ text, calls, usage, finishReason }) => ({
      type: 'message',
      id: 'msg_1',
      role: 'assistant',
      content: [
        ...(text ? [{ type: 'text', text }] : []),
        ...calls.map(({ id, name, input }) => ({ type: 'tool_use', id, name, input })),
      ],
      stop_reason:
        { length: 'max_tokens', content_filter: 'refusal' }[finishReason] ?? (calls.length ? 'tool_use' : 'end_turn'),
      usage: {
        input_tokens: usage.input - usage.cached,
        cache_read_input_tokens: usage.cached,
        output_tokens: usage.output,
      },
    }),
    error: (message) => ({ type: 'error', error: { type: 'invalid_request_error', message } }),
  },
  '/v1/responses': {
    read: ({ input }) => ({
      prompt: getContentText(input.find(({ role }) => role === 'user').content),
      turn: input.filter(({ type }) => type === 'function_call').length,
      results: input.filter(({ type }) => type === 'function_call_output').map(({ output }) => output),
    }),
    write: ({ calls, usage, finishReason }) => ({
      id: 'resp_1',
      object: 'response',
      status: finishReason ? 'incomplete' : 'completed',
      incomplete_details: finishReason && { reason: finishReason === 'length' ? 'max_output_tokens' : finishReason },
      output: calls.map((call) => ({
        type: 'function_call',
        id: `fc_${call.id}`,
        call_id: call.id,
        name: call.name,
        arguments: serializeArguments(call),
      })),
      usage: {
        input_tokens: usage.input,
        input_tokens_details: { cached_tokens: usage.cached },
        output_tokens: usage.output,
      },
    }),
    error: (message, code = null) => ({ error: { message, type: code ?? 'invalid_request_error', param: null, code } }),
  },
  '/v1/chat/completions': {
    read: ({ messages }) => ({
      prompt: getContentText(messages.find(({ role }) => role === 'user').content),
      turn: messages.filter(({ role }) => role === 'assistant').length,
      results: messages.filter(({ role }) => role === 'tool').map(({ content }) => content),
    }),
    write: ({ text = null, calls, usage, finishReason }) => ({
      id: 'chatcmpl-1',
      object: 'chat.completion',
      choices: [
        {
          index: 0,
          finish_reason: finishReason ?? (calls.length ? 'tool_calls' : 'stop'),
          message: {
            role: 'assistant',
            content: text,
            tool_calls: calls.map((call) => ({
              id: call.id,
              type: 'function',
              function: { name: call.name, arguments: serializeArguments(call) },
            })),
          },
        },
      ],
      usage: usage && {
        prompt_tokens: usage.input,
        completion_tokens: usage.output,
        prompt_tokens_details: { cached_tokens: usage.cached },
      },
    }),
    error: (message, code) => ({ error: { message, type: code ?? 'invalid_request_error' } }),
  },
};

export const DEFAULT_USAGE = { input: 8000, cached: 400, output: 50 };

export const buildToolCall = (name: string, input) => ({ calls: [{ name, input }] });
export const buildFinishCall = (input = { summary: 'Done' }) => buildToolCall('finish', input);

/**
 * Starts a fake LLM provider on loopback. `model.script` receives `{prompt, objective, turn, results, body}` and
 * returns `{text, calls, usage, finishReason}` or `{status, message, code}`.
 */
export async function startFakeModel() {
  const requests = [];
  const model = { requests, script: (_request): unknown => buildFinishCall() };
  const server = await startRecorder(async ({ url, headers, body: raw }, response) => {
    const protocol = PROTOCOLS[url];
    const body = JSON.parse(raw);
    const parsed = protocol.read(body);
    const request = { ...parsed, objective: /# Your objective\n(.*)/s.exec(parsed.prompt)?.[1], body, raw, headers };
    requests.push(request);
    const { status = 200, message, code, calls = [], usage = DEFAULT_USAGE, ...output } = await model.script(request);
    const numberedCalls = calls.map((toolCall, index) => ({ ...toolCall, id: `call_${requests.length}_${index}` }));
    const responseBody =
      status === 200 ? protocol.write({ ...output, calls: numberedCalls, usage }) : protocol.error(message, code);
    response
      .writeHead(status, { 'content-type': 'application/json', 'retry-after': '0' })
      .end(JSON.stringify(responseBody));
  });
  return Object.assign(model, { baseUrl: `${server.origin}/v1`, close: server.close });
}

/** Creates an `LlmContext` that reaches the fake `model` through the SDK's real `provider`. */
export const createTestLlmContext = async (model, provider, overrides = {}) => ({
  model: await createLanguageModel({ provider, name: 'stand-in', baseUrl: model.baseUrl, apiKey: 'the-key' }),
  caps: { steps: 8, tokens: 300_000, seconds: 300 },
  meter: { reserve: async () => true, settle: async () => {} },
  deadline: new Date(Date.now() + 600_000),
  signal: new AbortController().signal,
  redact: (text) => text,
  log() {},
  ...overrides,
});

export const EMPTY_PROMPT_CONTEXT = {
  name: 'App',
  description: '',
  origins: [],
  roles: [],
  disallowedActions: null,
  endpoints: [],
  appGaps: [],
  rejectedRequests: [],
  findings: [],
  knowledge: [],
};
