import { Secret, TOTP } from 'otpauth';
import {
  addFormLogin,
  addTokenLogin,
  buildPasswordCredential,
  generateToken,
  getRequestCookie,
  PASSWORDS,
  useTestSites,
  withClient,
} from '../../support/site.ts';

const serve = useTestSites();
const respondCurrentUser = (request, response) => response.json({ user: request.user });

/** Signs the roles in, and returns the user that the application then reports for each of them. */
const signInRoles = (site, credentials, options = {}) =>
  withClient({ origin: site.origin, credentials, ...options }, async ({ client, get, secrets }) => {
    const results = await client.signIn([]);
    const users = [];
    for (const { role, ok } of results) if (ok) users.push(JSON.parse((await get('/me', role)).text).user);
    return { users, reasons: results.flatMap(({ reason }) => reason ?? []), secrets };
  });

test('two roles sign in through a form with a CSRF token, and their cookies are reported as secrets', async () => {
  const site = await serve();
  const { guard, sessions } = addFormLogin(site.app);
  site.app.get(['/', '/me'], guard, respondCurrentUser);
  const { users, secrets } = await signInRoles(site, [
    buildPasswordCredential('alice'),
    buildPasswordCredential('bob'),
  ]);
  expect(users).toEqual(['alice', 'bob']);
  expect(secrets).toEqual(expect.arrayContaining([...sessions.keys()]));
});

test.each([
  ['form', addFormLogin, 'POST /login', 'Wrong user name or password'],
  ['JSON route', addTokenLogin, 'POST /api/login', 'Invalid credentials'],
])(
  'a wrong password at a %s is tried once, and the reason quotes the application',
  async (_kind, addLogin, route, expectedMessage) => {
    const site = await serve((app) => app.get('/me', addLogin(app).guard, respondCurrentUser));
    await withClient(
      { origin: site.origin, credentials: [buildPasswordCredential('alice', { password: 'not-hers' })] },
      async ({ client, get }) => {
        const [result] = await client.signIn([]);
        expect(result).toEqual({ role: 'alice', ok: false, reason: expect.stringContaining(expectedMessage) });
        await client.signIn([]);
        await expect(get('/me', 'alice')).rejects.toMatchObject({ code: 'sign-in', incomplete: true });
      },
    );
    expect(site.hits.filter((hit) => hit.startsWith('POST') && !hit.endsWith('/graphql'))).toEqual([route]);
  },
);

test.each([{ loginUrl: '/login' }, {}])(
  'a route known from source does not skip its form’s token, with %j',
  async (overrides) => {
    const site = await serve((app) => void addFormLogin(app));
    const inputs = ['username', 'password'].map((name) => ({ position: 'form', name, value: 'a' }));
    const route = { origin: site.origin, method: 'POST', path: '/login', recipe: { inputs } };
    await withClient(
      { origin: site.origin, credentials: [buildPasswordCredential('alice', overrides)] },
      async ({ client }) => {
        expect(await client.signIn([route])).toEqual([{ role: 'alice', ok: true }]);
      },
    );
  },
);

test('a rejection message in an unsupported language still fails the sign-in', async () => {
  const site = await serve((app) => {
    app.get('/', (_request, response) =>
      response.send('<form method=post action=/in><input name=u><input type=password name=p></form>'),
    );
    app.post('/in', (_request, response) => response.send('<p>Väärä salasana. <a href="/">Takaisin</a>'));
  });
  expect((await signInRoles(site, [buildPasswordCredential('alice')])).reasons).toEqual([
    expect.stringContaining('did not accept'),
  ]);
});

test('a redirect back to the public home page fails the sign-in', async () => {
  const site = await serve((app) => {
    app.get('/', (_request, response) => response.send('<h1>Shop</h1><a href=/enter>Log in</a>'));
    app.get('/enter', (_request, response) =>
      response.send('<form method=post><input name=u><input type=password name=p></form>'),
    );
    app.post('/enter', (_request, response) => response.redirect('/'));
  });
  expect((await signInRoles(site, [buildPasswordCredential('alice')])).reasons).toEqual([
    expect.stringContaining('asked for a sign-in again'),
  ]);
});

