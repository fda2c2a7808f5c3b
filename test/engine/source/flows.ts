// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are source code
import * as fc from 'fast-check';
import { findAffectedEndpoints } from '../../../core/issues/source-mapping/affected.ts';
import { evaluateSourceRetest } from '../../../core/scans/retests/retest.ts';
import { analyseFiles, createExpressFiles, createFlaskFiles, listUnmitigatedFlows } from './analyse.ts';

const createPhpFiles = (clause) => ({
  'a.php': `<?php $id = mysqli_real_escape_string($db, $_GET['id']); mysqli_query($db, "SELECT a FROM t WHERE ${clause}"); echo 1;`,
});

/** A rule, a vulnerable handler, and its fixed version. */
const PAIRS = [
  ['sql-injection', createPhpFiles('id = $id'), createPhpFiles("id = '$id'")],
  [
    'command-injection',
    { 'a.php': `<?php $db = connect() or die('No'); system('ls ' . $_GET['n']);` },
    { 'a.php': `<?php is_numeric($_GET['n']) or die('No'); system('ls ' . $_GET['n']);` },
  ],
  [
    'sql-injection',
    createExpressFiles('db.query(`SELECT a FROM t WHERE b = ${req.query.b}`)'),
    createExpressFiles('db.query("SELECT a FROM t WHERE b = $1", [req.query.b])'),
  ],
  [
    'sql-injection',
    createExpressFiles('let q = "SELECT a FROM t"; if (req.query.by) q += " ORDER BY " + req.query.by; db.query(q)'),
    createExpressFiles(
      'const { by } = req.query; if (!["a", "b"].includes(by)) return; db.query("SELECT a FROM t ORDER BY " + by)',
    ),
  ],
  [
    'sql-injection',
    createExpressFiles('db.query({ text: "SELECT a FROM t LIMIT " + req.params.n.trim() })'),
    createExpressFiles('db.query({ text: "SELECT a FROM t LIMIT " + Number(req.params.n) })'),
  ],
  [
    'command-injection',
    createExpressFiles('require("node:child_process").exec("ping " + req.body.host)'),
    createExpressFiles('require("child_process").execFile("ping", [req.body.host]); /a/.exec(req.body.host)'),
  ],
  [
    'reflected-xss',
    createExpressFiles('res.status(200).send(`<p>${req.query.q}</p>`)'),
    createExpressFiles('res.send({ q: req.query.q }); res.send(`<p>${require("escape-html")(req.query.q)}</p>`)'),
  ],
  [
    'path-traversal',
    createExpressFiles('res.sendFile(require("path").join("/a", req.query.f))'),
    createExpressFiles(
      'const p = require("path").resolve("/a", req.query.f); if (!p.startsWith("/a/")) throw 1; res.sendFile(p)',
    ),
  ],
  [
    'open-redirect',
    createExpressFiles('res.redirect(302, req.query.to || "/")'),
    createExpressFiles('res.redirect("/users/" + req.query.to); res.redirect(process.env.BASE + "/" + req.query.to)'),
  ],
  [
    'server-side-request-forgery',
    createExpressFiles('await fetch(req.query.url)'),
    createExpressFiles('await fetch("https://a.example/?u=" + req.query.url)'),
  ],
  ['code-injection', createExpressFiles('eval(req.body.sum)'), createExpressFiles('JSON.parse(req.body.sum)')],
  [
    'sql-injection',
    createFlaskFiles(`db.execute("SELECT a FROM t WHERE b = '%s'" % request.args["b"])`),
    createFlaskFiles('db.execute("SELECT a FROM t WHERE b = %d" % request.args["b"])'),
  ],
  [
    'sql-injection',
    createFlaskFiles('q = "SELECT a FROM t WHERE b = {}"\ndb.execute(q.format(request.json["b"]))'),
    createFlaskFiles(
      'b = request.args["b"]\nif not b.isdigit():\n    abort(400)\ndb.execute(f"SELECT a FROM t WHERE b = {b}")',
    ),
  ],
  [
    'command-injection',
    createFlaskFiles('subprocess.run("ls " + request.form["d"], shell=True)', 'import subprocess'),
    createFlaskFiles('subprocess.run(["ls", request.form["d"]])', 'import subprocess'),
  ],
  [
    'reflected-xss',
    createFlaskFiles('return "Hello " + request.args["n"], 200'),
    createFlaskFiles('return {"n": request.args["n"]}'),
  ],
  [
    'open-redirect',
    createFlaskFiles('return redirect(request.args.get("to"))'),
    createFlaskFiles('to = request.args.get("to")\nif to not in ("/a", "/b"):\n    to = "/"\nreturn redirect(to)'),
  ],
  [
    'template-injection',
    createFlaskFiles('return render(request.args["t"])', 'from flask import render_template_string as render'),
    createFlaskFiles(
      'return render("{{ t }}", t=request.args["t"])',
      'from flask import render_template_string as render',
    ),
  ],
  [
    'unsafe-deserialization',
    createFlaskFiles('pickle.loads(request.cookies["s"])', 'import pickle'),
    createFlaskFiles('json.loads(request.cookies["s"])', 'import json'),
  ],
];

