import { BEARER_CREDENTIALS, buildEndpoint, describeCheck, getBearerUser } from '../../../support/checks.ts';

const accounts = new Map();
const projects = new Map();
let lastId = 0;

function addRoutes(app, safe) {
  app.post('/register', ({ body }, response) => {
    if (accounts.has(body.username)) return response.sendStatus(409);
    accounts.set(body.username, { role: 'user', ...body, ...(safe && { role: 'user' }) });
    response.json({ message: 'Welcome' });
  });
  app.post('/login', ({ body }, response) =>
    accounts.get(body.username)?.password === body.password
      ? response.json({ token: body.username })
      : response.sendStatus(401),
  );
  app.get('/me', (request, response) => {
    const account = accounts.get(request.get('authorization')?.slice(7));
    return account ? response.json({ username: account.username, role: account.role }) : response.sendStatus(401);
  });
  app.post('/projects', (request, response) => {
    projects.set(String(++lastId), { title: request.body.title, approved: (!safe && request.body.approved) || false });
    response.status(getBearerUser(request) ? 201 : 401).json({ id: lastId });
  });
  app.get('/projects/:id', ({ params }, response) => response.json(projects.get(params.id) ?? {}));
  app.delete('/projects/:id', ({ params }, response) => response.sendStatus(projects.delete(params.id) ? 204 : 404));
  // This route reflects the request, and stores only the title.
  const drafts = [];
  app.post('/drafts', ({ body }, response) =>
    response.status(201).json({ ...body, id: drafts.push({ title: body.title, admin: false }) }),
  );
  app.get('/drafts/:id', ({ params }, response) => response.json(drafts[params.id - 1] ?? {}));
}

const account = { json: { username: 'assay', password: 'Assay-sample-1!' } };
const [id, title] = [{ path: { id: '1' } }, { json: { title: 'a' } }];

describeCheck('mass-assignment', {
  routes: addRoutes,
  setup: { credentials: BEARER_CREDENTIALS },
  endpoints: [
    buildEndpoint('POST /register', account, { type: 'auth-endpoint' }),
    buildEndpoint('POST /login', account, { type: 'auth-endpoint' }),
    buildEndpoint('GET /me'),
    buildEndpoint('POST /projects', title),
    buildEndpoint('GET /projects/{id}', id),
    buildEndpoint('DELETE /projects/{id}', id),
    buildEndpoint('POST /drafts', title),
    buildEndpoint('GET /drafts/{id}', id),
  ],
  expectedFindings: ['POST /register role', 'POST /projects approved (in-review)'],
  extraTests(results) {
    test('lists the privileged account that it could not delete, and stores its password nowhere', () => {
      const [first] = [...accounts.values()].filter(({ role }) => role === 'admin');
      expect(first.password).toMatch(/^Aa1-[\da-f]{20}$/);
      expect(results.vulnerable.findings[0].evidence).toContain(first.username);
      expect(JSON.stringify(results.vulnerable.findings)).not.toContain(first.password);
    });

    test('deletes the objects that it can', () => {
      expect([...projects.values()].filter(({ title }) => title.startsWith('zq'))).toEqual([]);
    });
  },
});
