import { buildEndpoint, describeCheck, escapeHtml } from '../../../support/checks.ts';

function addRoutes(app, safe) {
  const restrictToLocalPath = (next) => (safe && !/^\/\w[\w/]*$/.test(next) ? '/' : next);
  const toScriptLiteral = (text) => JSON.stringify(text).replaceAll('<', '\\u003c');
  app.get('/header', (request, response) => response.redirect(restrictToLocalPath(request.query.next)));
  app.get('/slash', ({ query: { next } }, response) =>
    response.redirect(next.startsWith('/') ? restrictToLocalPath(next) : '/'),
  );
  app.get('/script', ({ query }, response) =>
    response.send(`<script>location = ${toScriptLiteral(restrictToLocalPath(query.next))}</script>`),
  );
  app.get('/meta', ({ query }, response) =>
    response.send(`<meta http-equiv="refresh" content="0; url=${escapeHtml(restrictToLocalPath(query.next))}">`),
  );
  app.get('/passed-on', ({ query }, response) => response.redirect(`/home?from=${encodeURIComponent(query.next)}`));
  app.get('/link', ({ query }, response) => response.send(`<a href="${escapeHtml(query.next)}">Continue</a>`));
  app.get('/guarded', ({ query }, response) =>
    response.send(`<script>const to = ${toScriptLiteral(query.next)}; if (to === '/home') location = to</script>`),
  );
}

describeCheck('open-redirect', {
  routes: addRoutes,
  endpoints: ['header', 'slash', 'script', 'meta', 'passed-on', 'link', 'guarded'].map((path) =>
    buildEndpoint(`GET /${path}`, { query: { next: '/home' } }),
  ),
  expectedFindings: ['header', 'slash', 'script', 'meta'].map((path) => `GET /${path} next`),
  extraTests(results) {
    test('nothing is sent to the external host', () => {
      expect(results.vulnerable.requests.filter(({ url }) => new URL(url).hostname !== '127.0.0.1')).toEqual([]);
    });
  },
});
