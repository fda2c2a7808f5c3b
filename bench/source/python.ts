import { indent, type LanguageTemplates } from './language.ts';

const HELPERS = `import base64, configparser, html, io, json, os, re, urllib.parse
LIMIT = 40
def identity(value):
    return value
def choose(value, use_it=False):
    return value if use_it else "fixed"
def is_known(value):
    for name in ("name", "date"):
        if value == name:
            return True
    return False
class Holder:
    def __init__(self, value):
        self.value = value
    def read(self):
        return self.value
    def label(self):
        return "fixed"`;

export const PYTHON: LanguageTemplates = {
  extension: 'py',
  variablePrefix: '',
  rejectStatement: 'return None',
  sources: {
    query: { code: 'OUT = request.args.get("term", "")' },
    form: { code: 'OUT = request.form["term"]' },
    'list of values': { code: 'TMP = request.form.getlist("term")\nOUT = TMP[0] if TMP else ""' },
    body: { code: 'OUT = request.get_json()["term"]' },
    header: { code: 'OUT = request.headers.get("X-Term") or ""', isLinkControlled: false },
    cookie: { code: 'OUT = urllib.parse.unquote(request.cookies.get("term", ""))', isLinkControlled: false },
    'raw query string': {
      code: 'TMP = request.query_string.decode()\nOUT = urllib.parse.unquote_plus(TMP[TMP.find("=") + 1:])',
    },
    'parsed query string': { code: 'OUT = urllib.parse.parse_qs(request.query_string.decode())["term"][0]' },
    'parameter name': { code: 'OUT = next(iter(request.args))' },
    'parameter name in a loop': {
      code: 'OUT = ""\nfor TMPk, TMPv in request.form.items():\n    if TMPv == "on":\n        OUT = TMPk\n        break',
    },
  },
  propagatingSteps: {
    formatting: 'OUT = "{}".format(IN)',
    function: 'OUT = identity(IN)',
    'constant argument': 'OUT = choose(IN, use_it=True)',
    object: 'OUT = Holder(IN).read()',
    'constant condition': 'TMP = 12\nOUT = IN if TMP * 4 - 3 > LIMIT else "fixed"',
    'constant match':
      'match "xyz"[1]:\n    case "x":\n        OUT = "fixed"\n    case "y" | "z":\n        OUT = IN\n    case _:\n        OUT = "other"',
    'flag set in a loop':
      'OUT = "fixed"\nTMP = False\nfor _ in range(2):\n    if TMP:\n        OUT = IN\n    TMP = True',
    'list position': 'TMP = ["a"]\nTMP.append(IN)\nTMP.append("b")\nTMP.pop(0)\nOUT = TMP[0]',
    'list changed in a branch': 'TMP = ["a", IN]\nif os.getpid():\n    del TMP[0]\nOUT = TMP[0]',
    'dictionary key': 'TMP = {"a": "fixed"}\nTMP["b"] = IN\nOUT = TMP.get("b")',
    'dictionary comprehension': 'OUT = {TMPk: TMPv for TMPk, TMPv in [("a", IN)]}["a"]',
    configuration:
      'TMP = configparser.RawConfigParser()\nTMP.add_section("s")\nTMP.set("s", "a", "fixed")\nTMP.set("s", "b", IN)\nOUT = TMP.get("s", "b")',
    environment: 'os.environ["TMP"] = IN\nOUT = os.getenv("TMP")',
    'base64 round trip': 'OUT = base64.b64decode(base64.b64encode(IN.encode())).decode()',
    'URL round trip': 'OUT = urllib.parse.unquote(urllib.parse.quote(IN))',
    'HTML round trip': 'OUT = html.unescape(html.escape(IN))',
    'JSON round trip': 'OUT = json.loads(json.dumps({"a": IN}))["a"]',
    'split and join': 'OUT = "~".join(IN.split("~"))',
    slice: 'OUT = ("ab" + IN)[2:]',
    buffer: 'TMP = io.StringIO()\nTMP.write(IN)\nOUT = TMP.getvalue()',
    'loop-carried value': 'OUT = TMP = ""\nfor _ in range(2):\n    OUT = TMP\n    TMP = IN',
  },
  droppingSteps: {
    'default argument': 'OUT = choose(IN)',
    object: 'OUT = Holder(IN).label()',
    'constant condition': 'TMP = 9\nif (TMP * 8) / 2 + 3 % 2 > LIMIT:\n    OUT = IN\nelse:\n    OUT = "fixed"',
    'constant string test': 'TMP = "release build"\nOUT = "fixed"\nif "release" not in TMP:\n    OUT = IN',
    'constant list test': 'OUT = IN if "c" in ["a", "b"] else "fixed"',
    'constant match': 'match "xyz"[2]:\n    case "x" | "y":\n        OUT = IN\n    case _:\n        OUT = "other"',
    'list position': 'TMP = ["a"]\nTMP.append(IN)\nTMP.append("b")\nTMP.pop(0)\nOUT = TMP[1]',
    unpacking: 'TMP, OUT = IN, "fixed"',
    'dictionary key': 'TMP = {}\nTMP["a"] = "fixed"\nTMP["b"] = IN\nOUT = TMP["a"]',
    configuration:
      'TMP = configparser.RawConfigParser()\nTMP.add_section("s")\nTMP.set("s", "a", "fixed")\nTMP.set("s", "b", IN)\nOUT = TMP["s"]["a"]',
    overwrite: 'OUT = IN\nOUT = "fixed"',
    length: 'OUT = str(len(IN))',
  },
  guards: {
    'allowlist tuple': { code: 'if IN not in ("name", "date"):\n    REJECT\nOUT = IN', stops: 'all' },
    'allowlist set': { code: 'OUT = IN if IN in {"name", "date"} else "name"', stops: 'all' },
    'allowlist function': { code: 'if not is_known(IN):\n    REJECT\nOUT = IN', stops: 'all' },
    'allowlist generator': {
      code: 'if not any(IN == TMP for TMP in ["name", "date"]):\n    REJECT\nOUT = IN',
      stops: 'all',
    },
    'lookup table': { code: 'OUT = {"name": "title"}.get(IN, "title")', stops: 'all' },
    literals: { code: 'if IN != "name" and IN != "date":\n    REJECT\nOUT = IN', stops: 'all' },
    match: {
      code: 'match IN:\n    case "name" | "date":\n        OUT = IN\n    case _:\n        REJECT',
      stops: 'all',
    },
    'anchored pattern': { code: 'if re.fullmatch(r"[a-z0-9]+", IN) is None:\n    REJECT\nOUT = IN', stops: 'all' },
    'character class method': { code: 'if not IN.isalnum():\n    REJECT\nOUT = IN', stops: 'all' },
    conversion: { code: 'try:\n    int(IN)\nexcept ValueError:\n    REJECT\nOUT = IN', stops: 'all' },
    'character removal': { code: 'OUT = re.sub(r"[^a-z0-9]", "", IN)', stops: 'all' },
    'parent directory test': { code: 'if ".." in IN:\n    REJECT\nOUT = IN', stops: ['path-traversal'] },
    'quote test': { code: 'if "\'" in IN:\n    REJECT\nOUT = IN', stops: ['sql-injection', 'xpath-injection'] },
    'unanchored pattern': { code: 'if not re.match(r".*[a-z]", IN):\n    REJECT\nOUT = IN', stops: [] },
    'denylist of one value': { code: 'if IN in ("admin",):\n    REJECT\nOUT = IN', stops: [] },
    'length test': { code: 'if len(IN) > 500:\n    REJECT\nOUT = IN', stops: [] },
    'default case': {
      code: 'match IN:\n    case "name":\n        OUT = "title"\n    case _:\n        OUT = IN',
      stops: [],
    },
    'test of a part': { code: 'if IN[-2:] != "zz":\n    REJECT\nOUT = IN', stops: [] },
  },
  sinks: [
    {
      rule: 'sql-injection',
      unsafe: [
        'db.execute(f"SELECT a FROM t WHERE b = \'{IN}\'")',
        'db.cursor().execute("DELETE FROM t WHERE b = \'%s\'" % IN)',
      ],
      safe: ['db.execute("SELECT a FROM t WHERE b = ?", (IN,))'],
    },
    {
      rule: 'command-injection',
      unsafe: [
        'os.system("ls " + IN)',
        'subprocess.run(["bash", "-c", f"ls {IN}"])',
        'TMP = []\nif os.name == "nt":\n    TMP.extend(["cmd.exe", "/c"])\nelse:\n    TMP.extend(["sh", "-c"])\nTMP.append("ls " + IN)\nsubprocess.Popen(TMP)',
      ],
      safe: ['subprocess.run(["ls", "--", IN])', 'os.system("ls -- " + shlex.quote(IN))'],
    },
    { rule: 'code-injection', unsafe: ['eval(IN)', 'exec("total = " + IN)'], safe: ['ast.literal_eval(IN)'] },
    {
      rule: 'template-injection',
      unsafe: ['render_template_string("Hello " + IN)'],
      safe: ['render_template_string("Hello {{ name }}", name=IN)'],
    },
    {
      rule: 'path-traversal',
      unsafe: ['open(os.path.join("/srv/files", IN))', '(pathlib.Path("/srv/files") / IN).read_text()'],
      safe: ['open(os.path.join("/srv/files", os.path.basename(IN)))'],
    },
    {
      rule: 'reflected-xss',
      unsafe: ['return f"<p>{IN}</p>"'],
      safe: ['return f"<p>{html.escape(IN)}</p>"', 'return {"term": IN}'],
    },
    { rule: 'open-redirect', unsafe: ['return redirect(IN)'], safe: ['return redirect("/search?q=" + IN)'] },
    {
      rule: 'server-side-request-forgery',
      unsafe: ['requests.get(IN)'],
      safe: ['requests.get("https://api.example/find", params={"q": IN})'],
    },
    {
      rule: 'xpath-injection',
      unsafe: ['etree.parse("users.xml").xpath(f"//user[@name=\'{IN}\']")'],
      safe: ['etree.parse("users.xml").xpath("//user[@name=$name]", name=IN)'],
    },
    {
      rule: 'ldap-injection',
      unsafe: ['directory.search("o=a", f"(&(objectClass=person)(uid={IN}))")'],
      safe: ['directory.search("o=a", f"(uid={ldap3.utils.conv.escape_filter_chars(IN)})")'],
    },
    {
      rule: 'xml-external-entity',
      unsafe: [
        'etree.fromstring(IN, etree.XMLParser(resolve_entities=True))',
        'TMP = xml.sax.make_parser()\nTMP.setFeature(xml.sax.handler.feature_external_ges, True)\nTMP.parse(io.StringIO(IN))',
      ],
      safe: [
        'etree.fromstring(IN, etree.XMLParser(resolve_entities=False))',
        'xml.sax.make_parser().parse(io.StringIO(IN))',
      ],
    },
    {
      rule: 'unsafe-deserialization',
      unsafe: ['pickle.loads(IN.encode())', 'yaml.load(IN, Loader=yaml.Loader)'],
      safe: ['yaml.load(IN, Loader=yaml.SafeLoader)'],
    },
  ],
  renderRoute: (name, body) => `import ast, ldap3, pathlib, pickle, requests, shlex, sqlite3, subprocess, xml.sax, yaml
from flask import Flask, redirect, render_template_string, request
from lxml import etree
${HELPERS}
app = Flask(__name__)
db = sqlite3.connect("app.db")
directory = ldap3.Connection(os.environ["DIRECTORY"])
@app.post("/${name}")
def view():
${indent(body)}
`,
  command: ['python3', '-'],
  renderOracle: (bodies) =>
    [
      HELPERS,
      ...bodies.map(
        ({ body, result, payload }) =>
          `def run(v0):\n${indent(body)}\n    return ${result}\nprint(json.dumps(run(${JSON.stringify(payload)})))`,
      ),
    ].join('\n'),
};
