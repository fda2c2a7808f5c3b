import { isLdapFilterText } from './rules.ts';
import { getShellScript, hasSourceText, isDatabaseCall, isHtml, isSql, isXpath, type Sink } from './sink-selectors.ts';
import { type CallSite, getArgument, getListItems } from './values.ts';

/** lxml 5 and the standard library resolve external entities only if the call or its parser asks for it. */
function resolvesEntities(call: CallSite): boolean {
  const parsers = [call.receiver, ...call.args, ...call.named.values()].flatMap((value) => value?.producedBy ?? []);
  return [call, ...parsers].some(({ named }) => named.get('resolve_entities')?.exact === true);
}

export const PYTHON_SINKS: Sink[] = [
  {
    rule: 'sql-injection',
    names: 'execute executemany executescript exec_driver_sql raw read_sql read_sql_query RawSQL',
    isApplicable: (value, call) =>
      isSql(value) ||
      (value.text !== undefined && isDatabaseCall(value, call)) ||
      /cursor\(\)/.test(call.callee.path ?? ''),
  },
  { rule: 'sql-injection', names: 'fetch fetchrow fetchval fetch_all fetch_one query exec', isApplicable: isSql },
  {
    rule: 'sql-injection',
    names: 'filter where order_by having',
    isApplicable: ({ producedBy }) => producedBy?.method === 'text',
  },
  {
    rule: 'command-injection',
    names: 'system popen getoutput getstatusoutput create_subprocess_shell',
    path: /^(os|subprocess|asyncio)\./,
  },
  {
    rule: 'command-injection',
    names: 'run call check_call check_output Popen',
    path: /^subprocess\./,
    // With `shell`, the first item of a list is the command line.
    selectValue: (call) =>
      call.named.get('shell')?.exact === true ? getListItems(getArgument(call, 0, 'args'))[0] : getShellScript(call),
  },
  {
    rule: 'command-injection',
    names: 'create_subprocess_exec execl execlp execv execvp',
    path: /^(os|asyncio)\./,
    selectValue: getShellScript,
  },
  { rule: 'code-injection', names: 'eval exec', path: /^\w+$/ },
  {
    rule: 'template-injection',
    names: 'render_template_string Template from_string',
    path: /^(flask|jinja2|django|mako)\./,
  },
  { rule: 'unsafe-deserialization', names: 'load loads decode Unpickler', path: /^(\w*[pP]ickle|dill|marshal)\./ },
  {
    rule: 'unsafe-deserialization',
    names: 'load load_all unsafe_load unsafe_load_all',
    path: /^yaml\./,
    isApplicable: (_, call) =>
      call.method.startsWith('unsafe') || /\.C?(Unsafe)?Loader$/.test(getArgument(call, 1, 'Loader')?.path ?? ''),
  },
  { rule: 'xpath-injection', names: 'xpath XPath ETXPath' },
  { rule: 'xpath-injection', names: 'find findall findtext iterfind', isApplicable: isXpath },
  {
    rule: 'xpath-injection',
    names: 'select iter_select',
    path: /^elementpath\./,
    selectValue: (call) => getArgument(call, 1, 'path'),
  },
  {
    rule: 'ldap-injection',
    names: 'search_s search_st search_ext search_ext_s',
    selectValue: (call) => getArgument(call, 2, 'filterstr'),
  },
  {
    rule: 'ldap-injection',
    names: 'search',
    selectValue: (call) => getArgument(call, 1, 'search_filter'),
    isApplicable: ({ text }, { callee }) =>
      callee.path !== 're.search' && (isLdapFilterText(text) || /ldap/i.test(callee.path ?? '')),
  },
  {
    rule: 'xml-external-entity',
    names: 'fromstring XML parse parseString feed iterparse',
    isApplicable: (_, call) => resolvesEntities(call),
  },
  {
    rule: 'path-traversal',
    names: 'open send_file FileResponse remove unlink listdir rmtree',
    path: /^(open$|(io|codecs|aiofiles|os|shutil|flask|fastapi|starlette)\.)/,
  },
  {
    rule: 'path-traversal',
    names: 'read_text read_bytes write_text write_bytes',
    selectValue: ({ receiver }) => receiver,
  },
  {
    rule: 'reflected-xss',
    names: 'make_response Response HttpResponse HTMLResponse Markup mark_safe',
    selectValue: (call) => getArgument(call, 0, 'content', 'response'),
    isApplicable: (value, call) =>
      hasSourceText(call, /(type|mimetype)\s*=/, call.node)
        ? hasSourceText(call, /text\/html/, call.node)
        : call.method !== 'Response' || isHtml(value),
  },
  {
    rule: 'reflected-xss',
    names: 'return',
    isApplicable: (value, { callee }) => isHtml(value) || (callee.path === 'Flask' && value.text !== undefined),
  },
  {
    rule: 'open-redirect',
    names: 'redirect HttpResponseRedirect RedirectResponse',
    selectValue: (call) => getArgument(call, 0, 'url', 'location'),
  },
  {
    rule: 'server-side-request-forgery',
    names: 'get post put head urlopen',
    path: /^(requests|httpx|urllib)\./,
    selectValue: (call) => getArgument(call, 0, 'url'),
  },
];
