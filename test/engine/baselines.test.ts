import { DatabaseSync } from 'node:sqlite';
import { buildEndpoint, createTestApp, formatFindingLocation, withTester } from '../support/checks.ts';

const SQL = ['sql-injection'];
const search = buildEndpoint('GET /search', { query: { q: 'tea' } }, { type: 'api-endpoint' });
const createSite = (addRoutes) =>
  createTestApp((app) => {
    app.get('/', (_request, response) => response.send('<h1>Home of the tea shop</h1>'));
    addRoutes(app);
  });
const createSearchSite = (status, body) =>
  createSite((app) => app.all('/search', (_request, response) => response.status(status).send(body)));
const summarizeScan = ({ results, gaps }) => [results[0].tested, ...gaps.map(({ code }) => code)];

test('an endpoint is tested only if its baseline is accepted, and its gap names the cause', async () => {
  const credentials = [{ role: 'alice', type: 'bearer', token: 'token-of-alice' }];
  await withTester(
    createSite(() => {}),
    {},
    async ({ scan, serve }) => {
      const cases = [
        [createSearchSite(200, { rows: [] }), [true]],
        [createSite(() => {}), [false, 'route-not-found']],
        [createSearchSite(404, { error: 'No such tea' }), [false, 'resource-not-found']],
        [createSearchSite(405, 'No'), [false, 'route-not-found']],
        [createSearchSite(400, 'Bad request'), [false, 'request-rejected']],
        [createSearchSite(500, 'Failed'), [false, 'server-error']],
        [createSearchSite(200, ''), [false, 'generic-response']],
        [createSearchSite(200, '<h1>Down for maintenance</h1>'), [false, 'generic-response']],
        [createSite((app) => app.use((_request, response) => response.send('Welcome'))), [false, 'generic-response']],
        [createSite((app) => app.use((_request, response) => response.redirect('/'))), [false, 'generic-response']],
        [
          createSearchSite(200, '<form><input name=user><input type=password name=p></form>'),
          [false, 'sign-in-required'],
        ],
        [createSearchSite(419, 'Page expired'), [false, 'csrf-token-rejected']],
        [createSearchSite(403, 'CSRF verification failed'), [false, 'csrf-token-rejected']],
        [createSearchSite(429, 'Slow down'), [false, 'rate-limited']],
      ];
      for (const [app, expected] of cases) {
        serve(app);
        expect(summarizeScan(await scan([search], SQL))).toEqual(expected);
      }
    },
  );
  await withTester(createSearchSite(403, { detail: 'Token expired' }), { credentials }, async ({ scan }) => {
    expect(summarizeScan(await scan([{ ...search, authRequired: true }], SQL))).toEqual([false, 'sign-in-failed']);
  });
}, 60_000);

test('a rejected baseline gets only screening probes, and a validation page is a rejection', async () => {
  const form = (error = '') => `<form method=post><div>${error}<input name=title></div></form>`;
  const app = createSite((routes) => {
    routes.get('/search', (_request, response) => response.sendStatus(400));
    routes.get('/notes', (_request, response) => response.send(form()));
    routes.post('/notes', (_request, response) => response.send(form('<p class="error">This title is invalid</p>')));
  });
  await withTester(app, {}, async ({ scan, origin }) => {
    // The baseline, its repetition after the reference request has matched, and two probes.
    const { requests } = await scan([search], ['sql-injection', 'command-injection', 'template-injection']);
    expect(requests.filter(({ url, purpose }) => purpose === 'check' && url.includes('/search'))).toHaveLength(4);
    const note = buildEndpoint('POST /notes', { form: { title: 'a' } }, { formPage: `${origin}/notes` });
    expect(summarizeScan(await scan([note], SQL))).toEqual([false, 'request-rejected']);
  });
});

test('an injection behind an invented id or a sign-in form is still found', async () => {
  const respondWithRow = (getValue, missingStatus) => (request, response, next) => {
    try {
      const row = new DatabaseSync(':memory:').prepare(`SELECT 1 WHERE 'known' = '${getValue(request)}'`).get();
      if (row) response.json(row);
      else missingStatus ? response.status(missingStatus).send('No match') : next();
    } catch (error) {
      response.status(500).send(error.message);
    }
  };
  const app = createSite((routes) => {
    routes.get(
      '/teas/:id',
      respondWithRow(({ params }) => params.id, 404),
    );
    routes.get(
      '/cups/:id',
      respondWithRow(({ params }) => params.id, 0),
    );
    routes.post(
      '/login',
      respondWithRow(({ body }) => body.user, 401),
    );
  });
  await withTester(app, {}, async ({ scan }) => {
    const { findings, gaps } = await scan(
      [
        buildEndpoint('GET /teas/{id}', { path: { id: 'x' } }),
        buildEndpoint('GET /cups/{id}', { path: { id: 'x' } }),
        buildEndpoint('POST /login', { form: { user: 'x' } }, { type: 'auth-endpoint' }),
      ],
      SQL,
    );
    expect(findings.map(formatFindingLocation)).toEqual(['GET /teas/{id} id', 'GET /cups/{id} id', 'POST /login user']);
    expect(gaps.map(({ code }) => code)).toEqual(['resource-not-found', 'route-not-found']);
  });
});

test('a response of 11 MB leaves an incomplete gap', async () => {
  await withTester(createSearchSite(200, 'tea '.repeat(11 * 2 ** 18)), {}, async ({ scan }) => {
    const { gaps } = await scan([search], ['header-injection']);
    expect(gaps).toMatchObject([{ code: 'response-truncated', incomplete: true }]);
  });
}, 60_000);
