import type { GapCode } from '../../contracts/gap-codes.ts';
import type { HttpResponse } from '../client/client.ts';

const BLOCK_PAGE_PATTERN =
  /web application firewall|\bwaf\b|mod_?security|(?:request|you|access) (?:was |has been |have been |is )?blocked|request (?:was )?rejected|blocked by|incident id|support id|attention required|checking your browser|verify (?:that )?you are (?:a )?human|just a moment/i;

/** Whether the status is one with which a WAF blocks requests. Applications use some of them too. */
export const hasWafStatus = ({ status }: HttpResponse) => [403, 406, 418, 429, 444, 501, 503].includes(status);

/** Whether `response` is a block or challenge page of a WAF or a rate limiter. */
export function isBlockPage(response: HttpResponse): boolean {
  if (response.status === 429 || response.header('cf-mitigated') || response.header('x-amzn-waf-action')) return true;
  // Some WAFs return 200. For such statuses only the title is matched, because a normal page may mention firewalls.
  const bodyPrefix = response.text.slice(0, 20_000);
  if (hasWafStatus(response)) return BLOCK_PAGE_PATTERN.test(bodyPrefix);
  const title = /<title>([^<]{0,60})<\/title>/i.exec(bodyPrefix)?.[1] ?? '';
  return /^(?:request|access) (?:rejected|blocked)|^(?:attention required|just a moment)/i.test(title.trim());
}

/** Returns the gap code and the cause for a response with which a WAF or a rate limiter blocked `subject`. */
export const describeBlock = ({ status }: HttpResponse, subject: string): [GapCode, string] =>
  status === 429
    ? ['rate-limited', `A rate limit rejected ${subject} (429)`]
    : ['waf-blocked', `A WAF blocked ${subject} (${status})`];

const CSRF_REJECTION_PATTERN =
  /[cx]srf[ _-]?(?:token )?(?:verification |validation |is )?(?:failed|mismatch|missing|invalid|incorrect)|(?:invalid|missing|bad) ?(?:[cx]srf|authenticity)/i;

/** Whether `response` rejects a request for its CSRF token. Laravel uses 419 for that. */
export const isCsrfRejection = ({ status, text }: HttpResponse) =>
  status === 419 || ([400, 403, 422].includes(status) && CSRF_REJECTION_PATTERN.test(text.slice(0, 20_000)));

/** Whether the status is one with which a proxy reports that its upstream application is down. */
export const isOutage = ({ status }: HttpResponse) => status >= 502 && status !== 505;

/** A synthetic response for a connection that was closed without one. nginx logs that as 444. */
export const createClosedConnectionResponse = (url: string): HttpResponse => ({
  url,
  status: 444,
  headers: [],
  header: () => undefined,
  bytes: Buffer.alloc(0),
  text: '',
  truncated: false,
  timeMs: 0,
});

const MAINTENANCE_PATTERN =
  /\b(?:under|for|in|undergoing|scheduled) maintenance\b|\bmaintenance (?:mode|in progress)\b|\b(?:temporarily|service|currently) unavailable\b|\bback (?:soon|shortly)\b|<(?:title|h1)>\s*maintenance\s*</i;
/** A longer page has content of its own, and may only announce maintenance. */
const MAX_MAINTENANCE_PAGE_LENGTH = 20_000;

/** Whether the body reads like a maintenance page. A healthy page can too, so callers need a second indication. */
export const mentionsMaintenance = ({ text }: HttpResponse) =>
  text.length < MAX_MAINTENANCE_PAGE_LENGTH && MAINTENANCE_PATTERN.test(text);

/** Describes `response` by its most likely cause, to complete the sentence "GET /path returned …". */
export function describeResponse(response: HttpResponse): string {
  const { status, text, url } = response;
  const location = status >= 300 && status < 400 && URL.parse(response.header('location') ?? '', url);
  if (location) return `a redirect (${status}) to ${location.pathname}`;
  if (status === 429) return 'a rate limit response (429)';
  if (isBlockPage(response)) return `the block page of a WAF (${status})`;
  if (mentionsMaintenance(response)) return `a maintenance page (${status})`;
  return status < 300 && text.trim() === '' ? `an empty response (${status})` : `status ${status}`;
}
