import { runInNewContext } from 'node:vm';
import sift from 'sift';
import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

const USERS = [{ name: 'ann', town: 'Leeds' }];
const findUsers = (query) => USERS.filter(sift.default(query));

function addRoutes(app, safe) {
  const coerceIfSafe = (value) => (safe ? String(value) : value);
  app.get('/users', ({ query }, response) => response.json(findUsers({ name: coerceIfSafe(query.name) })));
  app.post('/login', ({ body }, response) =>
    response.sendStatus(findUsers({ name: coerceIfSafe(body.name) }).length ? 200 : 401),
  );
  app.get('/where', ({ query }, response) => {
    const literal = safe ? JSON.stringify(query.name) : `'${query.name}'`;
    response.json(USERS.filter((user) => runInNewContext(`user.name == ${literal}`, { user })));
  });
  app.post('/echo', ({ body }, response) => response.json(body));
}

describeCheck('nosql-injection', {
  routes: addRoutes,
  endpoints: [
    buildEndpoint('GET /users', { query: { name: 'ann' } }),
    buildEndpoint('POST /login', { json: { name: 'nobody' } }, { type: 'auth-endpoint' }),
    buildEndpoint('GET /where', { query: { name: 'ann' } }),
    buildEndpoint('POST /echo', { json: { name: 'ann' } }),
  ],
  expectedFindings: ['GET /users name', 'POST /login name', 'GET /where name'],
});
