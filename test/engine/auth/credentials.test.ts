import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { buildSchema, graphql } from 'graphql';
import { Credential } from '../../../contracts/credentials.ts';
import { buildRequestStep } from '../../../engine/analysis/request-builder.ts';
import { decodeResponseBody, getFormCharset, serializeForm } from '../../../http/charset.ts';
import { renderCurl } from '../../../http/curl.ts';
import { importSchema } from '../../../importers/index.ts';
import { collectCredentialSecrets, createMasker } from '../../../policy/mask.ts';
import { startOAuthServer } from '../../support/oauth-server.ts';
import { startRecorder } from '../../support/recorder.ts';
import {
  buildPasswordCredential,
  discoverSite,
  generateToken,
  getRequestCookie,
  PASSWORDS,
  useTestSites,
  withClient,
} from '../../support/site.ts';

const serve = useTestSites();
const openResources = [];
afterEach(() => Promise.all(openResources.splice(0).map((resource) => resource.close())));

/** Returns the body of `GET /me` as the credential's role, or the reason why the sign-in failed. */
const getCurrentUser = (origin, credential, { surface = [], ...options } = {}) =>
  withClient({ origin, credentials: [Credential.parse(credential)], ...options }, async ({ client, get }) => {
    const [{ reason }] = await client.signIn(surface);
    return reason ?? (await get('/me', credential.role)).text;
  });

describe('oauth2', () => {
  async function startProtectedApi(options = {}) {
    const server = await startOAuthServer(options);
    openResources.push(server);
    const site = await serve();
    site.app.get('/me', async (request, response) => {
      const token = await server.findAccessToken(request.get('authorization')?.replace('Bearer ', ''));
      if (token) return response.send(`${token.accountId ?? token.clientId} ${token.scope}`);
      site.hits.push('401');
      response.sendStatus(401);
    });
    return { server, site };
  }

  test.each(['client_secret_basic', 'client_secret_post'])('client credentials with %s', async (authMethod) => {
    const { server, site } = await startProtectedApi({ authMethod });
    expect(await getCurrentUser(site.origin, server.credential)).toBe('scanner api');
  });

  test("the token URL's origin gets token requests only", async () => {
    const { server, site } = await startProtectedApi();
    await withClient({ origin: site.origin, credentials: [server.credential] }, async ({ client }) => {
      await client.signIn([]);
      for (const purpose of ['sign-in', 'browser', 'check']) {
        const request = { method: 'POST', url: server.credential.tokenUrl };
        await expect(client.send(request, { role: 'service', purpose })).rejects.toMatchObject({ code: 'scope' });
      }
    });
    expect(server.requestLines).toEqual(['POST /token']);
  });

  test('the address guard applies to the token URL, and its redirects are not followed', async () => {
    const { server, site } = await startProtectedApi();
    const overrides = { servicePorts: [Number(new URL(server.origin).port)] };
    expect(await getCurrentUser(site.origin, server.credential, { overrides })).toContain('127.0.0.1 is refused');
    site.app.post('/token', (_request, response) => response.redirect(307, server.credential.tokenUrl));
    expect(await getCurrentUser(site.origin, { ...server.credential, tokenUrl: '/token' })).toContain('returned 307');
    expect(server.requestLines).toEqual([]);
  });

  test('a rotating refresh token renews the access token before it expires and after it is revoked', async () => {
    const { server, site } = await startProtectedApi({ authMethod: 'none', lifetimeSeconds: 3 });
    const credential = { ...server.credential, refreshToken: await server.issueRefreshToken('alice') };
    await withClient({ origin: site.origin, credentials: [credential] }, async ({ get, secrets }) => {
      const getUsers = async () =>
        new Set(await Promise.all(Array.from({ length: 5 }, async () => (await get('/me', 'service')).text)));
      expect(await getUsers()).toEqual(new Set(['alice api']));
      await sleep(3100);
      expect(await getUsers()).toEqual(new Set(['alice api']));
      expect(site.count('401')).toBe(0);
      await (await server.findAccessToken(server.issuedTokens.at(-1))).destroy();
      expect(await getUsers()).toEqual(new Set(['alice api']));
      expect(secrets).toEqual(expect.arrayContaining(server.issuedTokens));
    });
  });

  test.each([
    [{ clientSecret: 'a-wrong-secret' }, /invalid_client.*check clientId and clientSecret/],
    [{ refreshToken: 'an-expired-token' }, /invalid_grant.*refreshToken has expired/],
    [{ tokenUrl: '/missing' }, /returned 404 without an access_token/],
  ])('a token request with %j fails with its cause', async (overrides, expectedReason) => {
    const { server, site } = await startProtectedApi();
    expect(await getCurrentUser(site.origin, { ...server.credential, ...overrides })).toMatch(expectedReason);
  });
});

