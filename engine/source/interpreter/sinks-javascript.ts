import { isLdapFilterText } from './rules.ts';
import {
  getLastArgument,
  getShellScript,
  getSqlStatement,
  hasSourceText,
  isDatabaseCall,
  isHtml,
  isSql,
  isXpath,
  type Sink,
} from './sink-selectors.ts';
import {
  type AbstractValue,
  type CallSite,
  getConstant,
  getListItems,
  getOwnMember,
  getTruthiness,
  UNKNOWN,
} from './values.ts';

const hasTrueOption = ({ args }: CallSite, name: string) =>
  args.some((arg) => getTruthiness(getOwnMember(arg, name) ?? UNKNOWN));

/** Whether a response's `.type(…)` sets an HTML content type. */
function isHtmlType(value: AbstractValue | undefined): boolean {
  for (let call = value?.self?.producedBy; call; call = call.receiver?.producedBy) {
    if (call.method === 'type') return /html/.test(getConstant(call.args[0]) ?? '');
  }
  return false;
}

export const JAVASCRIPT_SINKS: Sink[] = [
  {
    rule: 'sql-injection',
    names: 'query execute',
    selectValue: getSqlStatement,
    isApplicable: (value, call) =>
      isSql(value) ||
      (value.text !== undefined && isDatabaseCall(value, call)) ||
      /^(pg|mysql)/.test(call.callee.path ?? ''),
  },
  { rule: 'sql-injection', names: 'prepare exec run get all each any one many none oneOrNone', isApplicable: isSql },
  { rule: 'sql-injection', names: 'raw unsafe literal', isApplicable: isDatabaseCall },
  {
    rule: 'sql-injection',
    names: 'whereRaw orWhereRaw havingRaw orderByRaw joinRaw $queryRawUnsafe $executeRawUnsafe',
  },
  {
    rule: 'sql-injection',
    names: 'where andWhere orWhere',
    isApplicable: ({ text }) => /[=<>]|like/i.test(text ?? ''),
  },
  { rule: 'command-injection', names: 'exec execSync', path: /^(child_process|shelljs)\./ },
  {
    rule: 'command-injection',
    names: 'spawn spawnSync execFile execFileSync execa execaSync',
    path: /^(child_process\.|execa)/,
    // With the `shell` option, the arguments are joined into one command line.
    selectValue: (call) =>
      hasTrueOption(call, 'shell') ? call.args.flatMap(getListItems).find((word) => word.taints) : getShellScript(call),
  },
  {
    rule: 'code-injection',
    names: 'eval Function runInNewContext runInThisContext runInContext',
    path: /^(vm\.)?\w+$/,
    selectValue: (call) => (call.method === 'Function' ? getLastArgument(call) : call.args[0]),
  },
  {
    rule: 'template-injection',
    names: 'render compile renderString template',
    path: /^(ejs|pug|handlebars|nunjucks|lodash)\./,
  },
  {
    rule: 'unsafe-deserialization',
    names: 'unserialize deepDeserialize parse',
    path: /^(node-serialize|funcster|cryo)\./,
  },
  { rule: 'xpath-injection', names: 'select select1 parse evaluate', path: /^xpath\./ },
  { rule: 'xpath-injection', names: 'find get evaluate', path: /xml|dom|document/i, isApplicable: isXpath },
  {
    rule: 'ldap-injection',
    names: 'search searchPaginated',
    selectValue: ({ args }) => getOwnMember(args[1], 'filter') ?? args[1],
    isApplicable: ({ text }, { callee }) => isLdapFilterText(text) || /ldap/i.test(callee.path ?? ''),
  },
  {
    rule: 'xml-external-entity',
    names: 'parseXml parseXmlString parseXmlAsync',
    isApplicable: (_, call) => hasTrueOption(call, 'noent') || hasTrueOption(call, 'replaceEntities'),
  },
  {
    rule: 'path-traversal',
    names:
      'readFile readFileSync createReadStream writeFile writeFileSync createWriteStream appendFile unlink unlinkSync rm rmSync readdir readdirSync open',
    path: /^fs(-extra|\/promises)?\./,
  },
  {
    rule: 'path-traversal',
    names: 'sendFile download',
    path: /^response\./,
    isApplicable: (_, { args }) => !args.some((arg) => getOwnMember(arg, 'root')),
  },
  {
    rule: 'reflected-xss',
    names: 'send end write html',
    path: /^response\./,
    isApplicable: (value, { callee }) =>
      !/type\(/.test(callee.path ?? '') ? isHtml(value) : isHtml(value) && isHtmlType(callee),
  },
  {
    rule: 'reflected-xss',
    names: 'send',
    path: /^response\.(status\(\)\.)?send$/,
    isApplicable: (value, { unit }) =>
      !isHtml(value) && !/fastify/i.test(unit.text) && (value.text !== undefined || value.taints?.[0]?.name !== null),
  },
  { rule: 'reflected-xss', names: 'return', isApplicable: isHtml },
  {
    rule: 'reflected-xss',
    names: 'Response NextResponse',
    isApplicable: (value, call) => isHtml(value) && hasSourceText(call, /text\/html/, call.node),
  },
  {
    rule: 'open-redirect',
    names: 'redirect location',
    path: /^(response|request|next\/.*)\./,
    selectValue: ({ args }) => args.find((arg) => arg.taints),
  },
  {
    rule: 'server-side-request-forgery',
    names: 'fetch axios got get post put request node-fetch',
    path: /^(node-)?fetch$|^(axios|got|https?|undici|needle|superagent)(\.\w+)?$/,
  },
];
