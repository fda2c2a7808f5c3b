import { getPattern, getRemovalMask } from './patterns.ts';
import { ALL_RULES_MASK, getAbsenceMask, getRuleMask } from './rules.ts';
import { type AbstractValue, type CallSite, getConstants } from './values.ts';

const SANITIZERS: [RegExp, number][] = [
  [/^(slugify|quote|sanitize_(key|title\w*|html_class))$/, ALL_RULES_MASK],
  [/^(basename|secure_filename|safe_join)$|confine|sanitize_?(file|path)/i, getRuleMask('path-traversal')],
  [/(validate|safe|local)_?(redirect|url)/i, getRuleMask('open-redirect')],
  [/^escapeshell/, getRuleMask('command-injection')],
  [
    /real_escape_string|^pg_escape|^escape(Id|Literal|Identifier)$|^addslashes$|^esc_sql$/,
    getRuleMask('sql-injection'),
  ],
  [/ldap_?escape|escape_?(ldap|filter)/i, getRuleMask('ldap-injection')],
  [/xpath_?(escape|literal)|(escape|quote)_?xpath/i, getRuleMask('xpath-injection')],
  [
    /^(htmlspecialchars|htmlentities|strip_tags|xss|clean|hsc|esc_(attr|url|js|textarea)\w*)$|(esc(ape)?|encode|sanitize)_?html|html_?(escape|encode)|kses/i,
    getRuleMask('reflected-xss'),
  ],
  [/^(esc|escape|sanitize\w*)$/i, getRuleMask('reflected-xss', 'sql-injection')],
];

/** Returns the bit mask of rules for which a function called `name` sanitizes its argument. */
export const getSanitizedRules = (name: string) => SANITIZERS.find(([pattern]) => pattern.test(name))?.[1] ?? 0;

/** Returns the safe-rule mask of a text after `call` has replaced `search` in it, as an escape function would. */
export function getReplacementMask(call: CallSite, search: AbstractValue | undefined): number {
  const isPattern = /^(preg_replace|sub)/.test(call.method) || !!search?.producedBy;
  const pattern = isPattern ? getPattern(search, call) : undefined;
  // JavaScript's `replace` changes only the first occurrence, unless the expression is global.
  if (call.unit.language === 'javascript' && call.method === 'replace' && !pattern?.flags.includes('g')) return 0;
  if (pattern)
    return getRemovalMask(pattern) | (/^<\S{0,5}\[\^>\]/.test(pattern.source) ? getRuleMask('reflected-xss') : 0);
  const replaced = getConstants(search);
  return getAbsenceMask((substring) => replaced.includes(substring));
}