test('the JSON sign-in route and its field names come from the schema', async () => {
  const site = await serve((app) => {
    const { guard } = addTokenLogin(app, '/v9/sessions', ({ account: submitted }) => [
      submitted?.login,
      submitted?.passphrase,
    ]);
    const objectSchema = (properties) => ({ type: 'object', properties });
    const schema = objectSchema({
      account: objectSchema({ login: { type: 'string' }, passphrase: { type: 'string' } }),
    });
    const post = { requestBody: { content: { 'application/json': { schema } } } };
    app.get('/openapi.json', (_request, response) =>
      response.json({ openapi: '3.0.0', paths: { '/v9/sessions': { post } } }),
    );
    app.get('/me', guard, respondCurrentUser);
  });
  expect((await signInRoles(site, [buildPasswordCredential('alice')])).users).toEqual(['alice']);
});

test('a common route is found behind a blanket 401, and its validation error gives the name of the field', async () => {
  const site = await serve((app) => {
    app.post('/api/auth/login', (request, response, next) =>
      request.body.identifier ? next() : response.status(422).json({ error: 'identifier is required' }),
    );
    const { guard } = addTokenLogin(app, '/api/auth/login', (body) => [body.identifier, body.password]);
    app.use(guard).get('/me', respondCurrentUser);
  });
  expect((await signInRoles(site, [buildPasswordCredential('alice'), buildPasswordCredential('bob')])).users).toEqual([
    'alice',
    'bob',
  ]);
  expect(site.count('POST /api/login')).toBe(1);
});

test('a sign-in that cannot be detected reports that, and works once it is configured', async () => {
  const site = await serve((app) => {
    app.post('/door', ({ body }, response) =>
      body.tenant === 'north' && PASSWORDS[body.n] === body.k
        ? response.json({ out: { stamp: `stamp-of-${body.n}` } })
        : response.sendStatus(400),
    );
    app.get('/me', (request, response) => response.json({ user: request.get('x-stamp')?.replace('S stamp-of-', '') }));
  });
  expect((await signInRoles(site, [buildPasswordCredential('alice')])).reasons).toEqual([
    expect.stringContaining('name it in loginUrl'),
  ]);
  const login = {
    method: 'json',
    usernameField: 'n',
    passwordField: 'k',
    fields: { tenant: 'north' },
    tokenPath: 'out.stamp',
    tokenHeader: 'X-Stamp',
    tokenPrefix: 'S ',
  };
  expect((await signInRoles(site, [buildPasswordCredential('alice', { loginUrl: '/door', login })])).users).toEqual([
    'alice',
  ]);
});

test('a GraphQL mutation can be configured as the sign-in', async () => {
  const site = await serve((app) =>
    app.get(
      '/me',
      addTokenLogin(app, '/graphql', ({ variables }) => [variables.email, variables.password]).guard,
      respondCurrentUser,
    ),
  );
  const query =
    'mutation ($email: String, $password: String) { login(email: $email, password: $password) { accessToken } }';
  const login = {
    method: 'json',
    fields: { query },
    usernameField: 'variables.email',
    passwordField: 'variables.password',
  };
  expect((await signInRoles(site, [buildPasswordCredential('alice', { loginUrl: '/graphql', login })])).users).toEqual([
    'alice',
  ]);
});

test('a site that asks for HTTP Basic gets it, and a wrong password there fails', async () => {
  const site = await serve((app) =>
    app.use((request, response) =>
      request.get('authorization') === `Basic ${btoa(`alice:${PASSWORDS.alice}`)}`
        ? response.json({ user: 'alice' })
        : response.set('www-authenticate', 'Basic realm="shop"').sendStatus(401),
    ),
  );
  expect(await signInRoles(site, [buildPasswordCredential('alice'), buildPasswordCredential('bob')])).toMatchObject({
    users: ['alice'],
    reasons: [expect.stringContaining('did not accept the user name and password')],
  });
});

