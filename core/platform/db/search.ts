/** Returns an ILIKE pattern that matches any string containing `text`, with `%` and `_` escaped. */
export const buildContainsPattern = (text: string) => `%${text.replace(/[\\%_]/g, '\\$&')}%`;
