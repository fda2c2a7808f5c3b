import { unescape as percentDecode } from 'node:querystring';
import {
  BRACKETED_KEY,
  type Codec,
  groupRepeatedFields,
  type Json,
  mergeEntries,
  percentEncode,
  stringifyValue,
} from './codec.ts';
import { urlCodec } from './url.ts';

const decodeComponent = (text: string) => percentDecode(text.replaceAll('+', ' '));

function listEntries(document: string) {
  return (document === '' ? [] : document.split('&')).map((text) => {
    const [rawName = '', rawValue = ''] = text.split(/=(.*)/s);
    return { text, rawName, name: text ? decodeComponent(rawName) : undefined, value: decodeComponent(rawValue) };
  });
}

/** An object is written `name[key]=value`. */
function formatPairs(name: string, value: Json): string[] {
  if (Array.isArray(value)) return value.flatMap((child) => formatPairs(name, child));
  if (typeof value !== 'object' || value === null)
    return [`${percentEncode(name)}=${percentEncode(stringifyValue(value))}`];
  return Object.entries(value).flatMap(([key, child]) =>
    formatPairs(`${name}[${key}]${Array.isArray(child) ? '[]' : ''}`, child),
  );
}

/** `application/x-www-form-urlencoded`: a query string or a form's body. */
export const formCodec: Codec = {
  name: 'form',
  detect: (text) => /^[a-z_][\w.[\]%-]{0,99}=[^\s&=]+(&[\w.[\]%-]{1,100}=[^\s&=]*)*$/i.test(text),
  parse: (text) =>
    groupRepeatedFields(listEntries(text).flatMap(({ name, value }) => (name === undefined ? [] : { name, value }))),
  serialize: (fields, observed = '') =>
    mergeEntries(listEntries(observed), fields, ({ name, key, raw }, item, entry) => {
      if (key !== undefined)
        return formatPairs(
          name.replace(BRACKETED_KEY, () => key),
          item,
        );
      if (typeof item === 'object' && item !== null) return formatPairs(name, item);
      const text = stringifyValue(item);
      if (!raw && entry?.value === text) return [entry.text];
      return [`${entry?.rawName ?? percentEncode(name)}=${raw ? text : percentEncode(text)}`];
    }).join('&'),
  encode: percentEncode,
  shellEncoder: urlCodec.shellEncoder,
};
