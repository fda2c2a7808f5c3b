// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are source code
import { indent, type LanguageTemplates } from './language.ts';

const HELPERS = `const querystring = require('node:querystring');
const path = require('node:path');
const LIMIT = 40;
function identity(value) { return value; }
function choose(value, useIt) { return useIt ? value : 'fixed'; }
function isKnown(value) { if (!['name', 'date'].includes(value)) return false; return true; }
class Holder { constructor(value) { this.value = value; } read() { return this.value; } label() { return 'fixed'; } }`;

export const JAVASCRIPT: LanguageTemplates = {
  extension: 'js',
  variablePrefix: '',
  rejectStatement: 'return res.sendStatus(400);',
  sources: {
    query: { code: 'const OUT = req.query.term;' },
    destructuring: { code: 'const { term: OUT } = req.query;' },
    body: { code: "const OUT = req.body['term'] ?? '';" },
    header: { code: "const OUT = req.get('x-term') || '';", isLinkControlled: false },
    cookie: { code: 'const OUT = req.cookies.term;', isLinkControlled: false },
    'URL parser': { code: "const OUT = new URL(req.url, 'http://a').searchParams.get('term');" },
    'raw query string': { code: "const OUT = decodeURIComponent(req.url.split('term=')[1].split('&')[0]);" },
    'parsed query string': { code: "const OUT = querystring.parse(req.originalUrl.split('?')[1]).term;" },
    'parameter name': { code: 'const OUT = Object.keys(req.query)[0];' },
    'parameter name in a loop': {
      code: "let OUT = '';\nfor (const TMP in req.query) {\n  if (req.query[TMP] === 'on') { OUT = TMP; break; }\n}",
    },
  },
  propagatingSteps: {
    concatenation: "const OUT = '' + IN;",
    function: 'const OUT = identity(IN);',
    'constant argument': 'const OUT = choose(IN, true);',
    object: 'const OUT = new Holder(IN).read();',
    'constant condition': "const TMP = 12;\nconst OUT = TMP * 4 - 3 > LIMIT ? IN : 'fixed';",
    'constant switch':
      "let OUT;\nswitch ('xyz'.charAt(1)) {\n  case 'x': OUT = 'fixed'; break;\n  case 'y': OUT = IN; break;\n  default: OUT = 'other';\n}",
    'switch fallthrough': "let OUT = 'fixed';\nswitch (2) {\n  case 2: OUT = 'first';\n  case 3: OUT = IN; break;\n}",
    'flag set in a loop':
      "let OUT = 'fixed';\nlet TMP = false;\nfor (let TMPi = 0; TMPi < 2; TMPi++) {\n  if (TMP) OUT = IN;\n  TMP = true;\n}",
    'flag set in a callback': "let TMP = false;\n[1].forEach(() => { TMP = true; });\nconst OUT = TMP ? IN : 'fixed';",
    'list position': "const TMP = ['a'];\nTMP.push(IN, 'b');\nTMP.shift();\nconst OUT = TMP[0];",
    'list changed in a branch': "const TMP = ['a', IN];\nif (Date.now() > 0) TMP.shift();\nconst OUT = TMP[0];",
    'record key': "const TMP = { a: 'fixed' };\nTMP.b = IN;\nconst OUT = TMP['b'];",
    map: "const TMP = new Map();\nTMP.set('a', 'fixed').set('b', IN);\nconst OUT = TMP.get('b');",
    'map from entries': "const OUT = new Map([['a', 'fixed'], ['b', IN]]).get('b');",
    environment: 'process.env.TMP = IN;\nconst OUT = process.env.TMP;',
    'base64 round trip': "const OUT = Buffer.from(Buffer.from(IN).toString('base64'), 'base64').toString();",
    'URL round trip': 'const OUT = decodeURIComponent(encodeURIComponent(IN));',
    'JSON round trip': 'const OUT = JSON.parse(JSON.stringify({ a: IN })).a;',
    'split and join': "const OUT = IN.split('~').join('~');",
    promise: 'const OUT = await Promise.resolve(IN);',
    reduce: "const OUT = [IN].reduce((TMPa, TMPb) => TMPa + TMPb, '');",
    'loop-carried value':
      "let OUT = '';\nlet TMP = '';\nfor (let TMPi = 0; TMPi < 2; TMPi++) {\n  OUT = TMP;\n  TMP = IN;\n}",
  },
  droppingSteps: {
    'constant argument': 'const OUT = choose(IN, false);',
    object: 'const OUT = new Holder(IN).label();',
    'constant condition': "const TMP = 9;\nlet OUT;\nif (TMP * 4 + 3 > LIMIT) OUT = IN;\nelse OUT = 'fixed';",
    'constant string test': "const TMP = 'release build';\nconst OUT = TMP.includes('debug') ? IN : 'fixed';",
    'constant switch':
      "let OUT;\nswitch ('xyz'[2]) {\n  case 'x':\n  case 'y': OUT = IN; break;\n  default: OUT = 'other';\n}",
    'list position': "const TMP = ['a'];\nTMP.push(IN, 'b');\nTMP.shift();\nconst OUT = TMP[1];",
    'last item': "const OUT = [IN, 'b'].at(-1);",
    'record key': "const TMP = { a: 'fixed' };\nTMP.b = IN;\nconst OUT = TMP.a;",
    map: "const TMP = new Map();\nTMP.set('a', 'fixed');\nTMP.set('b', IN);\nconst OUT = TMP.get('a');",
    environment: "process.env.TMPa = IN;\nprocess.env.TMPb = 'fixed';\nconst OUT = process.env.TMPb;",
    overwrite: "let OUT = IN;\nOUT = 'fixed';",
    length: 'const OUT = String(IN.length);',
  },
  guards: {
    'allowlist array': { code: "if (!['name', 'date'].includes(IN)) REJECT\nconst OUT = IN;", stops: 'all' },
    'allowlist set': { code: "const OUT = new Set(['name', 'date']).has(IN) ? IN : 'name';", stops: 'all' },
    'allowlist index': { code: "if (['name', 'date'].indexOf(IN) < 0) REJECT\nconst OUT = IN;", stops: 'all' },
    'allowlist callback': {
      code: "if (!['name', 'date'].some((TMP) => TMP === IN)) REJECT\nconst OUT = IN;",
      stops: 'all',
    },
    'allowlist function': { code: 'if (!isKnown(IN)) REJECT\nconst OUT = IN;', stops: 'all' },
    'lookup table': { code: "const OUT = { name: 'title' }[IN] || 'title';", stops: 'all' },
    literals: { code: "if (IN !== 'name' && IN !== 'date') REJECT\nconst OUT = IN;", stops: 'all' },
    switch: {
      code: "switch (IN) {\n  case 'name':\n  case 'date': break;\n  default: REJECT\n}\nconst OUT = IN;",
      stops: 'all',
    },
    flag: { code: "let TMP = false;\nif (IN === 'name') TMP = true;\nif (!TMP) REJECT\nconst OUT = IN;", stops: 'all' },
    'anchored pattern': { code: 'if (!/^[a-z0-9]+$/i.test(IN)) REJECT\nconst OUT = IN;', stops: 'all' },
    'negated class': { code: 'if (/[^\\w]/.test(IN)) REJECT\nconst OUT = IN;', stops: 'all' },
    'character removal': { code: "const OUT = IN.replace(/\\W/g, '');", stops: 'all' },
    'parent directory test': { code: "if (IN.includes('..')) REJECT\nconst OUT = IN;", stops: ['path-traversal'] },
    'quote test': {
      code: 'if (IN.includes("\'")) REJECT\nconst OUT = IN;',
      stops: ['sql-injection', 'xpath-injection'],
    },
    'unanchored pattern': { code: 'if (!/[a-z]+/.test(IN)) REJECT\nconst OUT = IN;', stops: [] },
    'denylist of one value': { code: "if (IN === 'admin') REJECT\nconst OUT = IN;", stops: [] },
    'length test': { code: 'if (IN.length > 500) REJECT\nconst OUT = IN;', stops: [] },
    'test without effect': {
      code: "if (!['name', 'date'].includes(IN)) res.statusCode = 400;\nconst OUT = IN;",
      stops: [],
    },
    'test of a part': { code: "if (IN.slice(-2) !== 'zz') REJECT\nconst OUT = IN;", stops: [] },
  },
  sinks: [
    {
      rule: 'sql-injection',
      unsafe: [
        "await db.query(`SELECT a FROM t WHERE b = '${IN}'`);",
        'await knex.raw("DELETE FROM t WHERE b = \'" + IN + "\'");',
      ],
      safe: ["await db.query('SELECT a FROM t WHERE b = $1', [IN]);"],
    },
    {
      rule: 'command-injection',
      unsafe: ["cp.exec('ls ' + IN);", "cp.spawn('sh', ['-c', `ls ${IN}`]);", "cp.spawn('ls', [IN], { shell: true });"],
      safe: ["cp.execFile('ls', ['--', IN]);", "cp.spawn('sh', ['-c', 'ls -- \"$1\"', 'sh', IN]);"],
    },
    { rule: 'code-injection', unsafe: ['eval(IN);', "new Function('return ' + IN)();"], safe: ['JSON.parse(IN);'] },
    {
      rule: 'template-injection',
      unsafe: ["require('ejs').render('Hello ' + IN);"],
      safe: ["require('ejs').render('Hello <%= name %>', { name: IN });"],
    },
    {
      rule: 'path-traversal',
      unsafe: ["fs.readFileSync(path.join('/srv/files', IN));"],
      safe: ["fs.readFileSync(path.join('/srv/files', path.basename(IN)));"],
    },
    {
      rule: 'reflected-xss',
      unsafe: ['res.send(`<p>${IN}</p>`);'],
      safe: ["res.send(`<p>${require('escape-html')(IN)}</p>`);", 'res.json({ term: IN });'],
    },
    { rule: 'open-redirect', unsafe: ['res.redirect(IN);'], safe: ["res.redirect('/search?q=' + IN);"] },
    {
      rule: 'server-side-request-forgery',
      unsafe: ['await fetch(IN);'],
      safe: ["await fetch('https://api.example/find?q=' + IN);"],
    },
    {
      rule: 'xpath-injection',
      unsafe: ["require('xpath').select(`//user[@name='${IN}']`, doc);"],
      safe: ["require('xpath').parse('//user[@name=$name]').select({ node: doc, variables: { name: IN } });"],
    },
    {
      rule: 'ldap-injection',
      unsafe: ["directory.search('o=a', { filter: `(&(objectClass=person)(uid=${IN}))` });"],
      safe: ["directory.search('o=a', { filter: new ldap.EqualityFilter({ attribute: 'uid', value: IN }) });"],
    },
    {
      rule: 'xml-external-entity',
      unsafe: ["require('libxmljs2').parseXml(IN, { noent: true });"],
      safe: ["require('libxmljs2').parseXml(IN, { noent: false });"],
    },
    {
      rule: 'unsafe-deserialization',
      unsafe: ["require('node-serialize').unserialize(IN);"],
      safe: ["require('js-yaml').load(IN);"],
    },
  ],
  renderRoute: (name, body) => `const app = require('express')();
const cp = require('node:child_process');
const fs = require('node:fs');
const ldap = require('ldapjs');
const db = new (require('pg').Pool)();
const knex = require('knex')({ client: 'pg' });
const directory = ldap.createClient({ url: process.env.DIRECTORY });
${HELPERS}
app.post('/${name}', async (req, res) => {
${indent(body)}
});
`,
  command: [process.execPath, '--input-type=commonjs', '-'],
  renderOracle: (bodies) => `${HELPERS}
const res = { sendStatus: () => null };
(async () => {
${bodies.map(({ body, result, payload }) => `console.log(JSON.stringify(await (async (v0) => {\n${body}\nreturn ${result};\n})(${JSON.stringify(payload)})));`).join('\n')}
})();`,
};
