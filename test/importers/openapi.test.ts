import * as fc from 'fast-check';
import { z } from 'zod';
import { PLACEHOLDER_SECRET } from '../../http/sample-values.ts';
import { getInputsByEndpoint, importTestSchema, readSampleFile } from './helpers.ts';

const createPostOperation = (schema) => ({ post: { requestBody: { content: { 'application/json': { schema } } } } });
const createDocument = (paths, rest = {}) => ({ openapi: '3.1.0', paths, ...rest });

test('an OpenAPI 3 document gives request templates, and its server gives only a prefix', () => {
  const result = importTestSchema(readSampleFile('openapi.yaml'));
  const noteId = expect.stringMatching(/^[\da-f-]{36}$/);
  expect(getInputsByEndpoint(result)).toEqual({
    'POST /v2/login': { 'json email': 'me@example.com', 'json password': PLACEHOLDER_SECRET },
    'GET /v2/notes/{noteId}': {
      'path noteId': noteId,
      'query view': 'long',
      'query since': '2024-03-01',
      'header X-Tenant': 'acme',
    },
    'PUT /v2/notes/{noteId}': { 'path noteId': noteId, 'query view': 'short', 'json rank': 15, 'json tags.0': 'ass' },
  });
  expect(result.endpoints.map(({ type, authRequired }) => [type, authRequired])).toEqual([
    ['auth-endpoint', false],
    ['api-endpoint', true],
    ['api-endpoint', true],
  ]);
  expect(JSON.stringify(result)).not.toMatch(/elsewhere|SECRET/);
});

test('an OpenAPI 2 document gives its base path, bodies, forms and uploads', () => {
  const result = importTestSchema({
    swagger: '2.0',
    host: 'elsewhere.example',
    basePath: '/api/',
    definitions: { Pet: { properties: { name: { example: 'Rex' } } } },
    paths: {
      '/pets': {
        post: { parameters: [{ in: 'body', name: 'pet', schema: { $ref: '#/definitions/Pet' } }] },
        put: { parameters: [{ in: 'formData', name: 'age', type: 'integer', maximum: 0 }] },
        patch: { parameters: [{ in: 'formData', name: 'photo', type: 'file' }] },
      },
    },
  });
  expect(getInputsByEndpoint(result)).toEqual({
    'POST /api/pets': { 'json name': 'Rex' },
    'PUT /api/pets': { 'form age': '0' },
    'PATCH /api/pets': { 'multipart photo': 'assay.txt' },
  });
  expect(result.endpoints[2]).toMatchObject({ authRequired: null, recipe: { inputs: [{ kind: 'file' }] } });
});

test.each([
  [['//elsewhere.example/v1'], '/v1/a'],
  [['elsewhere.example:8080/v1'], '/v1/a'],
  [['v1.0'], '/v1.0/a'],
  [['./'], '/a'],
  [['{scheme}://{host}/v1'], '/v1/a'],
  [['https://elsewhere.example/live', 'https://app.example.com/own'], '/own/a'],
])('the servers %j give the path %s', (urls, path) => {
  const servers = urls.map((url) => ({ url }));
  expect(importTestSchema(createDocument({ '/a': { get: {} } }, { servers })).endpoints[0].path).toBe(path);
});

test('an XML body is read from its schema, under the schema’s name', () => {
  const content = { 'application/xml': { schema: { $ref: '#/Order' } } };
  const Order = { properties: { count: { type: 'integer', example: 2 } } };
  const result = importTestSchema(createDocument({ '/orders': { post: { requestBody: { content } } } }, { Order }));
  expect(getInputsByEndpoint(result)).toEqual({ 'POST /orders': { 'xml Order.count': 2 } });
});

