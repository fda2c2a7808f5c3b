import * as fc from 'fast-check';
import { generateCases, LANGUAGES, scoreCases } from '../../../bench/source/generator.ts';
import { getMatchMask, getMismatchMask } from '../../../engine/source/interpreter/patterns.ts';
import { getAbsenceMask } from '../../../engine/source/interpreter/rules.ts';
import { analyseFiles, createExpressFiles, createFlaskFiles, listRoutes, listUnmitigatedFlows } from './analyse.ts';

test.each(Object.keys(LANGUAGES))('%s: generated flows are found, and safe cases are not flagged', async (name) => {
  const { vulnerableCount, safeCount, missed, falselyFlagged } = await scoreCases(
    generateCases(LANGUAGES[name], 18, 240),
  );
  expect(missed.length / vulnerableCount).toBeLessThanOrEqual(0.02);
  expect(falselyFlagged.length / safeCount).toBeLessThanOrEqual(0.02);
});

const createPhpFiles = (code) => ({ 'a.php': `<?php ${code} echo 1;` });

test.each([
  [
    'another handler assigns',
    createExpressFiles('if (isOn) eval(req.query.a)', "let isOn = false; app.get('/on', () => { isOn = true });"),
  ],
  [
    'is a member of shared state',
    createExpressFiles('if (config.isOn) eval(req.query.a)', 'const config = { isOn: false };'),
  ],
  ['is in a shared list', createExpressFiles('if (modes.includes("b")) eval(req.query.a)', 'const modes = ["a"];')],
  [
    'is only a fallback',
    createExpressFiles('const mode = process.env.MODE || "a"; if (mode === "b") eval(req.query.a)'),
  ],
  [
    'one branch assigns',
    createExpressFiles('let mode = "a"; if (other()) mode = other(); if (mode === "b") eval(req.query.a)'),
  ],
  ['is incremented', createExpressFiles('let n = 0; n++; if (n > 0) eval(req.query.a)')],
  ['is compared across types', createExpressFiles('if ("1" == 1) eval(req.query.a)')],
  [
    'is a destructuring default',
    createExpressFiles('const { isOn = true } = { isOn: undefined }; if (isOn) eval(req.query.a)'),
  ],
  [
    'is a global that a function assigns',
    createFlaskFiles(
      'if is_on:\n    eval(request.args["a"])',
      'is_on = False\ndef enable():\n    global is_on\n    is_on = True',
    ),
  ],
  [
    'is a global that a PHP function assigns',
    createPhpFiles(`function enable() { global $on; $on = true; } $on = false; enable(); if ($on) eval($_GET['a']);`),
  ],
  [
    'a PHP library fills by reference',
    createPhpFiles(`$status = 0; exec('ls', $lines, $status); if ($status) eval($_GET['a']);`),
  ],
  [
    'differs between two calls',
    createExpressFiles('run(false); run(true)', 'function run(isOn) { if (isOn) eval(request.query.a) }'),
  ],
])('a condition is not folded if its value %s', async (_, files) => {
  expect(await listUnmitigatedFlows(files)).toMatchObject([{ rule: 'code-injection' }]);
});

test('a route behind a constant setting is still found', async () => {
  const files = {
    'app.js': "const app = require('express')(); const DEBUG = false; if (DEBUG) app.get('/debug', () => {});",
  };
  expect(await listRoutes(files)).toEqual(['GET /debug']);
});

test.each([
  [
    'a quote test, outside a string literal',
    'sql-injection',
    createExpressFiles(`if (req.query.a.includes("'")) return; db.query("SELECT a FROM t WHERE b = " + req.query.a)`),
  ],
  [
    'a pattern that allows spaces',
    'sql-injection',
    createExpressFiles('if (/^[\\w ,]+$/.test(req.query.a)) db.query("SELECT a FROM t ORDER BY " + req.query.a)'),
  ],
  ['a multi-line pattern', 'code-injection', createExpressFiles('if (/^\\d+$/m.test(req.query.a)) eval(req.query.a)')],
  [
    'a replacement of the first match',
    'reflected-xss',
    createExpressFiles('res.send("<p>" + req.query.a.replace("<", ""))'),
  ],
  [
    'a check of the extension',
    'path-traversal',
    createFlaskFiles('name = request.args["a"]\nif name.split(".")[-1] in ("txt", "md"):\n    open(name)'),
  ],
  [
    'a default for a missing input',
    'code-injection',
    createPhpFiles(`if (!isset($_GET['a'])) $_GET['a'] = '1'; eval($_GET['a']);`),
  ],
])('%s does not hide a flow', async (_, rule, files) => {
  expect(await listUnmitigatedFlows(files)).toMatchObject([{ rule }]);
});

