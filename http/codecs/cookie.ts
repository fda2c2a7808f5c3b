import { type Codec, groupRepeatedFields, mergeEntries, percentEncode, stringifyValue } from './codec.ts';

/** Characters that RFC 6265 forbids in a value, and that browsers send anyway. */
const TOLERATED_CHARACTER = /[ ,"\\]/;

const encodeStrictly = (text: string) => text.replace(/[^\x21-\x7e]+|[;,"\\]/g, percentEncode);
const encode = (text: string) => text.replace(/[^\x20-\x7e]+|;/g, percentEncode);

function listEntries(header: string) {
  return (header === '' ? [] : header.split('; ')).map((text) => {
    const [name = '', value] = text.split(/=(.*)/s);
    return { text, name: value === undefined ? undefined : name, value };
  });
}

/** The `Cookie` header. Values are not decoded, because only some servers do that; the `url` codec nests in it. */
export const cookieCodec: Codec = {
  name: 'cookie',
  parse: (text) =>
    groupRepeatedFields(
      listEntries(text).flatMap(({ name, value = '' }) => (name === undefined ? [] : { name, value })),
    ),
  serialize: (fields, observed = '') =>
    mergeEntries(listEntries(observed), fields, ({ name }, item, entry) => {
      // A server that set an unencoded value does not decode it either.
      const isUnencoded = TOLERATED_CHARACTER.test(entry?.value ?? '');
      return [`${name}=${(isUnencoded ? encode : encodeStrictly)(stringifyValue(item))}`];
    }).join('; '),
  encode,
  shellEncoder: 'printf %s "$1"',
};
