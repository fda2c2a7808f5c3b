import * as fc from 'fast-check';
import { createFormRequest } from '../../../engine/crawler/observed-request.ts';
import { extractRequests } from '../../../engine/crawler/request-extractors.ts';
import { generateFieldExample } from '../../../http/field-values.ts';
import { parseHtmlPage } from '../../../http/html-parser.ts';
import { samplePattern } from '../../../http/pattern-sampler.ts';
import { classifyEndpoint } from '../../../policy/classify-endpoint.ts';
import { withEngine } from '../../support/engine.ts';
import { useTestSites } from '../../support/site.ts';

const serve = useTestSites();
const ORIGIN = 'https://shop.test';
const RAILS_METAS = '<meta name=csrf-param content=authenticity_token><meta name=csrf-token content=abc>';

/** Each request as `METHOD URL inputs effect`. */
function describeRequests(html) {
  const page = parseHtmlPage(html, `${ORIGIN}/a/`);
  return extractRequests({ page }).map((request) => {
    if ('url' in request) return `GET ${request.url.replace(ORIGIN, '')}${request.label ? ` "${request.label}"` : ''}`;
    const { method, path, inputs, form, label } = createFormRequest(request.form, page);
    const fields = inputs
      .filter(({ position, kind }) => position !== 'header' || kind !== 'fixed')
      .map(({ position, name, value, kind }) => `${position}:${name}=${kind === 'anti-forgery' ? '<token>' : value}`);
    const { effect } = classifyEndpoint({ origin: ORIGIN, method, path, recipe: { inputs, form, label } });
    return [method, path, ...fields, effect].join(' ');
  });
}

test.each([
  [`<button hx-post="/rows" hx-vals='{"city":"Oslo"}'>Show</button>`, ['POST /rows form:city=Oslo create']],
  [`<button hx-post="/rows" hx-vals='{"note_id":4}'>Go</button>`, ['POST /rows form:note_id=4 action']],
  ['<button hx-post="/rows" hx-confirm="Sicher?">Los</button>', ['POST /rows action']],
  ['<button data-hx-delete="/rows/3">x</button>', ['DELETE /rows/3 delete']],
  [
    `<body hx-headers='{"X-CSRFToken":"t"}' hx-vals="js:{lang: 'de', page: count()}"><form hx-post=/notes hx-ext=json-enc><input name=text></form>`,
    ['POST /notes json:text=assay json:lang=de json:page=1 header:x-csrftoken=<token> create'],
  ],
  [
    '<table><tr><td><input name=title value=Coast><td><button hx-post=/trips hx-include="closest tr">OK</button></table>',
    ['POST /trips form:title=Coast update'],
  ],
  [
    '<input name=q hx-get="find?in=all" hx-include="#size, [name=x]" hx-params="not x"><input id=size name=n value=5><input name=x>',
    ['GET /a/find?in=all&q=assay&n=5'],
  ],
  [
    `${RAILS_METAS}<a href=/posts/1 data-turbo-method=delete>Weg</a>`,
    ['POST /posts/1 form:_method=delete form:authenticity_token=<token> delete'],
  ],
  ['<a href=/votes data-method=post data-params="up=yes">+</a>', ['POST /votes form:up=yes action']],
  [`<span up-href=/list up-params="{ city: 'Oslo' }">Oslo</span>`, ['GET /list?city=Oslo "Oslo"']],
  [
    '<turbo-frame src=/inbox></turbo-frame><iframe srcdoc="<a href=b?x=1>B</a>"></iframe>',
    ['GET /inbox', 'GET /a/b?x=1 "B"'],
  ],
  [`<li onclick="location='list?city=Oslo'">Oslo</li>`, ['GET /a/list?city=Oslo "Oslo"']],
  [`<b onclick="if (confirm('?')) location.href='x7'">Weg</b>`, ['GET /a/x7 "Confirm: "']],
  [`<base href=/b/><div @click="fetch('rows?kind=new')"></div>`, ['GET /b/rows?kind=new']],
  ['<select onchange="location=this.value"><option value=/y?m=2>May</select>', ['GET /y?m=2 "May"']],
  [
    '<form method=post action=/notes><input name=text><button formaction=/drafts name=draft value=1>Keep</button></form>',
    ['POST /notes form:text=assay form:draft=1 create', 'POST /drafts form:draft=1 form:text=assay create'],
  ],
])('%s leads to %j', (html, expected) => expect(describeRequests(html)).toEqual(expected));

test('any nesting of request attributes is parsed without an error', async () => {
  const pieces = [
    '<form ',
    '<a ',
    '<input name=q ',
    '>',
    '</a>',
    '</form>',
    '"',
    ' hx-post=',
    ' hx-get=/x',
    ' hx-vals=',
    '{',
    ':',
    ' hx-include=',
    'closest ',
    '[',
    ' data-method=',
    'put',
    ' href=/y',
    ' srcdoc=',
  ];
  const markup = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string()), { maxLength: 40 });
  await fc.assert(
    fc.property(markup, (parts) => Array.isArray(describeRequests(parts.join('')))),
    { seed: 5, numRuns: 500 },
  );
});

