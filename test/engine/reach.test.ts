import { DatabaseSync } from 'node:sqlite';
import * as fc from 'fast-check';
import { listCases } from '../../bench/reach/application.ts';
import { runReachCases } from '../../bench/reach/scan.ts';
import { createTestApp, formatFindingLocation, withTester } from '../support/checks.ts';
import { discoverSite, generateToken, getRequestCookie, useTestSites } from '../support/site.ts';

const serve = useTestSites();
const database = new DatabaseSync(':memory:');
database.exec(`create table cities (name text); insert into cities values ('Oslo')`);
const findCities = (name) => JSON.stringify(database.prepare(`select * from cities where name = '${name}'`).all());
const renderForm = (action, fields) => `<form method="post" action="${action}">${fields}<button>Next</button></form>`;

/** Discovers `app` and returns the locations of its SQL injections, after checking that each still retests. */
function findInjections(routes, environment = 'disposable') {
  return withTester(createTestApp(routes), { environment }, async ({ engine, endpoints, scan }) => {
    await engine.discover({ known: [], schemaUrls: [], budgetMs: 50_000 });
    const { findings } = await scan([...endpoints], ['sql-injection']);
    for (const finding of findings) {
      const endpoint = endpoints.find(
        ({ method, path }) => method === finding.endpoint.method && path === finding.endpoint.path,
      );
      expect(await engine.retest({ finding, endpoint })).toMatchObject({ stillExists: true });
    }
    return findings.map(formatFindingLocation).sort();
  });
}

test('a seeded sample of checks, insertion points and CSRF tokens is found, and its curl commands work', async () => {
  // Every insertion point once, with a random check and kind of token.
  const cases = await Array.fromAsync(
    Map.groupBy(listCases(false), ({ location }) => location.id).values(),
    async (group, index) =>
      (await fc.sample(fc.constantFrom(...group), { seed: index, numRuns: 1, unbiased: true }))[0],
  );
  // Here the payload's URL starts its line of the body.
  const shortBodyCase = listCases(false).find(
    ({ sink, location }) => sink.name === 'url' && location.id === 'multipart',
  );
  const results = await runReachCases([...cases, shortBodyCase]);
  expect(
    results
      .filter(({ isCurlWorking, isFoundOnSafeTwin }) => !isCurlWorking || isFoundOnSafeTwin)
      .map(({ name }) => name),
  ).toEqual([]);
}, 240_000);

test('links with other parameters, sibling forms, cookies and fields that equal a cookie are all probed', async () => {
  const visitor = generateToken();
  const locations = await findInjections((app) => {
    app.get('/', (_request, response) =>
      response.cookie('visitor', visitor).send(
        `<a href="/x?a=1">A</a><a href="/x?b=Oslo">B</a><a href="/order">Order</a><a href="/meta">Meta</a>
        ${renderForm('/y', '<input name="note">')}${renderForm('/y', '<input name="city">')}
        ${renderForm('/visit', `<input type="hidden" name="visitor" value="${visitor}"><input name="note">`)}`,
      ),
    );
    app.get('/x', ({ query }, response) => response.send(query.a ? 'A' : findCities(query.b)));
    app.post('/y', ({ body }, response) => response.send(body.note ? 'Noted' : findCities(body.city)));
    app.post('/visit', ({ body }, response) => response.send(findCities(body.visitor)));
    app.get('/order', (_request, response) =>
      response
        .cookie('warehouse', 'north-warehouse')
        .send(renderForm('/ship', '<input type="hidden" name="from" value="north-warehouse"><input name="note">')),
    );
    app.post('/ship', (request, response) =>
      response.send(
        findCities(decodeURIComponent(getRequestCookie(request, 'warehouse'))) + findCities(request.body.from),
      ),
    );
    app.get('/meta', (_request, response) =>
      response.send(
        `<meta name="_csrf" content="${visitor}x"><meta name="_csrf_header" content="X-Guard">${renderForm('/spring', '<input name="city">')}`,
      ),
    );
    app.post('/spring', (request, response) =>
      request.get('x-guard') === `${visitor}x`
        ? response.send(findCities(request.body.city))
        : response.sendStatus(403),
    );
  });
  expect(locations).toEqual([
    'GET /x b',
    'POST /ship from',
    'POST /ship warehouse',
    'POST /spring city',
    'POST /visit visitor',
    'POST /y city',
  ]);
}, 120_000);

test('on staging, the second step of a form is probed with the state of the first', async () => {
  const drafts = new Set();
  const locations = await findInjections((app) => {
    app.get('/', (_request, response) => response.send(renderForm('/trips/new', '<input name="title">')));
    app.post('/trips/new', (_request, response) => {
      const state = generateToken();
      drafts.add(state);
      response.send(
        renderForm('/trips/step-two', `<input type="hidden" name="state" value="${state}"><input name="city">`),
      );
    });
    app.post('/trips/step-two', ({ body }, response) =>
      drafts.delete(body.state) ? response.send(findCities(body.city)) : response.sendStatus(409),
    );
  }, 'staging');
  expect(locations).toEqual(['POST /trips/step-two city']);
}, 120_000);

test('two discoveries of a changed application keep the same keys', async () => {
  let html = `${renderForm('/me', '<input name="mail"><input name="phone">')}${renderForm('/api?action=note', '<input name="text">')}<a href="/?page=find&q=a">Find</a>`;
  const { origin } = await serve((app) => app.get('/', (_request, response) => response.send(html)));
  const before = await discoverSite({ origin });
  html = `${html.replace('<input name="mail">', '$&<input name="fax">')}${renderForm('/me', '<input name="photo">')}${renderForm('/api?action=tag', '<input name="text">')}`;
  for (const known of [[], [...before.endpoints.values()]]) {
    const { names, endpoints } = await discoverSite({ origin, known });
    expect(names).toEqual([...before.names, 'POST /api#action=tag'].sort());
    expect(endpoints.get('POST /me').recipe.alternatives).toHaveLength(1);
  }
});
