const MAX_IDENTIFIER_LENGTH = 200;

/** Splits the end of an identifier into lower-case ASCII words: `userEmail` and `X-User-Email` both end in `email`. */
export function splitIdentifier(identifier: string): string[] {
  return identifier
    .slice(-MAX_IDENTIFIER_LENGTH)
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean);
}