test.each([
  ['an allowlisted host', createExpressFiles('if (new URL(req.query.a).hostname === "a.example") fetch(req.query.a)')],
  [
    'a break before the sink',
    createPhpFiles(`switch ($_GET['do']) { case 'a': if (!is_numeric($_GET['n'])) break; eval($_GET['n']); }`),
  ],
  [
    'a helper that always throws',
    createExpressFiles('if (req.query.a !== "b") fail(); eval(req.query.a)', 'function fail() { throw new Error() }'),
  ],
  ['an input that is overwritten', createPhpFiles(`$_GET['a'] = (int) $_GET['a']; eval($_GET['a']);`)],
  [
    'a validator that returns an error code',
    createPhpFiles(
      `function validate_name($a) { return check($a) ? 0 : 2; } if (validate_name($_GET['a'])) exit; readfile($_GET['a']);`,
    ),
  ],
  [
    'a part of a validated part',
    createExpressFiles('const a = req.query.a.slice(1); if (a === "bc") eval(a.slice(1))'),
  ],
  ['a query string that is not decoded', createPhpFiles(`echo '<p>' . $_SERVER['QUERY_STRING'];`)],
  ['escaping before a round trip', createPhpFiles(`echo base64_decode(base64_encode(htmlspecialchars($_GET['a'])));`)],
])('%s is no flow', async (_, files) => {
  expect(await listUnmitigatedFlows(files)).toEqual([]);
});

test('a PHP script that writes no response is a route if it has a flow', async () => {
  expect(await listUnmitigatedFlows({ 'run.php': `<?php system($_GET['a']);` })).toMatchObject([
    { reaches: [{ route: { path: '/run.php' } }] },
  ]);
});

test('a flow is found after start-up code whose calls alone would exceed the step limit', async () => {
  const startUp = Array.from(
    { length: 12 },
    (_, n) => `function f${n}($a) { global $state; ${`$a = f${n + 1}($a);`.repeat(9)} return $a; }`,
  );
  const { findings, unfinished } = await analyseFiles(
    createPhpFiles(`${startUp.join('\n')} function f12($a) { return $a; } f0(1); eval(f0($_GET['a']));`),
  );
  expect({ findings, unfinished }).toMatchObject({ findings: [{ rule: 'code-injection' }], unfinished: [] });
});

test('what a pattern is said to exclude is absent from the texts that pass it', async () => {
  const characters = [..."a1'<;/ "];
  const atom = fc.constantFrom(
    'a',
    '1',
    '.',
    '\\w',
    '\\W',
    '\\d',
    '\\S',
    '[a-z]',
    '[^a]',
    "[a'<]",
    '[^/;]',
    '[ -/]',
    '(a|.)',
  );
  const term = fc.tuple(atom, fc.constantFrom('', '+', '*', '?', '{1,2}')).map((parts) => parts.join(''));
  const alternative = fc
    .tuple(fc.constantFrom('', '^'), fc.array(term, { minLength: 1, maxLength: 2 }), fc.constantFrom('', '$'))
    .map((parts) => parts.flat().join(''));
  const texts = characters.flatMap((first) => [first, ...characters.map((second) => first + second)]);
  await fc.assert(
    fc.property(fc.array(alternative, { minLength: 1, maxLength: 2 }), (alternatives) => {
      const pattern = { source: alternatives.join('|'), flags: '' };
      const [expression, matchMask, mismatchMask] = [
        new RegExp(pattern.source),
        getMatchMask(pattern),
        getMismatchMask(pattern),
      ];
      const getCharacterMask = (text) => getAbsenceMask((substring) => substring !== '/' && text.includes(substring));
      expect(
        texts.filter((text) => (expression.test(text) ? matchMask : mismatchMask) & getCharacterMask(text)),
      ).toEqual([]);
    }),
    { seed: 18, numRuns: 300 },
  );
});
