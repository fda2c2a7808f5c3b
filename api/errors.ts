import type { ErrorRequestHandler } from 'express';
import type { Logger } from 'pino';
import { SourceFailure } from '../contracts/repository.ts';
import { ClientError } from '../core/platform/errors.ts';

/** What express and its body parsers throw for a bad request. */
interface HttpError extends Error {
  status?: number;
  type?: string;
  limit?: number;
  code?: string;
  /** The PostgreSQL error that objection wraps. */
  nativeError?: { code?: string };
}

/** PostgreSQL's `foreign_key_violation` (the referenced row was deleted concurrently) and `deadlock_detected`. */
const CONCURRENCY_ERROR_CODES = ['23503', '40P01'];

function mapErrorToResponse(error: HttpError): [number, string] | undefined {
  // The parser's message quotes the body, which may contain a credential.
  if (error.type === 'entity.parse.failed') return [400, 'The body is not a valid JSON object'];
  if (error.type === 'entity.too.large') return [413, `The body is larger than the limit of ${error.limit} bytes`];
  if (error instanceof SourceFailure) return [error.transient ? 502 : 400, error.message];
  if (error.status && error.status >= 400 && error.status < 500) return [error.status, error.message];
  if (CONCURRENCY_ERROR_CODES.includes(error.nativeError?.code ?? error.code ?? '')) {
    return [409, 'Another request changed the same data at the same time, and nothing was saved; try again'];
  }
  return error instanceof ClientError ? [error.status, error.message] : undefined;
}

export const createErrorHandler =
  (log: Logger): ErrorRequestHandler =>
  (err: HttpError, request, response, _next) => {
    // A client that disconnects during a streamed response is not a server error.
    if (err.code === 'ERR_STREAM_PREMATURE_CLOSE') return void response.destroy();
    const mappedError = mapErrorToResponse(err);
    if (!mappedError) log.error({ err, method: request.method, path: request.path }, 'Request failed');
    if (response.headersSent) return void response.destroy();
    const [status, error] = mappedError ?? [500, 'Internal server error'];
    response.status(status).json({ error });
  };
