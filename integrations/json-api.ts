// JSON API helpers that source hosts and issue trackers share.
import { z } from 'zod';
import { tryParseJson } from '../lib/json.ts';
import type { HttpClient, RawHttpResponse } from '../net/client.ts';
import { createMasker } from '../policy/mask.ts';

const JSON_TYPE = 'application/json';

export interface JsonRequest {
  method: string;
  url: string;
  /** A header without a value is omitted. */
  headers: Record<string, string | undefined>;
  body?: object;
  signal?: AbortSignal;
  timeoutMs: number;
  maxBodyBytes: number;
}

export type JsonResponse = RawHttpResponse & { json: unknown };

/** Throws `HttpRequestError` if no response is received. */
export async function sendJsonRequest(
  http: HttpClient,
  { headers, body, ...rest }: JsonRequest,
): Promise<JsonResponse> {
  const allHeaders = Object.entries({
    accept: JSON_TYPE,
    'content-type': JSON_TYPE,
    'user-agent': 'Assay',
    ...headers,
  });
  const response = await http.request({
    ...rest,
    headers: allHeaders.filter(([, value]) => value),
    body: JSON.stringify(body),
  });
  return { ...response, json: tryParseJson(response.body) };
}

const Message = z.union([z.string(), z.object({ message: z.string() }).transform(({ message }) => message)]);
/** One message, a list of them, or either for each field. */
const Messages = z
  .union([
    Message.transform((message) => [message]),
    z.array(Message.catch('')),
    z.record(z.string(), z.union([Message, z.array(Message)])).transform((fields) => Object.values(fields).flat()),
  ])
  .catch([]);
const ErrorBody = z.object({ message: Messages, error: Messages, errorMessages: Messages, errors: Messages });

/** Returns the response's error messages as a suffix for ours. They may quote the request, so `secrets` are masked. */
export function formatErrorDetail({ json }: JsonResponse, secrets: (string | undefined)[]): string {
  const messages = Object.values(ErrorBody.safeParse(json).data ?? {})
    .flat()
    .filter(Boolean)
    .join('; ');
  const masker = createMasker();
  masker.add(secrets.flatMap((secret) => secret ?? []));
  return (
    messages &&
    `: ${masker
      .excerpt(messages, 300)
      .toWellFormed()
      .replace(/\p{Cc}/gu, ' ')}`
  );
}

const DEFAULT_RETRY_SECONDS = 60;
/** GitHub's secondary rate limit may be indicated only by its message. Older servers use the second wording. */
const RATE_LIMIT_MESSAGE = /rate limit|abuse detection/i;

/** Returns the seconds to wait if the error response indicates rate limiting, and otherwise undefined. */
export function getRateLimitDelay(response: JsonResponse): number | undefined {
  const { status } = response;
  const headers = new Map(response.headers);
  const retryAfter = headers.get('retry-after');
  const nowSeconds = Date.now() / 1000;
  let seconds = 0;
  if (retryAfter) {
    seconds = /^[\d.]+$/.test(retryAfter) ? Number(retryAfter) : Date.parse(retryAfter) / 1000 - nowSeconds;
  } else if (status !== 403 && status !== 429) {
    return undefined;
  } else if (headers.get('x-ratelimit-remaining') === '0') {
    seconds = Number(headers.get('x-ratelimit-reset')) - nowSeconds;
  } else if (status === 403 && !RATE_LIMIT_MESSAGE.test(formatErrorDetail(response, []))) {
    return undefined;
  }
  return seconds > 0 ? seconds : DEFAULT_RETRY_SECONDS;
}

/** Returns undefined if `body` is not JSON. GitHub's default is to send the JSON in the form field `payload`. */
export function parseWebhookBody(body: Buffer): unknown {
  if (body.subarray(0, 8).toString() !== 'payload=') return tryParseJson(body);
  return tryParseJson(Buffer.from(new URLSearchParams(body.toString()).get('payload') ?? ''));
}
