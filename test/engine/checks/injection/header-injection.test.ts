import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

function addRoutes(app, safe) {
  // Node rejects a line break in a header, so this writes the response to the socket.
  const createRawHandler =
    (sanitize) =>
    ({ query, socket }) => {
      const language = safe ? encodeURIComponent(query.lang) : sanitize(query.lang);
      socket.end(`HTTP/1.1 200 OK\r\nContent-Language: ${language}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n`);
    };
  app.get(
    '/raw',
    createRawHandler((text) => text),
  );
  app.get('/encoded', ({ query }, response) => response.redirect(`/${query.lang}`));
  app.get('/refused', ({ query }, response) => response.set('content-language', query.lang).end());
}

describeCheck('header-injection', {
  routes: addRoutes,
  endpoints: ['raw', 'encoded', 'refused'].map((path) => buildEndpoint(`GET /${path}`, { query: { lang: 'en' } })),
  expectedFindings: ['GET /raw lang'],
  extraTests: (results) =>
    test('the proof records the nonce that was sent', () => {
      const [{ proof, observations }] = results.vulnerable.findings;
      expect(observations[0].mark).toBe(`x-assay-marker: ${proof.sentNonce}`);
    }),
});
