import * as fc from 'fast-check';
import { createFormRequest } from '../../../engine/crawler/observed-request.ts';
import { getRenderingMode } from '../../../engine/crawler/page-layout.ts';
import { extractScriptRoutes } from '../../../engine/crawler/script-parser.ts';
import { parseHtmlPage } from '../../../http/html-parser.ts';

const BASE = 'https://shop.test/a/';
const arbitraryTextFrom = (pieces) =>
  fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string()), { maxLength: 40 }).map((parts) => parts.join(''));

test.each([
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is a script's source
  ['fetch(`${base}/orders/${order.id}?full=${x}`)', 'GET /orders/{id}?full={id2}'],
  ['fetch("/api/a", {headers: {a: 1}, method: "DELETE"})', 'DELETE /api/a'],
  ['e.put("".concat(n.url,"/users/").concat(t,"/name"),{name:r})', 'PUT /users/{id}/name name'],
  ['xhr.open("POST", "save.php")', 'POST save.php'],
  ['$.ajax({url: "/find", type: "post", data: {q: f(a, b), "page": 1}})', 'POST /find q,page'],
  ['[{path: "/teams/:teamId"}]', 'GET /teams/{teamId}'],
  ['fetch("/a");fetch("/bb", {method: "POST"})', 'GET /a|POST /bb'],
  ['x = ["text/html", "a.b.do.while", "/", "</div>", "//", "1/2"]', ''],
])('the script %s contains the routes %p', (source, expected) => {
  const routes = extractScriptRoutes(source).routes.map(({ method, urlTemplate, fields }) =>
    `${method} ${urlTemplate} ${fields}`.trim(),
  );
  expect(routes.join('|')).toBe(expected);
});

test('any script is parsed without an error', async () => {
  const pieces = [
    '"',
    "'",
    '`',
    '/api/',
    '${',
    '}',
    '+',
    '.concat(',
    'fetch(',
    ',{method:"',
    'post',
    ':id',
    'http://',
    'baseURL:"',
  ];
  await fc.assert(
    fc.property(arbitraryTextFrom(pieces), (source) =>
      extractScriptRoutes(source).routes.every(({ urlTemplate }) => !/\s/.test(urlTemplate)),
    ),
    { seed: 3, numRuns: 500 },
  );
});

test('any page is parsed without an error, and yields only http and https links', async () => {
  const pieces = [
    '<form action="',
    '<a href="',
    '">',
    '<input name=',
    ' type=',
    'constructor',
    '<select>',
    '<option>',
    '</form>',
    'javascript:',
    '//',
    '<base href=',
    '>',
    '<constructor ',
  ];
  const property = fc.property(arbitraryTextFrom(pieces), (html) => {
    const page = parseHtmlPage(html, BASE);
    for (const form of page.forms) createFormRequest(form, page);
    return page.links.every(({ url }) => /^https?:/.test(url));
  });
  await fc.assert(property, { seed: 4, numRuns: 500 });
});

test('a form keeps the fields that a browser would give it', () => {
  const { forms } = parseHtmlPage(
    '<table><tr><td><form id=f></td><td><input name=a></td></tr></table></form><input name=b><input name=c form=f>',
    BASE,
  );
  expect(forms[0].fields.map(({ name }) => name)).toEqual(['a', 'c']);
});

test.each([
  ['<div id="root"></div><script src="/main.js"></script>', 'shell'],
  ['<a href=/x>x</a><ul></ul><script>fetch("/list")</script>', 'mixed'],
  ['<a href=/x>x</a><script src="/menu.js"></script>', 'enhanced'],
  ['<p>Hello<script>var name = "a"</script>', undefined],
])('the page %s has the rendering mode %p', (html, renderingMode) =>
  expect(getRenderingMode(parseHtmlPage(html, BASE))).toBe(renderingMode),
);
