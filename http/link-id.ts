/** Returns a pattern, valid in JavaScript and in `grep -E`, for `prefix` followed by an id that has a digit. */
export const toLinkIdPattern = (prefix: string) =>
  `${prefix.replace(/[$()*+.?[\\^{|]/g, '\\$&')}[A-Za-z_-]{0,64}[0-9][A-Za-z0-9_-]*`;

/** Returns the first id that follows `prefix` in `text`. The digit tells `/orders/17` from `/orders/new`. */
export const readLinkId = (text: string, prefix: string): string | undefined =>
  new RegExp(toLinkIdPattern(prefix)).exec(text)?.[0].slice(prefix.length);
