// The package's entry point (`import … from 'assay'`). Plain JavaScript on Node built-ins, so it needs no build step
// or dependency.
import { timingSafeEqual } from 'node:crypto';
import { computeSignature } from '../lib/portable/webhook-signature.js';

export class WebhookVerificationError extends Error {
  /** @override */
  name = 'WebhookVerificationError';
}

/** @type {typeof import('./index.js').verifyWebhook} */
export function verifyWebhook(body, header, secret, { toleranceSeconds = 300, now = Date.now() } = {}) {
  if (typeof body !== 'string' && !ArrayBuffer.isView(body)) {
    throw new TypeError('verifyWebhook needs the raw body, as a Buffer or string, and not the parsed JSON');
  }
  if (typeof secret !== 'string' || !secret.startsWith('whsec_')) {
    throw new TypeError('verifyWebhook needs the whole signing secret, which begins with whsec_');
  }

  const fields = String(header ?? '').split(',');
  /** @param {RegExp} pattern */
  const extractValues = (pattern) => fields.flatMap((field) => pattern.exec(field.trim())?.[1] ?? []);
  const [timestampSeconds] = extractValues(/^t=(\d{1,12})$/);
  const signatures = extractValues(/^v1=([0-9a-f]{64})$/);
  if (!timestampSeconds || signatures.length === 0) {
    throw new WebhookVerificationError('The X-Service-Signature header is missing or malformed');
  }

  const expected = Buffer.from(computeSignature(secret, timestampSeconds, body));
  if (!signatures.some((signature) => timingSafeEqual(Buffer.from(signature), expected))) {
    throw new WebhookVerificationError('The signature does not match this body and secret');
  }
  // Negated, so that a NaN `toleranceSeconds` or `now` fails verification.
  if (!(Math.abs(now / 1000 - Number(timestampSeconds)) <= toleranceSeconds)) {
    throw new WebhookVerificationError(
      `The signature's timestamp is more than ${toleranceSeconds} seconds from the local clock`,
    );
  }
  return JSON.parse(typeof body === 'string' ? body : new TextDecoder().decode(body));
}
