import { setTimeout as delay } from 'node:timers/promises';
import type { Credential } from '../contracts/credentials.ts';
import type { SignInResult } from '../contracts/engine.ts';
import type { GatewayResponse } from '../contracts/gateway.ts';
import type { EndpointSpec } from '../contracts/surface.ts';
import type { Core } from '../core/platform/core.ts';
import { ClientError, createUnprocessableError } from '../core/platform/errors.ts';
import type { ScanSession, ScanSessionOptions } from './session.ts';

const MAX_CONNECT_ATTEMPTS = 3;
const MAX_OUTAGE_PROBES = 5;
const RETRY_DELAY_MS = 500;

export class PreflightSignInError extends ClientError {
  readonly results: SignInResult[];

  constructor(results: SignInResult[]) {
    const failures = results.filter(({ ok }) => !ok);
    super(422, failures.map(({ role, reason }) => `Role "${role}" could not sign in: ${reason}`).join('; '));
    this.results = results;
  }
}

/** The gateway obtains OAuth tokens, so their secrets stay outside the sandbox. */
const omitGatewaySecrets = (credential: Credential): Credential =>
  credential.type === 'oauth2' ? { ...credential, clientSecret: undefined, refreshToken: undefined } : credential;

/** nginx completes the TLS handshake, and reports a missing or invalid client certificate in a 400 page. */
const isClientCertificatePage = ({ status, body }: { status: number; body: string }) =>
  status === 400 && /No required SSL certificate|The SSL certificate error/.test(atob(body.slice(0, 1000)));

/** The statuses with which a proxy reports that its upstream application is down. */
const isOutage = (response: GatewayResponse) =>
  response.outcome === 'reply' && [502, 503, 504].includes(response.status);

async function assertOriginReachable(
  { gateway, signal }: ScanSession,
  origin: string,
  surface: EndpointSpec[],
): Promise<void> {
  const sendGet = (path: string) =>
    gateway.send({ method: 'GET', url: origin + path, headers: [], role: null, purpose: 'discover' });
  const knownPaths = surface
    .filter((endpoint) => endpoint.origin === origin && endpoint.method === 'GET' && /^\/[^{#]+$/.test(endpoint.path))
    .slice(0, MAX_OUTAGE_PROBES)
    .map(({ path }) => path);
  for (let attempt = 1; ; attempt++) {
    const response = await sendGet('/');
    if (response.outcome === 'refused' && response.rule === 'scope') {
      throw createUnprocessableError(
        `${response.reason}. The operator can allow a private range with "assay workspace allow" or SERVICE_TARGET_ALLOWED_CIDRS`,
      );
    }
    if (response.outcome === 'reply' && isClientCertificatePage(response))
      throw createUnprocessableError(
        `${origin} requires a client certificate that it trusts; check the domain's clientCertificate`,
      );
    if (response.outcome === 'refused') return;
    if (response.outcome === 'reply') {
      // The root may be another service behind the same proxy.
      if (!isOutage(response) || !(await Promise.all(['/robots.txt', ...knownPaths].map(sendGet))).every(isOutage))
        return;
      if (attempt === MAX_CONNECT_ATTEMPTS)
        throw createUnprocessableError(
          `${origin} is unavailable: every path returned status ${response.status}. Run again when it is available`,
        );
    } else if (attempt === MAX_CONNECT_ATTEMPTS || response.code === 'tls')
      throw createUnprocessableError(`${origin} cannot be reached: ${response.reason}`);
    await delay(RETRY_DELAY_MS, undefined, { signal });
  }
}

/** Verifies that every origin responds and every role can sign in, before the expensive work starts. */
export async function runPreflightChecks(
  { db, config }: Core,
  session: ScanSession,
  options: ScanSessionOptions,
): Promise<void> {
  const { setup } = options.app;
  await Promise.all([
    session.engine.start({ ...setup, credentials: setup.credentials.map(omitGatewaySecrets) }),
    ...setup.origins.map(({ origin }) => assertOriginReachable(session, origin, options.surface)),
  ]);
  let results = await session.engine.signIn({ surface: options.surface });
  if (config.model && results.some(({ notFound }) => notFound)) {
    results = await (await import('../agent/runs/sign-in.ts')).findSignInWithModel(db, config.model, session, {
      ...options,
      results,
    });
  }
  if (results.some(({ ok }) => !ok)) throw new PreflightSignInError(session.masker.maskDeep(results));
}
