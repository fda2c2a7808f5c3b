import {
  BEARER_CREDENTIALS,
  buildEndpoint,
  createTestApp,
  describeCheck,
  formatFindingLocation,
  getBearerUser,
  withTester,
} from '../../../support/checks.ts';

const OWNERS = { 1: 'alice', 2: 'bob' };

function addRoutes(app, safe) {
  const createObjectHandler = (checksOwner, buildBody) => (request, response) => {
    const [user, owner] = [getBearerUser(request), OWNERS[request.params.id]];
    if (!user) return response.sendStatus(401);
    if (!owner || (checksOwner && user !== owner && user !== 'admin')) return response.sendStatus(404);
    response.json(buildBody(owner));
  };
  app.get(
    '/orders/:id',
    createObjectHandler(safe, (owner) => ({ owner, item: 'copper kettle', total: 30 })),
  );
  app.get(
    ['/things/:id', '/suppliers/:id'],
    createObjectHandler(safe, () => ({ colour: 'dark green', size: 'large' })),
  );
  app.get(
    '/invoices/:id',
    createObjectHandler(true, (owner) => ({ owner, item: 'copper kettle' })),
  );
  app.get(
    '/posts/:id',
    createObjectHandler(false, (author) => ({ author, text: 'hello everyone' })),
  );
  app.post('/graphql', (request, response) => {
    const owner = OWNERS[request.body.variables.id];
    const isAuthorized = owner && getBearerUser(request) && (!safe || getBearerUser(request) === owner);
    response.json(
      isAuthorized
        ? { data: { order: { owner, item: 'copper kettle' } } }
        : { data: null, errors: [{ message: 'No' }] },
    );
  });
  app.get('/wiki/:id', (request, response) => {
    if (!getBearerUser(request)) return response.sendStatus(401);
    const author = OWNERS[request.params.id];
    response.send(
      author ? `<p>Brewing takes four minutes. Last edited by <b>${author}</b></p>` : '<p>No such page</p>',
    );
  });
  app.get('/products/:id', (_request, response) => response.json({ owner: 'alice', name: 'copper kettle' }));
}

const ownerOnlyIds = { alice: [{ id: '1' }], bob: [{ id: '2' }] };
const sharedIds = { alice: [{ id: '1' }, { id: '2' }], bob: [{ id: '1' }, { id: '2' }] };
const buildItemEndpoint = (path, seenBy) => buildEndpoint(`GET /${path}/{id}`, { path: { id: '1' } }, { seenBy });

describeCheck('object-level-authorization', {
  routes: addRoutes,
  setup: { credentials: BEARER_CREDENTIALS },
  endpoints: [
    buildItemEndpoint('orders', undefined),
    buildItemEndpoint('things', ownerOnlyIds),
    buildItemEndpoint('suppliers', { admin: [{ id: '1' }, { id: '2' }], alice: [{ id: '3' }], bob: [{ id: '3' }] }),
    buildItemEndpoint('invoices', ownerOnlyIds),
    buildItemEndpoint('posts', sharedIds),
    buildItemEndpoint('products', ownerOnlyIds),
    buildItemEndpoint('wiki', ownerOnlyIds),
    buildEndpoint(
      'POST /graphql#query.order',
      { graphql: { id: '1' } },
      { graphql: 'query order($id: ID) { order(id: $id) { owner item } }' },
    ),
  ],
  expectedFindings: ['GET /orders/{id} id', 'GET /things/{id} id (in-review)', 'POST /graphql#query.order id'],
});

let lastId = 100;

function addNoteRoutes(app, safe) {
  const stored = new Map([['1', { owner: 'alice', text: 'there before the run' }]]);
  app.use((request, response, next) => (getBearerUser(request) ? next() : response.sendStatus(401)));
  app.post('/notes', (request, response) => {
    stored.set(String(++lastId), { owner: getBearerUser(request), text: request.body.text });
    response.status(201).json({ id: lastId });
  });
  app.all('/notes/:id', (request, response) => {
    const note = stored.get(request.params.id);
    if (!note || (safe && note.owner !== getBearerUser(request))) return response.sendStatus(404);
    if (request.method === 'PUT') note.text = request.body.text;
    if (request.method === 'DELETE') stored.delete(request.params.id);
    response.json(note);
  });
}

const [idInput, textInput] = [{ path: { id: '1' } }, { json: { text: 'a' } }];

describeCheck('object-level-authorization', {
  routes: addNoteRoutes,
  setup: { credentials: BEARER_CREDENTIALS },
  endpoints: [
    buildEndpoint('POST /notes', textInput, { type: 'api-endpoint' }),
    buildEndpoint('PUT /notes/{id}', { ...idInput, ...textInput }),
    buildEndpoint('GET /notes/{id}', { path: { id: '2' } }),
    buildEndpoint('DELETE /notes/{id}', idInput),
  ],
  expectedFindings: ['PUT /notes/{id} id', 'GET /notes/{id} id', 'DELETE /notes/{id} id'],
  extraTests: (results) =>
    test('writes only to objects that the run created', () => {
      expect(
        results.vulnerable.requests.filter(({ method, url }) => method !== 'GET' && /notes\/\d$/.test(url)),
      ).toEqual([]);
    }),
});

test('another user’s edit form is reported if the application links only its owner to it', async () => {
  const records = { 1: { owner: 'alice', title: 'Passport' }, 2: { owner: 'bob', title: 'Dentist' } };
  const app = createTestApp((app) => {
    app.use((request, response, next) => (getBearerUser(request) ? next() : response.sendStatus(401)));
    app.get('/', (_request, response) =>
      response.send(['memos', 'guarded', 'shared'].map((name) => `<a href="/${name}">${name}</a>`).join('')),
    );
    for (const name of ['memos', 'guarded', 'shared']) {
      const isAllowed = (request, id) =>
        name === 'shared' || ['admin', records[id].owner].includes(getBearerUser(request));
      app.get(`/${name}`, (request, response) =>
        response.send(
          `<h1>List</h1>${Object.keys(records)
            .filter((id) => isAllowed(request, id))
            .map((id) => `<a href="/${name}/${id}/edit">Edit</a>`)
            .join('')}`,
        ),
      );
      app.get(`/${name}/:id/edit`, (request, response) => {
        const { id } = request.params;
        if (!records[id] || (name === 'guarded' && !isAllowed(request, id))) return response.sendStatus(404);
        response.send(`<form method=post><input name=title value="${records[id].title}"></form>`);
      });
    }
  });
  const { findings } = await withTester(
    app,
    { credentials: BEARER_CREDENTIALS, environment: 'production' },
    async ({ engine, scan, endpoints }) => {
      await engine.discover({ known: [], schemaUrls: [], budgetMs: 30_000 });
      return scan(endpoints, ['object-level-authorization']);
    },
  );
  expect(findings.map(formatFindingLocation)).toEqual(['GET /memos/{id}/edit id']);
}, 60_000);
