import { base64Codec, base64UrlCodec } from './base64.ts';
import type { Codec } from './codec.ts';
import { cookieCodec } from './cookie.ts';
import { formCodec } from './form.ts';
import { graphqlCodec } from './graphql.ts';
import { headerCodec } from './header.ts';
import { jsonCodec } from './json.ts';
import { multipartCodec } from './multipart.ts';
import { urlCodec } from './url.ts';
import { xmlCodec } from './xml.ts';

/** A nested value is decoded by the first codec that detects and parses it. */
export const CODECS: Codec[] = [
  jsonCodec,
  xmlCodec,
  base64Codec,
  base64UrlCodec,
  urlCodec,
  formCodec,
  multipartCodec,
  graphqlCodec,
  cookieCodec,
  headerCodec,
];

export function getCodec(name: string): Codec {
  const codec = CODECS.find((candidate) => candidate.name === name);
  if (!codec)
    throw new Error(`There is no codec "${name}"; use one of ${CODECS.map((other) => other.name).join(', ')}`);
  return codec;
}
