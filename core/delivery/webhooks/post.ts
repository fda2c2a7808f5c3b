import { StringDecoder } from 'node:string_decoder';
import { getErrorMessage } from '../../../lib/errors.ts';
import { buildSignatureHeader } from '../../../lib/portable/webhook-signature.js';
import { replaceNul } from '../../../lib/postgres-text.ts';
import { createHttpClient, HttpRequestError } from '../../../net/client.ts';
import type { Core } from '../../platform/core.ts';
import { ClientError } from '../../platform/errors.ts';
import type { WebhookDelivery, WebhookEndpoint } from './model.ts';
import { getReceiverGuardOptions, validateReceiverUrl } from './url.ts';

const TIMEOUT_MS = 10_000;
const MAX_RESPONSE_BYTES = 2048;
const TIMEOUT_MESSAGE = 'Timeout: no complete response within 10 seconds';

/** A delivery joined with the current settings of its endpoint. */
export type PreparedDelivery = Pick<
  WebhookDelivery,
  'id' | 'workspaceId' | 'endpointId' | 'event' | 'body' | 'state' | 'attempts'
> &
  Pick<WebhookEndpoint, 'url' | 'enabled' | 'sealedSecret' | 'sealedPreviousSecret'>;

export interface AttemptOutcome {
  status: 'success' | 'failed';
  responseCode: number | null;
  responseBody: string | null;
  error: string | null;
  durationMs: number;
  startedAt: Date;
}

/**
 * Decodes `bytes` to text that PostgreSQL can store. It truncates again at the end, because replacement characters are
 * longer than the bytes that they replace.
 */
export function decodeResponseText(bytes: Buffer): string {
  const decodeTruncated = (buffer: Buffer) => new StringDecoder().write(buffer.subarray(0, MAX_RESPONSE_BYTES));
  return decodeTruncated(Buffer.from(replaceNul(decodeTruncated(bytes))));
}

export function getStatusError(status: number): string | null {
  if (status >= 200 && status < 300) return null;
  return status >= 300 && status < 400 ? `HTTP ${status}: redirects are not followed` : `HTTP ${status}`;
}

/** Returns a function that sends one signed POST. A receiver's failure is returned as an outcome and never thrown. */
export function createDeliveryPoster(core: Core) {
  const guard = getReceiverGuardOptions(core);
  const client = createHttpClient(guard);

  // The client validates IP addresses only when it connects, and connections are reused, so each attempt validates
  // too. Concurrent attempts share one validation, so a burst makes few DNS lookups.
  const pendingValidations = new Map<string, Promise<string>>();
  function validateUrl(url: string) {
    const validation =
      pendingValidations.get(url) ?? validateReceiverUrl(url, guard).finally(() => pendingValidations.delete(url));
    pendingValidations.set(url, validation);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new HttpRequestError('timeout', TIMEOUT_MESSAGE)), TIMEOUT_MS);
      validation.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }

  async function sendDelivery(delivery: PreparedDelivery, startedAt: Date) {
    const { id, endpointId, event, url, body, sealedSecret, sealedPreviousSecret } = delivery;
    await validateUrl(url);
    const secrets = [sealedSecret, sealedPreviousSecret].flatMap((sealed) =>
      sealed ? core.vault.open<string>(sealed, endpointId) : [],
    );
    const response = await client.request({
      method: 'POST',
      url,
      headers: [
        ['Content-Type', 'application/json'],
        ['User-Agent', 'Assay-Webhooks'],
        ['X-Service-Event', event],
        ['X-Service-Delivery', id],
        ['X-Service-Signature', buildSignatureHeader(secrets, Math.floor(Date.now() / 1000), body)],
      ],
      body,
      timeoutMs: Math.max(1, startedAt.getTime() + TIMEOUT_MS - Date.now()),
      maxBodyBytes: MAX_RESPONSE_BYTES,
    });
    return {
      responseCode: response.status,
      responseBody: decodeResponseText(response.body),
      error: getStatusError(response.status),
    };
  }

  return async (delivery: PreparedDelivery): Promise<AttemptOutcome> => {
    const startedAt = new Date();
    const result = await sendDelivery(delivery, startedAt).catch((cause) => {
      if (!(cause instanceof HttpRequestError || cause instanceof ClientError)) throw cause;
      const timedOut = cause instanceof HttpRequestError && cause.code === 'timeout';
      const error = timedOut ? TIMEOUT_MESSAGE : decodeResponseText(Buffer.from(getErrorMessage(cause)));
      return { responseCode: null, responseBody: null, error };
    });
    const durationMs = Date.now() - startedAt.getTime();
    return { ...result, status: result.error ? 'failed' : 'success', durationMs, startedAt };
  };
}
