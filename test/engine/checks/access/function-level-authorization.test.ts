import {
  BEARER_CREDENTIALS,
  buildEndpoint,
  createTestApp,
  describeCheck,
  getBearerUser,
  withTester,
} from '../../../support/checks.ts';

function addRoutes(app, safe) {
  app.use((request, response, next) => (getBearerUser(request) ? next() : response.sendStatus(401)));
  const requireAdmin = (isEnforced) => (request, response, next) =>
    isEnforced && getBearerUser(request) !== 'admin' ? response.sendStatus(403) : next();
  const sendSales = (_request, response) => response.json({ revenue: 1200, best: 'copper kettle' });
  app.get('/admin/sales', requireAdmin(safe), sendSales);
  app.get('/admin/audit', requireAdmin(true), sendSales);
  app.get('/internal/rates', sendSales);
  app.get('/manage/people', requireAdmin(safe), (_request, response) =>
    response.json([{ username: 'admin', phone: '555 0100' }]),
  );
  // Like Django's admin and WordPress's: each page is granted separately, and linked for the roles that have it.
  app.get('/wp-admin/users', requireAdmin(true), sendSales);
  app.get(['/wp-admin/comments', '/wp-admin/ajax'], sendSales);
  app.get('/reports', requireAdmin(safe), sendSales);
  app.get('/catalogue', sendSales);
  app.get('/users/:name', sendSales);
  app.post('/admin/banners', requireAdmin(safe), (_request, response) => response.status(201).json({ id: 1 }));
  app.get('/admin/polite', (request, response) =>
    response.send(
      `<nav>${'Home Shop Help '.repeat(30)}</nav>${getBearerUser(request) === 'admin' ? 'Fine' : 'Access denied'}`,
    ),
  );
  app.post('/graphql', (request, response) =>
    response.json(
      (safe || request.body.query.includes('adminLog')) && getBearerUser(request) !== 'admin'
        ? { data: null, errors: [{ message: 'Forbidden' }] }
        : { data: { adminStats: { best: 'copper kettle' } } },
    ),
  );
}

describeCheck('function-level-authorization', {
  routes: addRoutes,
  setup: { credentials: BEARER_CREDENTIALS },
  endpoints: [
    buildEndpoint('GET /admin/sales'),
    buildEndpoint('GET /admin/audit'),
    buildEndpoint('GET /{a}/{b}', { path: { a: 'x', b: 'y' } }, { seenBy: { '': [{}] } }),
    buildEndpoint('GET /admin/polite'),
    buildEndpoint('GET /internal/rates'),
    buildEndpoint('GET /manage/people'),
    buildEndpoint('GET /wp-admin/users', {}, { seenBy: { admin: [{}] } }),
    buildEndpoint('GET /wp-admin/comments', {}, { seenBy: { admin: [{}], alice: [{}], bob: [{}] } }),
    buildEndpoint('GET /wp-admin/comments#view=spam', { query: { view: 'spam' } }, { seenBy: { admin: [{}] } }),
    buildEndpoint('GET /wp-admin/ajax'),
    buildEndpoint('POST /graphql#query.adminLog', {}, { graphql: 'query adminLog { adminLog { best } }' }),
    buildEndpoint('GET /reports', {}, { seenBy: { admin: [{}] } }),
    buildEndpoint('GET /catalogue', {}, { seenBy: { admin: [{}], bob: [{}] } }),
    buildEndpoint('GET /users/{name}', { path: { name: 'admin' } }, { seenBy: { admin: [{ name: 'admin' }] } }),
    buildEndpoint('POST /admin/banners', { json: { text: 'a' } }),
    buildEndpoint('POST /graphql#query.adminStats', {}, { graphql: 'query adminStats { adminStats { best } }' }),
  ],
  expectedFindings: [
    'GET /admin/sales',
    'GET /manage/people',
    'GET /reports (in-review)',
    'POST /admin/banners',
    'POST /graphql#query.adminStats',
  ],
  extraTests: (results) =>
    test('names the sibling route that refused the role', () => {
      expect(results.vulnerable.findings[0].evidence).toContain('refuses alice on the sibling route /admin/audit');
    }),
});

test('a stored proof without a sibling step still retests, whatever the other routes show', async () => {
  const createVariant = (safe) => createTestApp((app) => addRoutes(app, safe));
  await withTester(createVariant(false), { credentials: BEARER_CREDENTIALS }, async ({ scan, serve, engine }) => {
    const endpoints = [buildEndpoint('GET /admin/sales'), buildEndpoint('GET /admin/audit')];
    const [finding] = (await scan(endpoints, ['function-level-authorization'])).findings;
    const { sibling, siblingControl, ...assertion } = finding.proof.assertion;
    const steps = finding.proof.steps.filter(({ name }) => ![sibling, siblingControl].includes(name));
    const [endpoint] = (await scan(endpoints.slice(0, 1), [])).surface;
    const retest = () =>
      engine.retest({ finding: { ...finding, proof: { ...finding.proof, steps, assertion } }, endpoint });
    expect(await retest()).toMatchObject({ stillExists: true });
    serve(createVariant(true));
    expect(await retest()).toMatchObject({ stillExists: false });
  });
}, 60_000);
