import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { escapeHtml } from '../../lib/html.ts';

/** Each resource has a page, a list, an item, a create operation and an authenticated report. */
const ENDPOINTS_PER_RESOURCE = 5;
const HEADERS = {
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
};
export const TOKENS = { alice: 'token-of-alice-4821', bob: 'token-of-bob-9377' };

/** Names of letters only, because discovery would take numbered ones for the ids of one endpoint. */
const generateResourceName = (index: number) =>
  [...String(index).padStart(3, '0')]
    .map((digit) => ['ba', 'de', 'fi', 'go', 'ku', 'la', 'mo', 'ni', 'ru', 'ta'][Number(digit)])
    .join('');

function buildOperations(name: string) {
  const responses = { 200: { description: 'The result' } };
  const buildParameter = (key: string, location: string, example: unknown) => [
    { name: key, in: location, required: true, schema: { type: typeof example }, example },
  ];
  const schema = { type: 'object', properties: { title: { type: 'string' } } };
  const security = [{ token: [] }];
  return Object.entries({
    [`/${name}`]: { get: { parameters: buildParameter('q', 'query', 'a'), responses } },
    [`/api/${name}`]: {
      get: { parameters: buildParameter('page', 'query', 1), responses },
      post: { security, requestBody: { content: { 'application/json': { schema } } }, responses },
    },
    [`/api/${name}/{id}`]: { get: { parameters: buildParameter('id', 'path', 1), responses } },
    [`/api/${name}-report`]: { get: { security, responses } },
  });
}

/**
 * Starts an application with no vulnerabilities and this many `endpoints`, which it describes at /openapi.json and
 * links from its home page.
 */
export async function startGeneratedApp(endpoints: number) {
  const names = new Set(
    Array.from({ length: endpoints / ENDPOINTS_PER_RESOURCE }, (_, index) => generateResourceName(index)),
  );
  const openapi = {
    openapi: '3.1.0',
    info: { title: 'Generated', version: '1' },
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    paths: Object.fromEntries([...names].flatMap(buildOperations)),
  };
  const createRecord = (name: string, id: number) => ({
    id,
    title: `A ${name}`,
    note: 'Plain words about it. '.repeat(8),
  });
  let requestCount = 0;

  function handleRequest(method: string, url: URL, token: string | undefined): [number, string | object] {
    const [, api, name = '', report, id] = /^(\/api)?\/([a-z]+)(-report)?(?:\/([^/]+))?$/.exec(url.pathname) ?? [];
    if (url.pathname === '/')
      return [200, [...names].map((resource) => `<a href="/${resource}?q=a">${resource}</a>`).join('\n')];
    if (url.pathname === '/openapi.json') return [200, openapi];
    if (!names.has(name)) return [404, { error: 'Not found' }];
    if (!api) return [200, `<h1>${name}</h1><p>Nothing matches ${escapeHtml(url.searchParams.get('q') ?? '')}.</p>`];
    const isAuthenticated = Object.values(TOKENS).some((knownToken) => token === `Bearer ${knownToken}`);
    if ((report || method === 'POST') && !isAuthenticated) return [401, { error: 'Sign in' }];
    if (method === 'POST') return [201, createRecord(name, requestCount)];
    if (id) return /^\d{1,6}$/.test(id) ? [200, createRecord(name, Number(id))] : [404, { error: 'Not found' }];
    return [200, [1, 2, 3].map((recordId) => createRecord(name, recordId))];
  }

  const server = createServer(async (request, response) => {
    requestCount++;
    await text(request);
    const url = URL.parse(request.url ?? '', 'http://app') ?? new URL('http://app/-');
    const [status, body] = handleRequest(request.method ?? '', url, request.headers.authorization);
    const isPage = typeof body === 'string';
    response.writeHead(status, { ...HEADERS, 'content-type': isPage ? 'text/html' : 'application/json' });
    response.end(isPage ? body : JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    getRequestCount: () => requestCount,
    close: () => server.close().closeAllConnections(),
  };
}
