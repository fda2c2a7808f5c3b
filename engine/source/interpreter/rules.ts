import type { Severity } from '../../../contracts/common.ts';

interface TaintRule {
  title: string;
  cwe: string;
  severity: Severity;
  /** Completes "The input reaches …". */
  sinkDescription: string;
  remediation: string;
}

/** A rule has the same id as the live check that can prove its vulnerability, if there is one. */
export const TAINT_RULES = {
  'sql-injection': {
    title: 'SQL injection',
    cwe: 'CWE-89',
    severity: 'high',
    sinkDescription: 'the text of an SQL statement',
    remediation: 'Pass the value as a bound parameter. Choose a name, such as a column to sort by, from an allowlist.',
  },
  'command-injection': {
    title: 'Command injection',
    cwe: 'CWE-78',
    severity: 'high',
    sinkDescription: 'a command line that a shell reads',
    remediation: 'Start the program without a shell, and give the value as one argument of a list.',
  },
  'code-injection': {
    title: 'Code injection',
    cwe: 'CWE-94',
    severity: 'high',
    sinkDescription: 'text that is run as code',
    remediation: 'Do not evaluate request data. Parse it as data, or pick the behaviour from a fixed table.',
  },
  'template-injection': {
    title: 'Template injection',
    cwe: 'CWE-1336',
    severity: 'high',
    sinkDescription: 'the source of a template',
    remediation: 'Keep the template fixed, and pass the value to it as a variable.',
  },
  'xpath-injection': {
    title: 'XPath injection',
    cwe: 'CWE-643',
    severity: 'high',
    sinkDescription: 'the text of an XPath expression',
    remediation: 'Pass the value as an XPath variable, or accept only values from an allowlist.',
  },
  'ldap-injection': {
    title: 'LDAP injection',
    cwe: 'CWE-90',
    severity: 'high',
    sinkDescription: 'the text of an LDAP search filter',
    remediation: 'Escape the value with the LDAP library’s function for filter values.',
  },
  'xml-external-entity': {
    title: 'XML external entities',
    cwe: 'CWE-611',
    severity: 'high',
    sinkDescription: 'an XML parser that resolves external entities',
    remediation: 'Turn off entity substitution and DTD loading in the parser.',
  },
  'unsafe-deserialization': {
    title: 'Unsafe deserialisation',
    cwe: 'CWE-502',
    severity: 'high',
    sinkDescription: 'a deserializer that builds arbitrary objects',
    remediation: 'Read request data with a format that holds plain values only, such as JSON.',
  },
  'path-traversal': {
    title: 'Path traversal',
    cwe: 'CWE-22',
    severity: 'high',
    sinkDescription: 'the path of a file',
    remediation: 'Keep the path inside its directory: drop `..` segments, or resolve it and check where it leads.',
  },
  'reflected-xss': {
    title: 'Cross-site scripting',
    cwe: 'CWE-79',
    severity: 'medium',
    sinkDescription: 'the HTML of the response, unescaped',
    remediation: 'Escape the value for the context in which it is written, or use a template engine that does.',
  },
  'dom-xss': {
    title: 'DOM cross-site scripting',
    cwe: 'CWE-79',
    severity: 'medium',
    sinkDescription: 'markup or code that the page’s own script writes',
    remediation: 'Write the value with `textContent`, and allow only http and https where it becomes a URL.',
  },
  'open-redirect': {
    title: 'Open redirect',
    cwe: 'CWE-601',
    severity: 'medium',
    sinkDescription: 'the start of a URL to redirect to',
    remediation: 'Redirect only to a path on this site, or to a URL from an allowlist.',
  },
  'server-side-request-forgery': {
    title: 'Server-side request forgery',
    cwe: 'CWE-918',
    severity: 'medium',
    sinkDescription: 'the host of a request that the server makes',
    remediation: 'Choose the host from an allowlist, and let the request supply only a path or a query.',
  },
} satisfies Record<string, TaintRule>;
export type TaintRuleId = keyof typeof TAINT_RULES;

const RULE_IDS = Object.keys(TAINT_RULES);

/** Returns a bit mask with one bit for each of `ids`. */
export const getRuleMask = (...ids: TaintRuleId[]) => ids.reduce((mask, id) => mask | (1 << RULE_IDS.indexOf(id)), 0);

/** Substrings that attacks need. In a mask, the bits after those of the rules say which of them a value cannot contain. */
const METACHARACTERS = [...`'"<(){*;|&$\`/: \n`, '..'];
export const ALL_RULES_MASK = 2 ** (RULE_IDS.length + METACHARACTERS.length) - 1;

const getMetacharacterMask = (substrings: Iterable<string>) =>
  [...substrings].reduce((mask, substring) => mask | (1 << (RULE_IDS.length + METACHARACTERS.indexOf(substring))), 0);

/** A value without any of these substrings is safe for the rule, wherever it is placed. */
const REQUIRED_METACHARACTERS = (
  [
    ['sql-injection', `'"( `],
    ['xpath-injection', `'"( `],
    ['ldap-injection', '()*'],
    ['command-injection', ';|&$`'],
    ['code-injection', `'"(\``],
    ['template-injection', '{<'],
    ['xml-external-entity', '<'],
    ['unsafe-deserialization', '{(:/'],
    ['path-traversal', '/'],
    ['path-traversal', ['..']],
    ['reflected-xss', '<'],
    ['open-redirect', '/:'],
    ['server-side-request-forgery', '/:'],
  ] as const
).map(([rule, substrings]) => ({ ruleMask: getRuleMask(rule), requiredMask: getMetacharacterMask(substrings) }));

/** Adds to `mask` the rules whose metacharacters it excludes. */
export const addImpliedRules = (mask: number) =>
  REQUIRED_METACHARACTERS.reduce(
    (result, { ruleMask, requiredMask }) => ((mask & requiredMask) === requiredMask ? result | ruleMask : result),
    mask,
  );

/** Returns the mask of a value that contains none of the substrings for which `isAbsent` is true. */
export const getAbsenceMask = (isAbsent: (substring: string) => boolean) =>
  addImpliedRules(getMetacharacterMask(METACHARACTERS.filter(isAbsent)));

export const isXpathText = (text = '') => /^\(?\.?\/.*\[|\[@\w/s.test(text);

export const isLdapFilterText = (text = '') => /^\([&|!(]*[\w-]+[~<>]?=/.test(text);

export const isSqlText = (text = '') =>
  /^[\s(]*(select|insert|update|delete|replace|with|create|drop|alter|call)\b|\b(where|order by|values)\b/i.test(text);

export const isHtmlText = (text = '') => /<\/?[a-z!][\w-]*[\s>/]/i.test(text);