describe('session', () => {
  const token = generateToken();
  const buildCredential = (storageState) => ({ role: 'alice', type: 'session', storageState });
  const cookie = { name: 'sid', value: token, domain: '127.0.0.1', path: '/', expires: -1, httpOnly: true };

  test('recorded cookies go to their own host, and a session that has ended names the cause', async () => {
    const { origin } = await serve((app) => {
      app.get('/login', (_request, response) => response.send('<form method=post><input type=password></form>'));
      app.use((request, response) =>
        getRequestCookie(request, 'sid') === token ? response.send(request.get('cookie')) : response.redirect('/login'),
      );
    });
    const signInWith = (...cookies) => getCurrentUser(origin, buildCredential({ cookies, origins: [] }));
    const foreignCookie = { ...cookie, name: 'other', domain: '.example.com' };
    expect(await signInWith(cookie, foreignCookie, { ...cookie, name: 'old', expires: 1 })).toBe(`sid=${token}`);
    expect(await signInWith({ ...cookie, expires: 1 })).toContain('have expired');
    expect(await signInWith(foreignCookie)).toContain(`no cookie and no localStorage item for ${origin}`);
    expect(await signInWith({ ...cookie, value: 'ended-session' })).toContain('asks for a sign-in');
  });

  test.each([
    ['x-ticket', '', `fetch('/me', { headers: { 'x-ticket': JSON.parse(localStorage.app).accessToken } })`],
    ['authorization', 'Bearer ', `fetch('/visits', { method: 'POST' })`],
  ])('a token in localStorage is sent in %s', async (headerName, prefix, script) => {
    const site = await serve((app) => {
      app.get('/', (_request, response) => response.send(`<div id=app></div><script>${script}</script>`));
      app.get('/me', (request, response) => response.send(request.get(headerName)));
    });
    const localStorage = [{ name: 'app', value: JSON.stringify({ theme: 'dark', accessToken: token }) }];
    const credential = buildCredential({ cookies: [], origins: [{ origin: site.origin, localStorage }] });
    expect(await getCurrentUser(site.origin, credential, { environment: 'disposable' })).toBe(prefix + token);
    expect(site.count('POST /visits')).toBe(0);
  });

  test('cookies and stored tokens are masked, and settings are not', () => {
    const value = JSON.stringify({ auth: JSON.stringify({ token: 'short-token', email: 'alice@example.com' }) });
    const { storageState } = Credential.parse(
      buildCredential({
        cookies: [cookie, { ...cookie, name: 'zone', value: 'Europe/Berlin', httpOnly: false }],
        origins: [{ origin: 'https://shop.example', localStorage: [{ name: 'persist:root', value }] }],
      }),
    );
    expect(collectCredentialSecrets([buildCredential(storageState)])).toEqual([token, 'short-token']);
  });
});

