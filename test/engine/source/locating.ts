// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are source code
import * as fc from 'fast-check';
import { createCookieTracker, createSourceLocator } from '../../../core/issues/source-mapping/locate.ts';
import { analyseFiles, listUnmitigatedFlows } from './analyse.ts';

/** Returns a function that gives `file:line` for a vulnerability that was proven with a GET of `path`. */
async function createFileLocator(files) {
  const locate = createSourceLocator(await analyseFiles(files));
  return (flawClass, path, position, name) => {
    const url = new URL(path, 'http://app.test');
    const proof = { steps: [{ url: url.href, headers: [] }] };
    const endpoint = { method: 'GET', path: url.pathname };
    const match = locate({ flawClass, endpoint, input: { position, name }, proof });
    return match && `${match.location.file}:${match.location.startLine}`;
  };
}

test('of the files that a cookie chooses between, a finding is located in the one that ran', async () => {
  const analysis = await analyseFiles({
    'index.php': `<?php switch ($_COOKIE['skin']) { case 'old': $part = 'old.php'; break; case 'new': $part = 'new.php'; break; }\nrequire "skins/{$part}"; echo $page;`,
    'skins/old.php': `<?php\n$page = '<b>' . $_GET['name'] . '</b>';`,
    'skins/new.php': `<?php\n\n$page = "<i>{$_GET['name']}</i>";`,
  });
  const finding = {
    flawClass: 'reflected-xss',
    endpoint: { method: 'GET', path: '/index.php' },
    input: { position: 'query', name: 'name' },
  };
  const locations = ['old', 'new'].map((skin) => {
    const cookies = createCookieTracker(analysis);
    cookies.recordRequestHeaders([['Cookie', `session=abc; skin=${skin}`]]);
    return createSourceLocator(analysis)(finding, cookies.evaluateCondition).location;
  });
  expect(locations).toMatchObject([
    { file: 'skins/old.php', startLine: 2 },
    { file: 'skins/new.php', startLine: 3 },
  ]);
});

const PANELS = {
  'visits.php': `<?php\n$out .= '<p>' . $_SERVER['HTTP_REFERER'] . '</p>';`,
  'origin.php': `<?php\n\n\n$out .= "<p>{$_SERVER['HTTP_REFERER']}</p>";`,
};

test.each([
  ['whole, by way of another file', `require 'choose.php'; include $panel;`, '', '.php'],
  ['with a default', `include 'panels/' . ($_GET['show'] ?? 'visits') . '.php';`, 'panels/', ''],
  ['under a root that is not known', `include $root . '/parts/' . basename($_GET['show']);`, 'parts/', '.php'],
  ['after the start of a name', `$name = $_GET['show']; include __DIR__ . "/part-$name.php";`, 'part-', ''],
])('a finding in a file that the request names %s is located in that file', async (_, code, prefix, suffix) => {
  const locateFinding = await createFileLocator({
    'index.php': `<?php $out = ''; ${code} echo $out;`,
    'choose.php': `<?php $panel = str_replace('../', '', $_GET['show']);`,
    ...Object.fromEntries(Object.entries(PANELS).map(([name, text]) => [prefix + name, text])),
  });
  const locations = ['visits', 'origin', 'none'].map((name) =>
    locateFinding('reflected-xss', `/?show=${name}${suffix}`, 'header', 'referer'),
  );
  expect(locations.slice(0, 2)).toEqual([`${prefix}visits.php:2`, `${prefix}origin.php:4`]);
  expect(locations[2]).not.toContain('origin');
});

test('a page stays a route, and keeps its vulnerability, though a request could also have it included', async () => {
  const files = { 'index.php': `<?php include $_GET['show']; echo 1;`, 'find.php': `<?php echo $_GET['q'];` };
  expect((await analyseFiles(files)).routes.map(({ path }) => path)).toEqual(['/', '/find.php']);
  const flow = (await listUnmitigatedFlows(files)).find(({ rule }) => rule === 'reflected-xss');
  expect(flow.description).toContain('GET /find.php');
});

