import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import express from 'express';
import { createAuthenticatingClient } from '../../engine/auth/authenticating-client.ts';
import { createBrowser } from '../../engine/client/browser/index.ts';
import { createEngine } from '../../engine/engine.ts';
import { openTestGateway } from './gateway.ts';

export const PASSWORDS = { alice: 'alice-pass-7431', bob: 'bob-pass-9052' };
export const buildPasswordCredential = (role, overrides = {}) => ({
  role,
  type: 'password',
  username: role,
  password: PASSWORDS[role],
  ...overrides,
});
export const generateToken = () => randomBytes(16).toString('hex');
export const getRequestCookie = (request, name) =>
  new RegExp(`(?:^|; )${name}=([^;]*)`).exec(request.get('cookie') ?? '')?.[1];

/** Returns a function that starts a site with `routes` on loopback. Every site stops when its test ends. */
export function useTestSites() {
  const servers = [];
  afterEach(() => {
    for (const server of servers.splice(0)) server.close().closeAllConnections();
  });
  return async (routes = (_app, _site) => {}) => {
    const app = express().use(express.json(), express.urlencoded());
    const site = {
      app,
      origin: '',
      hits: [],
      count: (requestLine) => site.hits.filter((hit) => hit === requestLine).length,
    };
    app.use((request, _response, next) => {
      site.hits.push(`${request.method} ${request.path}`);
      next();
    });
    const server = app.listen(0, '127.0.0.1');
    servers.push(server);
    await once(server, 'listening');
    site.origin = `http://127.0.0.1:${server.address().port}`;
    routes(app, site);
    return site;
  };
}

/** Adds a sign-in form with a CSRF token at `/login`. Returns `guard`, a middleware that requires the session. */
export function addFormLogin(app, { delay = async () => {} } = {}) {
  const sessions = new Map();
  const sendLoginForm = (response, message = '') => {
    const token = generateToken();
    response.cookie('form', token).send(`<title>Sign in</title>${message}<form method="post" action="/login">
      <input type="hidden" name="csrf" value="${token}"><input name="who"><input type="password" name="secret">
      <button>Sign in</button></form>`);
  };
  app.get('/login', (_request, response) => sendLoginForm(response));
  app.post('/login', async (request, response) => {
    const { csrf, who, secret } = request.body;
    if (csrf !== getRequestCookie(request, 'form')) return response.sendStatus(403);
    await delay();
    if (PASSWORDS[who] !== secret) return sendLoginForm(response, 'Wrong user name or password.');
    const id = generateToken();
    sessions.set(id, who);
    response.cookie('sid', id).redirect('/');
  });
  const requireAuth = (request, response, next) => {
    request.user = sessions.get(getRequestCookie(request, 'sid'));
    return request.user ? next() : response.redirect('/login');
  };
  return { sessions, guard: requireAuth };
}

/** Adds a JSON sign-in that issues a bearer token. Returns `guard`, a middleware that requires the token. */
export function addTokenLogin(app, path = '/api/login', readCredentials = (body) => [body.username, body.password]) {
  const tokens = new Map();
  app.post(path, (request, response) => {
    const [user, password] = readCredentials(request.body);
    if (!password || PASSWORDS[user] !== password) return response.status(401).json({ error: 'Invalid credentials' });
    const token = generateToken();
    tokens.set(token, user);
    response.json({ data: { refreshToken: generateToken(), accessToken: token } });
  });
  const requireAuth = (request, response, next) => {
    request.user = tokens.get(request.get('authorization')?.replace('Bearer ', ''));
    return request.user ? next() : response.status(401).json({ error: 'Unauthorized' });
  };
  return { tokens, guard: requireAuth };
}

function createTestHost({ origin, startUrls = [], ...options }) {
  const { gateway, scope } = openTestGateway({ origin, environment: 'production', ...options });
  const run = { secrets: [], endpoints: new Map() };
  const host = {
    send: gateway.send,
    getAccessToken: gateway.getAccessToken,
    log: async () => {},
    secrets: async (values) => void run.secrets.push(...values),
    async endpoints(endpoints) {
      for (const endpoint of endpoints)
        run.endpoints.set(
          `${endpoint.method} ${endpoint.origin === origin ? '' : endpoint.origin}${endpoint.path}`,
          endpoint,
        );
    },
  };
  const setup = {
    origins: scope.origins,
    startUrls,
    supportOrigins: scope.supportOrigins,
    credentials: options.credentials ?? [],
  };
  return { run, host, setup, close: () => gateway.close() };
}

/** Calls `callback` with the client behind the real gateway. The environment defaults to production. */
export async function withClient(options, callback) {
  const { run, host, setup, close } = createTestHost(options);
  const client = createAuthenticatingClient({ host, setup, browser: () => browser });
  const browser = createBrowser(client);
  const sendGet = (path, role, headers = []) =>
    client.send({ method: 'GET', url: options.origin + path, headers }, { role, purpose: 'check' });
  try {
    return await callback({ client, get: sendGet, secrets: run.secrets });
  } finally {
    await Promise.all([browser.close(), close()]);
  }
}

/** Signs in and discovers, with the engine in this process behind the real gateway. */
export async function discoverSite({ known = [], schemaUrls = [], budgetMs = 50_000, state = undefined, ...options }) {
  const { run, host, setup, close } = createTestHost(options);
  const engine = createEngine(() => host);
  try {
    await engine.api.start(setup);
    const signIns = await engine.api.signIn({ surface: known });
    const result = await engine.api.discover({ known, schemaUrls, budgetMs, state });
    return { ...run, signIns, ...result, names: [...run.endpoints.keys()].sort() };
  } finally {
    await Promise.all([engine.close(), close()]);
  }
}

/** An endpoint's inputs as `{name: value}`, with the kind in place of the value where there is one. */
export const getInputValues = ({ recipe }) =>
  Object.fromEntries(recipe.inputs.map(({ name, value, kind }) => [name, kind ? `<${kind}>` : value]));
