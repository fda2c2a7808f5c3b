import { z } from 'zod';
import { TRACKERS, type TrackerAccess, type TrackerClient, TrackerFailure } from '../../contracts/trackers.ts';
import type { HttpClient, HttpRequestError } from '../../net/client.ts';
import { formatErrorDetail, getRateLimitDelay, type JsonResponse, sendJsonRequest } from '../json-api.ts';

const LIMITS = { timeoutMs: 15_000, maxBodyBytes: 16 * 1024 * 1024 };

/** A listing stops after this many pages. */
export const MAX_PAGES = 10;

/** The console shows it as a link. */
export const WebUrl = z.url({ protocol: /^https?$/ });

export interface TrackerConnection extends TrackerAccess {
  http: HttpClient;
  signal?: AbortSignal;
}

export const TicketId = z.union([z.string().regex(/^[\w-]{1,64}$/), z.int()]).transform(String);

export interface TrackerAdapter {
  createClient(connection: TrackerConnection): TrackerClient;
  /** Every tracker signs the raw body with HMAC-SHA256. A webhook only identifies the ticket to read again. */
  webhook: {
    signatureHeader: string;
    /** Precedes the hex digest in the signature header. */
    signaturePrefix: string;
    /** Extracts the ticket's id from the payload. */
    ticketId: z.ZodType<string>;
  };
}

/**
 * Returns a function that calls a tracker's JSON API. `classifyBodyError` detects an error that the status code does
 * not show.
 */
export function createTrackerApiCaller(
  { provider, baseUrl, token, http, signal }: TrackerConnection,
  headers: Record<string, string>,
  classifyBodyError?: (json: unknown) => TrackerFailure['kind'] | undefined,
) {
  const name = TRACKERS[provider].displayName;

  function createResponseError(response: JsonResponse): TrackerFailure | undefined {
    const { status } = response;
    const bodyErrorKind = classifyBodyError?.(response.json);
    if (status < 300 && !bodyErrorKind) return undefined;
    const retryAfterSeconds = getRateLimitDelay(response);
    const kind =
      status >= 500 || status === 408
        ? 'unknown'
        : retryAfterSeconds === undefined
          ? (bodyErrorKind ?? 'refused')
          : 'busy';
    const summary =
      status === 401 ? 'rejected the token' : status < 300 ? 'rejected the request' : `returned HTTP ${status}`;
    return new TrackerFailure(
      kind,
      `${name} ${summary}${formatErrorDetail(response, [token, headers.authorization])}`,
      retryAfterSeconds,
    );
  }

  function throwConnectionError({ code, message }: HttpRequestError): never {
    const hint = code === 'address' ? '. The operator can allow it in SERVICE_INTEGRATION_ALLOWED_CIDRS' : '';
    const kind = code === 'timeout' || code === 'unreachable' ? 'unknown' : code === 'tls' ? 'busy' : 'refused';
    throw new TrackerFailure(kind, `${name} cannot be reached: ${message}${hint}`);
  }

  return async <Result>(schema: z.ZodType<Result>, method: string, path: string, body?: object): Promise<Result> => {
    const request = { method, url: baseUrl + path, headers, body, signal, ...LIMITS };
    const response = await sendJsonRequest(http, request).catch(throwConnectionError);
    const failure = createResponseError(response);
    if (failure) throw failure;
    const parsed = schema.safeParse(response.json);
    if (!parsed.success) throw new TrackerFailure('unknown', `${baseUrl} did not return a valid ${name} API response`);
    return parsed.data;
  };
}

/** For a tracker with no field that distinguishes a fix from a dismissal: `name` is a status, resolution or label. */
export const isDismissal = (name: string) =>
  /won.?t|will not|duplicate|declin|reject|cancel|cannot|not a bug|invalid/i.test(name);

export type TrackerApiCaller = ReturnType<typeof createTrackerApiCaller>;

/** Extracts the ticket key from text such as `SEC-12`, or from a link to the ticket. */
export function parseTicketKey(text: string, project: string): string {
  const number = new RegExp(`(?:^|[/=])${project}-(\\d{1,9})(?:$|[/?#&])`, 'i').exec(text)?.[1];
  if (!number) throw new TrackerFailure('refused', `key: must be a ticket of ${project}, such as ${project}-12`);
  return `${project}-${number}`;
}
