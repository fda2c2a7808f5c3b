import { buildEndpoint, describeCheck } from '../../../support/checks.ts';
import { addCookieSessions, HOME_ENDPOINT, PASSWORD_CREDENTIALS, requireSession } from '../../../support/sessions.ts';

function addRoutes(app, safe) {
  addCookieSessions(app);
  const createCorsHandler = (origin) => (request, response) =>
    response
      .set({
        'access-control-allow-origin': origin ?? request.get('origin') ?? '',
        'access-control-allow-credentials': 'true',
      })
      .json({ name: 'Alice Example' });
  app.get('/public', createCorsHandler());
  app.get('/starred', requireSession, createCorsHandler('*'));
  app.get('/api/me', requireSession, createCorsHandler(safe ? 'https://app.example.com' : undefined));
  app.get('/api/orders', requireSession, createCorsHandler(safe ? 'https://app.example.com' : 'null'));
}

describeCheck('cors', {
  routes: addRoutes,
  setup: { credentials: PASSWORD_CREDENTIALS },
  endpoints: [
    HOME_ENDPOINT,
    buildEndpoint(
      'GET /edit',
      {},
      {
        authRequired: true,
        formPage: '/home',
        extraInputs: [{ position: 'query', name: 'csrf', value: '', kind: 'anti-forgery' }],
      },
    ),
    ...['/public', '/starred', '/api/me', '/api/orders'].map((path) =>
      buildEndpoint(`GET ${path}`, {}, { authRequired: true }),
    ),
  ],
  expectedFindings: ['site'],
});
