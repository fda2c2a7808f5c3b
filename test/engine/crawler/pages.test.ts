import { gzipSync } from 'node:zlib';
import { withEngine } from '../../support/engine.ts';
import {
  addFormLogin,
  buildPasswordCredential,
  discoverSite,
  generateToken,
  getInputValues,
  PASSWORDS,
  useTestSites,
} from '../../support/site.ts';

const serve = useTestSites();
const respondHtml = (text) => (_request, response) => response.send(text);
const renderLinks = (...urls) => urls.map((url) => `<a href="${url}">page</a>`).join('');
const createRange = (count) => Array.from({ length: count }, (_, index) => index);

test('in the sandbox, each role crawls its own pages, follows no sign-out link and leaves no secret in a request template', async () => {
  const site = await serve();
  const { guard, sessions } = addFormLogin(site.app);
  const orders = { alice: [11, 12], bob: [21] };
  const csrf = generateToken();
  site.app.get('/', respondHtml(renderLinks('/account', '/about')));
  site.app.get('/about', respondHtml('About us'));
  site.app.get('/account', guard, (request, response) =>
    response.send(`${renderLinks(...orders[request.user].map((id) => `/orders/${id}`), `/feed?key=${[...sessions.keys()].at(-1)}`, '/logout')}
      <a href="/bye"></a> <a href="/bye">Sign out</a> <a href="/door"><img alt="Log off"></a> <a href="#">Delete</a>
      <form method="post" action="/notes"><input type="hidden" name="_csrf" value="${csrf}"><textarea name="text"></textarea></form>`),
  );
  site.app.get(['/orders/:id', '/feed'], guard, respondHtml('An order'));

  await withEngine(
    { origin: site.origin, credentials: [buildPasswordCredential('alice'), buildPasswordCredential('bob')] },
    async ({ engine, endpoints }) => {
      expect(await engine.discover({ known: [], schemaUrls: [], budgetMs: 50_000 })).toEqual({ notTested: [] });
      const findEndpoint = (path) => endpoints.find((endpoint) => endpoint.path === path);
      expect(findEndpoint('/orders/{id}').recipe.seenBy).toEqual({
        alice: [{ id: '11' }, { id: '12' }],
        bob: [{ id: '21' }],
      });
      expect(['/about', '/account', '/orders/{id}', '/notes'].map((path) => findEndpoint(path).authRequired)).toEqual([
        false,
        true,
        true,
        true,
      ]);
      expect(findEndpoint('/notes').recipe.formPage).toBe(`${site.origin}/account`);
      expect(getInputValues(findEndpoint('/notes'))).toEqual({ _csrf: '<anti-forgery>', text: 'assay' });
      for (const secret of [...sessions.keys(), csrf, ...Object.values(PASSWORDS)])
        expect(JSON.stringify(endpoints)).not.toContain(secret);
    },
  );
  expect(site.hits.filter((hit) => /logout|bye|door|notes/.test(hit))).toEqual([]);
});

test('a page is still crawled when a Cancel or Delete link has the same URL', async () => {
  const site = await serve((app) => {
    app.get('/', respondHtml('<a href=/list>Cancel</a><a href=/list>Posts</a><a href=/x7>Cancel order</a>'));
    app.get('/list', respondHtml('<a href=/posts/1 data-method=delete>Delete</a><a href=/posts/1>First post</a>'));
    app.get('/posts/1', respondHtml('A post'));
  });
  const { endpoints } = await discoverSite(site);
  expect(['/list', '/posts/{id}', '/x7'].map((path) => endpoints.get(`GET ${path}`).recipe.label)).toEqual([
    'Posts',
    'First post',
    'Cancel order',
  ]);
  expect([site.count('GET /posts/1'), site.count('GET /x7')]).toEqual([1, 0]);
});

test('a session that expires during the crawl loses no page', async () => {
  const site = await serve();
  const { guard, sessions } = addFormLogin(site.app);
  site.app.get('/', guard, respondHtml(renderLinks('/step0.html')));
  site.app.get('/step:n.html', guard, (request, response) => {
    const next = Number(request.params.n) + 1;
    if (next % 3 === 0) sessions.clear();
    response.send(next < 12 ? renderLinks(`/step${next}.html`) : 'The end');
  });
  const { names, notTested } = await discoverSite({
    origin: site.origin,
    credentials: [buildPasswordCredential('alice')],
  });
  expect(names.filter((name) => name.includes('step'))).toHaveLength(12);
  expect(notTested).toEqual([]);
});

