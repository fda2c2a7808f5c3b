import { z } from 'zod';
import { SourceFailure } from '../../contracts/repository.ts';
import { createHttpClient, type HttpRequestError } from '../../net/client.ts';
import { createUnreachableError } from '../git/remote.ts';
import {
  formatErrorDetail,
  getRateLimitDelay,
  type JsonRequest,
  type JsonResponse,
  sendJsonRequest,
} from '../json-api.ts';
import type { GuardedHostAccess } from './remote.ts';

const LIMITS = { timeoutMs: 20_000, maxBodyBytes: 2 * 1024 * 1024 };

export class HostNotFoundError extends SourceFailure {}

/** A 4xx response that is neither a 401, a 404 nor a rate limit. */
export class HostRejectionError extends SourceFailure {
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

export type HostApiCaller = ReturnType<typeof createHostApiCaller>;

/** Returns a function that calls a source host's JSON API under `baseUrl`, through the address guard. */
export function createHostApiCaller(access: GuardedHostAccess, baseUrl: string, headers: JsonRequest['headers']) {
  function createResponseError(response: JsonResponse): SourceFailure {
    const { status } = response;
    const host = new URL(access.url).host;
    if (status === 404) return new HostNotFoundError(`${access.url} was not found, or the token cannot see it`);
    // Azure DevOps responds to an invalid token with status 203 and its login page.
    if (status === 401 || status === 203) return new SourceFailure(`${host} rejected the repository's token`);
    if (status < 400)
      return new SourceFailure(`${host} redirects elsewhere; check the token, and that the repository has not moved`);
    const message = `${host} returned HTTP ${status}${formatErrorDetail(response, [access.token, headers.authorization])}`;
    const retryAfterSeconds = getRateLimitDelay(response);
    if (status < 500 && retryAfterSeconds === undefined) return new HostRejectionError(message, status);
    return new SourceFailure(message, true, retryAfterSeconds);
  }

  return async <Result = unknown>(method: string, path: string, body?: object, schema?: z.ZodType<Result>) => {
    const client = createHttpClient({ ...access.guard, caCertificate: access.caCertificate });
    const response = await sendJsonRequest(client, { method, url: baseUrl + path, headers, body, ...LIMITS })
      .catch((error: HttpRequestError) => Promise.reject(createUnreachableError(baseUrl, error)))
      .finally(() => client.close());
    if (response.status >= 300 || response.status === 203) throw createResponseError(response);
    const parsed = (schema ?? z.unknown()).safeParse(response.json);
    if (!parsed.success)
      throw new SourceFailure(`${new URL(baseUrl).host} did not return a valid ${access.source} API response`);
    return parsed.data as Result;
  };
}
