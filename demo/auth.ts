import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import type { DatabaseSync } from 'node:sqlite';
import { type Request, type RequestHandler, type Response, Router } from 'express';
import { hashShopPassword, type ShopUser } from './database.ts';
import { renderLoginForm, sendErrorPage, sendPage } from './views.ts';

const COOKIE_OPTIONS = { httpOnly: true, sameSite: 'lax' } as const;
const NO_ACCOUNT = { id: 0, salt: Buffer.alloc(16), hash: Buffer.alloc(32) };

const readSessionId = (req: Request) => /(?:^|;\s*)sid=([\w-]{32})(?:;|$)/.exec(req.headers.cookie ?? '')?.[1];
const isEqualConstantTime = (a: Uint8Array, b: Uint8Array) => a.length === b.length && timingSafeEqual(a, b);

function issueSessionId(req: Request, res: Response): string {
  const id = randomBytes(24).toString('base64url');
  res.cookie('sid', id, { ...COOKIE_OPTIONS, secure: req.secure });
  return id;
}

export const requireUser: RequestHandler = (req, res, next) => {
  if (res.locals.user) next();
  else if (req.path.startsWith('/api/')) res.status(401).json({ error: 'Sign in first.' });
  else res.redirect('/login');
};

/** Sessions, CSRF tokens, and signing in and out. */
export function createShopAuthRouter(db: DatabaseSync): Router {
  const router = Router();
  const sessions = new Map<string, ShopUser>();
  const key = randomBytes(32);
  const computeCsrfToken = (id: string) => createHmac('sha256', key).update(id).digest('base64url');

  router.use((req, res, next) => {
    const id = readSessionId(req);
    res.locals.user = id && sessions.get(id);
    res.locals.csrfToken = id && computeCsrfToken(id);
    // Another site cannot make a browser post JSON, so only forms need the token.
    if (req.method !== 'POST' || (req.path.startsWith('/api/') && req.is('json'))) return next();
    const isTokenValid =
      id && isEqualConstantTime(Buffer.from(computeCsrfToken(id)), Buffer.from(String(req.body?.csrf_token)));
    return isTokenValid ? next() : sendErrorPage(res, 403);
  });

  router.get('/login', (req, res) => {
    sendPage(res, 'Sign in', renderLoginForm(computeCsrfToken(readSessionId(req) ?? issueSessionId(req, res))));
  });

  router.post('/login', (req, res) => {
    const row = db.prepare('SELECT id, salt, hash FROM users WHERE username = ?').get(String(req.body.username));
    // An unknown username takes the same time and gets the same response as a wrong password.
    const account = (row as typeof NO_ACCOUNT | undefined) ?? NO_ACCOUNT;
    if (!isEqualConstantTime(hashShopPassword(String(req.body.password), account.salt), account.hash)) {
      return sendPage(res.status(401), 'Sign in', renderLoginForm(res.locals.csrfToken, 'Wrong username or password.'));
    }
    const user = db.prepare('SELECT id, username, name, admin FROM users WHERE id = ?').get(account.id) as ShopUser;
    sessions.delete(readSessionId(req) ?? '');
    sessions.set(issueSessionId(req, res), user);
    res.redirect(303, '/orders');
  });

  router.post('/logout', (req, res) => {
    sessions.delete(readSessionId(req) ?? '');
    res.clearCookie('sid', COOKIE_OPTIONS).redirect(303, '/');
  });

  return router;
}
