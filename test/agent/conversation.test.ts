import * as fc from 'fast-check';
import { z } from 'zod';
import { scheduleByRisk } from '../../activities/schedule.ts';
import { runConversation } from '../../agent/conversation.ts';
import { describeApp } from '../../agent/prompt-context.ts';
import { truncateToSharedLength } from '../../agent/responses.ts';
import { truncateMiddle } from '../../agent/transcript.ts';
import { createGap } from '../../contracts/gap-codes.ts';
import { mergeRequestTemplates } from '../../core/inventory/endpoints/merge-templates.ts';
import { importSchema } from '../../importers/index.ts';
import { redactLikelySecrets } from '../../policy/redact.ts';
import {
  buildFinishCall,
  buildToolCall,
  createTestLlmContext,
  DEFAULT_USAGE,
  EMPTY_PROMPT_CONTEXT,
  startFakeModel,
} from '../support/model.ts';

let model;
beforeEach(async () => {
  model = await startFakeModel();
});
afterEach(() => model.close());

async function runTestConversation({
  provider = 'openai-compatible',
  caps = {},
  reserve = async () => true,
  look = async () => 'seen',
} = {}) {
  const usageRecords = [];
  const logs = [];
  const llmContext = await createTestLlmContext(model, provider, {
    caps: { steps: 8, tokens: 100_000, seconds: 50, ...caps },
    meter: { reserve, settle: async (_reserved, spend) => usageRecords.push(spend) },
    redact: (text) => text.replaceAll('hunter2', '[masked]'),
    log: (level, role, message) => logs.push({ level, role, message }),
  });
  const taskResult = await runConversation(llmContext, {
    instructions: 'Look.',
    prompt: 'The password is hunter2',
    tools: { look: { description: 'Look', input: z.object({ at: z.string().max(2000) }), run: look } },
    finish: { description: 'End', input: z.object({ summary: z.string() }) },
  });
  return { taskResult, usageRecords, logs };
}

const lookCall = buildToolCall('look', { at: 'x' });

describe.each(['anthropic', 'openai', 'openai-compatible'])('through the %s provider', (provider) => {
  test('a tool call is run, its result goes back masked, and usage is counted', async () => {
    model.script = ({ turn }) => (turn ? buildFinishCall() : lookCall);
    const { taskResult, usageRecords, logs } = await runTestConversation({
      provider,
      look: async ({ at }) => `${at} says hunter2`,
    });
    expect(taskResult).toEqual({ output: { summary: 'Done' } });
    expect(model.requests[1].results).toEqual(['x says [masked]']);
    expect(model.requests.map(({ raw }) => raw).join()).not.toContain('hunter2');
    expect(usageRecords[0]).toEqual({
      inputTokens: DEFAULT_USAGE.input,
      cachedTokens: DEFAULT_USAGE.cached,
      outputTokens: DEFAULT_USAGE.output,
      estimated: false,
    });
    expect(logs.slice(0, 3).map(({ role }) => role)).toEqual(['user', 'tool-call', 'tool-result']);
  });

  test('a bad key fails at once and names the setting', async () => {
    model.script = () => ({ status: 401, message: 'invalid key' });
    expect((await runTestConversation({ provider })).taskResult).toEqual({
      failure: expect.stringContaining('SERVICE_MODEL_API_KEY'),
      fatal: true,
    });
    expect(model.requests).toHaveLength(1);
  });

  test('an exhausted quota is fatal, and is not retried', async () => {
    model.script = () =>
      provider === 'anthropic'
        ? { status: 400, message: 'Your credit balance is too low to access the Anthropic API.' }
        : { status: 429, message: 'You exceeded your current quota', code: 'insufficient_quota' };
    expect((await runTestConversation({ provider })).taskResult).toEqual({
      failure: expect.stringContaining('no quota or credit'),
      fatal: true,
    });
    expect(model.requests).toHaveLength(1);
  });

  test('the calls of a truncated response do not run, and a refusal ends the task', async () => {
    model.script = () => ({ ...lookCall, finishReason: model.requests.length === 1 ? 'length' : 'content_filter' });
    const { taskResult } = await runTestConversation({ provider, look: () => Promise.reject(new Error('It ran')) });
    expect(taskResult).toEqual({ failure: expect.stringContaining('refused to respond'), fatal: false });
    expect(model.requests.map(({ raw }) => raw.includes('was cut off'))).toEqual([false, true]);
  });

  test('429 and 5xx are tried again', async () => {
    model.script = () =>
      [
        { status: 429, message: 'slow down' },
        { status: 503, message: 'busy' },
      ][model.requests.length - 1] ?? buildFinishCall();
    expect((await runTestConversation({ provider })).taskResult).toHaveProperty('output');
    expect(model.requests).toHaveLength(3);
  });

  test('a conversation that overflows the context is trimmed and goes on', async () => {
    const message =
      provider === 'anthropic'
        ? 'prompt is too long: 9 tokens > 8 maximum'
        : "This model's maximum context length is 8 tokens";
    model.script = ({ raw, turn }) =>
      raw.length > 15_000 ? { status: 400, message } : turn < 2 ? lookCall : buildFinishCall();
    expect((await runTestConversation({ provider, look: async () => 'a '.repeat(5000) })).taskResult).toHaveProperty(
      'output',
    );
    expect(model.requests.at(-1).results.map(({ length }) => length < 6000)).toEqual([true, true]);
  });
});

