import { runInNewContext } from 'node:vm';
import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

function addRoutes(app, safe) {
  const createRenderHandler =
    (tagPattern, validateSource = (_source) => {}) =>
    ({ query }, response) => {
      const source = safe ? 'Hello' : `Hello ${query.name}`;
      validateSource(source);
      const page = source.replace(tagPattern, (_, code) => runInNewContext(code).toLocaleString('en'));
      response.type('text').send(safe ? `${page} ${query.name}` : page);
    };
  app.get('/braces', createRenderHandler(/\{\{(.*?)\}\}/g));
  app.get(
    '/strict',
    createRenderHandler(/<%=(.*?)%>/g, (source) => {
      if (source.includes('#set')) throw new Error('Unknown directive');
    }),
  );
}

describeCheck('template-injection', {
  routes: addRoutes,
  endpoints: ['braces', 'strict'].map((path) => buildEndpoint(`GET /${path}`, { query: { name: 'Ann' } })),
  expectedFindings: ['GET /braces name', 'GET /strict name'],
});
