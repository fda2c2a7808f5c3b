import { PASSWORD_CREDENTIAL, TOKEN_CREDENTIAL } from '../../bench/faults/application.ts';
import { runFaultCases, startFixture } from '../../bench/faults/scan.ts';

let fixture: Awaited<ReturnType<typeof startFixture>>;
let undisturbed: Awaited<ReturnType<typeof fixture.scan>>;
const buildSchedule = (fault, startIndex = 0, length = null) => ({ fault, startIndex, length });
const listReasons = ({ gaps }) => [...new Set(gaps.map(({ reason }) => reason))];

beforeAll(async () => {
  fixture = await startFixture();
  undisturbed = await fixture.scan();
});
afterEach(() => {
  fixture.state.intercept = undefined;
});
afterAll(() => fixture[Symbol.dispose]());

describe('a scan', () => {
  test('is complete although every page has a token and a clock', () => {
    expect([undisturbed.findings.size, undisturbed.gaps]).toEqual([4, []]);
  });

  test('is complete although the reference page changes with every request', async () => {
    let rowCount = 0;
    fixture.state.intercept = ({ url, headers }, response, next) =>
      url === '/account/orders?q=tea' && headers.authorization
        ? response.send(`<ul>${'<li>Record</li>'.repeat((++rowCount) ** 3)}</ul>`)
        : next();
    const { findings, gaps } = await fixture.scan();
    expect([findings.size, gaps, rowCount > 3]).toEqual([4, [], true]);
  });

  test.each([
    ['maintenance', /unavailable: GET \/ returned a maintenance page/],
    ['not-found', /unavailable: GET \/ returned status 404/],
    ['bad-request', /unavailable: GET \/ returned status 400/],
    ['bad-gateway', /unavailable: GET \/ returned status 502/],
    ['expired-token', /alice reached nothing .* status 403.*expired/],
  ])('that starts during the fault %s is incomplete, with the cause', async (fault, cause) => {
    expect(listReasons(await fixture.scan(buildSchedule(fault)))).toEqual([expect.stringMatching(cause)]);
  });

  test.each([0, 12])('signs in again when the session ends at request %i with a redirect to /', async (index) => {
    const { findings, gaps } = await fixture.scan(buildSchedule('lost-session', index), [PASSWORD_CREDENTIAL]);
    expect([findings.size, gaps]).toEqual([4, []]);
  });

  test('waits and repeats its work after a maintenance page', async () => {
    const { findings, gaps } = await fixture.scan(buildSchedule('maintenance', 12, 10));
    expect([findings.size, gaps]).toEqual([4, []]);
  });

  test.each([404, 502, 429])('repeats the only request that received status %i', async (status) => {
    let hasFailed = false;
    fixture.state.intercept = ({ path }, response, next) => {
      if (path !== '/stock' || hasFailed) return next();
      hasFailed = true;
      response.sendStatus(status);
    };
    // `/stock` is the last candidate for a reference, so its first request is the baseline.
    const { findings, results } = await fixture.scan();
    expect([findings.size, results.flatMap(({ notTested }) => notTested)]).toEqual([4, []]);
  });

  test('reports a role with an expired token beside a working role', async () => {
    const expiredCredential = { role: 'bob', type: 'bearer', token: 'expired-token-of-bob' } as const;
    fixture.state.intercept = ({ path, headers }, response, next) =>
      path.startsWith('/account') && !headers.authorization?.includes('alice') ? response.sendStatus(403) : next();
    const { findings, gaps } = await fixture.scan(undefined, [expiredCredential, TOKEN_CREDENTIAL]);
    expect([findings.size, gaps]).toMatchObject([4, [{ item: 'Role bob', code: 'sign-in-failed' }]]);
  });

  test.each([
    ['not-found', /became unavailable: GET \/ returned status 404/],
    ['lost-session', /session of the role alice is no longer accepted/],
  ])('is incomplete when the fault %s begins in mid-run and stays', async (fault, cause) => {
    expect(listReasons(await fixture.scan(buildSchedule(fault, 12)))).toEqual([expect.stringMatching(cause)]);
  });

  test.each([
    ['bad-request', 1],
    ['bad-request', 3],
    ['empty', 3],
  ])(
    'is incomplete when the fault %s begins at request %i, while the references are selected',
    async (fault, index) => {
      expect(listReasons(await fixture.scan(buildSchedule(fault, index)))).toEqual([
        expect.stringMatching(/unavailable: GET \/ returned/),
      ]);
    },
  );

  test('does not count an endpoint as tested if its checks could not connect', async () => {
    let stockRequestCount = 0;
    // The baseline of each attempt succeeds.
    fixture.state.intercept = ({ path, query }, response, next) => {
      if (path !== '/stock') return next();
      stockRequestCount = query.q === 'tea' && stockRequestCount > 30 ? 0 : stockRequestCount + 1;
      return stockRequestCount > 1 ? response.destroy() : next();
    };
    expect((await fixture.scan()).results.map(({ tested }) => tested)).toEqual([true, false, true, true]);
  });
});

