import { type Codec, percentEncode, stringifyValue } from './codec.ts';

/** A line break would start another header. */
const encode = (text: string) => text.replace(/[^\x20-\x7e]+/g, percentEncode);

/** The value of one request header. */
export const headerCodec: Codec = {
  name: 'header',
  isWrapper: true,
  parse: (value) => [{ name: '', value }],
  serialize: ([field]) => encode(stringifyValue(field?.value)),
  encode,
  shellEncoder: 'printf %s "$1"',
};