describe('legacy charsets', () => {
  test.each([
    ['text/html; charset=ISO-8859-1', '<form method=post>', 'Größe-1', 'Gr%F6%DFe-1'],
    ['text/html', '<meta charset=windows-1251><form method=post>', 'пароль-1', '%EF%E0%F0%EE%EB%FC-1'],
    ['text/html; charset=utf-8', '<form method=post accept-charset=Shift_JIS>', '合言葉-1', '%8D%87%8C%BE%97t-1'],
    ['text/html; charset=ISO-8859-1', '<form method=post accept-charset=UTF-8>', 'Größe-1', 'Gr%C3%B6%C3%9Fe-1'],
  ])('a login page of type %s with %s gets the password %s', async (contentType, form, password, encodedPassword) => {
    const server = await startRecorder(({ method, headers, body }, response) => {
      response.setHeader('content-type', contentType);
      if (headers.cookie) return response.end('alice');
      if (method === 'POST' && body === `user=alice&password=${encodedPassword}`)
        return response.writeHead(302, { location: '/me', 'set-cookie': 'sid=1' }).end();
      response.end(`${form}<input name=user><input name=password type=password></form>`);
    });
    openResources.push(server);
    const credential = buildPasswordCredential('alice', { password });
    expect(await getCurrentUser(server.origin, credential)).toBe('alice');
    const masker = createMasker();
    masker.add(collectCredentialSecrets([credential]));
    expect(masker.mask(`/echo?text=${encodedPassword}`)).toBe('/echo?text=[masked]');
  });

  test.each(['method=get', 'method=post', 'method=post enctype=multipart/form-data'])(
    'a form with %s is recorded as text, and submitted in the charset of its page',
    async (attributes) => {
      const submissions = [];
      const { origin, close } = await startRecorder(({ url, body }, response) => {
        if (url.startsWith('/find')) submissions.push(url + body);
        else if (url !== '/') return response.writeHead(404).end();
        const page = `<form action=/find ${attributes}><input name=city value=Köln></form>`;
        response.setHeader('content-type', 'text/html; charset=ISO-8859-1').end(Buffer.from(page, 'latin1'));
      });
      openResources.push({ close });
      const endpoint = [...(await discoverSite({ origin })).endpoints.values()].find(({ path }) => path === '/find');
      expect(endpoint.recipe.inputs).toMatchObject([{ name: 'city', value: 'Köln' }]);
      const step = buildRequestStep(endpoint, 'baseline', null, []);
      await withClient({ origin, environment: 'disposable' }, ({ client }) =>
        client.send(step, { role: null, purpose: 'check' }),
      );
      const isMultipart = attributes.includes('multipart');
      // The recorder reads the single byte of ö as invalid UTF-8.
      expect(submissions.at(-1)).toContain(isMultipart ? 'K\ufffdln' : 'city=K%F6ln');
      expect(submissions.join()).not.toContain('%C3');
      expect(renderCurl({ steps: [step], assertion: { kind: '' } })).toContain(isMultipart ? 'Köln' : 'city=K%F6ln');
    },
  );

  test('a body is decoded by its BOM, then its header, then its meta tag', () => {
    const page = Buffer.from('<meta charset="koi8-r">\xe9', 'latin1');
    const decodeLastCharacter = (bytes, contentType) => decodeResponseBody(bytes, contentType).text.at(-1);
    expect(decodeLastCharacter(page, 'text/html; charset="latin1"')).toBe('é');
    expect(decodeLastCharacter(page, 'text/html; charset=unknown')).toBe('И');
    expect(decodeLastCharacter(Buffer.from('\ufeffé'), 'text/html; charset=latin1')).toBe('é');
    expect(decodeLastCharacter(Buffer.from('é'), 'application/json; charset=latin1')).toBe('é');
    expect(decodeLastCharacter(Buffer.from('é'), undefined)).toBe('é');
  });

  test('a UTF-8 form is encoded as URLSearchParams does, and a missing character becomes a reference', async () => {
    const text = fc.string({ unit: 'binary' });
    const property = fc.property(fc.array(fc.tuple(text, text)), (fields) => {
      expect(serializeForm(fields, getFormCharset('utf-16le'))).toBe(new URLSearchParams(fields).toString());
    });
    await fc.assert(property, { seed: 1 });
    expect(serializeForm([['ä', '€ я']], 'windows-1252')).toBe('%E4=%80+%26%231103%3B');
  });
});

