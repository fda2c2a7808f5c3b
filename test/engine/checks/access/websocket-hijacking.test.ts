import { execFile } from 'node:child_process';
import { DatabaseSync } from 'node:sqlite';
import { promisify } from 'node:util';
import { WebSocketServer } from 'ws';
import { renderCurl } from '../../../../http/curl.ts';
import { createTestApp, formatFindingLocation, withTester } from '../../../support/checks.ts';
import { generateToken } from '../../../support/site.ts';

const SESSION = 'session-of-alice-4821';
const TOKEN = 'token-of-robot-9052';

const database = new DatabaseSync(':memory:');
database.exec("create table books (title text); insert into books values ('Dune')");

/** Serves `script` in a page and the socket `/live`. `behaviour.isFixed` switches the vulnerabilities off. */
function withSocketApp({ script, ...setup }, callback) {
  const behaviour = { isFixed: false, received: [] };
  const tickets = new Set();
  const app = createTestApp((routes) =>
    routes.get('/', (_request, response) =>
      response.send(`<h1>Library</h1><button>More</button><script>${script}</script>`),
    ),
  );
  app.get('/ticket', (_request, response) => {
    const ticket = generateToken();
    tickets.add(ticket);
    response.json({ ticket });
  });
  function searchBooks(title) {
    if (behaviour.isFixed) return database.prepare('select * from books where title = ?').all(String(title));
    return database.prepare(`select * from books where title = '${title}'`).all();
  }
  return withTester(app, setup, (run) => {
    const verifyClient = ({ origin }) => !behaviour.isFixed || origin === run.origin;
    new WebSocketServer({ server: run.server, path: '/live', verifyClient }).on('connection', (socket, { headers }) => {
      let user = headers.cookie?.includes(SESSION) && 'alice';
      const reply = (message) => socket.send(JSON.stringify(message));
      reply({ type: 'welcome' });
      socket.on('message', (data) => {
        const message = JSON.parse(data);
        behaviour.received.push(message.type);
        try {
          if (message.type === 'auth' && message.token === TOKEN && tickets.delete(message.ticket)) user = 'robot';
          if (message.type !== 'search') return reply({ ok: true });
          reply(user ? { user, books: searchBooks(message.title) } : { error: 'Not permitted' });
        } catch (error) {
          reply({ error: `SQLITE_ERROR: ${error.message}` });
        }
      });
    });
    return callback({ ...run, behaviour });
  });
}

const discoverSockets = async ({ engine, endpoints }) => {
  const { notTested } = await engine.discover({ known: [], schemaUrls: [], budgetMs: 100_000 });
  return { notTested, sockets: endpoints.filter(({ path }) => path.includes('#')) };
};

test('messages are recorded and probed, the origin is checked, and production gets no write', async () => {
  const script = `const socket = new WebSocket('/live');
    socket.onmessage = ({ data }) => data.includes('welcome') && socket.send('{"type":"search","title":"Dune"}');
    document.querySelector('button').onclick = () => socket.send('{"type":"shelve","title":"Dune"}');
    new WebSocket('/missing');`;
  const credentials = [{ role: 'alice', type: 'headers', headers: { cookie: `sid=${SESSION}` } }];
  await withSocketApp({ script, credentials, environment: 'production' }, async (run) => {
    const { notTested, sockets } = await discoverSockets(run);
    expect(sockets.map(({ method, path }) => `${method} ${path}`)).toEqual([
      'GET /live#websocket',
      'POST /live#query.search',
      'POST /live#mutation.shelve',
    ]);
    expect(notTested).toMatchObject([{ code: 'websocket-not-tested', item: expect.stringContaining('/missing') }]);

    const { findings, results } = await run.scan(sockets, ['websocket-hijacking', 'sql-injection']);
    expect(findings.map(formatFindingLocation)).toEqual(['GET /live#websocket', 'POST /live#query.search title']);
    expect(results.map(({ tested }) => tested)).toEqual([true, true, false]);
    expect(run.behaviour.received).not.toContain('shelve');

    const retestAll = () =>
      Promise.all(findings.map((finding, index) => run.engine.retest({ finding, endpoint: sockets[index] })));
    expect(await retestAll()).toMatchObject([{ stillExists: true }, { stillExists: true }]);
    run.behaviour.isFixed = true;
    expect(await retestAll()).toMatchObject([{ stillExists: false }, { stillExists: false }]);
  });
}, 240_000);

test("a proof authenticates with the role's token and a one-time ticket, stores neither, and replays in a shell", async () => {
  const script = `const socket = new WebSocket('/live');
    socket.onopen = async () => {
      const { ticket } = await (await fetch('/ticket')).json();
      socket.send(JSON.stringify({ type: 'auth', token: localStorage.token ?? '', ticket }));
      socket.send('{"type":"search","title":"Dune"}');
    };`;
  const credential = { role: 'robot', type: 'session' };
  const withState = (origin) => ({
    cookies: [],
    origins: [{ origin, localStorage: [{ name: 'token', value: TOKEN }] }],
  });
  await withSocketApp(
    { script, getCredentials: (origin) => [{ ...credential, storageState: withState(origin) }] },
    async (run) => {
      const { sockets } = await discoverSockets(run);
      const tested = sockets.filter(({ path }) => !path.endsWith('auth'));
      const { findings } = await run.scan(tested, ['websocket-hijacking', 'sql-injection']);
      expect(findings.map(formatFindingLocation)).toEqual(['POST /live#query.search title']);
      expect(JSON.stringify([sockets, findings])).not.toContain(TOKEN);
      const env = { PATH: process.env.PATH, ROBOT_AUTHORIZATION: `Bearer ${TOKEN}` };
      const { stdout } = await promisify(execFile)('bash', ['-c', renderCurl(findings[0].proof)], { env });
      expect(stdout).toMatch(/SQLITE_ERROR.*"user":"robot"/s);
    },
  );
}, 240_000);
