import {
  BEARER_CREDENTIALS,
  buildEndpoint,
  createTestApp,
  describeCheck,
  getBearerUser,
  withTester,
} from '../../../support/checks.ts';

function addRoutes(app, safe) {
  const requireUser = (isEnforced) => (request, response, next) =>
    isEnforced && !getBearerUser(request) ? response.sendStatus(401) : next();
  const createJsonHandler = (json) => (_request, response) => response.json(json);
  app.get('/invoices', requireUser(safe), createJsonHandler([{ customer: 'Carol Doe', total: 30 }]));
  app.get('/colours', requireUser(safe), createJsonHandler(['dark green', 'light blue']));
  app.get('/admin/people', requireUser(safe), createJsonHandler([{ name: 'Carol Doe', email: 'carol@example.com' }]));
  app.get(['/notes', '/colours/1', '/topics/1', '/user'], requireUser(true), createJsonHandler({ text: 'green tea' }));
  // Like Gitea's: public routes under a schema's global `security`.
  app.get('/users/search', createJsonHandler({ data: [{ login: 'alice', email: 'alice@noreply.test' }] }));
  app.get('/repos/search', createJsonHandler({ data: [{ owner: { login: 'alice' }, name: 'notes', private: false }] }));
  app.get('/repos/:name', createJsonHandler({ owner: { login: 'alice' }, description: 'sample code' }));
  app.get('/topics', createJsonHandler([]));
  app.post('/notes', requireUser(safe), (_request, response) => response.status(201).json({ id: 1 }));
  app.post('/graphql', (request, response) =>
    response.json(
      safe && !getBearerUser(request)
        ? { data: { orders: null }, errors: [{ message: 'Nope' }] }
        : { data: { orders: [{ item: 'copper kettle', customer: 'Carol Doe' }] } },
    ),
  );
  app.get('/receipts/1', requireUser(safe), createJsonHandler({ owner: 'alice', item: 'copper kettle' }));
  app.get('/payments/methods', createJsonHandler({ methods: ['by card', 'in cash'] }));
  app.get('/admin/members', requireUser(safe), (_request, response) =>
    response.send('<p>ann@a.test, ben@b.test, cy@c.test'),
  );
  app.get('/health', createJsonHandler({ state: 'all fine' }));
  app.get('/admin/theme', createJsonHandler({ colour: 'dark green' }));
  app.get('/feed', (request, response) => response.json(getBearerUser(request) ? ['a private post', 'another'] : []));
  app.get('/soft', (request, response) =>
    response.json(getBearerUser(request) ? { a: 'b c' } : { error: 'Who are you?' }),
  );
  app.get('/{*rest}', (_request, response) => response.send('<div id="app">Loading the shop</div>'));
}

const buildAuthenticatedEndpoint = (requestLine, inputs = {}, options = {}) =>
  buildEndpoint(requestLine, inputs, { authRequired: true, ...options });

describeCheck('missing-authentication', {
  routes: addRoutes,
  setup: { credentials: BEARER_CREDENTIALS },
  endpoints: [
    ...['invoices', 'colours', 'health', 'feed', 'soft', 'orders'].map((path) =>
      buildAuthenticatedEndpoint(`GET /${path}`),
    ),
    ...['notes', 'user', 'users/search', 'repos/search', 'topics'].map((path) =>
      buildAuthenticatedEndpoint(`GET /${path}`),
    ),
    ...['colours', 'topics'].map((path) => buildAuthenticatedEndpoint(`GET /${path}/{id}`, { path: { id: '1' } })),
    buildAuthenticatedEndpoint('GET /repos/{name}', { path: { name: 'invoices' } }),
    buildAuthenticatedEndpoint('POST /notes', { json: { text: 'a' } }),
    buildAuthenticatedEndpoint('POST /graphql#query.orders', {}, { graphql: 'query orders { orders { item } }' }),
    buildEndpoint('GET /admin/people'),
    ...['admin/theme', 'admin/members', 'receipts/1', 'payments/methods'].map((path) => buildEndpoint(`GET /${path}`)),
  ],
  expectedFindings: [
    'GET /invoices',
    'GET /colours (in-review)',
    'GET /receipts/1',
    'GET /admin/members (in-review)',
    'POST /notes',
    'POST /graphql#query.orders',
    'GET /admin/people',
  ],
});

test('with no role configured, a retest accepts a new sign-in requirement as the fix', async () => {
  const createVariant = (safe) => createTestApp((app) => addRoutes(app, safe));
  await withTester(createVariant(false), {}, async ({ scan, serve, engine }) => {
    const { findings, surface } = await scan([buildEndpoint('GET /admin/people')], ['missing-authentication']);
    serve(createVariant(true));
    expect(await engine.retest({ finding: findings[0], endpoint: surface[0] })).toMatchObject({ stillExists: false });
  });
}, 60_000);
