// PostgreSQL stores neither NUL nor a lone surrogate, and text from a target can contain both.

/** Replaces each NUL with U+FFFD, for text that is displayed, such as a log line. */
export function replaceNul(text: string): string {
  return text.replaceAll('\0', '\uFFFD');
}

/** Removes each NUL and replaces each lone surrogate, for text that is sent again, such as a parameter name. */
export function sanitizeForPostgres(text: string): string {
  return text.replaceAll('\0', '').toWellFormed();
}

/** Serializes `value` for a `jsonb` column, without the NUL characters of its strings. */
export function stringifyForPostgres(value: unknown): string {
  // Other escapes are matched too, so that an escaped backslash followed by `u0000` is kept.
  return JSON.stringify(value).replace(/\\u0000|(?<otherEscape>\\.)/g, '$<otherEscape>');
}
