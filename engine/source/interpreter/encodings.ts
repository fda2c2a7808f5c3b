// Encoders make a value safe for some rules, and the matching decoder restores the state from before them.
import { ALL_RULES_MASK, getAbsenceMask, getRuleMask } from './rules.ts';
import { type CallSite, getConstant, type Taint } from './values.ts';

interface Codec {
  name: string;
  encoders: RegExp;
  decoders: RegExp;
  /** The safe-rule mask of encoded text. */
  encodedMask: number;
  /** The bits that decoding clears, if the text was not encoded by the analysed code. */
  decodedMask: number;
}

const HTML_MASK = getRuleMask('reflected-xss');

const CODECS: Codec[] = [
  {
    name: 'url',
    encoders:
      /^(encodeURIComponent|(raw)?urlencode|urllib\.parse\.(quote(_plus)?|urlencode)|querystring\.escape|http_build_query)$/,
    decoders: /^(decodeURI(Component)?|(querystring\.)?unescape|(raw)?urldecode|urllib\.parse\.unquote\w*)$/,
    encodedMask: ALL_RULES_MASK,
    decodedMask: ALL_RULES_MASK,
  },
  {
    name: 'base64',
    encoders: /^(btoa|base64_encode|base64\.\w*encode\w*|Buffer\.toString base64\w*)$/,
    decoders: /^(atob|base64_decode|base64\.\w*decode\w*|Buffer\.from base64\w*)$/,
    encodedMask: ALL_RULES_MASK,
    decodedMask: ALL_RULES_MASK,
  },
  {
    name: 'hex',
    encoders: /^(bin2hex|binascii\.hexlify|\.hex|Buffer\.toString hex)$/,
    decoders: /^(hex2bin|binascii\.unhexlify|bytes\.fromhex|Buffer\.from hex)$/,
    encodedMask: ALL_RULES_MASK,
    decodedMask: ALL_RULES_MASK,
  },
  {
    name: 'html',
    encoders: /^(htmlspecialchars|htmlentities|html\.escape|he\.(encode|escape))$/,
    decoders: /^(html_entity_decode|htmlspecialchars_decode|(html|he|lodash)\.unescape|he\.decode)$/,
    encodedMask: HTML_MASK | getAbsenceMask((substring) => substring === '<'),
    decodedMask: ALL_RULES_MASK,
  },
  {
    name: 'json',
    encoders: /^(JSON\.stringify|\w*json\.dumps|json_encode)$/,
    decoders: /^(JSON\.parse|\w*json\.loads|json_decode)$/,
    encodedMask: HTML_MASK,
    decodedMask: 0,
  },
  {
    name: 'serialization',
    encoders: /^(serialize|pickle\.dumps)$/,
    decoders: /^(unserialize|pickle\.loads)$/,
    encodedMask: getRuleMask('unsafe-deserialization'),
    decodedMask: 0,
  },
];

function getCodecFunctionName({ callee, method, args, unit }: CallSite): string {
  if (callee.path === 'Buffer.from') return `Buffer.from ${getConstant(args[1])}`;
  if (method === 'toString' && unit.language === 'javascript') return `Buffer.toString ${getConstant(args[0])}`;
  return callee.path ?? method;
}

function encodeTaint({ name, encodedMask }: Codec, taint: Taint): Taint {
  const { safeRuleMask, encodings = [] } = taint;
  return {
    ...taint,
    safeRuleMask: safeRuleMask | encodedMask,
    encodings: [...encodings, { codec: name, safeRuleMask }],
  };
}

function decodeTaint({ name, decodedMask }: Codec, taint: Taint): Taint {
  const outermost = taint.encodings?.at(-1);
  return outermost?.codec === name
    ? { ...taint, safeRuleMask: outermost.safeRuleMask, encodings: taint.encodings?.slice(0, -1) }
    : { ...taint, safeRuleMask: taint.safeRuleMask & ~decodedMask };
}

/** Returns `taints` as they are after `call`, if that encodes or decodes. */
export function applyCodec(call: CallSite, taints: Taint[]): Taint[] | undefined {
  const name = getCodecFunctionName(call);
  for (const codec of CODECS) {
    if (codec.encoders.test(name)) return taints.map((taint) => encodeTaint(codec, taint));
    if (codec.decoders.test(name)) return taints.map((taint) => decodeTaint(codec, taint));
  }
  return undefined;
}
