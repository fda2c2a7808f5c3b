import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

describeCheck('api-console', {
  routes(app, safe) {
    app.get('/docs', (_request, response) => response.send('<h1>How we use swagger-ui and GraphiQL</h1>'));
    if (safe) return;
    app.get('/api-docs{/*path}', (request, response) =>
      request.path === '/api-docs'
        ? response.redirect('/api-docs/')
        : response.send('<div id="swagger-ui"></div><script src="./swagger-ui-bundle.js"></script>'),
    );
    app.get('/v2/gql', (request, response) =>
      request.get('accept') === 'text/html'
        ? response.send('<div id="graphiql">Loading</div>')
        : response.sendStatus(400),
    );
  },
  endpoints: [buildEndpoint('POST /v2/gql#query.me', {}, { graphql: 'query { me }' })],
  expectedFindings: ['GET /api-docs/', 'GET /v2/gql'],
});
