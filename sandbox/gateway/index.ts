import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { Credential } from '../../contracts/credentials.ts';
import type { GatewayRequest, GatewayResponse } from '../../contracts/gateway.ts';
import type { AccessTokenRequest, AccessTokenResult, TokenStore } from '../../contracts/oauth2.ts';
import type { CreatedResource, ResourceUpdate, WriteStore } from '../../contracts/resources.ts';
import type { Scope, VerifiedOrigin } from '../../contracts/scope.ts';
import {
  createHttpClient,
  type HttpClient,
  HttpRequestError,
  type RawHttpResponse,
  splitUrl,
} from '../../net/client.ts';
import type { Resolver } from '../../net/dns.ts';
import { collectCredentialSecrets, type Masker } from '../../policy/mask.ts';
import { createAccountTracker } from './account-tracker.ts';
import { createAdaptiveBackoff, createLockoutTracker, getHandlerKey } from './adaptive-backoff.ts';
import { describeExchange, type ExchangeEntry } from './exchange-log.ts';
import { buildOutgoingHeaders, findHeader } from './headers.ts';
import { type NormalizedRequest, normalizeRequest } from './normalized-request.ts';
import { createTokenBroker } from './oauth2.ts';
import { checkSupportOrigin, checkVerifiedOrigin, denyRequest, type PolicyDenial } from './policy.ts';
import { createLocalReserve, createRateLimiter } from './rate-limiter.ts';
import { createSignInDetector } from './sign-in-detector.ts';
import { createWebSocketSender, normalizeExchange } from './websocket.ts';
import { createWriteTracker } from './write-tracker.ts';

export type { ExchangeEntry };

export interface GatewayOptions {
  /** The scope at the start. Its origins, headers and certificates hold for the gateway's life. */
  scope: Scope;
  /** Returns the current scope, as the same object for as long as it is unchanged. Awaited before each request. */
  getScope(): Promise<Scope>;
  credentials: Credential[];
  resolver: Resolver;
  servicePorts: number[];
  proxyUrl?: string;
  limits: { maxRequests: number; deadline: Date };
  /**
   * Reserves `count` evenly spaced slots in the store that all workers share. Returns the milliseconds until the first.
   */
  reserve(domainId: string, requestsPerSecond: number, count: number): Promise<number>;
  writeStore: WriteStore;
  tokenStore: TokenStore;
  /** Receives every exchange and policy denial, already masked. */
  onExchange(entry: ExchangeEntry): void;
  /** The gateway adds the credentials and the domains' headers to it. */
  masker: Masker;
}

export interface Gateway {
  send(request: GatewayRequest): Promise<GatewayResponse>;
  getAccessToken(request: AccessTokenRequest): Promise<AccessTokenResult>;
  getSentCount(): number;
  /** The resources that the run created and has not removed. */
  listResources(): CreatedResource[];
  updateResource(update: ResourceUpdate): Promise<void>;
  close(): Promise<void>;
}

const MAX_URL_LENGTH = 16_384;
const MAX_REQUEST_BYTES = 2 * 1024 ** 2;
const MAX_RESPONSE_BYTES = 10 * 1024 ** 2;
const MAX_TOKEN_RESPONSE_BYTES = 256 * 1024;
const REQUEST_TIMEOUT_MS = 20_000;
const MAX_IN_FLIGHT = 64;
const SUPPORT_ORIGIN_LIMITS = { maxRequests: 1000, requestsPerSecond: 50 };
/** Matches a cookie value of at least 16 characters that contains a digit and is not a return URL. */
const SESSION_COOKIE = /^[^=]*=(?!\/|%2F|http)(?=[^;]*\d)([^;]{16,})/i;

const TIME_USED_UP = denyRequest('budget', "The run's time is used up", true);