test('of two lines that reflect the input, the one with fewer enclosing branches is chosen', async () => {
  const locateFinding = await createFileLocator({
    'a.php': `<?php if ($debug) echo '<i>' . $_GET['q'];${'\n'.repeat(20)}echo '<b>' . $_GET['q'];`,
  });
  expect(locateFinding('reflected-xss', '/a.php', 'query', 'q')).toBe('a.php:21');
});

const SERVER = `const app = require('express')();\n`;

test.each([
  [
    'a PHP string',
    {
      'a.php': `<?php\n$html = "<script>\nvar v = location.search.slice(3);\ndocument.write(\\"<hr>\\");\ndocument.write(\\"<b>\\" + v + \\"$unit</b>\\");\n</script>";\necho $html;`,
    },
    '/a.php',
    'a.php:5',
  ],
  [
    'the markup of an included file',
    {
      'a.php': `<?php include 'foot.php';`,
      'b.php': `<p>b</p><script>eval(location.hash)</script>`,
      'foot.php': `<script>var n = <?= $n ?>;\nfunction show() {\n  box.innerHTML = decodeURIComponent(window.location.hash);\n}</script>`,
    },
    '/a.php',
    'foot.php:3',
  ],
  [
    'one of two handlers',
    {
      'app.js': `${SERVER}app.get('/a', (req, res) => res.send('<script>eval(location.hash)</script>'));\napp.get('/b', (req, res) => res.send(\`<script>\n$('#x').html(document.URL)</script>\`));`,
    },
    '/b',
    'app.js:4',
  ],
  [
    'a script that a template loads',
    {
      'app.js': `${SERVER}app.get('/a', (req, res) => res.render('search'));`,
      'views/search.ejs': `<a href="other.html">x</a><script src="/assets/find.js?v=2"></script>`,
      'views/other.html': `<script>eval(new URLSearchParams(location.search).get('q'))</script>`,
      'public/find.js': `const all = new URL(location.href).searchParams;\nout.innerHTML = all.get('sort');\nout.innerHTML = encodeURIComponent(all.get('q'));\nout.insertAdjacentHTML('beforeend', all.get('q'));`,
    },
    '/a',
    'public/find.js:4',
  ],
  [
    'a Jinja template',
    {
      'app.py': `from flask import Flask, render_template\napp = Flask(__name__)\n@app.route("/a")\ndef a():\n    return render_template("a.html")\n`,
      'templates/a.html': `<script>\n{% if x %}const x = {{ x }};{% endif %}\naddEventListener('load', () => {\n  location.href = location.hash.slice(1);\n});</script>`,
    },
    '/a',
    'templates/a.html:4',
  ],
  [
    'a static page',
    { 'site/a.html': '<script>eval(location.hash)</script>', 'site/b.html': '\n<script>eval(location.hash)</script>' },
    '/b.html',
    'site/b.html:2',
  ],
])(
  'DOM cross-site scripting in %s is located where the script writes, and is no finding by itself',
  async (_, files, path, expectedLocation) => {
    expect((await createFileLocator(files))('dom-xss', path, 'query', 'q')).toBe(expectedLocation);
    expect(await listUnmitigatedFlows(files)).toEqual([]);
  },
);

test('a script keeps the file’s line numbers, whatever markup precedes it', async () => {
  const fragment = fc.constantFrom(
    '\n',
    '\r\n',
    '<p>é😀</p>',
    '<script>let a = {{ a }};</script>',
    '<% x\n %>',
    '</script>',
    '"',
  );
  await fc.assert(
    fc.asyncProperty(fc.array(fragment), async (fragments) => {
      const before = fragments.join('');
      const locateFinding = await createFileLocator({ 'a.html': `${before}<script>eval(location.hash)</script>` });
      expect(locateFinding('dom-xss', '/a.html', 'fragment', '')).toBe(`a.html:${before.split('\n').length}`);
    }),
    { seed: 6, numRuns: 15 },
  );
});
