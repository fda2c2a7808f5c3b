import { unescape as percentDecode } from 'node:querystring';
import type { Input } from '../contracts/surface.ts';
import { stringifyValue } from '../http/codecs/codec.ts';
import { listNestedValues } from '../http/nested-values.ts';
import { PLACEHOLDER_SECRET } from '../http/sample-values.ts';
import { isSecretValue, mentionsSecret } from '../policy/secret-names.ts';

/** Shorter values are too likely to be something else as well. */
const MIN_KNOWN_LENGTH = 8;
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/gi;
/** Names that are everyday words, and a secret only when the value is long. */
const AMBIGUOUS_NAME = /(^|[^a-z])(code|state|key|nonce|ticket|hash)$/i;
const TOKEN_PRECEDING_SEGMENT = /reset|verif|confirm|invit|activat|magic|unsubscribe/i;
const ASSIGNED_NAME = /(?<![\w-])([\w-]{2,60})\\?["']?\s?[=:]/g;

const looksRandom = (text: string, length: number) =>
  text.split(/[^\w+=-]/).some((run) => run.length >= length && /\d[a-z].*\d|\d.*[a-z]\d/i.test(run.slice(0, 200)));

export type SecretScrubber = ReturnType<typeof createSecretScrubber>;

/**
 * Removes the secrets of recorded traffic from request templates: by name, by format, and wherever a known secret
 * occurs again.
 */
export function createSecretScrubber() {
  const knownSecrets = new Set<string>();

  function addSecret(secret: string): void {
    const value = percentDecode(secret).replace(/^(bearer|basic|token) /i, '');
    if (value.length >= MIN_KNOWN_LENGTH) knownSecrets.add(value);
  }

  function isSecret(name: string, value: string): boolean {
    const text = percentDecode(value);
    return (
      (mentionsSecret(name) && text !== '') ||
      isSecretValue(text) ||
      [value, text, ...text.split(/[^\w.-]+/)].some((part) => knownSecrets.has(part)) ||
      looksRandom(text.replace(UUID, ' '), 32) ||
      (AMBIGUOUS_NAME.test(name) && looksRandom(text, 16)) ||
      // A URL or JSON text with a secret inside.
      /\/\/[^/\s@]+@/.test(text) ||
      [...text.matchAll(ASSIGNED_NAME)].some(([, innerName = '']) => mentionsSecret(innerName))
    );
  }

  /** Turns each segment that is a secret into a parameter, and drops `;jsessionid=…`. */
  function scrubPath(recorded: string): string {
    const segments = recorded.replace(/;[^/]*/g, '').split('/');
    const isToken = (segment: string, previousSegment = '') =>
      isSecret('', segment) ||
      ((mentionsSecret(previousSegment) || TOKEN_PRECEDING_SEGMENT.test(previousSegment)) && looksRandom(segment, 12));
    return segments.map((segment, index) => (isToken(segment, segments[index - 1]) ? '{token}' : segment)).join('/');
  }

  /** A body keeps its secret fields with a placeholder value, since the request is invalid without them. */
  const scrubInputs = (recorded: Input[]): Input[] =>
    recorded.flatMap((input) => {
      const { position, name, value, kind } = input;
      if ((kind && kind !== 'fixed') || typeof value === 'object' || typeof value === 'boolean') return input;
      // A SOAP action or a server action is the same for every user.
      if (kind && /action$/.test(name)) return input;
      const hasNestedSecret = listNestedValues(value).some((nested) =>
        isSecret(nested.name, stringifyValue(nested.value)),
      );
      // An encoded document looks random, so only its content decides.
      const isEncoded =
        listNestedValues(value).some((nested) => nested.name !== '') &&
        !mentionsSecret(name) &&
        !knownSecrets.has(String(value));
      if (!hasNestedSecret && (isEncoded || !isSecret(name, String(value)))) return input;
      if (position === 'header' || (position === 'query' && mentionsSecret(name))) return [];
      return { ...input, value: typeof value === 'number' ? 1 : PLACEHOLDER_SECRET };
    });

  return { addSecret, isSecret, scrubPath, scrubInputs };
}
