import type { CoverageGap } from '../../contracts/coverage.ts';
import type { HostApi, TestResult } from '../../contracts/engine.ts';
import { createGap } from '../../contracts/gap-codes.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { isWriteRequest } from '../analysis/request-text.ts';
import { getRedirectPath } from '../analysis/response-signature.ts';
import { getSuspicionKey } from '../analysis/suspicious-response.ts';
import { describeBlock, isBlockPage } from '../analysis/waf.ts';
import type { AuthenticatingClient } from '../auth/authenticating-client.ts';
import {
  type HttpRequest,
  type HttpResponse,
  RequestNotSentError,
  type SendOptions,
  type TargetClient,
} from '../client/client.ts';
import { createReferenceMonitor, type ReferenceMonitor } from './reference-monitor.ts';
import type { Reference } from './reference-requests.ts';

const MAX_ATTEMPTS = 3;
const MAX_RESENDS = 2;
/** Routine checks and checks after a series of suspicious responses may each add one request per this many. */
const REQUESTS_PER_CHECK = 100;
const INITIAL_SUSPICION_CREDIT = 4;
const MIN_SERIES_LENGTH = 8;
/** A finished test is checked without credit once no response arrived for `stalled`, or after `max`. */
const CONFIRMATION_TIMEOUT_MS = { stalled: 1000, max: 10_000 };
/** A recovery waits as long as the tests have run so far, within these bounds. */
const RECOVERY_TIMEOUT_MS = { min: 2000, max: 120_000 };

/** One attempt at the tests of an endpoint, or at the site checks of an origin. */
interface Attempt {
  /** The index of the last response under each monitor that it used. */
  lastResponseIndexes: Map<ReferenceMonitor, number>;
  /** The keys of the suspicious responses that a reference request has followed. */
  suspiciousResponseKeys: Set<string>;
  /** The keys of the suspicious responses that recurred after that, and so are the endpoint's own. */
  reproducedResponseKeys: Set<string>;
  hasSentRequest: boolean;
  /** Set when a reference stopped matching, which voids the attempt. */
  faultCause?: string;
  /** Set while the attempt waits for the check that covers its last response. */
  resume?(): void;
}

interface Dependencies {
  client: AuthenticatingClient;
  host: Pick<HostApi, 'log'>;
  surface: EndpointSpec[];
  /** Discards what was cached while a reference did not match. */
  resetCaches(): void;
}

const createRoleGap = (item: string, { step, problem }: Reference) =>
  createGap(item, 'sign-in-failed', `The role ${step.role} reached nothing that an anonymous user cannot: ${problem}`);

/**
 * Accepts the result of a test only after the reference requests have matched again, and repeats a test during which
 * one did not.
 */
