import { createRequire } from 'node:module';
import { withEngine } from '../../support/engine.ts';
import {
  addTokenLogin,
  buildPasswordCredential,
  discoverSite,
  getInputValues,
  useTestSites,
} from '../../support/site.ts';

const serve = useTestSites();

/** The script builds its URLs from parts, so that only running it reveals them. */
const buildAppScript = (api, provider) => `
  const call = (parts, body) => fetch(['${api}', 'v1', ...parts].join('/'), {
    headers: { authorization: 'Bearer ' + localStorage.pass, 'content-type': 'application/json' },
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
  }).then((response) => response.json());
  const root = document.getElementById('root');
  async function show() {
    if (location.hash.startsWith('#pass=')) { localStorage.pass = location.hash.slice(6); location.hash = ''; }
    if (!localStorage.pass) {
      root.innerHTML = '<button>Log in</button>';
      root.firstChild.onclick = () => { location = '${provider}/authorize?client_id=app'; };
    } else if (location.hash.startsWith('#/')) {
      const board = await call(['boards', location.hash.split('/')[2]]);
      root.innerHTML = '<form><input name=title><button>Add card</button></form><button id=bye>Sign out</button>';
      root.firstChild.onsubmit = (event) => { event.preventDefault(); call(['cards'], { boardId: board.id, title: event.target.title.value }); };
      bye.onclick = () => call(['bye']);
    } else root.innerHTML = (await call(['boards'])).map(({ id }) => '<a href="#/board/' + id + '">Board</a>').join('');
  }
  onhashchange = show;
  show();`;

test('in the sandbox, an app with its scripts on a CDN, its API on a second origin and its sign-in at a provider', async () => {
  const [site, api, cdn, provider, tracker] = await Promise.all([serve(), serve(), serve(), serve(), serve()]);
  const { guard, tokens } = addTokenLogin(provider.app, '/login');
  const respondHtml = (text) => (_request, response) => response.send(text);
  site.app.use(
    respondHtml(
      `<div id="root"></div><script src="${tracker.origin}/t.js"></script><script src="${cdn.origin}/app.js"></script>`,
    ),
  );
  cdn.app.get('/app.js', (_request, response) => response.type('js').send(buildAppScript(api.origin, provider.origin)));
  provider.app.get(
    '/authorize',
    respondHtml(`<input id=user><input id=word type=password><button id=go>Continue</button><script>
    go.onclick = async () => {
      const body = JSON.stringify({ username: user.value, password: word.value });
      const response = await fetch('/login', { method: 'POST', headers: { 'content-type': 'application/json' }, body });
      location = '${site.origin}/#pass=' + (await response.json()).data.accessToken;
    };</script>`),
  );
  api.app.use((request, response, next) => {
    response.set({
      'access-control-allow-origin': site.origin,
      'access-control-allow-headers': 'authorization, content-type',
    });
    return request.method === 'OPTIONS' ? response.end() : guard(request, response, next);
  });
  api.app.get('/v1/boards', (_request, response) => response.json([{ id: 41 }]));
  api.app.get('/v1/boards/41', (_request, response) => response.json({ id: 41 }));

  const setup = {
    origin: site.origin,
    extraOrigins: [api.origin],
    supportOrigins: [cdn.origin, provider.origin],
    credentials: [buildPasswordCredential('alice')],
  };
  await withEngine(setup, async ({ engine, endpoints, secrets }) => {
    expect(await engine.signIn({ surface: [] })).toEqual([{ role: 'alice', ok: true }]);
    expect(await engine.discover({ known: [], schemaUrls: [], budgetMs: 100_000 })).toEqual({ notTested: [] });
    const findEndpoint = (path) =>
      endpoints.find((endpoint) => endpoint.origin === api.origin && endpoint.path === path);
    expect(findEndpoint('/v1/boards/{id}')).toMatchObject({
      authRequired: true,
      recipe: { seenBy: { alice: [{ id: '41' }] } },
    });
    expect(getInputValues(findEndpoint('/v1/cards'))).toEqual({ boardId: 41, title: 'assay' });
    expect(new Set(endpoints.map(({ origin }) => origin))).toEqual(new Set([site.origin, api.origin]));
    expect(secrets).toEqual(expect.arrayContaining([...tokens.keys()]));
  });
  expect([...tracker.hits, ...api.hits.filter((hit) => /POST \/v1|bye/.test(hit))]).toEqual([]);
}, 150_000);

