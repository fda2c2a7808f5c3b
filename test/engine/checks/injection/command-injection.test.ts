import { execFile } from 'node:child_process';
import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

function addRoutes(app, safe) {
  const createShellHandler =
    (script, sanitize = (word) => word, showsOutput = true) =>
    ({ query }, response) => {
      const [word] = Object.values(query);
      const args = safe
        ? [script.replace(/['"]?WORD['"]?/, '"$1"'), 'sh', word]
        : [script.replace('WORD', () => sanitize(word))];
      execFile('sh', ['-c', ...args], (_error, output) => response.type('text').send(showsOutput ? output : 'Queued'));
    };
  app.get('/bare', createShellHandler('basename WORD'));
  app.get('/single', createShellHandler(`basename 'WORD'`));
  app.get('/double', createShellHandler('test -n "WORD"'));
  app.get(
    '/no-pipes',
    createShellHandler('test -n WORD', (word) => word.replaceAll('|', '')),
  );
  app.get('/silent', createShellHandler(`test -n 'WORD'`, undefined, false));
}

describeCheck('command-injection', {
  routes: addRoutes,
  endpoints: [
    ...['bare', 'single', 'double', 'silent'].map((path) => buildEndpoint(`GET /${path}`, { query: { word: 'tea' } })),
    buildEndpoint('GET /no-pipes', { query: { host: 'tea' } }),
  ],
  expectedFindings: [
    ...['bare', 'single', 'double', 'silent'].map((path) => `GET /${path} word`),
    'GET /no-pipes host',
  ],
});
