import { randomUUID } from 'node:crypto';
import { buildEndpoint } from './checks.ts';

/** Two roles that sign in with the form of `addCookieSessions`. */
export const PASSWORD_CREDENTIALS = ['alice', 'bob'].map((role) => ({
  role,
  type: 'password',
  username: role,
  password: `${role}-Secret-77`,
  loginUrl: '/login',
}));

/** Adds a sign-in form, /home and a session cookie with these options. `response.locals.user` is then the caller. */
export function addCookieSessions(app, options = {}, cookieName = 'visit') {
  // Each app instance has its own sessions, so a role signs in again when the vulnerable and fixed apps are swapped.
  const sessions = new Map();
  app.use((request, response, next) => {
    response.locals.user = sessions.get(new RegExp(`${cookieName}=([\\w-]+)`).exec(request.get('cookie') ?? '')?.[1]);
    next();
  });
  app.get('/login', (_request, response) =>
    response.send(
      '<h1>Sign in</h1><form method="post"><input name="username"><input type="password" name="password"></form>',
    ),
  );
  app.post('/login', ({ body }, response) => {
    if (body.password !== `${body.username}-Secret-77`) return response.status(401).send('Wrong name or password');
    const id = randomUUID();
    sessions.set(id, body.username);
    response.cookie(cookieName, id, options).cookie('theme', 'dark').redirect('/home');
  });
  app.get('/home', requireSession, (_request, response) =>
    response.send(`<p>Welcome back, ${response.locals.user}</p><a href="/logout">Sign out</a>`),
  );
}

export const requireSession = (_request, response, next) =>
  response.locals.user ? next() : response.redirect('/login');

export const HOME_ENDPOINT = buildEndpoint('GET /home', {}, { authRequired: true });
