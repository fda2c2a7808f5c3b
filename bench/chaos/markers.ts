import { randomBytes } from 'node:crypto';

/** Only a secret's suffix is searched for, so that a leak is found even if its start was truncated or escaped. */
const SUFFIX_LENGTH = 20;

export const generateSecretMarker = () => randomBytes(16).toString('hex');

/** Independent of the product's masker, so that it does not share that code's omissions. */
export function listEncodedForms(secret: string): string[] {
  const suffix = secret.replace(/=+$/, '').slice(-SUFFIX_LENGTH);
  const bytes = Buffer.from(suffix);
  // Within a longer text, base64 depends on the secret's offset, and its first and last groups on the adjacent bytes.
  const base64 = [0, 1, 2].flatMap((offset) => {
    const aligned = bytes.subarray(offset, bytes.length - ((bytes.length - offset) % 3));
    return [aligned.toString('base64'), aligned.toString('base64url')];
  });
  const hex = bytes.toString('hex');
  return [
    ...new Set([suffix, ...base64].flatMap((form) => [form, encodeURIComponent(form)]).concat(hex, hex.toUpperCase())),
  ];
}

export type SecretMarker = [name: string, value: string];

/**
 * Searches each artifact for each of `secrets`. An artifact must also contain one of the non-secret `controls`, which
 * shows that its content was really searchable.
 */
export function searchForSecrets(
  artifacts: Record<string, Buffer>,
  secrets: SecretMarker[],
  controls: string[],
): string[] {
  return Object.entries(artifacts).flatMap(([artifactName, content]) => {
    const findOffset = (value: string) => Math.max(...listEncodedForms(value).map((form) => content.indexOf(form)));
    const errors = secrets.flatMap(([name, value]) => {
      const offset = findOffset(value);
      return offset < 0
        ? []
        : `the ${name} is in ${artifactName}: ${content.subarray(Math.max(0, offset - 120), offset + SUFFIX_LENGTH)}`;
    });
    return controls.some((value) => findOffset(value) >= 0)
      ? errors
      : [...errors, `no control was found in ${artifactName}`];
  });
}
