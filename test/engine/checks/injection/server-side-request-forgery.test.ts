import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

const ROBOTS = 'User-agent: *\nDisallow: /drafts\nDisallow: /staff';

function addRoutes(app, safe) {
  app.get('/robots.txt', (_request, response) => response.type('text').send(ROBOTS));
  /** Fetches from this server. For any other host it throws a DNS error without making a query. */
  async function fetchUrl(request) {
    const url = URL.parse(request.query.url);
    if (url?.host !== request.get('host')) throw new Error(`getaddrinfo ENOTFOUND ${url?.hostname}`);
    return (await fetch(url)).text();
  }
  const createPreviewHandler = (onError) => (request, response) =>
    safe
      ? response.json({ error: 'Not allowed' })
      : fetchUrl(request).then(
          (text) => response.json({ text }),
          (error) => response.json(onError(error)),
        );
  app.get(
    '/preview',
    createPreviewHandler(({ message }) => ({ error: message })),
  );
  app.get(
    '/unclear',
    createPreviewHandler(() => ({ error: 'Not allowed' })),
  );
  app.get('/by-path', ({ query }, response) =>
    response.send(URL.parse(query.url)?.pathname === '/robots.txt' ? ROBOTS : 'None'),
  );
  app.get('/echo', ({ query }, response) => response.json(query));
}

describeCheck('server-side-request-forgery', {
  routes: addRoutes,
  endpoints: ['preview', 'unclear', 'by-path', 'echo'].map((path) =>
    buildEndpoint(`GET /${path}`, { query: { url: 'https://news.invalid/' } }),
  ),
  expectedFindings: ['GET /preview url', 'GET /unclear url (in-review)'],
});
