import type { Request } from 'express';
import type { Core } from '../../core/platform/core.ts';
import { ClientError, createForbiddenError } from '../../core/platform/errors.ts';

export const COOKIE_PREFIX = 'assay';

export const createUnauthenticatedError = () =>
  new ClientError(401, 'You are not signed in, or your session has ended');

export const getBearerToken = (request: Request) => /^Bearer +(\S+)$/i.exec(request.get('authorization') ?? '')?.[1];

/** A session token has the form `value.signature`. API keys never contain a dot. */
export const isSessionToken = (token: string) => /^\w{32}\.[\w%+/=]+$/.test(token);

export const hasSessionCookie = (request: Request) =>
  request.get('cookie')?.includes(`${COOKIE_PREFIX}.session_token=`) ?? false;

/**
 * Returns whether `Sec-Fetch-Site` or `Origin` marks the request as same-origin, or `undefined` if both are absent (a
 * non-browser client).
 */
export function isSameOrigin({ config }: Core, request: Request): boolean | undefined {
  const [fetchSite, origin] = [request.get('sec-fetch-site'), request.get('origin')];
  if (fetchSite) return fetchSite === 'same-origin';
  if (!origin) return undefined;
  return origin === new URL(config.publicUrl).origin || URL.parse(origin)?.host === request.get('host');
}

/**
 * Browsers attach the session cookie to cross-site requests too, so a state-changing request that uses it must be
 * same-origin.
 */
export function enforceCsrfProtection(core: Core, request: Request, usesCookieAuth: boolean): void {
  if (request.method === 'GET' || request.method === 'HEAD') return;
  if (isSameOrigin(core, request) ?? !usesCookieAuth) return;
  throw createForbiddenError(
    'CSRF check failed: the request must be same-origin. From a script, send the session token as Authorization: Bearer',
  );
}