export function createTestSupervisor({ client, host, surface, resetCaches }: Dependencies) {
  const startedAt = Date.now();
  const monitors = new Map<string, ReferenceMonitor>();
  /** By `targetId`, or by origin for site checks. */
  const attempts = new Map<string, Attempt>();
  /** The origins that served a working page. */
  const liveOrigins = new Set<string>();
  /** The monitors under which a role's write was accepted. */
  const authorizedMonitors = new Set<ReferenceMonitor>();
  const reportedRoles = new Set<string>();
  const credit = { routine: 0, suspicion: INITIAL_SUSPICION_CREDIT };
  const series = new Map<ReferenceMonitor, { key?: string; length: number; response?: HttpResponse }>();
  let isRoundRunning = false;
  let lastResponseAt = 0;

  function getMonitor(origin: string, role: string | null): ReferenceMonitor {
    return monitors.getOrInsertComputed(JSON.stringify([origin, role]), () =>
      createReferenceMonitor({
        context: { client, origin, surface },
        role,
        publicMonitor: role === null ? undefined : getMonitor(origin, null),
        discardSession: () => role !== null && client.discardSession(role),
        getRecoveryTimeoutMs: () =>
          Math.min(Math.max(Date.now() - startedAt, RECOVERY_TIMEOUT_MS.min), RECOVERY_TIMEOUT_MS.max),
        onFault(cause) {
          for (const attempt of attempts.values()) if (attempt.hasSentRequest) attempt.faultCause ??= cause;
          resetCaches();
          const message = `The reference request of ${role ?? 'the anonymous user'} stopped matching: ${cause}`;
          host.log({ targetId: null, level: 'warn', message }).catch(() => {});
        },
        onRecovery() {
          resetCaches();
          for (const monitor of monitors.values()) monitor.retrySelection();
        },
      }),
    );
  }

  /** Returns the role's monitor once it is ready, or the public one if no reference was found for the role. */
  async function waitForMonitor(origin: string, role: string | null): Promise<ReferenceMonitor> {
    const monitor = getMonitor(origin, role);
    await monitor.waitUntilReady();
    return role === null || monitor.getReference() ? monitor : waitForMonitor(origin, null);
  }

  const isConfirmed = ({ lastResponseIndexes }: Attempt) =>
    lastResponseIndexes.entries().every(([monitor, index]) => monitor.isChecked(index));

  /** Checks the monitors that have unchecked responses, if the credit allows it, no test runs or `isOverdue`. */
  function scheduleRound(isOverdue = false) {
    for (const attempt of attempts.values()) if (attempt.resume && isConfirmed(attempt)) attempt.resume();
    if (isRoundRunning) return;
    const dueMonitors = [...monitors.values()].filter((monitor) => monitor.countUncheckedResponses() > 0);
    const isIdle = attempts.size > 0 && attempts.values().every(({ resume }) => resume);
    if (dueMonitors.length === 0 || (!isIdle && !isOverdue && credit.routine < dueMonitors.length)) return;
    credit.routine = Math.max(0, credit.routine - dueMonitors.length);
    isRoundRunning = true;
    void Promise.allSettled(dueMonitors.map((monitor) => monitor.check())).then((outcomes) => {
      const rejection = outcomes.find((outcome) => outcome.status === 'rejected');
      for (const attempt of rejection ? attempts.values() : []) {
        attempt.faultCause ??= String(rejection?.reason);
        attempt.resume?.();
      }
      isRoundRunning = false;
      scheduleRound();
    });
  }

  /** Counts a response, or a failed connection, and checks the reference at once after a series of suspicious ones. */
  async function recordResponse(attempt: Attempt, monitor: ReferenceMonitor, response?: HttpResponse) {
    const index = monitor.countResponse();
    attempt.lastResponseIndexes.set(monitor, index);
    lastResponseAt = Date.now();
    credit.routine += 1 / REQUESTS_PER_CHECK;
    credit.suspicion += 1 / REQUESTS_PER_CHECK;
    const previous = series.get(monitor);
    const key = response ? getSuspicionKey(response, previous?.response) : 'no response';
    const length = key === previous?.key ? (previous?.length ?? 0) + 1 : 1;
    series.set(monitor, { key, length, response });
    if (key && length >= MIN_SERIES_LENGTH && Number.isInteger(Math.log2(length)) && credit.suspicion >= 1) {
      credit.suspicion--;
      await monitor.check();
    }
    scheduleRound();
    return { monitor, index, key };
  }

  /** Sends `request` once. `error` is set if the connection failed or timed out; other errors are thrown. */
  async function sendAndRecord(attempt: Attempt, origin: string, request: HttpRequest, options: SendOptions) {
    const monitor = await waitForMonitor(origin, options.role);
    const publicMonitor = getMonitor(origin, null);
    // A role's reference that is not distinctive may be a fault's page, so the public one must match as well.
    const needsPublicMonitor = monitor !== publicMonitor && !monitor.getReference()?.isDistinctive;
    if (needsPublicMonitor) await publicMonitor.waitUntilReady();
    const failure = monitor.getFailure() ?? (needsPublicMonitor ? publicMonitor.getFailure() : undefined);
    if (failure) {
      attempt.faultCause = failure;
      throw new RequestNotSentError('invalid', failure, true);
    }
    attempt.hasSentRequest = true;
    try {
      const response = await client.send(request, options);
      if (response.status < 300 && request.method !== 'GET' && options.role !== null)
        authorizedMonitors.add(getMonitor(origin, options.role));
      const { response: referenceResponse } = publicMonitor.getReference() ?? {};
      if (response.status < 500 && response.status !== referenceResponse?.status) liveOrigins.add(origin);
      if (response.status < 300 && response.text !== referenceResponse?.text) liveOrigins.add(origin);
      if (needsPublicMonitor) attempt.lastResponseIndexes.set(publicMonitor, publicMonitor.countResponse());
      return { response, error: undefined, ...(await recordResponse(attempt, monitor, response)) };
    } catch (error) {
      if (!(error instanceof RequestNotSentError && ['unreachable', 'tls', 'timeout'].includes(error.code)))
        throw error;
      return { response: undefined, error, ...(await recordResponse(attempt, monitor)) };
    }
  }

  /**
   * A short fault can end before any reference request meets it. So the first suspicious response of each kind is
   * followed by the reference request and, if the request is a read, by the request again, whose response replaces it.
   */
  const send: TargetClient['send'] = async (request, options) => {
    const origin = URL.parse(request.url)?.origin ?? '';
    const attempt = attempts.get(options.targetId ?? origin);
    if (!attempt || client.getScope(request.url) !== 'verified') return client.send(request, options);
    let outcome = await sendAndRecord(attempt, origin, request, options);
    for (let resendCount = 0; resendCount < MAX_RESENDS && !attempt.faultCause; resendCount++) {
      const { monitor, key, index, response, error } = outcome;
      if (!key || attempt.reproducedResponseKeys.has(key)) break;
      if (options.role === null && response && client.isAuthenticationRequired(response)) break;
      if (error?.code === 'timeout' || options.purpose === 'sign-in' || isWriteRequest(request)) {
        // A write normally redirects, and a reference request would consume the flash message of its target page.
        const isRedirect = response && ![undefined, '/'].includes(getRedirectPath(response));
        if (isRedirect || attempt.suspiciousResponseKeys.has(key)) break;
        attempt.suspiciousResponseKeys.add(key);
        await monitor.checkAfter(index);
        break;
      }
      await monitor.checkAfter(index);
      outcome = await sendAndRecord(attempt, origin, request, options);
      if (outcome.key === key) attempt.reproducedResponseKeys.add(key);
    }
    if (outcome.error) throw outcome.error;
    return outcome.response;
  };

  /** Returns why no test of `origin` can be trusted, if a fault was already present when the references were selected. */
  function findInitialProblem(item: string, origin: string, attempt: Attempt): CoverageGap | undefined {
    if (attempt.lastResponseIndexes.size === 0) return undefined;
    const references = client.roles.map(({ name }) => getMonitor(origin, name).getReference());
    if (references.some((reference) => reference?.isDistinctive)) return undefined;
    const { problem: publicProblem, response } = getMonitor(origin, null).getReference() ?? {};
    const isAuthorized = client.roles.some(({ name }) => authorizedMonitors.has(getMonitor(origin, name)));
    const rejected = isAuthorized ? undefined : references.find((reference) => reference?.problem);
    // An API that denies anonymous requests with 403 is available, so the role's credentials are the cause.
    const isCredentialProblem = rejected && response?.status === 403 && !isBlockPage(response);
    if (publicProblem && !liveOrigins.has(origin) && !isCredentialProblem)
      return createGap(
        item,
        response && isBlockPage(response) ? describeBlock(response, 'the request')[0] : 'application-unavailable',
        `The application is unavailable: ${publicProblem}`,
      );
    return rejected && createRoleGap(item, rejected);
  }

  /** Returns a gap for each role that no origin tells from an anonymous user, once in a run. */
  async function listRejectedRoleGaps(origin: string, attempt: Attempt): Promise<CoverageGap[]> {
    const gaps: CoverageGap[] = [];
    for (const { name } of client.roles) {
      const monitor = getMonitor(origin, name);
      const reference = monitor.getReference();
      if (!attempt.lastResponseIndexes.has(monitor) || !reference?.isUnrecognized) continue;
      const roleMonitors = [...new Set(surface.map((endpoint) => endpoint.origin))].map((other) =>
        getMonitor(other, name),
      );
      await Promise.all(roleMonitors.map(({ waitUntilReady }) => waitUntilReady()));
      const isAccepted = roleMonitors.some(
        (other) => authorizedMonitors.has(other) || other.getReference()?.isDistinctive,
      );
      if (isAccepted || reportedRoles.has(name)) continue;
      reportedRoles.add(name);
      gaps.push(createRoleGap(`Role ${name}`, reference));
    }
    return gaps;
  }

  /** Resolves when every monitor that `attempt` used has been checked since its last response. */
  async function waitForConfirmation(attempt: Attempt) {
    const { stalled, max } = CONFIRMATION_TIMEOUT_MS;
    const deadline = Date.now() + max;
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setInterval(
      () => scheduleRound(Date.now() >= Math.min(deadline, lastResponseAt + stalled)),
      stalled / 2,
    );
    attempt.resume = resolve;
    scheduleRound();
    await promise;
    clearInterval(timer);
  }

  async function runAttempt(key: string, origin: string, runTest: () => Promise<TestResult>) {
    await getMonitor(origin, null).waitUntilReady();
    await Promise.all([...monitors.values()].map((monitor) => monitor.getFailure() && monitor.check()));
    const attempt: Attempt = {
      lastResponseIndexes: new Map(),
      suspiciousResponseKeys: new Set(),
      reproducedResponseKeys: new Set(),
      hasSentRequest: false,
    };
    attempts.set(key, attempt);
    try {
      const result = await runTest();
      await waitForConfirmation(attempt);
      return { attempt, result };
    } finally {
      attempts.delete(key);
      scheduleRound();
    }
  }

  return {
    send,

    /** Calls `runTest`, whose requests have `targetId` (or none, for site checks), until its result is valid. */
    async supervise(
      { targetId, origin, item }: { targetId?: string; origin: string; item: string },
      runTest: () => Promise<TestResult>,
    ): Promise<TestResult> {
      for (let attemptNumber = 1; ; attemptNumber++) {
        const { attempt, result } = await runAttempt(targetId ?? origin, origin, runTest);
        const failure = [...monitors.values()].map((monitor) => monitor.getFailure()).find(Boolean);
        const isDisconnected = result.notTested.some(({ code }) => code === 'connection-failed');
        const isFinal = attemptNumber === MAX_ATTEMPTS || (failure !== undefined && attempt.faultCause === failure);
        if ((attempt.faultCause || (isDisconnected && attemptNumber === 1)) && !isFinal) continue;
        const gap = attempt.faultCause
          ? createGap(
              item,
              'reference-mismatch',
              failure ??
                `The application or a session failed in each of ${MAX_ATTEMPTS} attempts: ${attempt.faultCause}`,
            )
          : findInitialProblem(item, origin, attempt);
        if (gap) return { tested: false, notTested: [gap] };
        const notTested = [...result.notTested, ...(await listRejectedRoleGaps(origin, attempt))];
        return { ...result, tested: result.tested && !isDisconnected, notTested };
      }
    },
  };
}