test('links, frames, redirects, robots.txt and sitemaps are followed, on verified origins only', async () => {
  const other = await serve();
  const site = await serve((app, { origin }) => {
    app.get(
      '/',
      respondHtml(`<base href="/in/"><a href="a?x=1&amp;y=2#top">a</a><iframe src="frame"></iframe><img src="/thumb?file=a.png"><img src="/logo.png">
      ${renderLinks('/old', '/away', '/gone', other.origin, 'mailto:a@example.com')}<form action="${other.origin}/find"><input name=q></form>`),
    );
    app.get('/old', (_request, response) => response.redirect('/new'));
    app.get('/away', (_request, response) => response.redirect(other.origin));
    app.get('/new', respondHtml('<meta http-equiv="refresh" content="0; URL=/newer">'));
    app.get('/robots.txt', (_request, response) =>
      response
        .type('text')
        .send(
          `\uFEFFDISALLOW: /hidden # old\r\nDisallow: /*.tmp$\r\nSitemap: ${origin}/maps.xml\r\nSitemap: ${other.origin}/s.xml`,
        ),
    );
    app.get('/maps.xml', (_request, response) =>
      response.type('xml').send(`<sitemapindex><sitemap><loc>${origin}/map.xml.gz</loc></sitemap></sitemapindex>`),
    );
    app.get('/map.xml.gz', (_request, response) =>
      response.send(gzipSync(`<urlset><url><loc><![CDATA[${origin}/mapped]]></loc></url></urlset>`)),
    );
    app.get('/openapi.json', (_request, response) =>
      response.json({ openapi: '3.0.0', servers: [{ url: other.origin }], paths: { '/described': { get: {} } } }),
    );
    app.get(['/in/a', '/in/frame', '/thumb', '/newer', '/hidden', '/mapped', '/described'], respondHtml('A page'));
  });
  const { names, endpoints, notTested } = await discoverSite({ origin: site.origin });
  const pages = [
    '/',
    '/away',
    '/described',
    '/hidden',
    '/in/a',
    '/in/frame',
    '/mapped',
    '/new',
    '/newer',
    '/old',
    '/thumb',
  ];
  expect(names.filter((name) => !name.includes('.xml'))).toEqual(pages.map((path) => `GET ${path}`));
  expect(getInputValues(endpoints.get('GET /in/a'))).toEqual({ x: '1', y: '2' });
  expect([other.hits, notTested, site.hits.filter((hit) => !/^(GET|OPTIONS)/.test(hit))]).toEqual([[], [], []]);
});

test('a form gets values that its own rules accept, and forms with one action stay apart', async () => {
  const form = `<form method=post action=/me><input type=hidden name=action value=details><input type=email name=mail>
    <input type=number name=seats min=4><input name=pin pattern="[0-9]{4}"><input name=bio minlength=8>
    <select name=size><option value="">Pick<option>Delete all<option>M</select><input type=checkbox name=is_admin><input type=radio name=r value=a><input type=radio name=r value=b checked>
    <button name=drop>Delete</button><button name=keep value=1>Save</button></form>
    <form method=post action=/me enctype=multipart/form-data><input type=file name=photo></form>`;
  const { endpoints, names } = await discoverSite(await serve((app) => app.get('/', respondHtml(form))));
  expect(names).toEqual(['GET /', 'POST /me', 'POST /me#action=details']);
  const expected = {
    action: '<fixed>',
    mail: 'assay@example.com',
    seats: '4',
    pin: '1111',
    bio: 'assayaaa',
    size: 'M',
    r: 'b',
    keep: '<submit>',
  };
  expect(getInputValues(endpoints.get('POST /me#action=details'))).toEqual(expected);
  expect(endpoints.get('POST /me').recipe.inputs).toEqual([
    { position: 'multipart', name: 'photo', value: 'assay.txt', kind: 'file', optional: true },
  ]);
});

test('an application that routes by a query parameter has an endpoint for each page, named alike in a second run', async () => {
  const pages = {
    home: renderLinks('?page=find&q=tea', '?page=item&id=4'),
    find: 'Results',
    item: '<form method=post><input name=stars></form>',
  };
  const site = await serve((app) => {
    app.get('/', respondHtml(renderLinks('/index.php?page=home')));
    app.get('/index.php', (request, response) => response.send(pages[request.query.page]));
  });
  const { names, endpoints } = await discoverSite(site);
  expect(names).toEqual([
    'GET /',
    'GET /index.php',
    'GET /index.php#page=find',
    'GET /index.php#page=home',
    'GET /index.php#page=item',
    'POST /index.php#page=item',
  ]);
  expect(getInputValues(endpoints.get('GET /index.php#page=find'))).toEqual({ page: '<fixed>', q: 'tea' });
  expect(getInputValues(endpoints.get('GET /index.php'))).toEqual({ page: 'home' });
  const secondRun = await discoverSite({ origin: site.origin, known: [...endpoints.values()] });
  expect(secondRun.endpoints).toEqual(endpoints);
});

