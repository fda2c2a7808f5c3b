import { buildEndpoint, describeCheck } from '../../../support/checks.ts';
import { addCookieSessions, HOME_ENDPOINT, PASSWORD_CREDENTIALS, requireSession } from '../../../support/sessions.ts';

function addRoutes(app, safe) {
  addCookieSessions(app);
  const method = safe ? 'json' : 'jsonp';
  app.get('/api/orders', requireSession, (_request, response) => response[method]([{ item: 'copper kettle' }]));
  app.get('/api/me', (_request, response) => response[method]({ user: response.locals.user ?? null }));
  app.get('/api/weather', (_request, response) => response.jsonp({ degrees: Math.random() }));
  app.get('/api/blocked', requireSession, ({ query }, response) =>
    response
      .set('x-content-type-options', 'nosniff')
      .type('json')
      .send(query.callback ? `${query.callback}({"a":1})` : '{"a":1}'),
  );
}

describeCheck('jsonp', {
  routes: addRoutes,
  setup: { credentials: PASSWORD_CREDENTIALS },
  endpoints: [
    HOME_ENDPOINT,
    ...['orders', 'me', 'weather', 'blocked'].map((name) => buildEndpoint(`GET /api/${name}`)),
  ],
  expectedFindings: ['GET /api/orders', 'GET /api/me'],
});