describe('GraphQL login', () => {
  const token = generateToken();
  const COMMON_TYPES = `type Query { version: String } type User { id: ID, name: String } type Failure { message: String! }
    type Tokens { refreshToken: String, accessToken: String }`;
  const SCHEMAS = {
    'a token beside other fields': [
      'type Mutation { login(email: String, username: String, password: String!, otp: String): Tokens }',
      { refreshToken: 'for-refreshing', accessToken: token },
    ],
    'a scalar result': ['type Mutation { signIn(name: String!, password: String!): String }', token],
    'an input object with another required field, and a nested token': [
      `enum Realm { MAIN } input Login { identifier: String!, password: String!, realm: Realm! }
       type Payload { id: ID, ok: Boolean, note: String, user: User, errors: [Failure], auth: Tokens }
       type Mutation { customerAccessTokenCreate(input: Login!): Payload }`,
      { errors: [], auth: { accessToken: token } },
    ],
    'a union': [
      `union Result = Failure | Tokens
       type Mutation { authenticateUserWithPassword(email: String!, password: String!): Result }`,
      { __typename: 'Tokens', accessToken: token },
    ],
    tokenAuth: ['type Mutation { tokenAuth(username: String!, password: String!): Tokens }', { accessToken: token }],
  };
  const OTHER_MUTATIONS = `extend type Mutation {
    register(username: String!, password: String!): Tokens, deleteSession(password: String!): Boolean }`;

  async function serveGraphql([types, result], { path = '/graphql', allowsIntrospection = true } = {}) {
    const sdl = `${COMMON_TYPES} ${types} ${OTHER_MUTATIONS}`;
    const calls = [];
    function resolveMutation(args, _context, { fieldName }) {
      const { password, otp, realm, ...usernames } = args.input ?? args;
      calls.push(fieldName);
      if (password !== PASSWORDS.alice || otp || Object.values(usernames).join() !== 'alice')
        throw new Error('Invalid credentials');
      return result;
    }
    const schema = buildSchema(sdl);
    const rootValue = new Proxy({}, { get: () => resolveMutation });
    const { origin } = await serve((app) => {
      app.post(path, async ({ body: { query, variables } }, response) => {
        if (!allowsIntrospection && query.includes('__schema')) return response.sendStatus(400);
        response.json(await graphql({ schema, source: query, variableValues: variables, rootValue }));
      });
      app.get('/me', (request, response) => response.send(request.get('authorization')));
    });
    return { origin, sdl, calls };
  }

  test.each(Object.entries(SCHEMAS))('is found by introspection, with %s', async (_name, definition) => {
    const { origin, calls } = await serveGraphql(definition);
    expect(await getCurrentUser(origin, buildPasswordCredential('alice'))).toBe(`Bearer ${token}`);
    expect(calls).toHaveLength(1);
  });

  test('is found in an imported schema, or at loginUrl', async () => {
    const { origin, sdl } = await serveGraphql(SCHEMAS['a union'], { allowsIntrospection: false });
    const surface = importSchema(sdl, { origin }).endpoints;
    expect(await getCurrentUser(origin, buildPasswordCredential('alice'), { surface })).toBe(`Bearer ${token}`);
    const other = await serveGraphql(SCHEMAS.tokenAuth, { path: '/v2/gql' });
    const credential = buildPasswordCredential('alice', { loginUrl: '/v2/gql' });
    expect(await getCurrentUser(other.origin, credential)).toBe(`Bearer ${token}`);
  });

  test('a wrong password is sent once', async () => {
    const { origin, calls } = await serveGraphql(SCHEMAS.tokenAuth);
    const credential = buildPasswordCredential('alice', { password: 'a-wrong-password' });
    expect(await getCurrentUser(origin, credential)).toContain('"Invalid credentials"');
    expect(calls).toEqual(['tokenAuth']);
  });
});
