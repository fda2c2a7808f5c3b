import { inferPathTemplate } from '../../http/path-template.ts';
import { isCreatedRecordPage } from '../../http/record-marker.ts';
import { type HttpRequest, type HttpResponse, RequestNotSentError, type SendOptions } from '../client/client.ts';
import { SignInFailedError } from './attempt.ts';
import type { HttpSession } from './session.ts';
import { hasPasswordInBody, isSignInUrl } from './sign-in-detection.ts';

/** Maximum consecutive sign-ins that fail with a transient error, such as a 503. */
const MAX_FAILURES = 3;
/**
 * Maximum consecutive renewals after which the request was still denied. Beyond it, one renewal is allowed per
 * `RENEWAL_COOLDOWN_MS`.
 */
const MAX_FAILED_RENEWALS = 2;
const RENEWAL_COOLDOWN_MS = 60_000;
const MAX_CANDIDATES = 6;

/**
 * A request that succeeds for the role and is denied anonymously. Repeating it shows whether the session is still
 * valid.
 */
interface SessionCheck {
  request: HttpRequest;
  /** The status that an anonymous request gets, if known. */
  anonymousStatus?: number;
}

interface Dependencies {
  role: string;
  openSession(): Promise<HttpSession>;
  /** False for a fixed token or headers. */
  renewable: boolean;
  isAuthenticationRequired(response: HttpResponse): boolean;
  sendAnonymously(request: HttpRequest): Promise<HttpResponse>;
  log(message: string): void;
}

function getEndpointKey({ method, url }: HttpRequest) {
  const { origin, pathname, searchParams } = new URL(url);
  return `${method} ${origin}${inferPathTemplate(pathname).template}?${[...searchParams.keys()]}`;
}

/** Keeps one role signed in. All of its requests share one sign-in, and one renewal when the session ends. */
export function createRoleSession({
  role,
  openSession,
  renewable,
  isAuthenticationRequired,
  sendAnonymously,
  log,
}: Dependencies) {
  let currentSession: Promise<HttpSession> | undefined;
  let failureCount = 0;
  let failedRenewalCount = 0;
  let lastOpenedAt = 0;
  let sessionCheck: SessionCheck | undefined;
  /** The role's recent successful page requests, which are candidates for `sessionCheck`. */
  let candidates: HttpRequest[] = [];
  let pendingCheck: { denialCount: number; isValid: Promise<boolean | undefined> } | undefined;
  let denialCount = 0;
  /** Whether an endpoint has ever accepted the role. False if it denies the role even with a valid session. */
  const acceptedByEndpoint = new Map<string, boolean>();

  function getSession(): Promise<HttpSession> {
    if (currentSession) return currentSession;
    lastOpenedAt = Date.now();
    currentSession = openSession().then(
      (opened) => {
        failureCount = 0;
        return opened;
      },
      (error: Error) => {
        if (!(error instanceof SignInFailedError) && ++failureCount < MAX_FAILURES) currentSession = undefined;
        const signInError = new RequestNotSentError(
          'sign-in',
          `The role ${role} could not sign in: ${error.message}`,
          true,
        );
        throw Object.assign(signInError, { cause: error });
      },
    );
    return currentSession;
  }

  /** Some frameworks return 403 for a request without a session. */
  const isUnauthenticated = (response: HttpResponse) =>
    isAuthenticationRequired(response) || (response.status === 403 && sessionCheck?.anonymousStatus === 403);

  async function runSessionCheck(session: HttpSession) {
    for (const request of sessionCheck ? [] : candidates.splice(0).reverse()) {
      const response = await sendAnonymously(request);
      if (response.status === 403 || isAuthenticationRequired(response))
        sessionCheck ??= { request, anonymousStatus: response.status };
      if (sessionCheck) break;
    }
    return sessionCheck && !isUnauthenticated(await session.send(sessionCheck.request, { role, purpose: 'discover' }));
  }

  /**
   * Returns undefined if validity cannot be determined. Checks run one at a time, and each serves every denial that
   * preceded it.
   */
  async function isSessionValid(session: HttpSession) {
    const denialNumber = ++denialCount;
    await pendingCheck?.isValid;
    if (!pendingCheck || pendingCheck.denialCount < denialNumber)
      pendingCheck = { denialCount, isValid: runSessionCheck(session).catch(() => undefined) };
    return pendingCheck.isValid;
  }

  function recordAccepted(request: HttpRequest, response: HttpResponse, afterRenewal: boolean) {
    const key = getEndpointKey(request);
    const isPage =
      request.method === 'GET' &&
      response.status === 200 &&
      !isCreatedRecordPage(request.url, response.text) &&
      !/\.(m?js|css|ico)(\?|$)/.test(request.url);
    if (afterRenewal) failedRenewalCount = 0;
    if (isPage && afterRenewal) sessionCheck ??= { request };
    if (isPage && !sessionCheck && !acceptedByEndpoint.get(key))
      candidates = [...candidates.slice(1 - MAX_CANDIDATES), request];
    if (response.status < 400) acceptedByEndpoint.set(key, true);
  }

  async function send(request: HttpRequest, options: SendOptions, retryCount = 0): Promise<HttpResponse> {
    const sessionPromise = getSession();
    const session = await sessionPromise;
    const response = await session.send(request, options);
    if (session.isOverridden(request) || isSignInUrl(request.url) || hasPasswordInBody(request)) return response;
    const key = getEndpointKey(request);
    if (!isUnauthenticated(response)) {
      recordAccepted(request, response, retryCount > 0);
      return response;
    }
    if (acceptedByEndpoint.get(key) === false) return response;

    const isValid = currentSession === sessionPromise ? await isSessionValid(session) : false;
    if (currentSession !== sessionPromise) return send(request, options, retryCount + 1);
    if (isValid || (isValid === undefined && retryCount > 0)) {
      if (!acceptedByEndpoint.has(key)) acceptedByEndpoint.set(key, false);
      return response;
    }
    const isInCooldown = failedRenewalCount >= MAX_FAILED_RENEWALS && Date.now() - lastOpenedAt < RENEWAL_COOLDOWN_MS;
    if (isValid === undefined && (!renewable || isInCooldown || options.speculative)) return response;
    if (!renewable) {
      throw new RequestNotSentError(
        'sign-in',
        `The application no longer accepts the token or headers of the role ${role}`,
        true,
      );
    }
    if (isInCooldown)
      throw new RequestNotSentError('sign-in', `The session of the role ${role} ends as soon as it begins`, true);
    failedRenewalCount++;
    log(`The session of the role ${role} ${isValid === false ? 'has' : 'may have'} ended; signing in again`);
    currentSession = undefined;
    return send(request, options, retryCount + 1);
  }

  return {
    getSession,
    discardSession() {
      if (renewable) currentSession = undefined;
      return renewable;
    },
    send: (request: HttpRequest, options: SendOptions) => send(request, options),
    /**
     * Proposes a request that has just succeeded for this role, and returned `anonymousStatus` anonymously, as the
     * session check.
     */
    proposeSessionCheck(request: HttpRequest, anonymousStatus: number) {
      if (sessionCheck?.anonymousStatus === undefined) sessionCheck = { request, anonymousStatus };
    },
  };
}
