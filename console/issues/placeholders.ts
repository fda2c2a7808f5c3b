import type { Observation } from '../../contracts/finding.ts';
import {
  CALLBACK,
  formatPlaceholder,
  NONCE,
  PASSWORD,
  PLACEHOLDER_PATTERN,
  type Proof,
  UNIQUE,
} from '../../contracts/proof.ts';

const GENERATED_VALUE_LABELS = new Map([
  [NONCE, 'random number'],
  [UNIQUE, 'unique number'],
  [PASSWORD, 'generated password'],
  [CALLBACK, 'callback URL'],
]);

/** For a stored proof without `sentNonce`: a response that reflects the nonce has it after the same characters. */
function findReflectedNonce({ steps }: Proof, observations: Observation[]): string | undefined {
  const requestText = steps
    .flatMap(({ url, headers, body }) => [url, ...headers.map((header) => header.join(': ')), body])
    .join('\n')
    .replace(/%([0-7][\da-f])/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const normalizeSpaces = (text: string) => text.replaceAll('+', ' ').toLowerCase();
  const prefixes = requestText
    .split(formatPlaceholder(NONCE))
    .slice(0, -1)
    .map((text) => normalizeSpaces(text.slice(-2)));
  const candidates = observations
    .flatMap(({ mark = '' }) => [...mark.matchAll(/(?<=(?<prefix>.\D))\d{9}(?!\d)/g)])
    .filter(({ groups }) => prefixes.includes(normalizeSpaces(groups?.prefix ?? '')))
    .map(([number]) => number);
  return new Set(candidates).size === 1 ? candidates[0] : undefined;
}

/** Returns a function that replaces each placeholder with the value that was sent or, if unknown, its description. */
export function createPlaceholderFormatter(proof: Proof, observations: Observation[]): (text: string) => string {
  const nonce = proof.sentNonce ?? findReflectedNonce(proof, observations);
  function describeValue(name: string) {
    const stepIndex = proof.steps.findIndex(({ captures }) => captures?.some((capture) => capture.name === name));
    return stepIndex < 0 ? (GENERATED_VALUE_LABELS.get(name) ?? name) : `${name} from response ${stepIndex + 1}`;
  }
  return (text) =>
    text.replace(new RegExp(PLACEHOLDER_PATTERN, 'g'), (_, name) =>
      name === NONCE && nonce ? nonce : `‹${describeValue(name)}›`,
    );
}
