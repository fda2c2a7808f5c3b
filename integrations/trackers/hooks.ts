import { createHmac, timingSafeEqual } from 'node:crypto';
import type { TrackerProvider } from '../../contracts/rest/trackers.ts';
import { parseWebhookBody } from '../json-api.ts';
import { TRACKER_ADAPTERS } from './index.ts';

export const getTrackerSignatureHeader = (provider: TrackerProvider) =>
  TRACKER_ADAPTERS[provider].webhook.signatureHeader;

export function hasValidTrackerSignature(
  provider: TrackerProvider,
  secret: string,
  body: Buffer,
  signature = '',
): boolean {
  const expected = Buffer.from(
    TRACKER_ADAPTERS[provider].webhook.signaturePrefix + createHmac('sha256', secret).update(body).digest('hex'),
  );
  const actual = Buffer.from(signature);
  return actual.length === expected.length && timingSafeEqual(actual, expected);
}

/** Returns undefined for an event that is not about a ticket, such as a ping. */
export const parseWebhookTicketId = (provider: TrackerProvider, body: Buffer) =>
  TRACKER_ADAPTERS[provider].webhook.ticketId.safeParse(parseWebhookBody(body)).data;
