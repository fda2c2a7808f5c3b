import { execFile } from 'node:child_process';
import { DatabaseSync } from 'node:sqlite';
import { promisify } from 'node:util';
import { renderCurl } from '../../http/curl.ts';
import { importTestSchema } from '../importers/helpers.ts';
import {
  BEARER_CREDENTIALS,
  buildEndpoint,
  createTestApp,
  formatFindingLocation,
  getBearerUser,
  withTester,
} from '../support/checks.ts';

const SQL = ['sql-injection'];
const search = buildEndpoint('GET /search', { query: { q: 'tea' } });
const isAttack = (request) => /['"<]/.test(decodeURIComponent(request.url));

/** A search with an SQL injection, behind `middleware`. */
const createShop = (middleware = (_request, _response, next) => next(), sanitize = (q) => q) =>
  createTestApp((app) => {
    app.use(middleware).get('/', (_request, response) => response.send('Home'));
    app.all('/search', ({ query, body }, response) => {
      try {
        response.json(
          new DatabaseSync(':memory:')
            .prepare(`SELECT 'found it' WHERE 'tea' = '${sanitize(query.q ?? body.q)}'`)
            .all(),
        );
      } catch (error) {
        response.status(500).send(error.message);
      }
    });
  });
const respondWhen = (predicate, respond) => (request, response, next) =>
  predicate(request) ? respond(response, request) : next();

test('what could not be tested is named, and is incomplete unless someone chose to leave it out', async () => {
  await withTester(createShop(), { disallowedActions: 'Stay out of /billing' }, async ({ scan, serve }) => {
    async function getCoverage(middleware, scannedEndpoint = search) {
      serve(createShop(middleware));
      const { results, gaps } = await scan([scannedEndpoint], SQL);
      return [
        results[0].tested,
        ...gaps.map(({ incomplete, reason }) => `${incomplete ? 'incomplete' : 'left out'}: ${reason}`),
      ];
    }
    const matching = (pattern) => expect.stringMatching(pattern);
    const respondStatus =
      (code, text = '') =>
      (response) =>
        response.status(code).send(text);
    const isSearchRequest = ({ path }) => path === '/search';
    let requestCount = 0;

    expect(await getCoverage(undefined)).toEqual([true]);
    expect(await getCoverage(undefined, buildEndpoint('GET /billing', { query: { q: 'a' } }))).toEqual([
      false,
      matching(/^left out: .*disallowedActions/),
    ]);
    expect(await getCoverage(undefined, buildEndpoint('POST /logout'))).toEqual([
      false,
      matching(/^left out: .*signs out/),
    ]);
    expect(await getCoverage(respondWhen(isSearchRequest, respondStatus(401)))).toEqual([
      false,
      matching(/^left out: Every role/),
    ]);
    expect(await getCoverage(respondWhen(isSearchRequest, respondStatus(403)))).toEqual([
      false,
      matching(/^left out: No role/),
    ]);
    expect(await getCoverage(respondWhen(() => true, respondStatus(403)))).toEqual([
      false,
      matching(/^incomplete: .*GET \/ returned status 403/),
    ]);
    expect(await getCoverage(respondWhen(isSearchRequest, respondStatus(403, 'Request blocked')))).toEqual([
      false,
      matching(/^incomplete: A WAF/),
    ]);
    expect(await getCoverage(respondWhen(isAttack, respondStatus(403)))).toEqual([
      true,
      matching(/^incomplete: A WAF blocked probes/),
    ]);
    expect(await getCoverage(respondWhen(isAttack, (response) => response.destroy()))).toEqual([
      true,
      matching(/^incomplete: A WAF/),
    ]);
    // The application's own 403 for one parameter value is not a WAF block.
    expect(await getCoverage(respondWhen(({ query }) => query.q !== 'tea', respondStatus(403)))).toEqual([true]);
    expect(await getCoverage(respondWhen(() => ++requestCount > 2, respondStatus(502)))).toEqual([
      false,
      matching(/^incomplete: .*became unavailable.*502/),
    ]);
  });
});

test.each([
  ['production', false],
  [null, true],
])('in the environment %s a write is not sent, and incomplete is %s', async (environment, incomplete) => {
  await withTester(createShop(), { environment }, async ({ scan }) => {
    const { gaps, requests } = await scan([buildEndpoint('POST /search', { form: { q: 'tea' } })]);
    expect(gaps).toMatchObject([
      { item: 'POST /search', code: incomplete ? 'environment-not-set' : 'write-not-allowed', incomplete },
    ]);
    expect(requests.filter(({ method, response }) => method === 'POST' && response.outcome === 'reply')).toEqual([]);
  });
});

test('a server that closes keep-alive connections loses no finding', async () => {
  const usedSockets = new WeakSet();
  const dropsOnReuse = ({ socket }, response, next) => {
    if (usedSockets.has(socket)) return response.destroy();
    usedSockets.add(socket);
    next();
  };
  await withTester(createShop(), {}, async ({ scan, serve, server, gateway, origin }) => {
    // Fills the pool, so that a plain second try would meet another dead connection.
    server.on('request', ({ socket }) => usedSockets.add(socket));
    const home = { method: 'GET', url: `${origin}/`, headers: [], role: null, purpose: 'check' };
    const pendingResponses = [];
    serve(
      (_request, response) =>
        pendingResponses.push(response) === 40 && pendingResponses.map((pending) => pending.end()),
    );
    await Promise.all(Array.from({ length: 40 }, () => gateway.send(home)));
    serve(createShop(dropsOnReuse));
    const { findings, gaps } = await scan([search], SQL);
    expect([findings.map(formatFindingLocation), gaps]).toEqual([['GET /search q'], []]);
  });
});

test('an optional field whose generated value is rejected does not hide the others', async () => {
  const schema = { required: ['q'], properties: { q: { example: 'tea' }, folderId: { type: 'integer' } } };
  const paths = { '/search': { post: { requestBody: { content: { 'application/json': { schema } } } } } };
  const noSuchDirectory = respondWhen(
    ({ body }) => body?.folderId !== undefined,
    (response) => response.sendStatus(422),
  );
  await withTester(createShop(noSuchDirectory), {}, async ({ scan }) => {
    const { findings, gaps } = await scan(importTestSchema({ openapi: '3.1.0', paths }).endpoints, SQL);
    expect([findings.map(formatFindingLocation), gaps]).toEqual([['POST /search q'], []]);
  });
});

test('a proof uses the least privileged role that has access, which sets the CVSS privileges', async () => {
  await withTester(createShop(), { credentials: BEARER_CREDENTIALS }, async ({ scan, serve }) => {
    async function scanWithAccessFor(userNames) {
      const isDenied = (request) => request.path === '/search' && !userNames.includes(getBearerUser(request));
      serve(createShop(respondWhen(isDenied, (response) => response.sendStatus(403))));
      const linkedForAdmin = buildEndpoint('GET /search', { query: { q: 'tea' } }, { seenBy: { admin: [{}] } });
      const [{ proof, cvss, severity }] = (await scan([linkedForAdmin], SQL)).findings;
      return [proof.sessions.map(({ role }) => role), /PR:\w/.exec(cvss.vector)[0], cvss.score, severity];
    }
    expect(await scanWithAccessFor(['admin'])).toEqual([['admin'], 'PR:H', 7.2, 'high']);
    expect(await scanWithAccessFor(['admin', 'bob'])).toEqual([['bob'], 'PR:L', 8.8, 'high']);
    expect(await scanWithAccessFor(['admin', 'bob', undefined])).toEqual([[], 'PR:N', 9.8, 'critical']);
  });
});

test('a PUT is tested on an object that the run creates, and so is its proof', async () => {
  const db = new DatabaseSync(':memory:');
  db.exec(`CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT); INSERT INTO notes VALUES (1, 'somebody’s')`);
  const notes = createTestApp((app) => {
    app.post('/notes', ({ body }, response) =>
      response.status(201).json(db.prepare('INSERT INTO notes (text) VALUES (?) RETURNING id').get(body.text)),
    );
    app.put('/notes/:id', ({ body, params }, response) =>
      response.json(db.prepare(`UPDATE notes SET text = '${body.text}' WHERE id = ? RETURNING id`).get(params.id)),
    );
  });
  await withTester(notes, { environment: 'staging' }, async ({ scan }) => {
    const json = { text: 'Buy tea' };
    const { findings } = await scan(
      [buildEndpoint('POST /notes', { json }), buildEndpoint('PUT /notes/{id}', { path: { id: '1' }, json })],
      SQL,
    );
    expect(findings.map(formatFindingLocation)).toEqual(['PUT /notes/{id} text']);
    expect(findings[0].proof.steps.slice(0, 2)).toMatchObject([
      { method: 'POST' },
      { url: expect.stringMatching(/__assay_own1__$/) },
    ]);
    expect(db.prepare('SELECT text FROM notes WHERE id = 1').get().text).toBe('somebody’s');
  });
});

test('a run that exhausts its request budget reports incomplete coverage', async () => {
  await withTester(createShop(), { maxRequests: 3 }, async ({ scan }) => {
    expect((await scan([search], SQL)).gaps).toMatchObject([{ incomplete: true }]);
  });
});

test('a retest detects a partial fix, and gives no verdict on an unhealthy application', async () => {
  await withTester(createShop(), { credentials: BEARER_CREDENTIALS }, async ({ engine, scan, serve, server }) => {
    const { findings, surface } = await scan([search], SQL);
    expect(findings.map(formatFindingLocation)).toEqual(['GET /search q']);
    const env = { PATH: process.env.PATH, ALICE_AUTHORIZATION: 'Bearer token-of-alice' };
    const { stdout } = await promisify(execFile)('bash', ['-c', renderCurl(findings[0].proof)], { env });
    expect(stdout).toContain(findings[0].observations[0].mark);

    function runRetest(app) {
      serve(app);
      return engine.retest({ finding: findings[0], endpoint: surface[0] });
    }
    const noVerdict = { stillExists: null, error: expect.any(String) };
    expect(await runRetest(createShop(undefined, (q) => q.replace(/'$/, '')))).toMatchObject({
      stillExists: true,
      evidence: expect.stringContaining('another one does'),
    });
    expect(await runRetest(createShop(undefined, (q) => q.replaceAll("'", "''")))).toMatchObject({
      stillExists: false,
      confidence: 'high',
    });
    expect(await runRetest(createShop(respondWhen(isAttack, (response) => response.sendStatus(400))))).toMatchObject({
      stillExists: false,
    });
    expect(await runRetest(createShop(respondWhen(isAttack, (response) => response.sendStatus(403))))).toMatchObject(
      noVerdict,
    );
    for (const status of [404, 500, 503, 401]) {
      expect(await runRetest(createShop((_request, response) => response.sendStatus(status)))).toMatchObject(noVerdict);
    }
    server.close().closeAllConnections();
    expect(await runRetest(createShop())).toMatchObject(noVerdict);
  });
});

test('a plan ranks endpoints by risk and describes what will be tested', async () => {
  await withTester(createShop(), {}, async ({ engine, origin, requests }) => {
    const surface = [
      buildEndpoint('GET /logo.png', {}, { type: 'asset' }),
      buildEndpoint('GET /about'),
      search,
      buildEndpoint('POST /admin/users/{id}', { path: { id: '1' } }, { authRequired: true }),
    ];
    const plans = await engine.plan({ surface: surface.map((spec) => ({ ...spec, origin })) });
    const scores = plans.map(({ riskScore }) => riskScore);
    expect(scores).toEqual([...new Set(scores)].toSorted((a, b) => a - b));
    expect(plans[0].objectives).toEqual([]);
    expect(plans[2].objectives).toContainEqual({ checkId: 'sql-injection', text: 'Test q for SQL injection' });
    expect(requests).toEqual([]);
  });
});

test('a sign-in is probed under a name that belongs to no account', async () => {
  await withTester(createShop(), {}, async ({ scan }) => {
    const { requests } = await scan(
      [buildEndpoint('POST /search', { form: { q: 'admin', pass: 'x' } }, { type: 'auth-endpoint' })],
      SQL,
    );
    expect(requests.length).toBeGreaterThan(5);
    expect(requests.filter(({ body }) => atob(body ?? '').includes('admin'))).toEqual([]);
  });
});
