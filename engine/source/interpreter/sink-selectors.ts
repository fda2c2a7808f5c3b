// The sink type, and the argument selectors and predicates that the languages share.
import { isHtmlText, isSqlText, isXpathText, type TaintRuleId } from './rules.ts';
import { type AbstractValue, type CallSite, getAlternatives, getListItems, getOwnMember } from './values.ts';

export interface Sink {
  rule: TaintRuleId;
  /** Space-separated names, one of which must be the callee's last identifier. */
  names: string;
  /** A pattern for the callee's full access path, where the name alone is ambiguous. */
  path?: RegExp;
  /** Selects the value that must not be tainted. The default is the first argument. */
  selectValue?(call: CallSite): AbstractValue | undefined;
  isApplicable?(value: AbstractValue, call: CallSite): boolean;
}

export const isSql = ({ text }: AbstractValue) => isSqlText(text);
export const isHtml = ({ text }: AbstractValue) => isHtmlText(text);
export const getLastArgument = ({ args }: CallSite) => args.at(-1);
export const getSqlStatement = ({ args: [first] }: CallSite) =>
  getOwnMember(first, 'text') ?? getOwnMember(first, 'sql') ?? first;
export const isDatabaseCall = (value: AbstractValue, { callee }: CallSite) =>
  isSql(value) || /sql|knex|pg|prisma|sequelize|cursor|conn|pool|\bdb\b/i.test(callee.path ?? '');
export const hasSourceText = ({ unit }: CallSite, pattern: RegExp, { start, end }: CallSite['node']) =>
  pattern.test(unit.text.slice(start, end));

export const isXpath = ({ text }: AbstractValue) => isXpathText(text);

const mayMatch = (value: AbstractValue, pattern: RegExp) =>
  getAlternatives(value).some(({ text }) => pattern.test(text));

/** Selects the script in an argument list such as `['sh', '-c', script]`, which may be split over two arguments. */
export function getShellScript({ args, named }: CallSite): AbstractValue | undefined {
  const words = [...args, named.get('args')].flatMap(getListItems);
  const shellIndex = words.findIndex((word) =>
    mayMatch(word, /(^|[\\/])((ba|da|z|k|a)?sh|cmd|powershell|pwsh)(\.exe)?$/i),
  );
  const flagIndex = words.findIndex(
    (word, index) => index > shellIndex && mayMatch(word, /^(-[a-z]{0,2}c|\/c|-command)$/i),
  );
  return shellIndex < 0 || flagIndex < 0 ? undefined : words[flagIndex + 1];
}
