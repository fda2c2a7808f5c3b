import { unescape as percentDecode } from 'node:querystring';
import { type Codec, percentEncode, stringifyValue } from './codec.ts';

/** Percent-encoding, as in a path segment or a cookie's value. */
export const urlCodec: Codec = {
  name: 'url',
  isWrapper: true,
  detect: (text) => /%[\da-f]{2}/i.test(text) && /^(?:[\w.~!*'()+-]|%[\da-f]{2})+$/i.test(text),
  parse: (text) => [{ name: '', value: percentDecode(text) }],
  serialize([field], observed) {
    const text = stringifyValue(field?.value);
    if (field?.raw) return text;
    return observed !== undefined && percentDecode(observed) === text ? observed : percentEncode(text);
  },
  encode: percentEncode,
  shellEncoder: `local LC_ALL=C i c; for ((i = 0; i < \${#1}; i++)); do c=\${1:$i:1}; case $c in [A-Za-z0-9._~-]) printf %s "$c" ;; *) printf %%%02X "'$c" ;; esac; done`,
};
