import { buildSchema, graphql } from 'graphql';
import {
  addTokenLogin,
  buildPasswordCredential,
  discoverSite,
  getInputValues,
  useTestSites,
} from '../../support/site.ts';

const serve = useTestSites();
const credentials = [buildPasswordCredential('alice'), buildPasswordCredential('bob')];
const respondJson = (value) => (request, response) => {
  const body = typeof value === 'function' ? value(request) : value;
  return body ? response.json(body) : response.sendStatus(404);
};
const respondSchema = (paths) => respondJson({ openapi: '3.0.0', paths });

test("each role's lists fill path parameters, also under another name and when nested", async () => {
  const invoices = { alice: [{ id: 1, ref: 'A-red' }], bob: [{ id: 2, ref: 'B-blue' }] };
  const body = { content: { 'application/json': { example: { invoiceId: 999, note: 'hi' } } } };
  const site = await serve((app) => {
    const { guard } = addTokenLogin(app);
    app.get(
      '/openapi.json',
      respondSchema({
        '/api/invoices': { get: { parameters: [{ in: 'query', name: 'status' }] } },
        '/api/invoices/{number}': { get: {}, put: {} },
        '/api/invoices/{number}/lines': { get: {} },
        '/api/invoices/{number}/lines/{lineId}': { get: {} },
        '/api/disputes': { post: { requestBody: body } },
      }),
    );
    const findInvoice = ({ params }) =>
      Object.values(invoices)
        .flat()
        .find(({ ref }) => ref === params.number);
    app.get(
      '/api/invoices',
      guard,
      respondJson(({ user, query }) => ({ total: 1, documents: query.status ? [] : invoices[user] })),
    );
    app.get('/api/invoices/:number', guard, respondJson(findInvoice));
    app.get(
      '/api/invoices/:number/lines',
      guard,
      respondJson((request) => findInvoice(request) && [{ id: findInvoice(request).id * 100 }]),
    );
    app.get(
      '/api/invoices/:number/lines/:id',
      guard,
      respondJson((request) => findInvoice(request)?.id * 100 === Number(request.params.id) && {}),
    );
  });
  const { endpoints } = await discoverSite({ origin: site.origin, credentials });
  const getValuesByRole = (name) => endpoints.get(name).recipe.seenBy;
  const expectedValues = { alice: [{ number: 'A-red' }], bob: [{ number: 'B-blue' }] };
  expect([getValuesByRole('GET /api/invoices/{number}'), getValuesByRole('PUT /api/invoices/{number}')]).toEqual([
    expectedValues,
    expectedValues,
  ]);
  expect(getValuesByRole('GET /api/invoices/{number}/lines/{lineId}')).toEqual({
    alice: [{ number: 'A-red', lineId: '100' }],
    bob: [{ number: 'B-blue', lineId: '200' }],
  });
  expect(getInputValues(endpoints.get('POST /api/disputes'))).toEqual({ invoiceId: 1, note: 'hi' });
  expect(endpoints.get('GET /api/invoices/{number}').authRequired).toBe(true);
  expect(site.hits.filter((hit) => /^(POST|PUT) (?!.*graphql)/.test(hit))).toEqual([
    'POST /api/login',
    'POST /api/login',
  ]);
});

test('two parameters in a row are filled from one object', async () => {
  const site = await serve((app) => {
    const paths = ['/repos', '/repos/{owner}/{repo}/branches', '/repos/{owner}/{repo}/branches/{branch}'];
    app.get('/openapi.json', respondSchema(Object.fromEntries(paths.map((path) => [path, { get: {} }]))));
    app.get('/repos', respondJson([{ id: 5, name: 'tools', owner: { id: 9, login: 'ann' } }]));
    app
      .get('/repos/ann/tools/branches', respondJson([{ name: 'main' }]))
      .get('/repos/ann/tools/branches/main', respondJson({}));
  });
  const { endpoints } = await discoverSite(site);
  expect(getInputValues(endpoints.get('GET /repos/{owner}/{repo}/branches/{branch}'))).toEqual({
    owner: 'ann',
    repo: 'tools',
    branch: 'main',
  });
});

test("an object fetched with a schema's example id is not attributed to the role", async () => {
  const site = await serve((app) => {
    app.get('/openapi.json', respondSchema({ '/api/notes/{id}': { get: {} } }));
    app.get(
      '/api/notes/:id',
      addTokenLogin(app).guard,
      respondJson({ id: 1, self: '/api/notes/1', text: "someone else's" }),
    );
  });
  const { recipe } = (await discoverSite({ origin: site.origin, credentials })).endpoints.get('GET /api/notes/{id}');
  expect(recipe).toEqual({ inputs: [{ position: 'path', name: 'id', value: '1' }] });
});

test("in a list that every role sees, a role's own object comes first", async () => {
  const books = [
    ...Array.from({ length: 80 }, (_, n) => ({ title: `t${n}`, user: 'carol' })),
    { title: 'his', user: 'bob' },
    { title: 'hers', user: 'alice' },
  ];
  const site = await serve((app) => {
    app.get('/openapi.json', respondSchema({ '/books/v1': { get: {} }, '/books/v1/{book_title}': { get: {} } }));
    app
      .get('/books/v1', respondJson({ Books: books }))
      .get('/books/v1/:title', addTokenLogin(app).guard, respondJson({}));
  });
  const { seenBy } = (await discoverSite({ origin: site.origin, credentials })).endpoints.get(
    'GET /books/v1/{book_title}',
  ).recipe;
  expect([seenBy.alice[0], seenBy.bob[0]]).toEqual([{ book_title: 'hers' }, { book_title: 'his' }]);
  expect(seenBy.bob).toContainEqual({ book_title: 'hers' });
});

