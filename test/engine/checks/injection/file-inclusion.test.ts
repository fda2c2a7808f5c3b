import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

const readUrl = (url) => /^data:\/\/text\/plain,(.*)/.exec(url)?.[1] ?? `The page ${url}`;
/** Simulates the part of PHP's `include` that the probe uses. */
const simulateInclude = (url) => readUrl(url).replace(/<\?=(\d+)\*(\d+)\?>/, (_, a, b) => a * b);

function addRoutes(app, safe) {
  app.get('/index.php', ({ query }, response) => response.send(simulateInclude(safe ? 'home.php' : query.page)));
  app.get('/show.php', ({ query }, response) => response.type('text').send(readUrl(query.page)));
}

describeCheck('file-inclusion', {
  routes: addRoutes,
  endpoints: ['index', 'show'].map((path) => buildEndpoint(`GET /${path}.php`, { query: { page: 'home.php' } })),
  expectedFindings: ['GET /index.php page'],
});
