/** Replaces each outermost group of the regular expression `pattern`. */
function replaceGroups(pattern: string, replace: (group: string) => string): string {
  let [result, depth, group] = ['', 0, ''];
  for (const token of pattern.match(/\\.|\[[^\]]*\]|./gs) ?? []) {
    if (token === '(') depth++;
    if (depth === 0) result += token;
    else group += token;
    if (token !== ')' || depth === 0 || --depth > 0) continue;
    result += replace(group);
    group = '';
  }
  return result;
}

/** Converts a Django pattern such as `^orders/(?P<id>\d+)/?$` to a route path. */
export function convertRegexToPath(pattern: string): string {
  let unnamedCount = 0;
  const path = replaceGroups(pattern.replace(/^\^|(\$|\\Z)$/g, ''), (group) => {
    if (group.startsWith('(?') && !group.startsWith('(?P<')) return '';
    const name = /^\(\?P<(\w+)>/.exec(group)?.[1] ?? `value${++unnamedCount}`;
    return /(\\d|\[0-9\])(\+|\{[\d,]+\})\)$/.test(group) ? `<int:${name}>` : `<${name}>`;
  });
  return path.replaceAll('?', '').replace(/\\(.)/g, '$1');
}

/** Joins `prefix` and `path`. Frameworks differ only in whether the prefix's root route ends in a slash. */
export function joinRoutePath(prefix: string, path: string): string {
  return `/${prefix}${path && !path.startsWith('/') && !prefix.endsWith('/') ? '/' : ''}${path}`.replace(
    /\/{2,}/g,
    '/',
  );
}

/** Returns the path parameters that the router restricts to a number, a UUID or a slug. */
export const getTypedParameters = (path: string) =>
  [...path.matchAll(/<(?:int|float|uuid|slug):(\w+)>/g)].map(([, name]) => name);

/** Converts any framework's parameter syntax to `{name}`. */
export function normalizeRouteTemplate(path: string): string {
  return replaceGroups(path, () => '')
    .replace(/<(?:\w+:)?(\w+)>/g, '{$1}')
    .replace(/\{\$\}|\{\/:\w+\}/g, '')
    .replace(/\{\*?(\w+)(?:\.\.\.|\?|:(?:[^{}]|\{[^{}]*\})*)?\}/g, '{$1}')
    .replace(/(?<=[/.-]):(\w+)[?*+]?/g, '{$1}')
    .replace(/\[+(?:\.\.\.)?(\w+)\]+/g, '{$1}')
    .replace(/\*+(\w*)/g, (_, name) => `{${name || 'rest'}}`);
}
