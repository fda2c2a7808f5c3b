import { runInNewContext } from 'node:vm';
import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

function addRoutes(app, safe) {
  app.post('/total', ({ body }, response) =>
    response.json({ total: safe ? Number(body.count) : runInNewContext(body.count) }),
  );
  app.get('/greet', ({ query }, response) =>
    response.json(runInNewContext(safe ? '"Hello " + name' : `'Hello ${query.name}'`, { name: query.name })),
  );
  const tryEvaluation = (code) => {
    try {
      if (safe) JSON.parse(code);
      else runInNewContext(code);
      return true;
    } catch {
      return false;
    }
  };
  app.get('/hidden', ({ query }, response) => response.send(tryEvaluation(query.text) ? 'Done' : 'Failed'));
  app.get('/quoted', ({ query }, response) => response.send(tryEvaluation(`"${query.text}"`) ? 'Done' : 'Failed'));
  app.get('/silent', ({ query }, response) => {
    tryEvaluation(`'${query.text}'`);
    response.send('Done');
  });
  app.get('/calculator', ({ query }, response) =>
    response.json(query.formula.split('*').reduce((product, factor) => product * Number(factor), 1)),
  );
}

describeCheck('expression-injection', {
  routes: addRoutes,
  endpoints: [
    buildEndpoint('POST /total', { form: { count: '3' } }),
    buildEndpoint('GET /greet', { query: { name: 'Ann' } }),
    buildEndpoint('GET /calculator', { query: { formula: '2*3' } }),
    ...['hidden', 'quoted', 'silent'].map((path) => buildEndpoint(`GET /${path}`, { query: { text: 'tea' } })),
  ],
  expectedFindings: [
    'GET /hidden text',
    'GET /quoted text',
    'GET /silent text',
    'POST /total count',
    'GET /greet name',
  ],
});
