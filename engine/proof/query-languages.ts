import { CODE_LANGUAGES } from './code-languages.ts';

const combinePatterns = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join('|'), 'i');

/**
 * The query languages into which an input can be injected, with their parsers' error messages. Type errors are
 * excluded, because a bound parameter causes those too.
 */
export const QUERY_LANGUAGES = {
  sql: {
    name: 'SQL',
    flawClass: 'sql-injection',
    syntaxError: combinePatterns(
      /You have an error in your SQL syntax/,
      /syntax error at (?:or near|end of input)|unterminated quoted (?:string|identifier) at/,
      /unrecognized token:|near .{1,80}?: syntax error|(?:SQLITE_ERROR|OperationalError\)?):? incomplete input/,
      /Unclosed quotation mark|Incorrect syntax near/,
      /ORA-0(?:0907|0911|0917|0923|0933|0936|1740|1756)/,
      /Syntax error in SQL statement|SQLSyntaxErrorException|QuerySyntaxException|SQLSTATE\[42(?:000|601)\]/,
      /SQL0(?:104|010)N|Syntax error (?:\(missing operator\) |in string )?in query expression/,
    ),
  },
  xpath: {
    name: 'XPath',
    flawClass: 'xpath-injection',
    syntaxError: combinePatterns(
      /XPath(?:Expression|Eval|Syntax)?(?:Exception|Error)|XPath (?:parse |syntax )?error|XPST0003|ElementPathSyntaxError/,
      /(?:xpath|evaluate|query)\(\): (?:Invalid (?:expression|predicate)|Unfinished literal)/,
      /not a valid XPath expression|Invalid XPath|misquoted literal|Unterminated string literal: /,
    ),
  },
  javascript: {
    name: 'a database’s JavaScript',
    flawClass: 'nosql-injection',
    syntaxError: /Mongo\w{0,20}(?:Error|Exception)[^\n]{0,120}?SyntaxError|JSInterpreterFailure/i,
  },
  ldap: {
    name: 'an LDAP filter',
    flawClass: 'ldap-injection',
    syntaxError: /Bad search filter|InvalidSearchFilterException|LDAPInvalidFilterError|search filter is invalid/i,
  },
};

export interface Comparison {
  /** Matches both forms below. Group `a` is missing from the malformed one. */
  pattern: RegExp;
  /** Compares two numbers in a way that only this language can evaluate. */
  compare(a: number, b: number): string;
  /** The same characters in an order that it cannot parse. */
  malformed(a: number): string;
}

export const COMPARISONS = {
  sql: {
    pattern: /COALESCE\(NULL(?:, (?<a>\d+)| \d+,)\)=(?<b>\d+)/,
    compare: (a, b) => `COALESCE(NULL, ${a})=${b}`,
    malformed: (a) => `COALESCE(NULL ${a},)=${a}`,
  },
  xpath: {
    // XPath 2 does not convert a number to a string implicitly. Stored proofs may lack the call of `string`.
    pattern: /number\(normalize-space(?:\(string)?(?:\((?<a>\d+)\)|\)\d+\()\)\)?=(?<b>\d+)/,
    compare: (a, b) => `number(normalize-space(string(${a})))=${b}`,
    malformed: (a) => `number(normalize-space(string)${a}())=${a}`,
  },
  javascript: {
    pattern: /Math\.abs\((?:-(?<a>\d+)|\d+-)\)==(?<b>\d+)/,
    compare: (a, b) => `Math.abs(-${a})==${b}`,
    malformed: (a) => `Math.abs(${a}-)==${a}`,
  },
} satisfies Record<string, Comparison>;

/** Every language in which a `condition` proof can be written. */
export const CONDITION_LANGUAGES = {
  sql: { ...QUERY_LANGUAGES.sql, ...COMPARISONS.sql },
  xpath: { ...QUERY_LANGUAGES.xpath, ...COMPARISONS.xpath },
  javascript: { ...QUERY_LANGUAGES.javascript, ...COMPARISONS.javascript },
  ...CODE_LANGUAGES,
};

/** Changes the last letter of the function name in `comparison`, so that the function does not exist. */
export const misspellFunctionName = (comparison: string) => comparison.replace(/[a-z](?=[(.])/i, 'q');

/** Returns the keys of `table` as the tuple type that `z.enum` takes. */
export const getEnumKeys = <T extends object>(table: T) => Object.keys(table) as [keyof T & string];
