import type { LanguageTemplates } from './language.ts';

const HELPERS = `<?php
const LIMIT = 40;
function identity($value) { return $value; }
function choose($value, $useIt = false) { return $useIt ? $value : 'fixed'; }
function assign(&$target, $value) { $target = $value; }
function is_known($value) { return $value === 'name' || $value === 'date'; }
class Holder {
  private $value;
  function __construct($value) { $this->value = $value; }
  function read() { return $this->value; }
  function label() { return 'fixed'; }
}`;

export const PHP: LanguageTemplates = {
  extension: 'php',
  variablePrefix: '$',
  rejectStatement: 'throw new Exception();',
  sources: {
    query: { code: "OUT = $_GET['term'];" },
    form: { code: "OUT = isset($_POST['term']) ? $_POST['term'] : '';" },
    request: { code: "OUT = $_REQUEST['term'] ?? '';" },
    body: { code: "OUT = json_decode(file_get_contents('php://input'), true)['term'];" },
    header: { code: "OUT = $_SERVER['HTTP_X_TERM'];", isLinkControlled: false },
    cookie: { code: "OUT = $_COOKIE['term'];", isLinkControlled: false },
    'raw query string': { code: "OUT = urldecode(substr($_SERVER['QUERY_STRING'], 5));" },
    'parsed query string': { code: "parse_str($_SERVER['QUERY_STRING'], TMP);\nOUT = TMP['term'];" },
    'parameter name': { code: 'OUT = array_keys($_GET)[0];' },
    'parameter name in a loop': {
      code: "OUT = '';\nforeach ($_POST as TMPk => TMPv) {\n  if (TMPv === 'on') { OUT = TMPk; break; }\n}",
    },
  },
  propagatingSteps: {
    interpolation: 'OUT = "{IN}";',
    formatting: "OUT = sprintf('%s', IN);",
    function: 'OUT = identity(IN);',
    'constant argument': 'OUT = choose(IN, true);',
    'reference parameter': "OUT = 'fixed';\nassign(OUT, IN);",
    object: 'OUT = (new Holder(IN))->read();',
    'constant condition': "TMP = 12;\nOUT = TMP * 4 - 3 > LIMIT ? IN : 'fixed';",
    'constant switch':
      "TMP = 'xyz';\nswitch (TMP[1]) {\n  case 'x': OUT = 'fixed'; break;\n  case 'y': OUT = IN; break;\n  default: OUT = 'other';\n}",
    'flag set in a loop':
      "OUT = 'fixed';\nTMP = false;\nfor (TMPi = 0; TMPi < 2; TMPi++) {\n  if (TMP) OUT = IN;\n  TMP = true;\n}",
    'list position': "TMP = ['a'];\nTMP[] = IN;\nTMP[] = 'b';\narray_shift(TMP);\nOUT = TMP[0];",
    'list changed in a branch': "TMP = ['a', IN];\nif (time() > 0) array_shift(TMP);\nOUT = TMP[0];",
    'array key': "TMP['a'] = 'fixed';\nTMP['b'] = IN;\nOUT = TMP['b'];",
    'array copy': "TMPa = ['k' => IN];\nTMPb = TMPa;\nTMPb['k'] = 'fixed';\nOUT = TMPa['k'];",
    array_map: "OUT = array_map('trim', [IN])[0];",
    environment: "putenv('TERM_VALUE=' . IN);\nOUT = getenv('TERM_VALUE');",
    configuration: "ini_set('user_agent', IN);\nOUT = ini_get('user_agent');",
    'base64 round trip': 'OUT = base64_decode(base64_encode(IN));',
    'URL round trip': 'OUT = rawurldecode(rawurlencode(IN));',
    'HTML round trip': 'OUT = htmlspecialchars_decode(htmlspecialchars(IN));',
    'JSON round trip': "OUT = json_decode(json_encode(['a' => IN]), true)['a'];",
    'split and join': "OUT = implode('~', explode('~', IN));",
    'loop-carried value': "OUT = TMP = '';\nfor (TMPi = 0; TMPi < 2; TMPi++) {\n  OUT = TMP;\n  TMP = IN;\n}",
  },
  droppingSteps: {
    'default argument': 'OUT = choose(IN);',
    object: 'OUT = (new Holder(IN))->label();',
    'constant condition': "TMP = 9;\nif (TMP * 4 + 3 > LIMIT) { OUT = IN; } else { OUT = 'fixed'; }",
    'constant string test': "OUT = str_contains('release build', 'debug') ? IN : 'fixed';",
    'constant match': "OUT = match (1 + 1) { 1, 3 => IN, default => 'fixed' };",
    'list position': "TMP = ['a'];\narray_push(TMP, IN, 'b');\narray_shift(TMP);\nOUT = TMP[1];",
    destructuring: "[TMP, OUT] = [IN, 'fixed'];",
    'array key': "TMP = array();\nTMP['a'] = 'fixed';\nTMP['b'] = IN;\nOUT = TMP['a'];",
    'array copy': "TMPa = ['k' => 'fixed'];\nTMPb = TMPa;\nTMPb['k'] = IN;\nOUT = TMPa['k'];",
    overwrite: "OUT = IN;\nOUT = 'fixed';",
    'numeric format': "OUT = sprintf('%d', IN);",
    cast: 'OUT = (string) (int) IN;',
  },
  guards: {
    'allowlist array': { code: "if (!in_array(IN, ['name', 'date'], true)) REJECT\nOUT = IN;", stops: 'all' },
    'allowlist keys': { code: "TMP = ['name' => 1, 'date' => 1];\nOUT = isset(TMP[IN]) ? IN : 'name';", stops: 'all' },
    'allowlist function': { code: 'is_known(IN) or REJECT\nOUT = IN;', stops: 'all' },
    'lookup table': { code: "OUT = ['name' => 'title'][IN] ?? 'title';", stops: 'all' },
    literals: { code: "if (IN !== 'name' && 'date' !== IN) REJECT\nOUT = IN;", stops: 'all' },
    strcmp: { code: "if (strcmp(IN, 'name') !== 0) REJECT\nOUT = IN;", stops: 'all' },
    switch: {
      code: "switch (IN) {\n  case 'name':\n  case 'date': OUT = IN; break;\n  default: OUT = 'name';\n}",
      stops: 'all',
    },
    'anchored pattern': { code: "if (preg_match('/^[a-z0-9]+$/D', IN) !== 1) REJECT\nOUT = IN;", stops: 'all' },
    'numeric test': { code: 'if (!is_numeric(IN)) REJECT\nOUT = IN;', stops: 'all' },
    filter: { code: 'if (filter_var(IN, FILTER_VALIDATE_INT) === false) REJECT\nOUT = IN;', stops: 'all' },
    'character removal': { code: "OUT = preg_replace('/[^a-z0-9]/', '', IN);", stops: 'all' },
    'parent directory test': { code: "if (strpos(IN, '..') !== false) REJECT\nOUT = IN;", stops: ['path-traversal'] },
    'quote test': {
      code: 'if (str_contains(IN, "\'")) REJECT\nOUT = IN;',
      stops: ['sql-injection', 'xpath-injection'],
    },
    'unanchored pattern': { code: "if (!preg_match('/[a-z]+/', IN)) REJECT\nOUT = IN;", stops: [] },
    'denylist of one value': { code: "if (IN == 'admin') REJECT\nOUT = IN;", stops: [] },
    'length test': { code: 'if (strlen(IN) > 500) REJECT\nOUT = IN;', stops: [] },
    'removal of one tag': { code: "OUT = str_replace('<script>', '', IN);", stops: [] },
    'default filter': { code: 'OUT = filter_var(IN, FILTER_DEFAULT);', stops: [] },
    'test of a part': { code: "if (substr(IN, -2) !== 'zz') REJECT\nOUT = IN;", stops: [] },
  },
  sinks: [
    {
      rule: 'sql-injection',
      unsafe: [
        'mysqli_query($link, "SELECT a FROM t WHERE b = \'IN\'");',
        '$pdo->query(sprintf("DELETE FROM t WHERE b = \'%s\'", IN));',
      ],
      safe: [
        "$pdo->prepare('SELECT a FROM t WHERE b = ?')->execute([IN]);",
        "$pdo->query('SELECT a FROM t WHERE b = ' . $pdo->quote(IN));",
      ],
    },
    {
      rule: 'command-injection',
      unsafe: ["system('ls ' . IN);", "proc_open(['/bin/sh', '-c', 'ls ' . IN], [], $pipes);"],
      safe: ["system('ls -- ' . escapeshellarg(IN));", "proc_open(['ls', '--', IN], [], $pipes);"],
    },
    { rule: 'code-injection', unsafe: ["eval('return ' . IN . ';');"], safe: ['json_decode(IN);'] },
    {
      rule: 'path-traversal',
      unsafe: ["readfile('/srv/files/' . IN);"],
      safe: ["readfile('/srv/files/' . basename(IN));"],
    },
    {
      rule: 'reflected-xss',
      unsafe: ["echo '<p>' . IN . '</p>';", "printf('<p>%s</p>', IN);"],
      safe: ["echo '<p>' . htmlspecialchars(IN) . '</p>';"],
    },
    { rule: 'open-redirect', unsafe: ["header('Location: ' . IN);"], safe: ["header('Location: /search?q=' . IN);"] },
    {
      rule: 'server-side-request-forgery',
      unsafe: ['curl_exec(curl_init(IN));'],
      safe: ["curl_exec(curl_init('https://api.example/find?q=' . IN));"],
    },
    {
      rule: 'xpath-injection',
      unsafe: ['(new DOMXPath($doc))->query("//user[@name=\'IN\']");'],
      safe: ["(new DOMXPath($doc))->query('//user[@name=' . DOMXPath::quote(IN) . ']');"],
    },
    {
      rule: 'ldap-injection',
      unsafe: ['ldap_search($directory, \'o=a\', "(uid=IN)");'],
      safe: ["ldap_search($directory, 'o=a', '(uid=' . ldap_escape(IN, '', LDAP_ESCAPE_FILTER) . ')');"],
    },
    {
      rule: 'xml-external-entity',
      unsafe: ['(new DOMDocument())->loadXML(IN, LIBXML_NOENT | LIBXML_DTDLOAD);'],
      safe: ['simplexml_load_string(IN);'],
    },
    {
      rule: 'unsafe-deserialization',
      unsafe: ['unserialize(IN);'],
      safe: ["unserialize(IN, ['allowed_classes' => false]);"],
    },
  ],
  renderRoute: (_, body) => `${HELPERS}\n$pdo = new PDO(getenv('DATABASE'));\n${body}\necho 'Done';\n`,
  command: ['php'],
  renderOracle: (bodies) =>
    [
      HELPERS,
      ...bodies.map(
        ({ body, result, payload }) =>
          `echo json_encode((function ($v0) { try {\n${body}\nreturn ${result};\n} catch (Exception) { return null; } })(hex2bin('${Buffer.from(payload).toString('hex')}'))), "\\n";`,
      ),
    ].join('\n'),
};
