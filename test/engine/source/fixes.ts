// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are source code
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { createPatch } from 'diff';
import * as fc from 'fast-check';
import {
  analyseFiles,
  createExpressFiles,
  createFlaskFiles,
  listUnmitigatedFlows,
  loadSourceFiles,
} from './analyse.ts';

/** Returns the file's text after `git apply` of its only fix. */
async function applyOnlyFix(files) {
  const [{ fix }] = await listUnmitigatedFlows(files);
  const directory = mkdtempSync(join(tmpdir(), 'fix-'));
  try {
    writeFileSync(join(directory, fix.filePath), files[fix.filePath]);
    execFileSync('git', ['apply', '--whitespace=nowarn'], { cwd: directory, input: fix.diff });
    return readFileSync(join(directory, fix.filePath), 'utf8');
  } finally {
    rmSync(directory, { recursive: true });
  }
}

const mapText = (files, transform) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [path, transform(text)]));

test.each([
  [
    createExpressFiles("db.query(`SELECT a FROM t WHERE b LIKE '%${req.query.b}%' AND c = ${req.query.c}`, () => {})"),
    "db.query('SELECT a FROM t WHERE b LIKE $1 AND c = $2', [`%${req.query.b}%`, req.query.c], () => {})",
  ],
  [createExpressFiles('res.send("<p>" + req.query.q + "</p>")'), '"<p>" + escapeHtml(req.query.q) + "</p>"'],
  [
    createExpressFiles('res.sendFile(path.join("/a", req.query.f))', 'const path = require("path");'),
    'path.join("/a", confinePath(req.query.f))',
  ],
  [createExpressFiles('res.redirect(req.query.to)'), 'res.redirect(localPath(req.query.to))'],
  [
    createFlaskFiles(
      `b = request.args["b"]\nq = "SELECT a FROM t WHERE b = '{}'".format(b)\nreturn db.execute(q).fetchall()`,
    ),
    'b = ?"\n    return db.execute(q, (b,))',
  ],
  [createFlaskFiles(`return f"<p>{request.args['q']}</p>"`), "{escape_html(request.args['q'])}"],
  [createFlaskFiles('open(os.path.join("/a", request.args["f"]))'), 'confine_path(request.args["f"])'],
  [createFlaskFiles('return redirect(request.args["to"])'), 'redirect(local_path(request.args["to"]))'],
])('a fix applies with git and removes its flow, however the file was saved (%#)', async (files, expected) => {
  const [path] = Object.keys(files);
  const after = await applyOnlyFix(files);
  expect(after).toContain(expected);
  expect(await listUnmitigatedFlows({ [path]: after })).toEqual([]);
  const toWindowsText = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  expect(await applyOnlyFix(mapText(files, toWindowsText))).toBe(toWindowsText(after));
});

test.each([
  createExpressFiles('db.query("SELECT a FROM t ORDER BY " + req.query.by)'),
  createExpressFiles('db.query("SELECT a FROM t WHERE b = $1 AND c = " + req.query.c, [1])'),
  createExpressFiles('db.query("SELECT a FROM t WHERE b IN (" + req.query.ids + ")")'),
  createExpressFiles('res.send(`<script>go("${req.query.q}")</script>`)'),
  createExpressFiles('res.send(`<a href="${req.query.q}">x</a>`)'),
])('no fix is offered where the rewrite would be wrong (%#)', async (files) => {
  expect(await listUnmitigatedFlows(files)).toMatchObject([{ fix: null }]);
});

test('the generated helper functions confine paths, restrict redirects and escape HTML', async () => {
  const loadHelper = async (name, body) =>
    new Function(`${/^function .*/ms.exec(await applyOnlyFix(createExpressFiles(body)))[0]}; return ${name}`)();
  const confinePath = await loadHelper('confinePath', 'res.sendFile("/a/" + req.query.f)');
  const localPath = await loadHelper('localPath', 'res.redirect(req.query.to)');
  const escapeHtml = await loadHelper('escapeHtml', 'res.send("<p>" + req.query.q)');
  const text = fc
    .array(fc.constantFrom('/', '\\', '..', '.', 'a', '\t', ':', '<', '"', '@'))
    .map((parts) => parts.join(''));
  await fc.assert(
    fc.property(text, (value) => {
      expect(posix.resolve('/a', confinePath(value))).toMatch(/^\/a(\/|$)/);
      expect(new URL(localPath(value), 'https://own.example').host).toBe('own.example');
      expect(escapeHtml(value)).not.toMatch(/[<"]/);
    }),
    { seed: 6, numRuns: 500 },
  );
  expect([confinePath('docs/a.txt'), localPath('/cart?step=2')]).toEqual(['docs/a.txt', '/cart?step=2']);
});

test('fix validation rejects a diff that does not apply, does not parse, leaves the flow or adds another', async () => {
  const files = createExpressFiles('eval(req.query.a)');
  const source = await loadSourceFiles(files);
  const flow = { rule: 'code-injection', file: 'app.js', symbol: 'get /x' };
  const checkReplacement = (replacement, original = files['app.js']) =>
    source.checkFix({ flow, diff: createPatch('app.js', original, original.replace(/eval\(.*\)/, replacement)) });
  expect(await checkReplacement('Number(req.query.a)')).toMatchObject({ ok: true, flowGone: true, filePath: 'app.js' });
  expect((await checkReplacement('x', 'eval(1)\n')).reason).toMatch(/does not apply/);
  expect((await checkReplacement('Number(')).reason).toMatch(/does not parse/);
  expect((await checkReplacement('eval(req.query.a.trim())')).reason).toMatch(/still reaches/);
  expect((await checkReplacement('res.redirect(req.query.a)')).reason).toMatch(/another sink/);
  expect((await source.checkFix({ flow, diff: 'words' })).reason).toMatch(/unified diff/);
});

test('a committed secret is reported, and appears in no finding, fix, read or search', async () => {
  const token = ['ghp', 'a1B2c3D4e5'.repeat(4)].join('_');
  const files = {
    ...createExpressFiles('res.redirect(req.query.to)', `const token = '${token}';`),
    'settings.py': 'PASSWORD = os.environ["A"]\nSECRET_KEY = "change-me-1234567890"',
  };
  const source = await loadSourceFiles(files);
  const { secrets, ...analysis } = await analyseFiles(files);
  expect(secrets).toEqual([token]);
  expect(analysis.findings).toMatchObject([
    { fix: { filePath: 'app.js' } },
    { kind: 'secret', place: { file: 'app.js', startLine: 3 } },
  ]);
  const excerpt = await source.readSource({ file: 'app.js', startLine: 3, endLine: 3 });
  expect(excerpt.lines).toEqual([`const token = '[masked]';`]);
  expect(JSON.stringify([analysis, await source.searchSource({ text: 'TOKEN' })])).not.toContain(token);
  expect((await source.searchSource({ text: token.slice(0, 9) })).matches).toEqual([]);
  expect(await source.readSource({ file: '/etc/passwd' })).toBeNull();
});
