import { DatabaseSync } from 'node:sqlite';
import { buildEndpoint, describeCheck, escapeHtml } from '../../../support/checks.ts';

const databases = [];

function addRoutes(app, safe) {
  const db = new DatabaseSync(':memory:');
  databases.push(db);
  db.exec(`CREATE TABLE items (id INTEGER, name TEXT, note TEXT);
    INSERT INTO items VALUES (1, 'kettle', ''), (2, 'teapot', 'untouched')`);
  const selectItems = (where, value) =>
    safe
      ? db.prepare(`SELECT name FROM items WHERE ${where.replace(/'?\?'?/, '?')}`).all(String(value))
      : db.prepare(`SELECT name FROM items WHERE ${where.replace('?', () => value)}`).all();
  const createErrorLeakingHandler = (where, readInput) => (request, response) => {
    try {
      response.json(selectItems(where, readInput(request)));
    } catch (error) {
      response.status(500).json({ error: error.message });
    }
  };
  const readItemCookie = (request) => decodeURIComponent(/item=([^;]*)/.exec(request.get('cookie'))[1]);

  app.get(
    '/query',
    createErrorLeakingHandler(`name = '?'`, (request) => request.query.name),
  );
  app.get(
    '/path/:id',
    createErrorLeakingHandler('id = ?', (request) => request.params.id),
  );
  app.post(
    '/json',
    createErrorLeakingHandler(`name = '?'`, (request) => request.body.filter.names[0]),
  );
  app.post(
    '/multipart',
    createErrorLeakingHandler(`name = '?'`, (request) => /\r\n\r\n(.*)\r\n/.exec(request.body)[1]),
  );
  app.post(
    '/graphql',
    createErrorLeakingHandler(`name = '?'`, (request) => request.body.variables.name),
  );
  app.get('/cookie', createErrorLeakingHandler(`name = '?'`, readItemCookie));
  app.get(
    '/agent',
    createErrorLeakingHandler(`name = '?'`, (request) => request.get('user-agent')),
  );

  let visitCount = 0;
  app.get('/quiet', (request, response) => {
    let rows = [];
    try {
      rows = selectItems(`name = '?'`, request.query.name);
    } catch {}
    const noise = `Visitor ${visitCount++}, ${new Date().toISOString()}, ${crypto.randomUUID().replaceAll('-', '')}`;
    response.send(`<p>${escapeHtml(request.query.name)}: ${rows.length ? 'in stock here' : 'unknown'}</p>${noise}`);
  });
  app.get('/no-rows', (request, response) => response.json(selectItems(`name = '?'`, request.query.name)));
  app.post('/note', (request, response) => {
    if (safe) db.prepare('UPDATE items SET note = ? WHERE id = 1').run(request.body.note);
    else db.exec(`UPDATE items SET note = '${request.body.note}' WHERE id = 1`);
    response.send('Saved');
  });

  // SQLite has no built-in SLEEP.
  let sleepSeconds = 0;
  db.function('sleep', (seconds) => {
    sleepSeconds += seconds;
    return 0;
  });
  app.get('/silent', (request, response) => {
    try {
      selectItems(`id = 1 AND name <> '?'`, request.query.name);
    } catch {}
    setTimeout(() => response.send('Thank you'), Math.min(sleepSeconds, 3) * 1000);
    sleepSeconds = 0;
  });

  // False-positive cases, identical in the vulnerable and the fixed app.
  app.get('/filter', (request, response) =>
    /['"]/.test(request.query.name)
      ? response.status(500).send('You have an error in your SQL syntax')
      : response.send('ok'),
  );
  app.get('/alternating', (_request, response) => response.send(visitCount++ % 2 ? 'red green' : 'blue yellow'));
}

const name = { name: 'kettle' };

describeCheck('sql-injection', {
  routes: addRoutes,
  endpoints: [
    buildEndpoint('GET /query', { query: { ...name, page: '1' } }),
    buildEndpoint('GET /path/{id}', { path: { id: 1 } }),
    buildEndpoint('POST /json', { json: { 'filter.names.0': 'kettle' } }),
    buildEndpoint('POST /multipart', { multipart: name }),
    buildEndpoint(
      'POST /graphql#query.item',
      { graphql: name },
      { graphql: 'query($name: String) { item(name: $name) }' },
    ),
    buildEndpoint('GET /cookie', { cookie: { item: 'kettle' } }),
    buildEndpoint('GET /agent'),
    buildEndpoint('GET /quiet', { query: name }),
    buildEndpoint('GET /no-rows', { query: { name: 'absent' } }),
    buildEndpoint('POST /note', { form: { note: 'hello' } }),
    buildEndpoint('GET /silent', { query: name }),
    buildEndpoint('GET /filter', { query: name }),
    buildEndpoint('GET /alternating', { query: name }),
  ],
  expectedFindings: [
    'GET /query name',
    'GET /path/{id} id',
    'POST /json filter.names.0',
    'POST /multipart name',
    'POST /graphql#query.item name',
    'GET /cookie item',
    'GET /agent user-agent',
    'GET /quiet name',
    'GET /no-rows name',
    'POST /note note',
    'GET /silent name',
  ],
  extraTests() {
    test('a probe of an UPDATE changes no other row', () => {
      expect(databases[0].prepare('SELECT note FROM items WHERE id = 2').get().note).toBe('untouched');
    });
  },
});