test('each bad operation is named, and loses no other', () => {
  const { endpoints, skipped } = importTestSchema(
    createDocument(
      {
        '/missing': createPostOperation({ $ref: '#/nowhere' }),
        '/remote': createPostOperation({ $ref: 'https://elsewhere.example/pet.json' }),
        '/loop': createPostOperation({ $ref: '#/loop' }),
        '/xml': { post: { requestBody: { required: true, content: { 'text/xml': {} } } } },
        '/mixed': { trace: {}, put: 'nonsense', get: {} },
        '/optional': createPostOperation({ properties: { bad: { $ref: '#/nowhere' }, good: { type: 'boolean' } } }),
      },
      { loop: { $ref: '#/loop' } },
    ),
  );
  expect(getInputsByEndpoint({ endpoints })).toEqual({ 'GET /mixed': {}, 'POST /optional': { 'json good': false } });
  expect(skipped.map(({ item, reason }) => `${item}: ${reason}`)).toEqual([
    expect.stringMatching(/^POST \/missing: .*#\/nowhere/),
    expect.stringMatching(/^POST \/remote: .*another file/),
    expect.stringMatching(/^POST \/loop: .*each other/),
    expect.stringMatching(/^POST \/xml: .*text\/xml/),
    expect.stringMatching(/^TRACE \/mixed: /),
    expect.stringMatching(/^PUT \/mixed: /),
  ]);
});

test('a reference bomb is cut short where it is optional, and skipped where it is required', () => {
  const names = [...'abcdefghij'];
  const importBomb = (required) => {
    const levels = Array.from({ length: 30 }, (_, level) => ({
      properties: Object.fromEntries(names.map((name) => [name, { $ref: `#/levels/${level + 1}` }])),
      required,
    }));
    return importTestSchema(
      createDocument(
        { '/bomb': createPostOperation({ $ref: '#/levels/0' }), '/fine': { get: {} } },
        { levels: [...levels, {}] },
      ),
    );
  };
  expect(Object.keys(getInputsByEndpoint(importBomb([])))).toEqual(['POST /bomb', 'GET /fine']);
  expect(importBomb(names)).toMatchObject({ endpoints: [{ path: '/fine' }], skipped: [{ item: 'POST /bomb' }] });
});

test('an alias bomb and a circular alias cost only the operations that use them', () => {
  const levels = Array.from({ length: 30 }, (_, n) => `l${n + 1}: &l${n + 1} [${Array(9).fill(`*l${n}`)}]`);
  const createOperation = (alias) =>
    `{ post: { requestBody: { content: { application/json: { example: ${alias} } } } } }`;
  const paths = `paths: { /bomb: ${createOperation('*l30')}, /circle: ${createOperation('&c { c: *c }')}, /fine: { get: {} } }`;
  expect(importTestSchema(['openapi: 3.0.0', 'l0: &l0 x', ...levels, paths].join('\n'))).toMatchObject({
    endpoints: [{ path: '/fine' }],
    skipped: [{ item: 'POST /bomb' }, { item: 'POST /circle' }],
  });
});

test('generated values satisfy their schema', async () => {
  const bounded = fc
    .tuple(
      fc.constantFrom('integer', 'number'),
      fc.integer({ min: -99, max: 99 }),
      fc.integer({ min: 1, max: 9 }),
      fc.boolean(),
    )
    .map(([type, low, multipleOf, exclusive]) => ({
      type,
      multipleOf,
      ...(exclusive ? { exclusiveMinimum: low, exclusiveMaximum: low + 11 } : { minimum: low, maximum: low + 9 }),
    }));
  const schemas = fc.oneof(
    bounded,
    fc
      .tuple(fc.nat(30), fc.nat(9))
      .map(([n, extraLength]) => ({ type: 'string', minLength: n, maxLength: n + extraLength })),
    fc
      .constantFrom('email', 'uuid', 'date', 'date-time', 'uri', 'ipv4', 'ipv6')
      .map((format) => ({ type: 'string', format })),
  );
  await fc.assert(
    fc.property(schemas, (schema) => {
      const [{ value }] = importTestSchema(createDocument({ '/a': createPostOperation({ properties: { a: schema } }) }))
        .endpoints[0].recipe.inputs;
      z.fromJSONSchema(schema).parse(value);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('OpenAPI 3.2: media type references and querystring parameters give inputs, and other methods are reported', () => {
  const reference = { $ref: '#/components/mediaTypes/Note' };
  const components = { mediaTypes: { Note: { schema: { properties: { title: { example: 'Hi' } } } } } };
  const paths = {
    '/notes': {
      get: {
        parameters: [{ in: 'querystring', name: 'all', content: { 'application/x-www-form-urlencoded': reference } }],
      },
      post: { requestBody: { content: { 'application/json': reference } } },
      put: { parameters: [{ in: 'query', name: 'note', content: { 'application/json': reference } }] },
      patch: { parameters: [{ in: 'querystring', name: 'all', content: { 'application/json': reference } }] },
      additionalOperations: { COPY: {} },
    },
  };
  const result = importTestSchema(createDocument(paths, { openapi: '3.2.0', components }));
  expect(getInputsByEndpoint(result)).toEqual({
    'GET /notes': { 'query title': 'Hi' },
    'POST /notes': { 'json title': 'Hi' },
    'PUT /notes': { 'query note': '{"title":"Hi"}' },
  });
  expect(result.skipped).toEqual([
    { item: 'PATCH /notes', reason: expect.stringContaining('application/json') },
    { item: 'COPY /notes', reason: expect.stringContaining('method COPY') },
  ]);
});

test("the operations and parameters beside a path item's $ref are kept, even if the reference is unusable", () => {
  const pathItems = { A: { $ref: '#/components/pathItems/B', put: {} }, B: { get: {} } };
  const paths = {
    '/a': { $ref: '#/components/pathItems/A', post: {}, parameters: [{ in: 'query', name: 'q', example: 'x' }] },
    '/b': { $ref: 'other.yaml', post: {} },
  };
  const result = importTestSchema(createDocument(paths, { components: { pathItems } }));
  const inputs = { 'query q': 'x' };
  expect(getInputsByEndpoint(result)).toEqual({ 'GET /a': inputs, 'PUT /a': inputs, 'POST /a': inputs, 'POST /b': {} });
  expect(result.skipped).toEqual([{ item: '/b', reason: expect.stringContaining('other.yaml') }]);
});

test('paths that differ only in their query are separate endpoints', () => {
  const parameters = ['action', 'q'].map((name) => ({ in: 'query', name, example: 'x' }));
  const paths = {
    '/api?action=list': { get: {} },
    '/api?q={q}&action=find': { get: { parameters } },
    '/api?acl&api_key=SECRET': { get: {} },
  };
  expect(getInputsByEndpoint(importTestSchema(createDocument(paths)))).toEqual({
    'GET /api#action=list': { 'query action': 'list' },
    'GET /api#action=find': { 'query action': 'find', 'query q': 'x' },
    'GET /api#acl=': { 'query acl': '', 'query api_key': PLACEHOLDER_SECRET },
  });
});

test('every operation is either imported or reported as skipped', async () => {
  const pathItem = fc.record(
    {
      get: fc.constant({}),
      query: fc.constant({}),
      additionalOperations: fc.constant({ LINK: {} }),
      $ref: fc.constant('#/x-item'),
    },
    { requiredKeys: ['get'] },
  );
  const path = fc
    .tuple(fc.constantFrom('/a', '/b'), fc.constantFrom('', '?do=x', '?do=y', '?flag'))
    .map((parts) => parts.join(''));
  await fc.assert(
    fc.property(fc.dictionary(path, pathItem), (paths) => {
      const { endpoints, skipped } = importTestSchema(createDocument(paths, { 'x-item': { post: {} } }));
      expect(endpoints.length + skipped.length).toBe(Object.values(paths).flatMap(Object.keys).length);
    }),
    { seed: 1, numRuns: 100 },
  );
});