test.each(PAIRS)(
  '%s is found in a vulnerable handler and not in its fixed version (%#)',
  async (rule, vulnerable, fixed) => {
    expect((await listUnmitigatedFlows(vulnerable)).map((flow) => flow.rule)).toEqual([rule]);
    expect(await listUnmitigatedFlows(fixed)).toEqual([]);
  },
);

test('a flow is traced through an injected service in another file, to the line that builds the statement', async () => {
  const flows = await listUnmitigatedFlows({
    'cats.ts': `import { Controller, Get, Query } from '@nestjs/common'; import { Store } from './store';
      @Controller('cats') class Cats { constructor(private store: Store) {} @Get() all(@Query('name') name: string) { return this.store.find({ name }) } }`,
    'store.ts':
      'export class Store {\n  find({ name }) {\n    const sql = `SELECT * FROM cats WHERE name = "${name}"`;\n    return this.db.query(sql);\n  }\n}',
  });
  expect(flows).toMatchObject([
    {
      place: { file: 'store.ts', startLine: 3, endLine: 4 },
      symbol: 'Store.find',
      reaches: [{ route: { method: 'GET', path: '/cats' }, input: { position: 'query', name: 'name' } }],
    },
  ]);
});

test('files that cannot be analysed are listed as coverage gaps', async () => {
  const { notTested } = await analyseFiles({
    'a.rb': '',
    'b.rb': '',
    'broken.py': 'def (:',
    'deep.js': '[\n'.repeat(5000) + ']'.repeat(5000),
    'requirements.txt': 'a==1',
  });
  expect(notTested.map(({ item }) => item)).toEqual([
    'Ruby source (2 files)',
    'broken.py',
    'deep.js',
    'requirements.txt',
  ]);
  expect(notTested.at(-1)).toMatchObject({
    reason: expect.stringMatching(/^Dependencies not checked/),
    incomplete: false,
  });
});

/** Each call passes a function, so that no result can be reused. */
const EXPONENTIAL_CALLS = Array.from(
  { length: 15 },
  (_, n) => `function f${n}(a) { ${`f${n + 1}(function () {});`.repeat(9)} }`,
).join('\n');

test('an exponential call tree stops at the step limit, and its file is reported', async () => {
  expect((await analyseFiles(createExpressFiles('f0(req.query.a)', EXPONENTIAL_CALLS))).unfinished).toEqual(['app.js']);
});

test('the analysis does not throw on truncated or concatenated files', async () => {
  const samples = PAIRS.flatMap(([, ...variants]) => variants.flatMap(Object.entries));
  const fragment = fc
    .tuple(fc.constantFrom(...samples), fc.nat(300), fc.nat(300))
    .map(([[, text], from, length]) => text.slice(from, from + length));
  const file = fc.array(fragment, { maxLength: 3 }).map((fragments) => `<?php ${fragments.join('')}`);
  await fc.assert(
    fc.asyncProperty(fc.array(file, { minLength: 10, maxLength: 10 }), async (texts) => {
      const files = texts.flatMap((text, n) =>
        ['js', 'py', 'go', 'java', 'php'].map((extension) => [
          `f${n}.${extension}`,
          extension === 'php' ? text : text.slice(6),
        ]),
      );
      await analyseFiles(Object.fromEntries(files));
    }),
    { seed: 6, numRuns: 5 },
  );
});

test('a flow whose handler now exceeds the step limit is not reported as fixed', async () => {
  const createFiles = (firstStatement) => ({
    ...createExpressFiles(`${firstStatement}; require('./store').find(db, req.query.a)`, EXPONENTIAL_CALLS),
    'store.js': 'exports.find = (db, a) => db.query("SELECT b FROM t WHERE a = " + a);',
  });
  const [{ kind, rule, symbol, reaches, place }] = await listUnmitigatedFlows(createFiles(''));
  const verdict = evaluateSourceRetest(
    { kind, rule, symbol, reaches, file: place.file },
    await analyseFiles(createFiles('f0(req.query.a)')),
    'it',
  );
  expect(verdict).toMatchObject({ stillExists: null, error: expect.stringContaining('app.js') });
});

test('a PHP page that exceeded the step limit is tested whatever changed', async () => {
  const pages = {
    'a.php': `<?php echo 1; ${EXPONENTIAL_CALLS.replaceAll('(a)', '($a)')} f0($_GET['a']); include 'c.php';`,
    'b.php': `<?php include 'c.php';`,
  };
  const analysis = await analyseFiles({ ...pages, 'c.php': '<?php echo 2;' });
  const [a, b] = Object.keys(pages).map((file) => ({ method: 'GET', path: `/${file}` }));
  expect(findAffectedEndpoints(analysis, [a, b], ['c.php'])).toMatchObject({ endpoints: [b], unmapped: [a] });
});