test('ids and slugs become template parameters after a few visits, and distinct pages do not', async () => {
  const slugs = createRange(200).map(
    (n) => `/posts/about-${n.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit])}`,
  );
  const cases = createRange(12).map((n) => `/cases/Case${n}.jsp`);
  const site = await serve((app) => {
    app.get(
      '/',
      respondHtml(
        renderLinks(...createRange(200).map((n) => `/items/${n}`), '/posts/archive', ...slugs, '/posts/new', ...cases),
      ),
    );
    app.get(['/posts/new', '/posts/archive'], respondHtml('<table></table>'));
    app.get('/posts/:slug', (request, response) =>
      response.send(`<h1>${request.params.slug}</h1><form method=post action="${request.path}/votes"></form>`),
    );
    app.get(['/items/:id', '/cases/:name'], respondHtml('<p>The same'));
  });
  const { names } = await discoverSite(site);
  const pages = ['/', ...cases, '/items/{id}', '/posts/archive', '/posts/new', '/posts/{slug}'];
  expect(names).toEqual([...pages.map((path) => `GET ${path}`), 'POST /posts/{slug}/votes'].sort());
  expect(site.hits.length).toBeLessThan(100);
});

test('an application that returns 200 for every URL yields only the pages that exist', async () => {
  const site = await serve((app) => {
    app.get('/', respondHtml('<p>Welcome</p><script>const paths = ["/made/up", "/real/page"]</script>'));
    app.get('/robots.txt', (_request, response) => response.type('text').send('Disallow: /long-gone'));
    app.get('/real/page', respondHtml('<p>Figures'));
    app.use((request, response) =>
      response.send(`<p>Nothing at ${request.path} (request ${generateToken()}) ${renderLinks('more/')}`),
    );
  });
  expect(await discoverSite(site)).toMatchObject({ names: ['GET /', 'GET /real/page'], notTested: [] });
});

test('endless links and a hanging response stop at the timeout, and coverage gaps list the unvisited pages', async () => {
  const site = await serve((app) => {
    app.get('/', respondHtml(renderLinks('/never', '/maze0.html')));
    app.get('/never', () => {});
    app.get('/:page.html', (request, response) =>
      response.send(renderLinks(...['l', 'r'].map((direction) => `/${request.params.page}${direction}.html`))),
    );
  });
  const { notTested, names } = await discoverSite({ origin: site.origin, budgetMs: 2000, requestsPerSecond: 200 });
  expect(notTested.length).toBeLessThanOrEqual(51);
  expect(notTested.every(({ incomplete, reason }) => incomplete && reason.includes('ran out'))).toBe(true);
  expect(notTested.filter(({ item }) => names.includes(item))).toEqual([]);
  if (site.count('GET /never') > 0) expect(notTested.map(({ item }) => item)).toContain('GET /never');
  expect(notTested).not.toEqual([]);
});

test('a site that cannot be reached, a failed sign-in and a revoked token each leave discovery incomplete', async () => {
  const unreachableSite = await serve((app) => app.use((request) => request.socket.destroy()));
  expect((await discoverSite(unreachableSite)).notTested).toMatchObject([{ item: 'GET /', incomplete: true }]);
  const site = await serve((app) => app.get('/', addFormLogin(app).guard, respondHtml('Home')));
  const credentials = [
    buildPasswordCredential('alice', { password: 'not-hers' }),
    { role: 'robot', type: 'bearer', token: 'revoked' },
  ];
  expect((await discoverSite({ origin: site.origin, credentials })).notTested).toMatchObject([
    { reason: expect.stringContaining('alice could not sign in'), incomplete: true },
    { reason: expect.stringContaining('refused the role robot'), incomplete: true },
  ]);
});

test('a site that redirects to an origin that is not verified is incomplete, and that origin gets no request', async () => {
  const other = await serve();
  const site = await serve((app) => app.use((request, response) => response.redirect(other.origin + request.url)));
  expect((await discoverSite(site)).notTested).toMatchObject([
    { reason: expect.stringContaining(other.origin), incomplete: true },
  ]);
  expect(other.hits).toEqual([]);
});
