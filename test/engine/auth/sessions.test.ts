import {
  addFormLogin,
  addTokenLogin,
  buildPasswordCredential,
  getRequestCookie,
  useTestSites,
  withClient,
} from '../../support/site.ts';
import { waitUntil } from '../../support/wait.ts';

const serve = useTestSites();
const runConcurrently = (count, work) => Promise.all(Array.from({ length: count }, (_, index) => work(index)));
const withAliceClient = (site, work) =>
  withClient({ origin: site.origin, credentials: [buildPasswordCredential('alice')] }, work);
const respondHello = (request, response) => response.send(`Hello ${request.user}`);

test('no request of a role is sent before its slow sign-in, and concurrent requests share that sign-in', async () => {
  const release = Promise.withResolvers();
  const site = await serve((app) =>
    app.get('/page/:n', addFormLogin(app, { delay: () => release.promise }).guard, respondHello),
  );
  await withAliceClient(site, async ({ get }) => {
    const responses = runConcurrently(20, (n) => get(`/page/${n}`, 'alice'));
    await waitUntil(() => site.count('POST /login') > 0);
    expect(site.hits.filter((hit) => hit.includes('/page'))).toEqual([]);
    release.resolve();
    expect(new Set((await responses).map(({ text }) => text))).toEqual(new Set(['Hello alice']));
  });
  expect(site.count('POST /login')).toBe(1);
});

test('a session that keeps expiring is renewed once each time, and every lost request is repeated', async () => {
  const site = await serve();
  const { guard, sessions } = addFormLogin(site.app);
  site.app.get('/page/:n', guard, respondHello);
  await withAliceClient(site, async ({ get }) => {
    for (let round = 0; round < 6; round++) {
      const responses = await runConcurrently(10, (n) => get(`/page/p${round}x${n}`, 'alice'));
      expect(new Set(responses.map(({ text }) => text))).toEqual(new Set(['Hello alice']));
      sessions.clear();
    }
  });
  expect(site.count('POST /login')).toBe(6);
});

test('when the role cannot sign in again, its requests fail as incomplete', async () => {
  const site = await serve();
  let isLocked = false;
  site.app.post('/api/login', (_request, response, next) =>
    isLocked ? response.status(403).json({ error: 'Account locked' }) : next(),
  );
  const { guard, tokens } = addTokenLogin(site.app);
  site.app.get('/me', guard, respondHello);
  await withAliceClient(site, async ({ get }) => {
    await get('/me', 'alice');
    isLocked = true;
    tokens.clear();
    for (const _ of [1, 2])
      await expect(get('/me', 'alice')).rejects.toMatchObject({
        incomplete: true,
        message: expect.stringContaining('locked'),
      });
  });
  expect(site.count('POST /api/login')).toBe(2);
});

test('a fixed token that stops working is incomplete, and is not treated as an access denial', async () => {
  const site = await serve();
  const { guard, tokens } = addTokenLogin(site.app);
  site.app.get('/me', guard, respondHello);
  tokens.set('fixed', 'alice');
  await withClient(
    { origin: site.origin, credentials: [{ role: 'alice', type: 'bearer', token: 'fixed' }] },
    async ({ get }) => {
      await get('/me', 'alice');
      tokens.clear();
      await expect(get('/me', 'alice')).rejects.toMatchObject({ code: 'sign-in', incomplete: true });
    },
  );
});

test('endpoints that always deny the role cause no new sign-in, and do not hide a later expiry', async () => {
  const site = await serve();
  const { guard, tokens } = addTokenLogin(site.app);
  site.app.get('/me', guard, respondHello).get('/staff/:what', (_request, response) => response.sendStatus(401));
  await withAliceClient(site, async ({ get }) => {
    await get('/me', 'alice');
    for (let n = 0; n < 30; n++) expect((await get(`/staff/part${n % 10}`, 'alice')).status).toBe(401);
    expect(site.count('POST /api/login')).toBe(1);
    tokens.clear();
    expect((await get('/me', 'alice')).text).toBe('Hello alice');
  });
});

test('the page of a record that the run created is no session check, because the run removes it', async () => {
  const site = await serve();
  const { guard, tokens } = addTokenLogin(site.app);
  let isRemoved = false;
  site.app
    .get('/notes/7', (_request, response, next) => (isRemoved ? response.sendStatus(404) : next()), guard)
    .get('/notes/7', (_request, response) => response.send('Note assay1abcdef'))
    .get('/me', guard, respondHello);
  await withAliceClient(site, async ({ get }) => {
    await get('/notes/7', null);
    await get('/notes/7', 'alice');
    isRemoved = true;
    tokens.clear();
    expect((await get('/me', 'alice')).text).toBe('Hello alice');
  });
});

test('without a session check page, 401 responses cause at most two new sign-ins', async () => {
  const site = await serve((app) => addTokenLogin(app));
  site.app.get('/staff/:what', (_request, response) => response.sendStatus(401));
  await withAliceClient(site, async ({ get }) => {
    for (let n = 0; n < 20; n++) expect((await get(`/staff/part${n}`, 'alice')).status).toBe(401);
  });
  expect(site.count('POST /api/login')).toBeLessThanOrEqual(3);
});

test('a probe that corrupts the session cookie causes no sign-in and leaves the session as it was', async () => {
  const site = await serve();
  const { guard, sessions } = addFormLogin(site.app);
  const reissueCookie = (request, response, next) => {
    if (!sessions.has(getRequestCookie(request, 'sid'))) response.cookie('sid', 'a-new-empty-session');
    next();
  };
  site.app.get('/me', reissueCookie, guard, respondHello);
  await withAliceClient(site, async ({ get }) => {
    for (let n = 0; n < 5; n++) expect((await get('/me', 'alice', [['cookie', `sid=x'${n}`]])).status).toBe(302);
    expect((await get('/me', 'alice')).text).toBe('Hello alice');
  });
  expect(site.count('POST /login')).toBe(1);
});

test('a probe that is reflected in a cookie is not sent again, and the anonymous session stays anonymous after registering', async () => {
  const site = await serve((app) => {
    app.get('/lang', (request, response) => response.cookie('lang', request.query.to).end());
    app.post('/register', (_request, response) => response.cookie('sid', 'of-the-new-account').end());
    app.get('/cookies', (request, response) => response.send(request.get('cookie') ?? 'none'));
  });
  await withClient({ origin: site.origin, environment: 'disposable' }, async ({ client, get }) => {
    await get('/lang?to=%3Cmarker%3E', null);
    expect((await get('/cookies', null)).text).toBe('none');
    const headers = [['content-type', 'application/json']];
    await client.send(
      { method: 'POST', url: `${site.origin}/register`, headers, body: '{"password":"x"}' },
      { role: null, purpose: 'check' },
    );
    expect((await get('/cookies', null)).text).toBe('none');
  });
});

test.each([
  ['/portal', '/home', true],
  ['/wiki?id=start', '/wiki?id=home', false],
])(
  'with a sign-in form at %s that leads to %s, a redirect to it means that authentication is required: %p',
  async (form, home, expected) => {
    const site = await serve((app) => {
      app.get('/', (_request, response) => response.redirect(form));
      app.post('/enter', (_request, response) => response.cookie('sid', 'hers').redirect(home));
      app.use((request, response) =>
        response.send(
          getRequestCookie(request, 'sid')
            ? 'Hello'
            : '<form method=post action=/enter><input name=u><input type=password name=p></form>',
        ),
      );
    });
    await withAliceClient(site, async ({ client, get }) => {
      await client.signIn([]);
      expect(client.isAuthenticationRequired(await get('/', null))).toBe(expected);
    });
  },
);
