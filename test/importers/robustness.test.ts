import * as fc from 'fast-check';
import { buildSchema, introspectionFromSchema } from 'graphql';
import { load } from 'js-yaml';
import { EndpointSpec } from '../../contracts/surface.ts';
import { fillTemplate, getPathParameterNames } from '../../http/path-template.ts';
import { SchemaError } from '../../importers/index.ts';
import { importTestSchema, origin, readSampleFile } from './helpers.ts';

const SAMPLES = ['openapi.yaml', 'postman.json', 'recording.har', 'schema.graphql', 'sitemap.xml'];
const pieces = [
  '//',
  '\\',
  '..',
  '/',
  '@evil.example',
  '{',
  '}',
  '{{a}}',
  '|0|',
  '#',
  '?',
  '%',
  '\0',
  '\ud800',
  '\n',
  'é',
  '7',
  '__proto__',
];
const edgeCaseText = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(''));

/** Either a SchemaError, or endpoints that can be stored and can only lead to the origin. */
function expectValidImport(schema) {
  let result: ReturnType<typeof importTestSchema>;
  try {
    result = importTestSchema(schema);
  } catch (error) {
    if (error instanceof SchemaError) return;
    throw error;
  }
  expect(JSON.stringify(result)).not.toMatch(/(?<!\\)(\\\\)*\\u(0000|d[89a-f])/);
  for (const endpoint of result.endpoints) {
    const { path, recipe } = EndpointSpec.parse(endpoint);
    const values = recipe.inputs.filter(({ position }) => position === 'path').map(({ name, value }) => [name, value]);
    expect(new Set(values.map(([name]) => name))).toEqual(new Set(getPathParameterNames(path)));
    expect([endpoint.origin, new URL(fillTemplate(path, Object.fromEntries(values)), origin).origin]).toEqual([
      origin,
      origin,
    ]);
  }
}

test.each(SAMPLES)('%s reads the same with a BOM, CRLF and blank lines', (name) => {
  expect(importTestSchema(`\ufeff\r\n${readSampleFile(name).replaceAll('\n', '\r\n')}\r\n`)).toEqual(
    importTestSchema(readSampleFile(name)),
  );
});

test.each([
  ['', /empty/],
  ['hello', /not an OpenAPI document/],
  ['// note\n{}', /starts with "\/\/ note"/],
  ['```json\n{}\n```', /code fence/],
  ['{"a": 1}', /not an OpenAPI document/],
  ['{"openapi": ', /not valid JSON/],
  ['openapi: 3.0.0\npaths: [', /not valid YAML/],
  [`openapi: 3.0.0\npaths: ${'['.repeat(5000)}`, /not valid YAML.*nest/i],
  ['openapi: 4.0.0', /version "4.0.0"/],
  ['openapi: 3.0.0', /no "paths"/],
  ['<!doctype html><html></html>', /<html>.*not a sitemap/],
  ['type Query {\n a: }', /line 2/],
  ['{"errors": [{"message": "Introspection is off"}]}', /Introspection is off/],
  ['{"requests": []}', /v2\.1/],
  ['{\0"\0a\0', /UTF-8/],
  [' '.repeat(51 * 2 ** 20), /over 50 MB/],
])('text that is not a schema is rejected with its cause (%#)', (text, cause) => {
  expect(() => importTestSchema(text)).toThrow(SchemaError);
  expect(() => importTestSchema(text)).toThrow(cause);
});

test('no path or server leads off the origin', async () => {
  await fc.assert(
    fc.property(edgeCaseText, edgeCaseText, (path, url) => {
      expectValidImport({ openapi: '3.0.0', servers: [{ url }], paths: { [path]: { get: {} } } });
      expectValidImport({ item: [{ request: url + path }] });
      expectValidImport({ log: { entries: [{ request: { method: 'GET', url: `${origin}/${path}` } }] } });
      expectValidImport(`${origin}/${path}`);
    }),
    { seed: 1, numRuns: 400 },
  );
});

test.each([
  ['OpenAPI', load(readSampleFile('openapi.yaml'))],
  ['Postman', JSON.parse(readSampleFile('postman.json'))],
  ['HAR', JSON.parse(readSampleFile('recording.har'))],
  ['introspection', introspectionFromSchema(buildSchema('input I { a: [ID] } type Query { q(i: I!): Query }'))],
])('%s with any one value replaced yields valid endpoints or a SchemaError', async (_name, document) => {
  let nodeCount = 0;
  JSON.stringify(document, (_key, value) => ++nodeCount && value);
  await fc.assert(
    fc.property(fc.nat(nodeCount), fc.oneof(edgeCaseText, fc.jsonValue({ maxDepth: 2 })), (position, replacement) => {
      let index = 0;
      expectValidImport(JSON.stringify(document, (_key, value) => (index++ === position ? replacement : value)));
    }),
    { seed: 2, numRuns: 200 },
  );
});

test.each(SAMPLES)('%s with text spliced in yields valid endpoints or a SchemaError', async (name) => {
  const text = readSampleFile(name);
  await fc.assert(
    fc.property(fc.nat(text.length), fc.nat(9), edgeCaseText, (position, deleteCount, insert) => {
      expectValidImport(text.slice(0, position) + insert + text.slice(position + deleteCount));
    }),
    { seed: 3, numRuns: 100 },
  );
});
