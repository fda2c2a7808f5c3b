import { type EncodedValue, NONCE, PLACEHOLDER_PATTERN } from '../contracts/proof.ts';
import { getCodec } from './codecs/index.ts';

/** Control and formatting characters, which a terminal would interpret or display differently. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Literal text, or a quoted shell expansion. */
type WordPart = string | { expansion: string };

/** An argument of the no-op command, because interactive zsh has no `#` comments and would execute the text. */
export const formatComment = (text: string) => `: '${text.replace(UNPRINTABLE, ' ').replaceAll("'", '’')}'`;

export const escapeHex = (text: string) =>
  [...Buffer.from(text)].map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join('');

/** One shell word, on one line, that means exactly this text. */
export function quoteShell(text: string): string {
  if (text.search(UNPRINTABLE) < 0) return `'${text.replaceAll("'", `'\\''`)}'`;
  return `$'${text.replace(/[\\'!]/g, escapeHex).replace(UNPRINTABLE, escapeHex)}'`;
}

function joinParts(parts: WordPart[], quoteLiteral = quoteShell): string {
  let [word, literal] = ['', ''];
  for (const part of [...parts, { expansion: '' }]) {
    if (typeof part === 'string') literal += part;
    else [word, literal] = [word + (literal && quoteLiteral(literal)) + part.expansion, ''];
  }
  return word || "''";
}

function encodeParts(parts: WordPart[], codecName: string): WordPart[] {
  if (codecName === 'none') return parts;
  const { encode, isBlockEncoding } = getCodec(codecName);
  // Interactive bash expands `!` between double quotes, also in the single-quoted arguments of a substitution.
  const quoteArgument = (text: string) => text.split('!').map(quoteShell).join(`$'\\x21'`);
  const callEncoder = (argument: WordPart[]) => ({
    expansion: `"$(assay_${codecName} ${joinParts(argument, quoteArgument)})"`,
  });
  if (isBlockEncoding) {
    // No argument can hold a zero byte.
    const isBinary = parts.every((part) => typeof part === 'string') && parts.join('').includes('\0');
    return [isBinary ? encode(parts.join('')) : callEncoder(parts)];
  }
  return parts.map((part) => {
    if (typeof part === 'string') return encode(part);
    return part.expansion === `"$assay_${NONCE}"` ? part : callEncoder([part]);
  });
}

/**
 * Like `quoteShell`, with each placeholder read from its shell variable and encoded by the codec `encoding`. The text
 * inside base64 stays readable, because the shell encodes it.
 */
export function quoteWithPlaceholders(
  text: string,
  encoding: string,
  encodedValues: EncodedValue[] = [],
  quoteLiteral = quoteShell,
): string {
  function expandText(template: string, codecName: string, earlierValues: EncodedValue[]): WordPart[] {
    return template.split(PLACEHOLDER_PATTERN).flatMap((part, partIndex) => {
      if (partIndex % 2 === 0) return part;
      const index = earlierValues.findIndex(({ name }) => name === part);
      const nested = earlierValues[index];
      const valueParts = nested
        ? encodeParts(expandText(nested.text, 'none', earlierValues.slice(0, index)), nested.codec)
        : [{ expansion: `"$assay_${part}"` }];
      return encodeParts(valueParts, codecName);
    });
  }
  return joinParts(expandText(text, encoding, encodedValues), quoteLiteral);
}
