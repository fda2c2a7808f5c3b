import { randomBytes } from 'node:crypto';
import { DatabaseSync } from 'node:sqlite';
import express, { type RequestHandler, type Response } from 'express';
import type { Credential } from '../../contracts/credentials.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';

export const FAULTS = [
  'maintenance',
  'empty',
  'not-found',
  'bad-request',
  'bad-gateway',
  'error-redirect',
  'lost-session',
  'expired-token',
  'rate-limit',
  'dropped-connection',
] as const;
export type Fault = (typeof FAULTS)[number];

/** A fault that ends also ends after this long, because a scan that waits for it sends few requests. */
const MAX_FAULT_DURATION_MS = 1000;

/** The fault applies from the request with `startIndex`, to `length` requests or, if that is null, to all. */
export interface FaultSchedule {
  fault: Fault;
  startIndex: number;
  length: number | null;
}

export const TOKEN_CREDENTIAL: Credential = { role: 'alice', type: 'bearer', token: 'token-of-alice' };
export const PASSWORD_CREDENTIAL = {
  role: 'alice',
  type: 'password',
  username: 'alice',
  password: 'alice-pass-7431',
} satisfies Credential;

const RESPONDERS: Partial<Record<Fault, (response: Response) => void>> = {
  maintenance: (response) => response.send('<title>Shop</title><h1>Down for maintenance</h1>'),
  empty: (response) => response.end(),
  'not-found': (response) => response.sendStatus(404),
  'bad-request': (response) => response.sendStatus(400),
  'bad-gateway': (response) => response.sendStatus(502),
  'error-redirect': (response) =>
    response.req.path === '/error' ? response.sendStatus(503) : response.redirect('/error'),
  'rate-limit': (response) => response.set('retry-after', '0').sendStatus(429),
  'dropped-connection': (response) => response.destroy(),
};

const ROUTES = [
  { path: '/search', isPrivate: false, isBlind: false },
  { path: '/stock', isPrivate: false, isBlind: true },
  { path: '/account/orders', isPrivate: true, isBlind: false },
  { path: '/account/invoices', isPrivate: true, isBlind: true },
];

export const listEndpoints = (origin: string): EndpointSpec[] =>
  ROUTES.map(({ path, isPrivate }) => ({
    origin,
    method: 'GET',
    path,
    type: 'web-endpoint',
    description: '',
    authRequired: isPrivate,
    recipe: { inputs: [{ position: 'query', name: 'q', value: 'tea' }] },
  }));

const renderPage = (content: string) =>
  `<title>Shop</title><meta name="csrf" content="${randomBytes(16).toString('hex')}"><nav>Products Orders Help</nav>
  <main>${content}</main><footer>Rendered at ${new Date().toISOString()}</footer>`;

/** A shop with four SQL injections, whose pages hold a token and a clock. `state` controls its faults. */
export function createFaultyApplication() {
  const database = new DatabaseSync(':memory:');
  database.exec(`CREATE TABLE products (name TEXT, title TEXT); INSERT INTO products VALUES ('tea', 'Green Sencha')`);
  const sessions = new Set<string>();
  let faultStartedAt = 0;
  const state = {
    requestCount: 0,
    schedule: undefined as FaultSchedule | undefined,
    /** Runs before the routes, to move or remove one. */
    intercept: undefined as RequestHandler | undefined,
  };
  const app = express().use(express.urlencoded());

  app.use((request, response, next) => {
    const { fault, startIndex = 0, length } = state.schedule ?? {};
    const offset = state.requestCount++ - startIndex;
    if (offset === 0) faultStartedAt = Date.now();
    const hasEnded = length != null && (offset >= length || Date.now() - faultStartedAt > MAX_FAULT_DURATION_MS);
    const activeFault = offset >= 0 && !hasEnded ? fault : undefined;
    if (activeFault === 'lost-session' && offset === 0) sessions.clear();
    response.locals.fault = activeFault;
    const respond = activeFault && RESPONDERS[activeFault];
    if (respond) respond(response);
    else if (state.intercept) state.intercept(request, response, next);
    else next();
  });
  app.get('/', (_request, response) => response.send(renderPage('Welcome <a href="/login">Sign in</a>')));
  app.get('/login', (_request, response) =>
    response.send('<form method="post"><input name="user"><input type="password" name="password"></form>'),
  );
  app.post('/login', ({ body }, response) => {
    if (body?.password !== PASSWORD_CREDENTIAL.password) return response.status(401).send('Wrong password');
    const sessionId = randomBytes(16).toString('hex');
    sessions.add(sessionId);
    response.cookie('sid', sessionId).redirect('/account');
  });
  app.use('/account', (request, response, next) => {
    const { fault } = response.locals;
    if (fault === 'expired-token') return response.sendStatus(403);
    const hasToken = request.get('authorization') === 'Bearer token-of-alice' && fault !== 'lost-session';
    return hasToken || sessions.has(request.get('cookie')?.slice('sid='.length) ?? '')
      ? next()
      : response.redirect('/');
  });
  app.get('/account', (_request, response) => response.send(renderPage('<a href="/logout">Sign out</a>')));
  for (const { path, isBlind } of ROUTES) {
    app.get([path, `/v2${path}`], ({ query }, response) => {
      try {
        const rows = database.prepare(`SELECT title FROM products WHERE name = '${query.q}'`).all();
        response.send(renderPage(rows.map(({ title }) => `<li>${title}</li>`).join('')));
      } catch (error) {
        if (isBlind) response.send(renderPage(''));
        else response.status(500).send((error as Error).message);
      }
    });
  }
  app.use((_request, response) => response.sendStatus(404));
  return { app, state, database };
}
