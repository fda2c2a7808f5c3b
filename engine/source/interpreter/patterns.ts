// Derives from a regular expression what a match implies about the text. The expression is never run as a whole, so
// it cannot backtrack.
import { getAbsenceMask, getRuleMask } from './rules.ts';
import { type AbstractValue, type CallSite, getConstant } from './values.ts';

export interface Pattern {
  source: string;
  flags: string;
}

const TOKEN =
  /\[\^?(?:\[:\w+:\]|\\.|[^\\])(?:\[:\w+:\]|\\.|[^\]\\])*?\]|\\[pP]\{\w+\}|\\x[\da-fA-F]{2}|\\.|\(\?(?:[:=!]|<[=!]|P?<\w+>|[a-z]+\))|\{\d*,?\d*\}|./gs;
const CHARACTER_CLASS = /^(\[.|\.$|\\[dDsSwWpP])/s;
const LITERAL = /^(\\\W|[^\\()|^$*+?{.[])$/;
const MAX_PATTERN_LENGTH = 2000;

/** After a fixed prefix, a text cannot name another host or directory. */
export const PREFIX_RULES = getRuleMask('path-traversal', 'open-redirect', 'server-side-request-forgery');

/** Whether the single-character `token` can match `character`. Undefined if JavaScript cannot parse the token. */
function matchesCharacter(token: string, character: string): boolean | undefined {
  const translated = token.replace(/\[:(alnum|alpha|digit|xdigit|lower|upper|word):\]|\\p\{[LNM]\w*\}/g, '\\w');
  try {
    return /\[:\w+:\]|\\[pP]/.test(translated) ? undefined : new RegExp(translated, 's').test(character);
  } catch {
    return undefined;
  }
}

/** Returns the tokens of each top-level alternative. A group around the whole expression is removed first. */
function splitAlternatives(tokens: string[]): string[][] {
  const alternatives: string[][] = [[]];
  let [depth, topLevelCount] = [0, 0];
  for (const token of tokens) {
    if (depth === 0) topLevelCount++;
    if (token === '|' && depth === 0) alternatives.push([]);
    else alternatives.at(-1)?.push(token);
    depth += token === ')' ? -1 : Number(token.startsWith('('));
  }
  return topLevelCount === 1 && /^\((\?:)?$/.test(tokens[0] ?? '')
    ? splitAlternatives(tokens.slice(1, -1))
    : alternatives;
}

/** Inline flags, such as `(?i)`, are dropped. */
const parseAlternatives = ({ source }: Pattern) =>
  splitAlternatives((source.match(TOKEN) ?? []).filter((token) => !/^\(\?[a-z]+\)$/.test(token)));

/** Returns the safe-rule mask of a text that matches. `anchors` are those that the matching function adds. */
export function getMatchMask(pattern: Pattern, anchors = { start: false, end: false }): number {
  const isMultiline = pattern.flags.includes('m');
  const masks = parseAlternatives(pattern).map((tokens) => {
    const atoms = tokens.filter((token) => !/^[()]/.test(token));
    const hasStartToken = atoms[0] === '\\A' || (atoms[0] === '^' && !isMultiline);
    const hasEndToken = /^\\[zZ]$/.test(atoms.at(-1) ?? '') || (atoms.at(-1) === '$' && !isMultiline);
    if (!anchors.start && !hasStartToken) return 0;
    const prefixMask = LITERAL.test(atoms[Number(hasStartToken)] ?? '') ? PREFIX_RULES : 0;
    if (!anchors.end && !hasEndToken) return prefixMask;
    // Literals are the author's own text, so only the character classes are under the sender's control.
    const classes = atoms.filter((token) => CHARACTER_CLASS.test(token));
    return (
      prefixMask |
      getAbsenceMask(([character = '']) => classes.every((token) => matchesCharacter(token, character) === false))
    );
  });
  return masks.reduce((a, b) => a & b);
}

/** Returns the safe-rule mask of a text from which every single character that `pattern` matches is absent. */
export function getRemovalMask(pattern: Pattern): number {
  const tokens = parseAlternatives(pattern).flatMap(([token = '', ...rest]) =>
    /^[+*]?$/.test(rest.join('')) && !/^[$^]$|^\\[bBAzZ]$/.test(token) ? token : [],
  );
  return getAbsenceMask(([character = '']) => tokens.some((token) => matchesCharacter(token, character)));
}

/** Returns the safe-rule mask of a text in which `pattern` finds no match. */
export function getMismatchMask(pattern: Pattern): number {
  const findsParentDirectory = parseAlternatives(pattern).some((tokens) =>
    /(^|\))\\\.(\\\.|\{2)/.test(tokens.join('')),
  );
  return getRemovalMask(pattern) | getAbsenceMask((substring) => substring === '..' && findsParentDirectory);
}

/** Returns the regular expression that `value` holds, as a compiled object or as text in the syntax of `unit`. */
export function getPattern(value: AbstractValue | undefined, { unit }: CallSite): Pattern | undefined {
  const compilation = /^(RegExp|re\.compile)$/.test(value?.producedBy?.callee.path ?? '')
    ? value?.producedBy
    : undefined;
  const source = getConstant(compilation ? compilation.args[0] : value);
  if (source === undefined || source.length > MAX_PATTERN_LENGTH) return undefined;
  if (unit.language !== 'php') return { source, flags: getConstant(compilation?.args[1]) ?? '' };
  const delimited = /^.(?<source>.*)\W(?<flags>[a-zA-Z]*)$/s.exec(source)?.groups;
  return delimited && { source: delimited.source ?? '', flags: delimited.flags ?? '' };
}
