import { getErrorMessage } from '../../../lib/errors.ts';
import { createHttpClient } from '../../../net/client.ts';
import { createMasker } from '../../../policy/mask.ts';
import type { Core } from '../../platform/core.ts';
import { decodeResponseText, getStatusError } from '../webhooks/post.ts';
import { getReceiverGuardOptions } from '../webhooks/url.ts';
import { buildSlackPayload, buildTeamsPayload } from './formats.ts';
import type { ChannelDelivery, NotificationChannel } from './model.ts';
import { sendEmail } from './smtp.ts';

const HTTP_TIMEOUT_MS = 10_000;
/** Longer than for HTTP, because some mail servers delay their greeting on purpose. */
const SMTP_TIMEOUT_MS = 15_000;
const MAX_RESPONSE_BYTES = 2048;
const MAX_ERROR_LENGTH = 300;
const DEFAULT_RETRY_AFTER_SECONDS = 30;
const MAX_RETRY_AFTER_SECONDS = 3600;

export interface SendOutcome {
  delivered: boolean;
  /** Also set for a delivered email if the server rejected some of its recipients. */
  error: string | null;
  /** Set if the provider is rate limiting. */
  retryAfterSeconds?: number;
}

/** A provider's error may quote the request, so every part of a webhook URL that could be its token is masked. */
function maskSecret(text: string, secret: string | null): string {
  const url = URL.parse(secret ?? '');
  const urlParts = url ? [...url.pathname.split('/'), ...url.searchParams.values()] : [];
  const masker = createMasker();
  masker.add([secret ?? '', ...urlParts.filter((part) => part.length >= 12)]);
  return decodeResponseText(Buffer.from(masker.excerpt(text, MAX_ERROR_LENGTH)));
}

/** Returns a function that sends one message. A provider's failure is returned as an outcome and never thrown. */
export function createMessageSender(core: Core) {
  const guard = getReceiverGuardOptions(core);
  const client = createHttpClient(guard);

  async function postWebhook(url: string, payload: object): Promise<SendOutcome> {
    const { status, headers, body } = await client.request({
      method: 'POST',
      url,
      headers: [
        ['Content-Type', 'application/json; charset=utf-8'],
        ['User-Agent', 'Assay-Notifications'],
      ],
      body: JSON.stringify(payload),
      timeoutMs: HTTP_TIMEOUT_MS,
      maxBodyBytes: MAX_RESPONSE_BYTES,
      // The guard checks addresses when the client connects, so each message opens a connection.
      fresh: true,
    });
    const statusError = getStatusError(status);
    if (!statusError) return { delivered: true, error: null };
    const error = [statusError, decodeResponseText(body).trim()].filter(Boolean).join(': ');
    if (status !== 429) return { delivered: false, error };
    const retryAfterSeconds = Number(new Map(headers).get('retry-after')) || DEFAULT_RETRY_AFTER_SECONDS;
    return {
      delivered: false,
      error,
      retryAfterSeconds: Math.min(Math.max(retryAfterSeconds, 1), MAX_RETRY_AFTER_SECONDS),
    };
  }

  async function sendToProvider(channel: NotificationChannel, secret: string | null, delivery: ChannelDelivery) {
    const { type, host, smtp } = channel;
    if (!smtp) {
      const buildPayload = type === 'slack' ? buildSlackPayload : buildTeamsPayload;
      return postWebhook(secret ?? '', buildPayload(delivery.message));
    }
    const signal = AbortSignal.timeout(SMTP_TIMEOUT_MS);
    const rejected = await sendEmail({ ...smtp, host, password: secret }, delivery, guard, signal).catch((error) => {
      throw signal.aborted ? new Error(`No response from ${host}:${smtp.port} within ${SMTP_TIMEOUT_MS} ms`) : error;
    });
    return { delivered: true, error: rejected.length ? `The server rejected ${rejected.join(', ')}` : null };
  }

  return async function sendMessage(channel: NotificationChannel, delivery: ChannelDelivery): Promise<SendOutcome> {
    let secret: string | null = null;
    let outcome: SendOutcome;
    try {
      secret = channel.decryptSecret(core);
      outcome = await sendToProvider(channel, secret, delivery);
    } catch (error) {
      outcome = { delivered: false, error: getErrorMessage(error) || 'The connection failed' };
    }
    return { ...outcome, error: outcome.error && maskSecret(outcome.error, secret) };
  };
}
