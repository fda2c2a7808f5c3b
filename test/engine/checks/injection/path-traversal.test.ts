import { posix } from 'node:path';
import { buildEndpoint, createTestApp, describeCheck, withTester } from '../../../support/checks.ts';

const FILES = {
  '/srv/shop/docs/terms.txt': 'Terms of sale',
  '/srv/shop/WEB-INF/web.xml': '<web-app version="4.0"></web-app>',
  '/proc/version': 'Linux version 6.1.0',
  '/etc/passwd': 'root:x:0:0:root:/root:/bin/bash\ncarol:x:1000:1000::/home/carol:/bin/bash',
};

function addRoutes(app, safe) {
  app.disable('x-powered-by');
  const createFileHandler = (resolvePath) => (request, response) => {
    const path = posix.normalize(resolvePath(request.query.file ?? request.params.file ?? request.body.file) ?? '/');
    const text = safe && !path.startsWith('/srv/shop/docs/') ? undefined : FILES[path];
    response
      .status(text ? 200 : 404)
      .type('text')
      .send(text ?? 'No such document');
  };
  app.get(
    '/joined',
    createFileHandler((file) => `/srv/shop/docs/${file}`),
  );
  app.get(
    '/files/:file',
    createFileHandler((file) => `/srv/shop/docs/${file}`),
  );
  app.get(
    '/stripped',
    createFileHandler((file) => `/srv/shop/docs/${file.replaceAll('../', '')}`),
  );
  app.get(
    '/prefixed',
    createFileHandler((file) => (file.startsWith('docs/') ? `/srv/shop/${file}` : undefined)),
  );
  app.get(
    '/absolute',
    createFileHandler((file) => (file.includes('..') ? undefined : posix.resolve('/srv/shop/docs', file))),
  );
  app.get(
    '/in-app',
    createFileHandler((file) => (file.includes('../../') ? undefined : `/srv/shop/docs/${file}`)),
  );
  app.post(
    '/render',
    createFileHandler((file) => `/srv/shop/docs/${file}`),
  );
  const resolveDocument = (file) => posix.normalize(`/srv/shop/docs/${safe ? posix.basename(file) : file}`);
  const encodePunctuation = (text) => text.replace(/[^\w\s]/g, (character) => `&#${character.charCodeAt(0)};`);
  app.get('/encoded', ({ query }, response) =>
    response.send(encodePunctuation(FILES[resolveDocument(query.file)] ?? 'None')),
  );
  app.get('/exists', ({ query }, response) => {
    const path = resolveDocument(query.file);
    response.send(`${encodePunctuation(path)} ${FILES[path] ? 'exists' : 'does not exist'}`);
  });
  app.get('/trimmed', ({ query }, response) =>
    response.send(FILES[resolveDocument(query.file.slice(0, -1))] ?? 'None'),
  );
  app.get('/denylist', ({ query }, response) =>
    response.send(/etc\/passwd$|proc/.test(query.file) ? 'Denied' : 'None'),
  );
  app.get('/search', ({ query }, response) =>
    response.send(query.file.match(/\w+/g)?.join(' ') === 'etc passwd' ? 'One article' : 'No articles'),
  );
  app.get('/manual', (_request, response) => response.send('The first line is root:x:0:0:root:/root:/bin/bash'));
}

const file = { file: 'terms.txt' };

describeCheck('path-traversal', {
  routes: addRoutes,
  endpoints: [
    ...['joined', 'stripped', 'absolute', 'in-app', 'manual', 'encoded', 'exists', 'trimmed', 'denylist', 'search'].map(
      (path) => buildEndpoint(`GET /${path}`, { query: file }),
    ),
    buildEndpoint('POST /render', { json: { ...file, text: 'Hello' } }),
    buildEndpoint('GET /prefixed', { query: { file: 'docs/terms.txt' } }),
    buildEndpoint('GET /files/{file}', { path: file }),
  ],
  expectedFindings: [
    'POST /render file',
    ...['joined', 'stripped', 'absolute', 'in-app', 'prefixed', 'files/{file}', 'encoded', 'exists', 'trimmed'].map(
      (path) => `GET /${path} file`,
    ),
  ],
  extraTests(results) {
    test('a request that may write never names a file that could be overwritten', () => {
      const bodies = results.safe.requests.filter(({ method }) => method === 'POST').map(({ body }) => atob(body));
      expect(bodies.filter((body) => /passwd|web\.xml|win\.ini/.test(body))).toEqual([]);
    });

    test('a proof of existence alone has medium severity', () => {
      const finding = results.vulnerable.findings.find(({ endpoint }) => endpoint.path === '/exists');
      expect(finding).toMatchObject({ severity: 'medium', proof: { assertion: { kind: 'file-exists' } } });
    });

    test('the evidence stops at the first line of the file', () => {
      expect(JSON.stringify(results.vulnerable.findings)).not.toContain('carol');
    });
  },
});

test('outside disposable, a GET that accepts any file name is only given paths under /proc', async () => {
  const writtenPaths = [];
  const app = createTestApp((app) =>
    app.get('/report', ({ query }, response) => {
      writtenPaths.push(posix.join('/srv/shop/docs', query.file ?? ''));
      response.send('Done');
    }),
  );
  await withTester(app, { environment: 'production' }, ({ scan }) =>
    scan([buildEndpoint('GET /report', { query: file })], ['path-traversal']),
  );
  expect(writtenPaths).toContain('/proc/version');
  expect(
    writtenPaths.filter((path) => !/^\/(?:proc|srv\/shop\/docs)\b/.test(path) || /passwd|web\.xml|win\.ini/.test(path)),
  ).toEqual([]);
}, 60_000);
