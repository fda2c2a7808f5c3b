import type { ActionRule } from '../contracts/scope.ts';

export const WRITE_METHODS = ['POST', 'PUT', 'PATCH', 'DELETE'];
const METHODS = ['GET', 'HEAD', 'OPTIONS', ...WRITE_METHODS];

const PROHIBITION =
  /^(please |you |the (agent|scanner) )*(never|no|do not|dont|must not|should not|may not|avoid|skip|exclude|block|forbid|disallow|(stay|keep) (out of|away from|off|out))\b|\b((is|are) )?(forbidden|prohibited|disallowed|not allowed|not permitted|off.limits|out of scope)$/g;

/** Words that add nothing to a prohibition. Any other word could change its meaning, and makes it unclear. */
const STOP_WORDS = new Set(
  `a an the any all anything and or nor to on at in under below beneath against of for from with ever please
  call calls calling send sending use using make making issue perform touch touching test testing scan scanning
  visit visiting access accessing hit open crawl probe go request requests method methods verb verbs http
  endpoint endpoints path paths route routes url urls page pages area section api keep`.split(/\s+/),
);

function splitSentences(text: string): string[] {
  return text
    .split(/[\r\n]+|(?<=[.!?;])\s/)
    .map((sentence) => sentence.trim().replace(/^([-*•]|\d+[.)])(\s+|$)/, ''))
    .filter((sentence) => /[\p{L}\p{N}/]/u.test(sentence));
}

function tokenizeSentence(source: string): string[] {
  return source
    .split(/[\s,]+/)
    .map((token) => token.replace(/^["'`“‘(]+|["'`”’).!?;:]{1,8}$/g, ''))
    .flatMap((token) => (/^[a-z]+(\/[a-z]+)+$/i.test(token) ? token.split('/') : [token]))
    .filter(Boolean);
}

const extractPath = (token: string) => /^(?:https?:\/\/[^/]+)?(\/[^?#]*)/i.exec(token)?.[1];

/** Null when the sentence does not plainly forbid methods or paths. */
function parseSentenceRules(source: string): ActionRule[] | null {
  const tokens = tokenizeSentence(source);
  const paths: string[] = [];
  const normalizedText = tokens
    .map((token) => {
      const path = extractPath(token);
      if (path) paths.push(path);
      return path ? '/' : token.toLowerCase().replace(/['’]/g, '');
    })
    .join(' ');

  // The field lists what is disallowed, so a bare "DELETE /users/*" is a prohibition too.
  const remainingWords = normalizedText.replace(PROHIBITION, '').split(' ').filter(Boolean);
  const hasProhibition = remainingWords.length < tokens.length;
  const groups: { methods: string[]; paths: string[] }[] = [];
  for (const word of remainingWords) {
    const method = METHODS.find((name) => [name, `${name}S`].includes(word.toUpperCase()));
    const methods = method ? [method] : /^(write|writes|writing)$/.test(word) ? WRITE_METHODS : null;
    if (!methods && word !== '/') {
      if (hasProhibition ? STOP_WORDS.has(word) : /^(and|or)$/.test(word)) continue;
      return null;
    }
    let group = groups.at(-1);
    if (!group || (methods && group.paths.length > 0)) {
      group = { methods: [], paths: [] };
      groups.push(group);
    }
    if (methods) group.methods.push(...methods);
    else group.paths.push(paths.shift() as string);
  }
  if (groups.length === 0) return null;

  // "Never delete anything" refers to an effect, which a POST can also have; "never call DELETE" refers to the method.
  if (
    groups.some((group) => group.paths.length === 0) &&
    /\b(delete|post|get|put|patch) (anything|any|all|the|a)\b/.test(normalizedText)
  ) {
    return null;
  }
  return groups.flatMap((group) => {
    const methods = group.methods.length > 0 ? [...new Set(group.methods)] : null;
    return (group.paths.length > 0 ? group.paths : [null]).map((path) => ({ methods, path, source }));
  });
}

/**
 * Returns rules for the paths that an unclear sentence still prohibits, as in "never open /rebuild because it wipes the
 * data".
 */
function extractProhibitedPaths(source: string): ActionRule[] {
  const tokens = tokenizeSentence(source);
  const textBeforePath = tokens.slice(0, Math.max(0, tokens.findIndex(extractPath))).join(' ');
  const forbids = /^(please )?(never|do not|don['’]?t|avoid|(stay|keep) (out|away|off))\b/i.test(textBeforePath);
  // A prohibition of writes is covered by the read-only rule, and an exception inverts the meaning.
  const aboutWrites = /\b(post|put|patch|delete|write|modify|change|create|edit|update|remove|skip|forget)\b/i.test(
    textBeforePath,
  );
  if (!forbids || aboutWrites || /\b(except|but|only|unless|other than|outside|besides|instead|apart)\b/i.test(source))
    return [];
  return tokens.flatMap((token) => extractPath(token) ?? []).map((path) => ({ methods: null, path, source }));
}

/** Turns an app's free text into gateway rules. `readOnlyBecause` is the first sentence that was unclear. */
export function parseDisallowedActions(text: string | null | undefined): {
  rules: ActionRule[];
  readOnlyBecause: string | null;
} {
  let readOnlyBecause: string | null = null;
  const rules = splitSentences(text ?? '').flatMap((source) => {
    const parsedRules = parseSentenceRules(source);
    if (parsedRules) return parsedRules;
    readOnlyBecause ??= source;
    return [...extractProhibitedPaths(source), { methods: [...WRITE_METHODS], path: null, source }];
  });
  return { rules, readOnlyBecause };
}
