import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

const FRAGMENT = 'decodeURIComponent(location.hash.slice(1))';

function addRoutes(app, safe) {
  const createPageHandler = (script) => (_request, response) =>
    response.send(`<p id="out"></p><script>${script}</script>`);
  const sinkProperty = safe ? 'textContent' : 'innerHTML';
  app.get('/fragment', createPageHandler(`out.${sinkProperty} = ${FRAGMENT}`));
  app.get('/bundled', (_request, response) => response.send('<p id="out"></p><script src="/app.js"></script>'));
  app.get('/app.js', (_request, response) =>
    response.type('js').send(`out.${sinkProperty} = 'Hello ' + new URLSearchParams(location.search).get('name')`),
  );
  app.get(
    '/run',
    createPageHandler(`${safe ? 'String' : 'eval'}('"' + new URL(location).searchParams.get('q') + '"')`),
  );
}

describeCheck('dom-xss', {
  routes: addRoutes,
  endpoints: [
    buildEndpoint('GET /fragment'),
    buildEndpoint('GET /bundled'),
    buildEndpoint('GET /run', { query: { q: 'tea' } }),
  ],
  expectedFindings: ['GET /fragment #', 'GET /bundled name', 'GET /run q'],
});
