import { createHmac } from 'node:crypto';

/**
 * The `v1` value of a signature: HMAC-SHA256 of `<seconds>.<body>`, keyed with the whole `whsec_…` text.
 * @param {string} secret @param {number | string} seconds @param {string | Uint8Array} body
 */
export const computeSignature = (secret, seconds, body) =>
  createHmac('sha256', secret).update(`${seconds}.`).update(body).digest('hex');

/** @param {string[]} secrets @param {number} seconds @param {string | Uint8Array} body */
export const buildSignatureHeader = (secrets, seconds, body) =>
  [`t=${seconds}`, ...secrets.map((secret) => `v1=${computeSignature(secret, seconds, body)}`)].join(',');