test('Anthropic is asked to cache the prompt, and OpenAI not to store it', async () => {
  await runTestConversation({ provider: 'anthropic' });
  await runTestConversation({ provider: 'openai' });
  const [anthropic, openai] = model.requests.map(({ body }) => body);
  expect([anthropic.system[0].cache_control, anthropic.messages[0].content[0].cache_control]).toEqual([
    { type: 'ephemeral' },
    { type: 'ephemeral' },
  ]);
  expect(openai.store).toBe(false);
});

test.each([
  ['truncates the prompt', { ...lookCall, usage: { input: 20, cached: 0, output: 5 } }, 'OLLAMA_CONTEXT_LENGTH'],
  ['rejects the tools', { status: 400, message: 'stand-in does not support tools' }, 'rejected the tool definitions'],
])('a server that %s fails every objective', async (_name, modelResponse, cause) => {
  model.script = () => modelResponse;
  expect((await runTestConversation()).taskResult).toEqual({ failure: expect.stringContaining(cause), fatal: true });
});

test('limits are stated to the model, and a call over one is told which', async () => {
  model.script = ({ turn }) => (turn ? buildFinishCall() : buildToolCall('look', { at: 'x'.repeat(2001) }));
  await runTestConversation();
  expect(model.requests[0].raw).toMatch(/8 steps, 100000 tokens and 50 s.*At most 2000 characters/);
  expect(model.requests[1].results[0]).toMatch(/^This call is not valid.{0,60}2000 characters\s+→ at at$/);
});

describe('a model that misbehaves', () => {
  test('an endless loop ends at the step cap', async () => {
    model.script = () => lookCall;
    expect((await runTestConversation()).taskResult.failure).toMatch(/8 steps/);
    expect(model.requests).toHaveLength(8);
  });

  test('the token cap holds when the provider reports no usage', async () => {
    model.script = () => ({ ...lookCall, usage: null });
    const { taskResult, usageRecords } = await runTestConversation({
      caps: { steps: 100, tokens: 20_000 },
      look: async () => 'a '.repeat(3000),
    });
    expect(taskResult.failure).toMatch(/20000 tokens/);
    expect(usageRecords.every(({ estimated }) => estimated)).toBe(true);
    expect(usageRecords.reduce((sum, record) => sum + record.inputTokens + record.outputTokens, 0)).toBeLessThanOrEqual(
      20_000,
    );
  });

  test('a provider or a tool that hangs ends at the time cap', async () => {
    model.script = () => new Promise(() => {});
    expect((await runTestConversation({ caps: { seconds: 1 } })).taskResult.failure).toMatch(/more than 1 s/);
    model.script = () => lookCall;
    expect(
      (await runTestConversation({ caps: { seconds: 1 }, look: () => new Promise(() => {}) })).taskResult.failure,
    ).toMatch(/more than 1 s/);
  });

  test("no call is made once the run's budget is spent", async () => {
    expect((await runTestConversation({ reserve: async () => false })).taskResult.fatal).toBe(true);
    expect(model.requests).toEqual([]);
  });

  test.each([
    ['prose for a tool call', { text: '<tool_call>{"name":"look"}</tool_call>' }],
    ['broken JSON', { calls: [{ name: 'look', raw: '{"at": ' }] }],
    ['a tool that does not exist', buildToolCall('shell', { command: 'id' })],
    ['the wrong input', buildToolCall('look', { at: 5 })],
  ])('%s gets three tries and a warning', async (_name, modelResponse) => {
    model.script = () => modelResponse;
    const { taskResult, logs } = await runTestConversation({
      look: () => Promise.reject(new Error('It must not run')),
    });
    expect(taskResult.failure).toMatch(/usable tool calls/);
    expect(model.requests).toHaveLength(3);
    expect(logs).toContainEqual({ level: 'warn', role: 'system', message: 'The model made no usable tool call' });
  });

  test('a flood of calls in one step is cut off', async () => {
    model.script = ({ turn }) => (turn ? buildFinishCall() : { calls: Array(50).fill(lookCall.calls[0]) });
    let runCount = 0;
    await runTestConversation({ look: async () => runCount++ });
    expect(runCount).toBe(6);
  });
});

