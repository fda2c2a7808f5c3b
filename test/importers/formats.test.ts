import { buildSchema, getVariableValues, introspectionFromSchema, parse, validate } from 'graphql';
import { buildRequestStep } from '../../engine/analysis/request-builder.ts';
import { PLACEHOLDER_SECRET } from '../../http/sample-values.ts';
import { importSchema } from '../../importers/index.ts';
import { getInputsByEndpoint, importTestSchema, origin, readSampleFile } from './helpers.ts';

const getSkippedItems = ({ skipped }) => skipped.map(({ item }) => item);

test('a Postman collection gives its requests with variables substituted and secrets removed', () => {
  const result = importTestSchema(readSampleFile('postman.json'));
  expect(getInputsByEndpoint(result)).toEqual({
    'GET /v1/notes/{note}/tags/{id}#view=long': { 'path note': '7', 'path id': '4', 'query view': 'long' },
    'POST /v1/notes': { 'json owner': 1, 'json link': 'http://a.example/v1', 'json copy': PLACEHOLDER_SECRET },
    'POST /files': { 'multipart file': 'assay.txt' },
  });
  expect(result.endpoints.map(({ authRequired }) => authRequired)).toEqual([true, true, false]);
  expect(getSkippedItems(result)).toEqual(['Broken', 'Pay']);
  expect(JSON.stringify(result)).not.toContain('SECRET');
});

describe('a Postman request is read as Postman sends it', () => {
  const importRequest = (request, collection = {}) => importTestSchema({ ...collection, item: [{ request }] });
  const formBody = { mode: 'urlencoded', urlencoded: [{ key: 'a', value: '1%20' }] };

  test.each([
    [
      'percent-encoded query parameters',
      { url: { raw: '/a', query: [{ key: 'tag%5B%5D', value: 'a%20b+c&d 100%' }] } },
      { 'GET /a': { 'query tag[]': 'a b c&d 100%' } },
    ],
    ['a query in a URL string, decoded once', { url: '/a?q=%2520' }, { 'GET /a': { 'query q': '%20' } }],
    [
      'URL parts that differ from raw',
      { url: { raw: `${origin}/old`, protocol: 'https', host: ['app', 'example', 'com'], path: ['new'] } },
      { 'GET /new': {} },
    ],
    [
      'a path variable that has an id and no key',
      { url: { raw: '/a/:slug', variable: [{ id: 'slug', value: 'tea' }] } },
      { 'GET /a/{slug}': { 'path slug': 'tea' } },
    ],
    [
      'headers as one string',
      { url: '/a?copy=SECRET-value', header: 'X-Tenant: acme\r\nX-Api-Key: SECRET-value\n' },
      { 'GET /a': { 'header x-tenant': 'acme', 'query copy': PLACEHOLDER_SECRET } },
    ],
    [
      'a GraphQL operationName',
      {
        method: 'POST',
        url: '/g',
        body: { mode: 'graphql', graphql: { query: 'query A { a } query B { b }', operationName: 'B' } },
      },
      { 'POST /g#query.b': {} },
    ],
    ['a URL without a scheme', { url: '//app.example.com/a' }, { 'GET /a': {} }],
    ['a leftover body on a GET', { url: '/a', body: formBody }, { 'GET /a': {} }],
  ])('%s', (_name, request, expected) => expect(getInputsByEndpoint(importRequest(request))).toEqual(expected));

  test('a GET keeps its body with disableBodyPruning', () => {
    const result = importRequest(
      { url: '/a', body: formBody },
      { protocolProfileBehavior: { disableBodyPruning: true } },
    );
    expect(getInputsByEndpoint(result)).toEqual({ 'GET /a': { 'form a': '1%20' } });
  });
});

test('Postman variables that multiply cost only their request', () => {
  const variable = [{ key: 'a', value: '{{a}}'.repeat(300) }];
  const item = [{ name: 'Bomb', request: '/{{a}}' }, { request: '/fine' }];
  expect(importTestSchema({ variable, item })).toMatchObject({
    endpoints: [{ path: '/fine' }],
    skipped: [{ item: 'Bomb' }],
  });
});

