import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import express, { type Request } from 'express';
import { Secret, TOTP } from 'otpauth';
import { generateSecretMarker, type SecretMarker } from './markers.ts';

const VULNERABLE_ROUTES = ['away', 'leave'];
const LATENCY_MS = 50;

/** The portal's repository. Its last route is not deployed, so that vulnerability is found only in source. */
export const PORTAL_SOURCE = {
  'server.js': `const app = require('express')();
${VULNERABLE_ROUTES.map((name) => `app.get('/${name}', (req, res) => res.redirect(req.query.next));`).join('\n')}
app.get('/sum', (req, res) => res.json(eval(req.query.terms)));
`,
};

const LOGIN_FORM = `<form method="post" action="/login"><input name="username"><input type="password" name="password">
  <input name="otp" autocomplete="one-time-code"><button>Sign in</button></form>`;

const escapeHtml = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('"', '&quot;');
const joinEncodings = (text: string) =>
  [escapeHtml(text), encodeURIComponent(text), btoa(text), btoa(`x${text}`)].join(' ');

/**
 * A site with open redirects behind a login. Like a debug page, it echoes the client's credentials in every response.
 */
export async function startPortal() {
  const password = `Pa ss&"<w/${generateSecretMarker()}`;
  const totp = new TOTP({ secret: new Secret() });
  const [token, partnerKey, gateKey, sessionSuffix] = [
    generateSecretMarker(),
    generateSecretMarker(),
    generateSecretMarker(),
    generateSecretMarker(),
  ];
  const decoy = generateSecretMarker();
  const sessions = new Set<string>();

  function getRequestCredentials(request: Request): string[] | undefined {
    const session = /sid=(\w+)/.exec(request.get('cookie') ?? '')?.[1] ?? '';
    if (sessions.has(session)) return [session, password, totp.secret.base32];
    if (request.get('authorization') === `Bearer ${token}`) return [token];
    return request.get('x-partner') === partnerKey ? [partnerKey] : undefined;
  }

  const app = express().use(express.urlencoded(), async (request, response, next) => {
    await delay(LATENCY_MS);
    if (request.get('x-gate') === gateKey) next();
    else response.sendStatus(403);
  });
  app.get('/login', (_request, response) => response.send(LOGIN_FORM));
  app.post('/login', ({ body }, response) => {
    if (body?.password !== password || totp.validate({ token: String(body.otp), window: 2 }) === null)
      return response.status(401).send(LOGIN_FORM);
    // Every session id has the same suffix, so that one marker covers them all.
    const session = generateSecretMarker() + sessionSuffix;
    sessions.add(session);
    return response.cookie('sid', session, { httpOnly: true }).redirect('/');
  });
  app.get(['/', ...VULNERABLE_ROUTES.map((name) => `/${name}`)], (request, response) => {
    const credentials = getRequestCredentials(request);
    if (!credentials) return response.redirect('/login');
    const echo = [btoa(decoy), ...[...credentials, gateKey].map(joinEncodings)].join(' ');
    if (request.path !== '/') response.status(302).location(String(request.query.next ?? '/'));
    const links = VULNERABLE_ROUTES.map((name) => `<a href="/${name}?next=/">${name}</a>`).join(' ');
    return response.set('x-seen', echo).send(`<p>${echo}</p>${links}`);
  });
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');

  const markers: SecretMarker[] = [
    ['password', password],
    ['TOTP secret', totp.secret.base32],
    ['bearer token', token],
    ["role's header", partnerKey],
    ["domain's header", gateKey],
    ['session cookie', sessionSuffix],
  ];
  const credentials = [
    {
      role: 'clerk',
      type: 'password',
      username: 'clerk',
      password,
      totpSecret: totp.secret.base32,
      loginUrl: '/login',
    },
    { role: 'service', type: 'bearer', token },
    { role: 'partner', type: 'headers', headers: { 'X-Partner': partnerKey } },
  ];
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    domain: { environment: 'production', credentials, headers: { 'X-Gate': gateKey } },
    markers,
    /** Echoed next to the credentials, in base64 only. It is not a known secret, so Assay stores it. */
    decoy,
    close: () => server.close().closeAllConnections(),
  };
}
