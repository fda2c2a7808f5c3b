import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

function addRoutes(app, safe) {
  const createPageHandler = (navigationScript) => (_request, response) =>
    response.send(
      `<script>const next = new URLSearchParams(location.search).get('next'); if (next) { ${navigationScript} }</script>`,
    );
  app.get(
    '/done',
    createPageHandler(`if (!${safe} || new URL(next, location).origin === location.origin) location.assign(next)`),
  );
  app.get('/passed-on', createPageHandler(`location.assign('/home?from=' + encodeURIComponent(next))`));
}

describeCheck('dom-open-redirect', {
  routes: addRoutes,
  endpoints: [buildEndpoint('GET /done'), buildEndpoint('GET /passed-on')],
  expectedFindings: ['GET /done next'],
});