test('a HAR file gives templated endpoints of its own host, without cookies, tokens or passwords', () => {
  const result = importTestSchema(readSampleFile('recording.har'));
  expect(getInputsByEndpoint(result)).toEqual({
    'POST /login': { 'form user': 'ann', 'form password': PLACEHOLDER_SECRET, 'form _csrf': '' },
    'GET /notes/{id}': { 'path id': '18', 'query page': '2' },
    'GET /notes/{id}#view=long': {
      'path id': '17',
      'query view': 'long',
      'query s': PLACEHOLDER_SECRET,
      'query next': PLACEHOLDER_SECRET,
      'header x-tenant': 'acme',
    },
    'GET /reset/{token}': { 'path token': PLACEHOLDER_SECRET },
    'POST /graphql#mutation.unlock': { 'graphql pin': 1 },
  });
  expect(result.endpoints[0].recipe.formPage).toBe(`${origin}/login`);
  expect(result.endpoints[4].recipe.graphql).toContain('note: "hi"');
  expect(getSkippedItems(result)).toEqual(['Static files', 'https://tracker.example.net']);
  expect(JSON.stringify(result)).not.toContain('SECRET');
});

test('a HAR file that gives a multipart body as text yields its fields', () => {
  const formatPart = (head, value) => `--b\r\nContent-Disposition: form-data; ${head}\r\n\r\n${value}\r\n`;
  const text = `${formatPart('name="title"', 'Hi')}${formatPart('name="photo"; filename="a.png"', 'PNG')}--b--`;
  const request = {
    method: 'POST',
    url: `${origin}/up`,
    postData: { mimeType: 'multipart/form-data; boundary=b', text },
  };
  expect(getInputsByEndpoint(importTestSchema({ log: { entries: [{ request }] } }))).toEqual({
    'POST /up': { 'multipart title': 'Hi', 'multipart photo': 'assay.txt' },
  });
});

test.each([
  [
    'a base64 body',
    { postData: { mimeType: 'application/x-www-form-urlencoded', text: btoa('a=1'), encoding: 'base64' } },
    { 'form a': '1' },
  ],
  [
    'a boundary that is only in the Content-Type header',
    {
      headers: [{ name: 'Content-Type', value: 'multipart/form-data; boundary=b' }],
      postData: {
        mimeType: 'multipart/form-data',
        text: '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--b--',
      },
    },
    { 'multipart a': '1' },
  ],
  [
    "a secret in HTTP/2's second cookie header",
    {
      headers: [
        { name: 'cookie', value: 'theme=dark' },
        { name: 'cookie', value: 'session=SECRET-value' },
      ],
      postData: { mimeType: 'application/json', text: '{"a": "SECRET-value"}' },
    },
    { 'json a': PLACEHOLDER_SECRET },
  ],
])('a HAR entry with %s', (_name, fields, expected) => {
  const request = { method: 'POST', url: `${origin}/a`, ...fields };
  expect(getInputsByEndpoint(importTestSchema({ log: { entries: [{ request }] } }))).toEqual({ 'POST /a': expected });
});

describe('a GraphQL schema', () => {
  const sdl = readSampleFile('schema.graphql');
  const schema = buildSchema(`${sdl} directive @auth on FIELD_DEFINITION`);

  test('gives one endpoint per operation, whose document and variables a server accepts', () => {
    const result = importTestSchema(sdl);
    expect(result.endpoints.map(({ path }) => path.replace('/graphql#', ''))).toEqual([
      'query.notes',
      'query.find',
      'query.version',
      'query.note',
      'mutation.signIn',
    ]);
    expect(getSkippedItems(result)).toEqual(['subscription changed']);
    expect(result.endpoints[0].recipe.graphql).toContain('{ edges { node { id title } } }');
    for (const { recipe } of result.endpoints) {
      const document = parse(recipe.graphql);
      const variables = {};
      for (const { name, value } of recipe.inputs) {
        const keys = name.split('.');
        let parent = variables;
        for (const [index, key] of keys.entries()) {
          parent[key] ??= index === keys.length - 1 ? value : keys[index + 1] === '0' ? [] : {};
          parent = parent[key];
        }
      }
      expect(validate(schema, document)).toEqual([]);
      expect(
        getVariableValues(schema, document.definitions[0].variableDefinitions ?? [], variables).errors,
      ).toBeUndefined();
    }
  });

  test('gives the same from introspection as from SDL', () => {
    const introspection = introspectionFromSchema(schema);
    expect(importTestSchema({ data: introspection })).toEqual(importTestSchema(sdl));
    expect(importTestSchema(introspection)).toEqual(importTestSchema(sdl));
  });

  test('is served where the caller says, and loses only the operation whose type is missing', () => {
    expect(importSchema('type Query { a: Int, b: Gone }', { origin, graphqlPath: '/api/gql' })).toMatchObject({
      endpoints: [{ path: '/api/gql#query.a' }],
      skipped: [{ item: 'query b', reason: expect.stringContaining('Gone') }],
    });
  });
});