describe.each([
  ['with', (finding) => finding],
  ['without', (finding) => ({ ...finding, proof: { ...finding.proof, signatures: undefined } })],
])('a retest of a proof %s response signatures', (_name, convertFinding) => {
  const retest = (path, schedule?) => fixture.retest(convertFinding(undisturbed.findings.get(path)), schedule);
  const noVerdict = { stillExists: null, error: expect.any(String) };

  test.each(['maintenance', 'empty', 'error-redirect', 'not-found', 'lost-session', 'expired-token'])(
    'gives no verdict during the fault %s',
    async (fault) => {
      for (const path of ['/account/orders', '/account/invoices'])
        expect(await retest(path, buildSchedule(fault))).toMatchObject(noVerdict);
    },
  );

  test('gives no verdict under a maintenance page in another language', async () => {
    fixture.state.intercept = (_request, response) => response.send('<h1>Wartungsarbeiten</h1>');
    expect(await retest('/search')).toMatchObject(noVerdict);
  });

  test('follows a moved route', async () => {
    fixture.state.intercept = ({ path, url }, response, next) =>
      path === '/stock' ? response.redirect(301, `/v2${url}`) : next();
    expect(await retest('/stock')).toMatchObject({ stillExists: true });
  });

  test.each(['/search', '/stock', '/account/orders'])('says fixed after %s was removed', async (removedPath) => {
    fixture.state.intercept = ({ path }, response, next) => (path === removedPath ? response.sendStatus(404) : next());
    expect(await retest(removedPath)).toMatchObject({ stillExists: false, evidence: expect.stringMatching(/removed/) });
  });

  test('gives no verdict after the row behind a blind injection was deleted', async () => {
    fixture.database.exec('BEGIN; DELETE FROM products');
    const verdict = await retest('/stock').finally(() => fixture.database.exec('ROLLBACK'));
    expect(verdict).toMatchObject({ stillExists: null, error: expect.stringMatching(/no longer finds the record/) });
  });
});

describe('a retest of a route with a record id', () => {
  const buildEndpoint = (path: string) => ({
    ...fixture.surface[0],
    path,
    recipe: {
      inputs: [
        ...(path.includes('{') ? [{ position: 'path', name: 'id', value: '7' }] : []),
        ...fixture.surface[0].recipe.inputs,
      ],
    },
  });

  test.each([
    ['/orders/{id}/export', '/orders/{id}', ['/orders/7'], false],
    ['/orders/{id}/export', '/orders/{id}', [], null],
    ['/orders/{id}', '/orders', [], false],
    ['/orders/{id}', '/orders', ['/orders'], null],
  ])('%s beside %s, of which %j remain, gives stillExists %s', async (path, relatedPath, livePaths, stillExists) => {
    const original = undisturbed.findings.get('/search');
    const steps = original.proof.steps.map((step) => ({
      ...step,
      url: step.url.replace('/search', path.replace('{id}', '7')),
    }));
    const finding = { ...original, endpoint: { method: 'GET', path }, proof: { ...original.proof, steps } };
    fixture.state.intercept = (request, response, next) =>
      livePaths.includes(request.path) ? response.send('<h1>Order</h1>') : next();
    fixture.surface.push(...([path, relatedPath].map(buildEndpoint) as typeof fixture.surface));
    const verdict = await fixture.retest(finding as typeof original).finally(() => fixture.surface.splice(-2));
    expect(verdict).toMatchObject({ stillExists });
  });
});

test('under a random fault, a scan finds everything or is incomplete, and no retest says fixed', async () => {
  const cases = await runFaultCases(4, 1);
  expect(cases).toHaveLength(4);
  expect(cases.filter(({ outcome, isRetestFixed }) => outcome === 'missed' || isRetestFixed)).toEqual([]);
}, 120_000);