test('a schema is found through a documentation page, and one that the owner named must be there', async () => {
  const site = await serve((app) => {
    app.get('/', (_request, response) => response.send('<a href=/docs>API</a>'));
    app.get('/docs', (_request, response) =>
      response.send('<script>SwaggerUIBundle({ url: "/spec/v7.yaml" })</script>'),
    );
    app.get('/spec/v7.yaml', (_request, response) =>
      response.type('yaml').send('openapi: 3.1.0\npaths:\n  /pets:\n    post: {}\n'),
    );
  });
  const { names, notTested } = await discoverSite({ origin: site.origin, schemaUrls: [`${site.origin}/lost.json`] });
  expect(names).toContain('POST /pets');
  expect(notTested).toMatchObject([
    {
      item: `${site.origin}/lost.json`,
      code: 'schema-unreadable',
      reason: expect.stringContaining('404'),
      incomplete: true,
    },
  ]);
});

test('routes named in a script are verified with GET, and its writes are recorded and not sent', async () => {
  const site = await serve((app) => {
    app.get('/', (_request, response) => response.send('<a href=/>Home</a><script src=/app.js></script>'));
    app.get('/app.js', (_request, response) =>
      response.type('js').send(`const API = "/api"; fetch(API + "/teams"); fetch("/api/retired"); x = "/not/a/route";
        fetch(API + "/teams/" + team.id + "/members"); axios.post(API + "/teams", { name, size: 3 }); axios.put(API + "/teams/" + id, team);`),
    );
    app
      .get('/api/teams', respondJson([{ id: 70, name: 'Reds', size: 11, planType: 'gold' }]))
      .get(['/api/teams/70', '/api/teams/70/members'], respondJson({}));
  });
  const { names, endpoints } = await discoverSite(site);
  expect(names).toEqual([
    'GET /',
    'GET /api/teams',
    'GET /api/teams/{id}',
    'GET /api/teams/{id}/members',
    'POST /api/teams',
    'PUT /api/teams/{id}',
  ]);
  expect(getInputValues(endpoints.get('GET /api/teams/{id}/members'))).toEqual({ id: '70' });
  expect(getInputValues(endpoints.get('POST /api/teams'))).toEqual({ name: 'assay', size: 11 });
  expect(getInputValues(endpoints.get('PUT /api/teams/{id}'))).toEqual({
    id: '70',
    name: 'assay',
    size: 11,
    planType: 'gold',
  });
  expect(site.count('POST /api/teams')).toBe(0);
});

test('GraphQL is introspected as a role; its queries are run for their ids and its mutations are not', async () => {
  const schema = buildSchema(
    'type Order { id: ID!, total: Int } type Query { orders: [Order], order(id: ID!): Order } type Mutation { rate(orderId: ID!): Int }',
  );
  let mutations = 0;
  const site = await serve((app) =>
    app.post('/graphql', addTokenLogin(app).guard, async ({ body, user }, response) => {
      const rootValue = { orders: [{ id: `o-${user}` }], order: ({ id }) => ({ id }), rate: () => ++mutations };
      response.json(await graphql({ schema, source: body.query, variableValues: body.variables, rootValue }));
    }),
  );
  const { endpoints, names } = await discoverSite({ origin: site.origin, credentials });
  expect(names).toEqual(['POST /graphql#mutation.rate', 'POST /graphql#query.order', 'POST /graphql#query.orders']);
  expect(endpoints.get('POST /graphql#query.order')).toMatchObject({
    authRequired: true,
    recipe: { seenBy: { alice: [{ id: 'o-alice' }], bob: [{ id: 'o-bob' }] } },
  });
  expect(getInputValues(endpoints.get('POST /graphql#mutation.rate'))).toEqual({ orderId: 'o-alice' });
  expect(mutations).toBe(0);
});

test('a child is read under its own parent, and a value that one route accepted is tried on its siblings', async () => {
  const site = await serve((app) => {
    const paths = [
      '',
      '/{owner}/{project}/files',
      '/{owner}/{project}/files/{filepath}',
      '/{owner}/{project}/raw/{filepath}',
      '/{owner}/{project}/tasks',
      '/{owner}/{project}/tasks/{number}',
      '/{owner}/{project}/keys/{id}',
    ];
    app.get('/openapi.json', respondSchema(Object.fromEntries(paths.map((path) => [`/projects${path}`, { get: {} }]))));
    app.get('/projects', respondJson([{ id: 5, name: 'tools', owner: 'ann', tasks: [{ number: 8, owner: 'ben' }] }]));
    app.get(
      '/projects/ann/tools/files',
      respondJson(['docs', 'a.md'].map((path) => ({ path, url: `/projects/ann/tools/files/${path}` }))),
    );
    app.get('/projects/ann/tools/tasks', respondJson([{ number: 7, owner: 'ben' }]));
    app.get(
      ['files/docs', 'files/a.md', 'raw/a.md', 'tasks/7'].map((path) => `/projects/ann/tools/${path}`),
      respondJson({}),
    );
  });
  const { endpoints } = await discoverSite(site);
  const values = ['raw/{filepath}', 'tasks/{number}', 'keys/{id}'].map((path) =>
    Object.values(getInputValues(endpoints.get(`GET /projects/{owner}/{project}/${path}`))).join('/'),
  );
  expect(values).toEqual(['ann/tools/a.md', 'ann/tools/7', 'ann/tools/1']);
});
