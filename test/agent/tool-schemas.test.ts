import { Ajv2020 } from 'ajv/dist/2020.js';
import { createFindingTools } from '../../agent/finding-tools.ts';
import { planObjectives, runObjective } from '../../agent/objectives.ts';
import { describeSignIn } from '../../agent/sign-in.ts';
import { createSourceTools, generateFix } from '../../agent/source-tools.ts';
import { createTargetTools } from '../../agent/target-tools.ts';
import { createTestLlmContext, EMPTY_PROMPT_CONTEXT, startFakeModel } from '../support/model.ts';

const NAME = /^[\w-]{1,64}$/;

function listSubschemas(schema) {
  const { properties = {}, items = [], anyOf = [], oneOf = [], allOf = [], additionalProperties = [] } = schema;
  const children = [Object.values(properties), items, anyOf, oneOf, allOf, additionalProperties].flat();
  return [schema, ...children.filter((child) => typeof child === 'object').flatMap(listSubschemas)];
}

/** For each provider: how its request declares a tool, and the rules for every subschema. */
const PROVIDERS = {
  anthropic: {
    readTool: ({ name, input_schema }) => ({ name, schema: input_schema }),
    rules: {
      'a property name has 1 to 64 letters, digits, dots, hyphens or underscores': ({ properties = {} }) =>
        Object.keys(properties).every((key) => /^[\w.-]{1,64}$/.test(key)),
      'there is no $ref': ({ $ref }) => $ref === undefined,
    },
  },
  openai: {
    readTool({ name, parameters, strict }) {
      // Strict mode would require every property, and forbid the open object of an assertion.
      expect(strict).toBe(false);
      return { name, schema: parameters };
    },
    rules: {
      "a pattern compiles with Python's re": ({ pattern = '' }) => !/\\[pPu]\{|\(\?<\w/.test(pattern),
      'an array has items': ({ type, items }) => type !== 'array' || items !== undefined,
    },
  },
  // The rules of llama.cpp, which compiles each schema to a grammar.
  'openai-compatible': {
    readTool: ({ function: { name, parameters } }) => ({ name, schema: parameters }),
    rules: {
      'a pattern is anchored and has no lookaround': ({ pattern = '^$' }) =>
        /^\^.*\$$/.test(pattern) && !/\(\?[=!<]/.test(pattern),
      'repetitions stay under 2000': ({ maxLength = 1, maxItems = 1 }) => Math.max(maxLength, maxItems) < 2000,
    },
  },
};

test.each(Object.entries(PROVIDERS))(
  'every tool schema follows the rules of %s',
  async (provider, { readTool, rules }) => {
    const model = await startFakeModel();
    model.script = () => ({ status: 401, message: 'invalid key' });
    const llmContext = await createTestLlmContext(model, provider);
    const tools = { ...createTargetTools({}), ...createFindingTools({}, {}, {}), ...createSourceTools({}) };
    await planObjectives(llmContext, EMPTY_PROMPT_CONTEXT, 1, {});
    await runObjective(llmContext, EMPTY_PROMPT_CONTEXT, { checks: [], assertions: [] }, 'Test', tools);
    await describeSignIn(llmContext, {}, async () => undefined);
    await generateFix(llmContext, {}, 'An issue', async () => undefined);
    await model.close();

    const declaredTools = model.requests.flatMap(({ body }) => body.tools).map(readTool);
    expect(declaredTools.map(({ name }) => name)).toEqual(expect.arrayContaining([...Object.keys(tools), 'read_page']));
    for (const { name, schema } of declaredTools) {
      expect(name).toMatch(NAME);
      new Ajv2020({ allowUnionTypes: true }).compile(schema);
      expect(schema.type).toBe('object');
      expect(Object.keys(schema).filter((key) => /^(anyOf|oneOf|allOf|enum|not)$/.test(key))).toEqual([]);
      const violations = Object.entries(rules).filter(([, isFollowed]) => !listSubschemas(schema).every(isFollowed));
      expect(violations.map(([rule]) => `${name}: ${rule}`)).toEqual([]);
    }
  },
);