describe('one-time codes', () => {
  const secret = new Secret();
  const isValid = (token) => new TOTP({ secret }).validate({ token: token ?? '' }) !== null;
  const totpSecret = secret.base32.toLowerCase().replace(/(.{4})/g, '$1 ');

  const addMultiStepLogin = (app) => {
    const renderStep = (action, field) =>
      `<title>Sign in</title><form method=post action=${action}>${field}<button>Next</button></form>`;
    app.get('/login', (_request, response) => response.send(renderStep('/login', '<input name=email>')));
    app.post('/login', (_request, response) =>
      response.send(renderStep('/login/secret', '<input type=password name=password>')),
    );
    app.post('/login/secret', (_request, response) =>
      response.send(renderStep('/login/otp', 'Your authenticator: <input name=otp>')),
    );
    app.post('/login/otp', ({ body }, response) =>
      isValid(body.otp) ? response.cookie('sid', 'alice').redirect('/me') : response.sendStatus(401),
    );
    app.get('/me', (request, response) => response.json({ user: getRequestCookie(request, 'sid') }));
  };

  test('a name, a password and a code are asked for on three pages', async () => {
    expect(
      (await signInRoles(await serve(addMultiStepLogin), [buildPasswordCredential('alice', { totpSecret })])).users,
    ).toEqual(['alice']);
  });

  test.each([
    [undefined, 'has no totpSecret'],
    ['not base 32!', 'neither Base32'],
  ])('the secret %p is named as the cause', async (invalidSecret, expectedMessage) => {
    const { reasons } = await signInRoles(await serve(addMultiStepLogin), [
      buildPasswordCredential('alice', { totpSecret: invalidSecret }),
    ]);
    expect(reasons).toEqual([expect.stringContaining(expectedMessage)]);
  });

  test('a code that the sign-in before has used up is followed by the next one', async () => {
    const generator = new TOTP({ secret, period: 1 });
    const codes = [];
    const site = await serve((app) => {
      app.get('/login', (_request, response) =>
        response.send('<form method=post><input name=u><input type=password name=p><input name=otp></form>'),
      );
      app.post('/login', ({ body }, response) =>
        codes.push(body.otp) > 1 ? response.cookie('sid', 'alice').redirect('/me') : response.sendStatus(401),
      );
      app.get('/me', (request, response) => response.json({ user: getRequestCookie(request, 'sid') }));
    });
    expect(
      (await signInRoles(site, [buildPasswordCredential('alice', { totpSecret: generator.toString() })])).users,
    ).toEqual(['alice']);
    expect(new Set(codes).size).toBe(2);
  });

  test('a JSON sign-in passes its challenge to a second route', async () => {
    const site = await serve((app) => {
      const mfaToken = generateToken();
      app.post('/api/login', (_request, response) => response.json({ mfaRequired: true, mfaToken }));
      app.post('/api/mfa/verify', ({ body }, response) =>
        body.mfaToken === mfaToken && isValid(body.code)
          ? response.json({ token: 'token-of-alice' })
          : response.sendStatus(401),
      );
      app.get('/me', (request, response) => response.json({ user: request.get('authorization')?.split('-').at(-1) }));
    });
    const credential = buildPasswordCredential('alice', { totpSecret, login: { totpUrl: '/api/mfa/verify' } });
    expect((await signInRoles(site, [credential])).users).toEqual(['alice']);
  });
});

test('a sign-in at an identity provider works only when the provider is a support origin', async () => {
  const site = await serve();
  const provider = await serve((app) => {
    app.get('/authorize', (_request, response) =>
      response.send('<form method=post action=/login><input name=username><input type=password name=password></form>'),
    );
    app.post('/login', ({ body }, response) =>
      response.send(
        `<form method=post action="${site.origin}/callback"><input type=hidden name=code value="${body.username}"></form>`,
      ),
    );
  });
  site.app.get('/', (_request, response) => response.redirect(`${provider.origin}/authorize?client_id=shop`));
  site.app.post('/callback', ({ body }, response) => response.cookie('sid', body.code).redirect('/me'));
  site.app.get('/me', (request, response) => response.json({ user: getRequestCookie(request, 'sid') }));

  expect((await signInRoles(site, [buildPasswordCredential('alice')])).reasons).toEqual([
    expect.stringContaining('supportOrigins'),
  ]);
  expect(provider.hits).toEqual([]);
  expect(
    (await signInRoles(site, [buildPasswordCredential('alice')], { supportOrigins: [provider.origin] })).users,
  ).toEqual(['alice']);
});

test('a bearer token and headers are sent as given, and an expired JWT is refused before any request', async () => {
  const site = await serve((app) =>
    app.get('/me', (request, response) =>
      response.json({ user: request.get('authorization') ?? `${request.get('x-key')} ${request.get('cookie')}` }),
    ),
  );
  const expired = `e30.${Buffer.from('{"exp":1000000000}').toString('base64url')}.x`;
  const { users, reasons } = await signInRoles(site, [
    { role: 'a', type: 'bearer', token: 'Bearer abc' },
    { role: 'b', type: 'headers', headers: { 'X-Key': 'k', Cookie: 'a=1; b=2' } },
    { role: 'c', type: 'bearer', token: expired },
  ]);
  expect(users).toEqual(['Bearer abc', 'k a=1; b=2']);
  expect(reasons).toEqual([expect.stringContaining('expired at 2001-09-09')]);
});