test.each([
  ['{"access_token": "0123456789abcdef"}', '0123456789abcdef'],
  [JSON.stringify({ body: '{"password":"0123456789"}' }), '0123456789'],
  ["-const API_KEY = 'abcd1234efgh';", 'abcd1234efgh'],
  ['postgres://app:pa55word@db/app', 'pa55word'],
  [`-----BEGIN RSA ${'PRIVATE'} KEY-----\nMIIEow\n`, 'MIIEow'],
  [`key ghp_${'a1'.repeat(18)}`, 'a1a1'],
])('a likely secret is masked in %s', (text, secret) => {
  expect(redactLikelySecrets(text)).not.toContain(secret);
});

test('clipped text is well formed and near its length', async () => {
  const property = fc.property(
    fc.string({ unit: 'binary', maxLength: 300, size: 'max' }),
    fc.nat(200),
    (text, length) => {
      const clipped = truncateMiddle(text, length);
      return clipped.isWellFormed() && clipped.length <= length + 40;
    },
  );
  await fc.assert(property, { seed: 1 });
});

test('texts share a length budget by need', async () => {
  const property = fc.property(fc.array(fc.nat(3000), { minLength: 1, maxLength: 12 }), (lengths) => {
    const kept = truncateToSharedLength(
      lengths.map((length) => '#'.repeat(length)),
      5000,
    ).map((text) => text.replace(/[^#]/g, '').length);
    const sum = (numbers) => numbers.reduce((total, number) => total + number);
    expect(sum(kept)).toBeLessThanOrEqual(5000);
    expect(sum(kept)).toBeGreaterThan(Math.min(sum(lengths), 5000) - lengths.length);
    expect(kept.every((length, index) => length === lengths[index] || length === Math.max(...kept))).toBe(true);
  });
  await fc.assert(property, { seed: 1 });
});

test("the prompt has an untested endpoint's gap and schema constraints", () => {
  const schema = { properties: { code: { pattern: '^[A-Z]{3}$' }, sizes: { items: { enum: ['S', 'L'] } } } };
  const post = {
    parameters: [{ in: 'query', name: 'count', required: true, schema: { type: 'integer', maximum: 9 } }],
    requestBody: { content: { 'application/json': { schema } } },
  };
  const document = JSON.stringify({ openapi: '3.1.0', paths: { '/orders': { post } } });
  const [spec] = importSchema(document, { origin: 'https://shop.example' }).endpoints;
  const gaps = [createGap('POST /orders', 'request-rejected', 'It returned 422')];
  const prompt = describeApp({ ...EMPTY_PROMPT_CONTEXT, endpoints: [{ spec, isTested: false, gaps }] }, (text) => text);
  for (const text of ['[request-rejected] It returned 422', '(maximum 9)', '(pattern ^[A-Z]{3}$)', '(one of S|L)'])
    expect(prompt).toContain(text);
});

test('a later discovery keeps the values of a registered template, and renames its path parameters', () => {
  const createTemplate = (name, value) => ({ inputs: [{ position: 'path', name, value }] });
  const registered = { role: null };
  const stored = mergeRequestTemplates(
    createTemplate('id', '1'),
    { ...createTemplate('id', 'a'), registered },
    '/{id}',
  );
  expect(mergeRequestTemplates(stored, createTemplate('lane', '2'), '/{lane}')).toEqual({
    ...createTemplate('lane', '2'),
    alternatives: [{ ...createTemplate('lane', 'a'), registered }],
  });
});

test('priority depth loses no endpoint, and leaves out none that is riskier than one it keeps', async () => {
  const property = fc.property(
    fc.array(fc.record({ riskScore: fc.nat(10) }), { maxLength: 200, size: 'max' }),
    (items) => {
      const { selected, skipped } = scheduleByRisk(items, 'priority');
      expect(selected.length + skipped.length).toBe(items.length);
      expect(skipped.every(({ riskScore }) => riskScore < 7 && riskScore <= selected.at(-1).riskScore)).toBe(true);
    },
  );
  await fc.assert(property, { seed: 1 });
});
