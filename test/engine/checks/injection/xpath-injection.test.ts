import { hash } from 'node:crypto';
import { DatabaseSync } from 'node:sqlite';
import { DOMParser } from '@xmldom/xmldom';
import fontoxpath from 'fontoxpath';
import xpath from 'xpath';
import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

const node = new DOMParser().parseFromString('<staff><person name="ann">Head baker</person></staff>', 'text/xml');

function addRoutes(app, safe) {
  const findJob = (name) =>
    xpath.parse(`//person[@name=${safe ? '$name' : `'${name}'`}]`).evaluateString({ node, variables: { name } });
  const createHandler = (onError) => (request, response) => {
    try {
      response.json({ job: findJob(request.query.name) });
    } catch (error) {
      response.json(onError(error));
    }
  };
  app.get(
    '/loud',
    createHandler(({ message }) => ({ message })),
  );
  app.get(
    '/quiet',
    createHandler(() => ({ job: '' })),
  );
  app.get('/xpath2', ({ query: { name } }, response) => {
    try {
      const expression = `//person[@name=${safe ? '$name' : `'${name}'`}]`;
      response.json({ job: fontoxpath.evaluateXPathToString(expression, node, null, { name }) });
    } catch {
      response.json({ job: '' });
    }
  });
  app.get(
    '/no-match',
    createHandler(() => ({ error: 'Query failed' })),
  );
  let requestCount = 0;
  app.get('/words', (_request, response) => {
    const bytes = hash('sha512', String(requestCount++), 'buffer');
    response.json([...bytes.subarray(0, 1 + (bytes[63] % 40))].map((byte) => `word${byte % 50}`));
  });
  app.get('/sql', ({ query }, response) =>
    response.json(new DatabaseSync(':memory:').prepare(`SELECT 'Head baker' WHERE 'ann' = '${query.name}'`).all()),
  );
}

describeCheck('xpath-injection', {
  routes: addRoutes,
  endpoints: [
    ...['loud', 'quiet', 'xpath2', 'sql', 'words'].map((path) =>
      buildEndpoint(`GET /${path}`, { query: { name: 'ann' } }),
    ),
    buildEndpoint('GET /no-match', { query: { name: 'nobody' } }),
  ],
  expectedFindings: ['loud', 'quiet', 'xpath2', 'no-match'].map((path) => `GET /${path} name`),
});
