import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';

export interface RecordedRequest {
  method: string;
  url: string;
  headers: http.IncomingHttpHeaders;
  rawHeaders: string[];
  body: string;
}

/**
 * Starts a loopback server that records every connection and request. It responds with "ok" unless `handler` is given.
 */
export async function startRecorder(
  handler: (request: RecordedRequest, response: http.ServerResponse) => unknown = (_, response) => response.end('ok'),
  tls?: https.ServerOptions,
) {
  const received: RecordedRequest[] = [];
  let connectionCount = 0;
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on('connection', () => connectionCount++);
  server.on('request', async (request, response) => {
    const { method, url, headers, rawHeaders } = request;
    const entry = { method, url, headers, rawHeaders, body: (await buffer(request)).toString() };
    received.push(entry);
    handler(entry, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  return {
    port,
    origin: `${tls ? 'https' : 'http'}://127.0.0.1:${port}`,
    received,
    connections: () => connectionCount,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/**
 * Starts a recorder that sends a string returned by `handler` as HTML. `lines()` returns each request as `METHOD
 * /path`.
 */
export async function startPageServer(
  handler = (_request: RecordedRequest, _response: http.ServerResponse): unknown => '<h1>Hello</h1>',
) {
  const recorder = await startRecorder(async (request, response) => {
    const page = await handler(request, response);
    if (typeof page !== 'string') return;
    // The engine's nonexistent paths get a 404, since a catch-all page is no accepted baseline.
    if (/\/zq[a-z\d]{6}$/.test(request.url) && !request.url.includes('?')) response.statusCode = 404;
    response
      .setHeader('content-security-policy', "frame-ancestors 'none'")
      .setHeader('x-content-type-options', 'nosniff');
    response.setHeader('content-type', 'text/html').end(page);
  });
  return { ...recorder, lines: () => recorder.received.map(({ method, url }) => `${method} ${url}`) };
}