/** The sandbox's only network egress. It treats every property of a request from the sandbox as untrusted. */
export function createGateway(options: GatewayOptions): Gateway {
  const { scope, credentials, limits, masker } = options;
  const domainHeaders = scope.origins.map(({ headers }) => headers);
  masker.add(collectCredentialSecrets(credentials, domainHeaders));
  const tokens = collectCredentialSecrets(
    credentials.filter(({ type }) => type !== 'password'),
    domainHeaders,
  );

  const closeController = new AbortController();
  const { signal } = closeController;
  setMaxListeners(0, signal);
  const writes = createWriteTracker(options.writeStore);
  const accounts = createAccountTracker(credentials);
  const isSignInRequest = createSignInDetector(credentials);
  const lockouts = createLockoutTracker();
  const sendExchange = createWebSocketSender();
  const inFlight = pLimit(MAX_IN_FLIGHT);
  const counters = { admitted: 0, sent: 0, support: 0 };

  function createThrottle(requestsPerSecond: number, reserve: (count: number) => Promise<number>) {
    const backoff = createAdaptiveBackoff(requestsPerSecond);
    return {
      backoff,
      waitForSlot: createRateLimiter({ requestsPerSecond, reserve, backoff, deadline: limits.deadline, signal }),
    };
  }
  const throttles = new Map<string, ReturnType<typeof createThrottle>>();
  /** A domain gets a new throttle when its rate changes. */
  function getThrottle(origin: string, verified: VerifiedOrigin | null) {
    const rate = verified?.requestsPerSecond ?? SUPPORT_ORIGIN_LIMITS.requestsPerSecond;
    return throttles.getOrInsertComputed(`${verified?.domainId ?? origin} ${rate}`, () =>
      createThrottle(
        rate,
        verified ? (slots) => options.reserve(verified.domainId, rate, slots) : createLocalReserve(rate),
      ),
    );
  }
  const { resolver, servicePorts, proxyUrl } = options;
  const guardOptions = { resolver, servicePorts, proxyUrl, allowedCidrs: scope.allowedCidrs };
  function createRoute(origin: string, verified: VerifiedOrigin | null) {
    const client = createHttpClient({
      ...guardOptions,
      allowedCidrs: verified?.loopback ? ['127.0.0.0/8', '::1/128'] : scope.allowedCidrs,
      caCertificate: verified?.caCertificate,
      clientCertificate: verified?.clientCertificate,
    });
    return [new URL(origin).origin, { verified, client }] as const;
  }
  const routes = new Map([
    ...scope.supportOrigins.map((origin) => createRoute(origin, null)),
    ...scope.origins.map((verified) => createRoute(verified.origin, verified)),
  ]);
  type Route = ReturnType<typeof createRoute>[1];

  // It is in no route, so no request from the sandbox can use it.
  const tokenClient = createHttpClient({ ...guardOptions, caCertificate: scope.origins[0]?.caCertificate });
  const tokenBroker = createTokenBroker({
    credentials,
    primaryOrigin: scope.origins[0]?.origin ?? '',
    store: options.tokenStore,
    masker,
    post(url, headers, body) {
      const route = routes.get(url.origin);
      return (route?.verified ? route.client : tokenClient).request({
        method: 'POST',
        url: url.href,
        headers: route?.verified ? buildOutgoingHeaders(route.verified, headers, tokens) : headers,
        body,
        fresh: true,
        timeoutMs: REQUEST_TIMEOUT_MS,
        maxBodyBytes: MAX_TOKEN_RESPONSE_BYTES,
      });
    },
  });

  /** Returns null if the run's deadline passed or the gateway closed before the request could complete. */
  async function forwardRequest(
    route: Route,
    backoff: ReturnType<typeof createThrottle>['backoff'],
    normalized: NormalizedRequest,
    body: Buffer | undefined,
  ): Promise<RawHttpResponse | null> {
    const { method, url, fresh } = normalized.request;
    const headers = buildOutgoingHeaders(route.verified, normalized.request.headers, tokens);
    const timeoutMs = Math.max(1, Math.min(REQUEST_TIMEOUT_MS, limits.deadline.getTime() - Date.now()));
    const sentAt = performance.now();
    const recordSample = (status: number | null, timeMs: number, retryAfter?: string) =>
      backoff.observe({
        route: getHandlerKey(normalized),
        sentAt,
        now: performance.now(),
        status,
        timeMs,
        retryAfter,
      });
    const send: HttpClient['request'] = normalized.request.websocket
      ? (request) => sendExchange(route.client, normalized, request)
      : route.client.request;
    counters.sent++;
    try {
      const response = await send({
        method,
        url,
        headers,
        body,
        fresh,
        timeoutMs,
        maxBodyBytes: MAX_RESPONSE_BYTES,
        signal,
      });
      const retryAfter = findHeader(response.headers, 'retry-after');
      if (!lockouts.recordResponse(normalized, response.status, retryAfter))
        recordSample(response.status, response.timeMs, retryAfter);
      return response;
    } catch (error) {
      const { code } = error as HttpRequestError;
      if (code === 'address' || code === 'invalid') counters.sent--;
      if (code !== 'timeout') throw error;
      if (timeoutMs < REQUEST_TIMEOUT_MS) return null;
      recordSample(null, timeoutMs);
      throw error;
    }
  }

  function trackSession(normalized: NormalizedRequest, response: RawHttpResponse, isSignIn: boolean) {
    accounts.recordUserId(normalized, response, isSignIn);
    if (isSignIn) {
      const cookies = response.headers.filter(([name]) => name === 'set-cookie');
      masker.add(cookies.flatMap(([, value]) => SESSION_COOKIE.exec(value)?.[1] ?? []));
    }
  }

  /** Applies the policy under the scope as the owner has it now. */
  function authorizeRequest(route: Route, normalized: NormalizedRequest, isSignIn: boolean, currentScope: Scope) {
    const assessed = writes.assessRequest(normalized, currentScope, isSignIn);
    const verified = currentScope.origins.find(({ origin }) => origin === route.verified?.origin) ?? null;
    let denial: PolicyDenial | null;
    if (verified) denial = checkVerifiedOrigin(assessed, currentScope, verified, accounts);
    else if (route.verified)
      denial = denyRequest('scope', `${normalized.origin} is no longer one of the app's origins`, true);
    else denial = checkSupportOrigin(assessed);
    for (const part of normalized.prerequisites ?? []) {
      if (verified)
        denial ??= checkVerifiedOrigin(
          writes.assessRequest(part, currentScope, false),
          currentScope,
          verified,
          accounts,
        );
    }
    return { assessed, verified, denial };
  }

  async function handleRequest(request: GatewayRequest, requestState: { isSignIn: boolean }): Promise<GatewayResponse> {
    const body = request.body ? Buffer.from(request.body, 'base64') : undefined;
    if (request.url.length > MAX_URL_LENGTH || (body?.length ?? 0) > MAX_REQUEST_BYTES) {
      throw new RangeError('A request may have a URL of 16 KiB and a body of 2 MiB at most');
    }
    const { origin, target } = splitUrl(request.url);
    const route = routes.get(origin);
    if (!route || (request.websocket && !route.verified))
      return denyRequest('scope', `${origin} is not one of the run's verified origins`);

    const normalized = (request.websocket ? normalizeExchange : normalizeRequest)(request, origin, target, body);
    const isSignIn = !request.websocket && isSignInRequest(normalized);
    requestState.isSignIn = isSignIn;
    const admittedScope = await options.getScope();
    const admitted = authorizeRequest(route, normalized, isSignIn, admittedScope);
    if (admitted.denial) return admitted.denial;
    if (!isSignIn && lockouts.isLocked(normalized))
      return denyRequest(
        'budget',
        'The sign-in takes no more failed attempts; lift its limit for Assay, or exclude it',
        true,
      );
    if (!route.verified && ++counters.support > SUPPORT_ORIGIN_LIMITS.maxRequests) {
      return denyRequest(
        'budget',
        `The run's ${SUPPORT_ORIGIN_LIMITS.maxRequests} requests to support origins are used up`,
        true,
      );
    }
    if (++counters.admitted > limits.maxRequests) return denyRequest('budget', "The run's requests are used up", true);

    return inFlight(async (): Promise<GatewayResponse> => {
      const { waitForSlot, backoff } = getThrottle(origin, admitted.verified);
      // A handshake and each message count as one request.
      for (let slots = 1 + (normalized.prerequisites?.length ?? 0); slots > 0; slots--)
        if (!(await waitForSlot())) return TIME_USED_UP;
      // The owner may have changed the scope while the request waited for its slot.
      const currentScope = await options.getScope();
      const { assessed, verified, denial } =
        currentScope === admittedScope ? admitted : authorizeRequest(route, normalized, isSignIn, currentScope);
      if (denial) return denial;
      const transmit = () => forwardRequest(route, backoff, normalized, body);
      const { response, resource } = verified
        ? await writes.trackExchange(assessed, verified, transmit)
        : { response: await transmit(), resource: undefined };
      if (!response) return TIME_USED_UP;
      trackSession(normalized, response, isSignIn);
      return { outcome: 'reply', ...response, body: response.body.toString('base64'), resource };
    });
  }

  function toErrorResponse(error: unknown): GatewayResponse {
    if (error instanceof RangeError) return { outcome: 'error', code: 'invalid', reason: error.message };
    if (!(error instanceof HttpRequestError)) throw error;
    if (error.code === 'address') return denyRequest('scope', error.message, true);
    return { outcome: 'error', code: error.code, reason: error.message };
  }

  return {
    async send(request) {
      const requestState = { isSignIn: false };
      const response = await handleRequest(request, requestState).catch(toErrorResponse);
      if (!signal.aborted) options.onExchange(describeExchange(request, response, requestState.isSignIn, masker));
      return response;
    },
    getAccessToken: tokenBroker.getAccessToken,
    getSentCount: () => counters.sent,
    listResources: writes.listResources,
    updateResource: writes.updateResource,
    async close() {
      closeController.abort();
      await tokenBroker.waitUntilIdle();
      await Promise.all([tokenClient.close(), ...routes.values().map(({ client }) => client.close())]);
    },
  };
}
