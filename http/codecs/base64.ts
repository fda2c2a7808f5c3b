import { isUtf8 } from 'node:buffer';
import { type Codec, stringifyValue } from './codec.ts';

/** Short words are often valid base64 too, so shorter text without padding must decode to a word. */
const MIN_UNPADDED_LENGTH = 6;

function createBase64Codec(encoding: 'base64' | 'base64url', shellFilter: string): Codec {
  const encode = (text: string) => Buffer.from(text).toString(encoding);
  function decode(text: string): string | undefined {
    const bytes = Buffer.from(text, encoding);
    const isCanonical = bytes.toString(encoding) === (encoding === 'base64' ? text : text.replace(/={1,2}$/, ''));
    return isCanonical && isUtf8(bytes) ? bytes.toString() : undefined;
  }
  return {
    name: encoding,
    isWrapper: true,
    isBlockEncoding: true,
    detect(text) {
      const decoded = (/^[\w+/-]{4,}={0,2}$|^\w+=+$/.test(text) && decode(text)) || '';
      const isShort = text.length < MIN_UNPADDED_LENGTH && !text.endsWith('=');
      return isShort ? /^[a-z\d]+$/i.test(decoded) : /^[\P{C}\t\r\n]+$/u.test(decoded);
    },
    parse(text) {
      const value = decode(text);
      return value === undefined ? undefined : [{ name: '', value }];
    },
    serialize([field], observed) {
      const text = stringifyValue(field?.value);
      return observed !== undefined && decode(observed) === text ? observed : encode(text);
    },
    encode,
    shellEncoder: `printf %s "$1" | base64 | ${shellFilter}`,
  };
}

export const base64Codec = createBase64Codec('base64', `tr -d '\\n'`);
/** The URL-safe alphabet, without padding. */
export const base64UrlCodec = createBase64Codec('base64url', `tr -d '\\n=' | tr '+/' '\\055_'`);
