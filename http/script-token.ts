/** The characters of a token. JSON may escape its slashes. */
const TOKEN = /^(?:[\w+/=:.%~-]|\\\/)+/;
const MAX_TOKEN_LENGTH = 4000;
const MAX_PREFIX_LENGTH = 80;

/** Returns the token that follows the first `prefix` in `text`. */
export function readScriptToken(text: string, prefix: string): string | undefined {
  const index = text.indexOf(prefix);
  const start = index + prefix.length;
  return index < 0 ? undefined : TOKEN.exec(text.slice(start, start + MAX_TOKEN_LENGTH))?.[0].replaceAll('\\/', '/');
}

/** Returns the shortest run of whole words in front of `token` from which `readScriptToken` finds it, such as `nonce":"`. */
export function findScriptTokenPrefix(text: string, token: string): string | undefined {
  const index = [token, token.replaceAll('/', '\\/')].map((form) => text.indexOf(form)).find((found) => found > 0);
  if (!index) return undefined;
  const line = /.*$/.exec(text.slice(Math.max(0, index - MAX_PREFIX_LENGTH), index))?.[0] ?? '';
  // A word with digits may be another token, which the next response does not repeat.
  const stableText = line.replace(/^.*\w*\d\w*\d\w*/, '');
  return [...stableText.matchAll(/(?<![\w&-])[a-z_][\w-]{2,}/gi)]
    .map((word) => stableText.slice(word.index))
    .findLast((prefix) => readScriptToken(text, prefix) === token);
}