test('a script that the page needs and that is out of scope leaves discovery incomplete', async () => {
  const cdn = await serve();
  const site = await serve((app) =>
    app.get('/', (_request, response) =>
      response.send(`<div id="app"></div><script src="${cdn.origin}/app.js"></script>`),
    ),
  );
  expect((await discoverSite(site)).notTested).toMatchObject([
    {
      item: `${cdn.origin}/app.js`,
      code: 'origin-required',
      reason: expect.stringContaining('supportOrigins'),
      incomplete: true,
    },
  ]);
  expect(cdn.hits).toEqual([]);
});

test('a wrong password in the browser is tried once', async () => {
  const site = await serve((app) => {
    addTokenLogin(app, '/x/enter');
    app.get('/', (_request, response) =>
      response.send(`<div id="app"></div><script>app.innerHTML = '<form><input id=u><input id=p type=password><button>Log in</button></form>';
        onsubmit = (event) => { event.preventDefault(); fetch('/x/' + 'enter', { method: 'POST', headers: { 'content-type': 'application/json' },
          body: JSON.stringify({ username: u.value, password: p.value }) }).then(() => app.append('Incorrect password')); };</script>`),
    );
  });
  const { signIns } = await discoverSite({
    origin: site.origin,
    credentials: [buildPasswordCredential('alice', { password: 'not-hers' })],
    budgetMs: 1,
  });
  expect(signIns).toMatchObject([{ ok: false, reason: expect.stringContaining('Incorrect password') }]);
  expect(site.hits.filter((hit) => hit.startsWith('POST'))).toEqual(['POST /x/enter']);
});

test("Swagger UI gives its schema, and its route for each operation uses up none of the browser's views", async () => {
  const paths = Object.fromEntries(Array.from({ length: 101 }, (_, n) => [`/pets/kind${n}x`, { post: {} }]));
  const bundle = createRequire(import.meta.url).resolve('swagger-ui-dist/swagger-ui-bundle.js');
  const site = await serve((app) => {
    app.get('/', (_request, response) =>
      response.send(`<meta charset="utf-8"><div id="app"></div><script src="/ui.js"></script>
        <script>SwaggerUIBundle({ url: ['', 'described'].join('/'), dom_id: '#app', deepLinking: true })</script>`),
    );
    app.get('/ui.js', (_request, response) => response.sendFile(bundle, { dotfiles: 'allow' }));
    app.get('/described', (_request, response) => response.json({ openapi: '3.0.0', info: {}, paths }));
  });
  const { names, notTested } = await discoverSite(site);
  expect(notTested).toEqual([]);
  expect(names.filter((name) => name.includes('/pets/'))).toHaveLength(101);
});

test('a swagger-ui element does not hide the rest of a view, and a refused WebSocket is a gap', async () => {
  const site = await serve((app) => {
    app.get('/', (_request, response) =>
      response.send(`<div id="app"></div><script>
        const link = '<a href="' + ['', 'teas'].join('/') + '">Teas</a>';
        document.getElementById('app').innerHTML = '<div class="swagger-ui"></div>' + link;
        new WebSocket('ws://' + location.host + '/live');</script>`),
    );
    app.get('/teas', (_request, response) => response.send('Teas'));
  });
  const { names, notTested } = await discoverSite(site);
  expect(names).toContain('GET /teas');
  expect(notTested).toMatchObject([{ code: 'websocket-not-tested' }]);
});
