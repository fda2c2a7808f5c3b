import { buildEndpoint, describeCheck, escapeHtml } from '../../../support/checks.ts';

function addRoutes(app, safe) {
  const createPageHandler =
    (renderHtml, policy = "img-src 'self'") =>
    ({ query }, response) =>
      response
        .set('content-security-policy', policy)
        .send(renderHtml(safe ? `/${encodeURIComponent(query.to)}` : escapeHtml(query.to)));
  app.get(
    '/form',
    createPageHandler((to) => `<form action="${to}"><input name="card"></form>`),
  );
  app.get(
    '/base',
    createPageHandler((to) => `<base href="${to}">`),
  );
  app.get(
    '/policy',
    createPageHandler((to) => `<form action="${to}"></form>`, "form-action 'self'"),
  );
  app.get(
    '/in-query',
    createPageHandler((to) => `<form action="/save?back=${to}"></form>`),
  );
}

describeCheck('page-address-injection', {
  routes: addRoutes,
  endpoints: ['form', 'base', 'policy', 'in-query'].map((path) =>
    buildEndpoint(`GET /${path}`, { query: { to: 'next' } }),
  ),
  expectedFindings: ['GET /form to', 'GET /base to'],
});
