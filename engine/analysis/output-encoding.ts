import { decodeHTMLStrict } from 'entities';

const ASCII_ESCAPE = /(?:%|\\x|\\u00)(?<hex>[2-7][\da-f])/gi;

/** Decodes the HTML entities, percent-escapes and JavaScript escapes with which a response may encode punctuation. */
export const decodeOutput = (text: string) =>
  decodeHTMLStrict(text).replace(ASCII_ESCAPE, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));

/** Returns the first match of `pattern` in `text`, or else in its decoded form. */
export const findInOutput = (pattern: RegExp, text: string) =>
  (pattern.exec(text) ?? pattern.exec(decodeOutput(text)))?.[0];
