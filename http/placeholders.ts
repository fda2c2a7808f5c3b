import { unescape as percentDecode } from 'node:querystring';
import { formatPlaceholder, getBodyEncoding, PLACEHOLDER_PATTERN, type ProofStep } from '../contracts/proof.ts';
import { getCodec } from './codecs/index.ts';

const PLACEHOLDERS = new RegExp(PLACEHOLDER_PATTERN, 'g');

/** Returns the step as it is sent. Its `encodedValues` keep their decoded text, with the placeholders substituted. */
export function substitutePlaceholders(step: ProofStep, getValue: (name: string) => string): ProofStep {
  const encodedTexts = new Map<string, string>();
  const substituteText = (text: string, encoding = 'none') =>
    text.replace(PLACEHOLDERS, (_, name) => {
      const value = encodedTexts.get(name) ?? getValue(name);
      return encoding === 'none' ? value : getCodec(encoding).encode(value);
    });
  const encodedValues = step.encodedValues?.map((encodedValue) => {
    const text = substituteText(encodedValue.text);
    encodedTexts.set(encodedValue.name, getCodec(encodedValue.codec).encode(text));
    return { ...encodedValue, text };
  });
  return {
    ...step,
    url: substituteText(step.url, 'url'),
    headers: step.headers.map(([name, value]) => [name, substituteText(value)]),
    body: step.body && substituteText(step.body, getBodyEncoding(step)),
    ...(encodedValues && { encodedValues }),
  };
}

/**
 * Replaces each of the step's `encodedValues` with its decoded text, whether or not the step was sent. `text` is the
 * request with its percent-encoding already decoded.
 */
export function revealEncodedValues(text: string, { encodedValues = [] }: ProofStep): string {
  return encodedValues.reduceRight((revealed, { name, codec, text: decoded }) => {
    const encoded = getCodec(codec).encode(decoded);
    const forms = [formatPlaceholder(name), encoded, percentDecode(encoded)];
    const form = forms.find((candidate) => revealed.includes(candidate));
    return form ? revealed.replaceAll(form, () => decoded) : revealed;
  }, text);
}