test.each([
  ['text', { pattern: '[A-Z]{2}-\\d{3}' }, 'AA-111'],
  ['text', { 'data-val-regex-pattern': '^#[0-9a-f]+$', 'data-val-length-min': '4' }, '#aaa'],
  ['text', { pattern: '[a-z]+' }, 'assay'],
  ['text', { pattern: '(' }, 'assay'],
  ['number', { min: '0', step: '5' }, '5'],
  ['number', { max: '-3' }, '-3'],
  ['date', { min: '2031-05-01' }, '2031-05-01'],
  ['text', { inputmode: 'numeric', minlength: '3' }, '111'],
])('a %s field with %j gets %p', (type, attributes, expected) =>
  expect(generateFieldExample({ name: 'x', type, attributes })).toBe(expected),
);

test('a sample matches its pattern, and a pattern that never ends gives none', async () => {
  const atom = fc.constantFrom('a', '\\d', '\\w', '[A-F]', '[^a-z]', '\\.', '(x|yz)', '\\p{Lu}', '[α-ω]', '(?:\\d-)');
  const term = fc.tuple(atom, fc.constantFrom('', '+', '{2}', '{1,3}')).map((parts) => parts.join(''));
  const property = fc.property(fc.array(term, { minLength: 1, maxLength: 6 }), (terms) => {
    const pattern = `^${terms.join('')}$`;
    expect(samplePattern(pattern, [])).toMatch(new RegExp(pattern, 'u'));
  });
  await fc.assert(property, { seed: 6, numRuns: 100 });
  const password = /^(?=.*[A-Z])(?=.*\d)(?=.*\W).{8,}$/;
  expect(samplePattern(password.source, ['assay'])).toMatch(password);
  expect(samplePattern('^(a{9999}){9999}$', [])).toBeUndefined();
});

test('SQL errors are found behind htmx, handlers, shadow roots, frames and validation, and a layout is rendered once', async () => {
  const script = `
    const buildUrl = (name) => ['', name].join('/') + ['?', 'city', '=Oslo'].join('');
    customElements.define('city-link', class extends HTMLElement {
      connectedCallback() { this.attachShadow({ mode: 'closed' }).innerHTML = '<a href="' + buildUrl('shadow') + '">Go</a>'; }
    });
    document.querySelector('#tile')?.addEventListener('click', () => { location = buildUrl('listener'); });
    document.querySelector('#bye')?.addEventListener('click', () => fetch(buildUrl('bye')));
    document.querySelector('iframe')?.contentDocument.write('<a href="' + buildUrl('frame') + '">Go</a>');`;
  const articles = Array.from({ length: 12 }, (_, index) => `/Article${index}.html`);
  const paths = ['/frame', '/list', '/listener', '/report', '/rows', '/shadow'];
  const site = await serve((app) => {
    app.get('/', (_request, response) =>
      response.send(`<button hx-post="/rows" hx-vals='{"city":"Oslo"}'>Show</button><ul><li onclick="location='list?city=Oslo'">Oslo</li></ul>
        <city-link></city-link><div id=tile>More</div><div id=bye>Sign out</div><iframe></iframe><a href=/report>Report</a>
        ${articles.map((path) => `<a href=${path}>Read</a>`).join('')}<script src=/site.js></script>`),
    );
    app.get('/site.js', (_request, response) => response.type('js').send(script));
    app.get(articles, (_request, response) => response.send('<a href=/>Home</a><script>console.log(1)</script>'));
    app.get('/report', ({ query }, response, next) => {
      if (!query.city) return response.status(400).json({ error: "Missing required parameter 'city'" });
      if (!query.unit)
        return response.status(422).json({ detail: [{ loc: ['query', 'unit'], msg: 'Field required' }] });
      return query.unit === 'km' ? next() : response.status(400).json({ unit: ['must be one of: km, mi'] });
    });
    app.post('/rows', (request, response, next) => (request.get('hx-request') ? next() : response.sendStatus(400)));
    app.all(paths, ({ query, body }, response) =>
      String(query.city ?? body?.city).split("'").length % 2 === 0
        ? response
            .status(500)
            .send(
              'You have an error in your SQL syntax; check the manual that corresponds to your MySQL server version',
            )
        : response.send('<p>No rows'),
    );
  });
  await withEngine({ origin: site.origin, environment: 'staging' }, async ({ engine, endpoints, findings }) => {
    expect(await engine.discover({ known: [], schemaUrls: [], budgetMs: 100_000 })).toEqual({ notTested: [] });
    expect(site.hits.filter((hit) => /POST \/rows|bye/.test(hit))).toEqual([]);
    expect(site.hits.filter((hit) => hit.includes('Article'))).toHaveLength(articles.length + 1);
    await engine.plan({ surface: endpoints });
    const objectives = [{ checkId: 'sql-injection', text: '' }];
    for (const endpoint of endpoints.filter(({ path }) => paths.includes(path)))
      await engine.test({ targetId: endpoint.path, endpoint, objectives });
    expect(findings.map(({ proof }) => new URL(proof.steps.at(-1).url).pathname).sort()).toEqual(paths);
  });
}, 150_000);
