import { INITIAL_DISCOVERY_STATE } from '../../../contracts/discovery-state.ts';
import { addFormLogin, buildPasswordCredential, discoverSite, useTestSites } from '../../support/site.ts';

const serve = useTestSites();

test('a discovery that times out leaves a frontier without tokens, which the next one reads first', async () => {
  let isHanging = true;
  const site = await serve((app) => {
    app.get('/', (_request, response) => response.send('<a href=/slow>a</a><a href="/slow?csrf_token=a1b2">b</a>'));
    app.get('/slow', (_request, response) => isHanging || response.send('<a href=/>Home</a><a href=/deep>More</a>'));
    app.get('/deep', (_request, response) => response.send('The end'));
  });
  let first = await discoverSite({ origin: site.origin, budgetMs: 1000, state: INITIAL_DISCOVERY_STATE });
  // A busy machine may need several runs to get past the start page.
  while (!first.state.frontier.some(({ url }) => url.endsWith('/slow')))
    first = await discoverSite({ origin: site.origin, budgetMs: 3000, state: first.state });
  expect(first.notTested).toContainEqual(expect.objectContaining({ item: 'GET /slow', code: 'deadline' }));
  expect(JSON.stringify(first.state)).not.toContain('a1b2');

  isHanging = false;
  site.hits.length = 0;
  const second = await discoverSite({ origin: site.origin, known: [...first.endpoints.values()], state: first.state });
  expect(site.hits.filter((hit) => /^GET \/(slow|deep|)$/.test(hit)).slice(0, 3)).toEqual([
    'GET /slow',
    'GET /deep',
    'GET /',
  ]);
  expect(second).toMatchObject({ notTested: [], state: INITIAL_DISCOVERY_STATE });
});

test('a layout is rendered once for all roles and not again until its script changes, unless it reveals an endpoint', async () => {
  const renders: string[] = [];
  const scripts = { menu: 'void 0', shop: `fetch(['', 'stock'].join('/'))` };
  const site = await serve((app) => {
    const { guard } = addFormLogin(app);
    app.get('/', guard, (_request, response) =>
      response.send('<a href=/a.html>a</a><a href=/b.html>b</a><a href=/shop.html>c</a>'),
    );
    app.get('/:name.js', (request, response) => response.type('js').send(scripts[request.params.name]));
    app.get('/:name.html', guard, (request, response) => {
      const layout = request.params.name === 'shop' ? 'shop' : 'menu';
      if (request.get('upgrade-insecure-requests')) renders.push(layout);
      response.send(`<a href=/>Home</a><script src=/${layout}.js></script>`);
    });
    app.get('/stock', guard, (_request, response) => response.json({}));
  });
  const options = {
    origin: site.origin,
    credentials: [buildPasswordCredential('alice'), buildPasswordCredential('bob')],
    budgetMs: 100_000,
  };
  async function discoverAgain(state) {
    const result = await discoverSite({ ...options, state });
    expect(Object.keys(result.endpoints.get('GET /stock').recipe.seenBy).sort()).toEqual(['alice', 'bob']);
    return { state: result.state, renders: renders.splice(0).sort() };
  }
  const first = await discoverAgain(INITIAL_DISCOVERY_STATE);
  const second = await discoverAgain(first.state);
  scripts.menu = 'void 1';
  const third = await discoverAgain(second.state);
  expect([first.renders, second.renders, third.renders]).toEqual([
    ['menu', 'shop', 'shop'],
    ['shop', 'shop'],
    ['menu', 'shop', 'shop'],
  ]);
}, 200_000);
