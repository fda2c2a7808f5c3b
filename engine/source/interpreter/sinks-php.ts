import { getShellScript, hasSourceText, isSql, isXpath, type Sink } from './sink-selectors.ts';
import { formatTemplate } from './strings.ts';
import { getOwnMember } from './values.ts';

export const PHP_SINKS: Sink[] = [
  { rule: 'sql-injection', names: 'mysqli_query pg_query', selectValue: (call) => call.args[1] ?? call.args[0] },
  {
    rule: 'sql-injection',
    names: 'mysql_query query exec prepare multi_query select statement',
    isApplicable: isSql,
  },
  { rule: 'command-injection', names: 'shell_exec exec system passthru popen proc_open', path: /^\w+$/ },
  { rule: 'code-injection', names: 'eval', path: /^\w+$/ },
  { rule: 'command-injection', names: 'proc_open pcntl_exec Process', selectValue: getShellScript },
  {
    rule: 'unsafe-deserialization',
    names: 'unserialize',
    path: /^\w+$/,
    isApplicable: (_, { args }) => (getOwnMember(args[1], 'allowed_classes') ?? { exact: true }).exact === true,
  },
  { rule: 'xpath-injection', names: 'xpath' },
  {
    rule: 'xpath-injection',
    names: 'query evaluate',
    isApplicable: (value, { callee }) => isXpath(value) || /xpath/i.test(callee.path ?? ''),
  },
  { rule: 'ldap-injection', names: 'ldap_search ldap_list ldap_read', selectValue: ({ args }) => args[2] },
  {
    rule: 'xml-external-entity',
    names: 'loadXML simplexml_load_string SimpleXMLElement XML',
    isApplicable: (_, call) =>
      hasSourceText(call, /LIBXML_NOENT/, call.node) || call.args.some(({ path }) => path === 'LIBXML_NOENT'),
  },
  {
    rule: 'path-traversal',
    names: 'include file_get_contents file_put_contents readfile fopen file unlink',
    path: /^\w+$/,
  },
  { rule: 'server-side-request-forgery', names: 'curl_init get_headers' },
  {
    rule: 'server-side-request-forgery',
    names: 'curl_setopt',
    selectValue: ({ args }) => (args[1]?.path === 'CURLOPT_URL' ? args[2] : undefined),
  },
  { rule: 'reflected-xss', names: 'echo' },
  { rule: 'reflected-xss', names: 'printf', path: /^\w+$/, selectValue: formatTemplate },
  {
    rule: 'open-redirect',
    names: 'header',
    isApplicable: ({ text = '' }) => /^location:/i.test(text),
  },
];