describe('a sitemap', () => {
  test('gives the templated pages of its main host', () => {
    const result = importTestSchema(readSampleFile('sitemap.xml'));
    expect(getInputsByEndpoint(result)).toEqual({
      'GET /': {},
      'GET /notes/{id}': { 'path id': '17', 'query lang': 'en', 'query page': '2' },
    });
    expect(getSkippedItems(result)).toEqual(['https://blog.example.net']);
  });

  test("as text prefers the app's own host", () => {
    const text = `https://a.example/1\nhttps://a.example/2\n\n${origin}/own\nnonsense`;
    expect(importTestSchema(text)).toMatchObject({
      endpoints: [{ path: '/own' }],
      skipped: [{}, { item: 'nonsense' }],
    });
  });

  test('names the sitemaps of an index, and a cut-off end', () => {
    const index = `<sitemapindex><sitemap><loc>${origin}/a.xml</loc></sitemap></sitemapindex>`;
    expect(getSkippedItems(importTestSchema(index))).toEqual([`${origin}/a.xml`]);
    expect(getSkippedItems(importTestSchema(readSampleFile('sitemap.xml').slice(0, -30)))).toEqual([
      'The end of the sitemap',
    ]);
  });
});

describe.each([
  [
    'Postman',
    (requests) => ({
      info: { name: 'Shop', schema: 'https://schema.getpostman.com/json/collection/v2.1.0/collection.json' },
      item: requests.map(([url, mediaType, raw]) => ({
        request: {
          method: 'POST',
          url,
          header: [{ key: 'Content-Type', value: mediaType }],
          body: { mode: 'raw', raw },
        },
      })),
    }),
  ],
  [
    'HAR',
    (requests) => ({
      log: {
        version: '1.2',
        entries: requests.map(([url, mimeType, text]) => ({
          request: {
            method: 'POST',
            url,
            headers: [{ name: 'Content-Type', value: mimeType }],
            postData: { mimeType, text },
          },
        })),
      },
    }),
  ],
])('%s', (_, createDocument) => {
  const importRequests = (...requests) =>
    importTestSchema(JSON.stringify(createDocument(requests.map(([path, ...rest]) => [origin + path, ...rest]))));

  test('an XML body is sent as it was recorded, without its secrets', () => {
    const createEnvelope = (password, comment = '') =>
      `<s:Envelope xmlns:s="urn:soap">${comment}<s:Header><password>${password}</password></s:Header>\n<s:Body><GetCity><zip>0150</zip></GetCity></s:Body></s:Envelope>`;
    const { endpoints } = importRequests([
      '/soap',
      'text/xml; charset=utf-8',
      createEnvelope('hunter2', '<!-- hunter2 -->'),
    ]);
    expect(endpoints.map(({ path }) => path)).toEqual(['/soap#operation=GetCity']);
    expect(buildRequestStep({ ...endpoints[0], method: 'PUT' }, 'baseline', null, [])).toMatchObject({
      headers: [['content-type', 'text/xml; charset=utf-8']],
      body: createEnvelope(PLACEHOLDER_SECRET),
    });
    expect(JSON.stringify(endpoints)).not.toContain('hunter2');
    expect(importRequests(['/soap', 'text/xml', '<a><b></a>']).skipped[0].reason).toContain('not well-formed XML');
  });

  test('actions and RPC methods are separate endpoints, and other parameter sets are separate templates', () => {
    const { endpoints } = importRequests(
      ...['?action=search', '?action=view', '?a=1', '?b=1'].map((query) => [
        `/api.php${query}`,
        'application/json',
        '{}',
      ]),
      ...['find', 'list'].map((method) => ['/rpc', 'application/json', `{"jsonrpc":"2.0","method":"${method}"}`]),
    );
    expect(endpoints.map(({ path, recipe }) => [path, recipe.alternatives?.length])).toEqual([
      ['/api.php#action=search', undefined],
      ['/api.php#action=view', undefined],
      ['/api.php', 1],
      ['/rpc#method=find', undefined],
      ['/rpc#method=list', undefined],
    ]);
  });
});
