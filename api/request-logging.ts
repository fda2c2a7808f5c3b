import { randomUUID } from 'node:crypto';
import type { RequestHandler } from 'express';
import type { Core } from '../core/platform/core.ts';

/** A proxy's `X-Request-Id` is reused if it matches, so that the proxy's log and Assay's can be correlated. */
const REQUEST_ID_PATTERN = /^[\w.-]{8,64}$/;

/** Assigns each request an id for its response header and log lines, and records its duration. */
export const createRequestLogger =
  ({ log, observer }: Core): RequestHandler =>
  (request, response, next) => {
    const incomingId = request.get('x-request-id');
    const requestId = incomingId && REQUEST_ID_PATTERN.test(incomingId) ? incomingId : randomUUID();
    const startedAt = performance.now();
    response.setHeader('x-request-id', requestId);
    response.once('finish', () => {
      const durationMs = performance.now() - startedAt;
      // Uses the route pattern, because the actual path or query may contain a token.
      const route = String(request.route?.path ?? 'other');
      const labels = { method: request.method, route, status: response.statusCode };
      observer.recordMeasurement({ kind: 'request', labels, seconds: durationMs / 1000 });
      const isSuccessfulRead = labels.status < 400 && ['GET', 'HEAD'].includes(labels.method);
      log[isSuccessfulRead ? 'debug' : 'info'](
        { requestId, ...labels, ms: Math.round(durationMs) },
        'Request completed',
      );
    });
    observer.runWithIds({ requestId }, next);
  };
