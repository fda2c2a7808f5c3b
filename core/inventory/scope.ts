import type { EngineSetup } from '../../contracts/engine.ts';
import type { Scope } from '../../contracts/scope.ts';
import { parseDisallowedActions } from '../../policy/unsafe-actions.ts';
import { getWorkspace } from '../identity/workspaces/workspaces.ts';
import type { Core } from '../platform/core.ts';
import type { Db } from '../platform/db/connect.ts';
import { ClientError, createBadRequestError } from '../platform/errors.ts';
import { getApp } from './apps/apps.ts';
import type { App } from './apps/model.ts';
import { getDomain } from './domains/domains.ts';
import { applyLoginHint, type Domain } from './domains/model.ts';
import { isWildcardOrigin } from './domains/origin.ts';
import { getDomainForOrigin } from './domains/origin-matching.ts';
import { verifyDomain } from './domains/verification.ts';
import { Endpoint } from './endpoints/model.ts';

/**
 * Why an app cannot be tested. `isIntentional` is true when the cause is the owner's configuration rather than an
 * error.
 */
export interface IneligibilityReason {
  reason: string;
  isIntentional: boolean;
}

/** Returns the app's primary domain, followed by its extra domains. */
export async function listAppDomains(db: Db, app: App): Promise<Domain[]> {
  if (!app.domainId) return [];
  const domains = [];
  for (const id of new Set([app.domainId, ...app.extraDomainIds]))
    domains.push(await getDomain(db, app.workspaceId, id));
  return domains;
}

/** With `previewUrl`, returns only that origin, paired with the verified domain whose settings apply to it. */
export async function listAppOrigins(db: Db, app: App, previewUrl?: string | null) {
  if (previewUrl)
    return [{ url: previewUrl, domain: await getDomainForOrigin(db, app.workspaceId, previewUrl, 'The preview') }];
  return (await listAppDomains(db, app)).map((domain) => ({ url: domain.url, domain }));
}

export function findIneligibilityReason(domains: Domain[]): IneligibilityReason | undefined {
  if (!domains.length) return { reason: 'it has no linked domain', isIntentional: true };
  for (const { url, pentestEnabled, verifiedAt } of domains) {
    if (!pentestEnabled) return { reason: `pentesting is turned off for ${url}`, isIntentional: true };
    if (isWildcardOrigin(url)) return { reason: `${url} is a wildcard and names no one host`, isIntentional: true };
    if (!verifiedAt) return { reason: `its domain ${url} is not verified`, isIntentional: false };
  }
  return undefined;
}

export const createIneligibleAppError = (app: App, { reason }: IneligibilityReason) =>
  createBadRequestError(`Application "${app.name}" cannot be tested: ${reason}`);

/** Looks up the TXT record of each of the app's domains again. Every discovery, run and retest starts with this. */
export async function verifyAppDomains(
  core: Core,
  workspaceId: string,
  applicationId: string,
  previewUrl?: string | null,
): Promise<void> {
  const app = await getApp(core.db, workspaceId, applicationId);
  await Promise.all((await listAppOrigins(core.db, app, previewUrl)).map(({ domain }) => verifyDomain(core, domain)));
}

/** The owner paused, deleted or unlinked the app or one of its domains after the run was launched. */
export class ScopeRevokedError extends ClientError {
  constructor(message: string) {
    super(400, message);
  }
}

/** Builds the gateway's scope for `origins`, with their headers decrypted. The first is the primary origin. */
export async function buildScope(
  { db, config, vault }: Core,
  app: App,
  origins: { url: string; domain: Domain }[],
): Promise<Scope> {
  const [workspace, endpoints] = await Promise.all([
    getWorkspace(db, app.workspaceId),
    Endpoint.forWorkspace(db, app.workspaceId)
      .where({ applicationId: app.id })
      .select('origin', 'method', 'path', 'excludedFromScan', 'ownerEffect'),
  ]);
  const primaryOrigin = origins[0]?.url ?? '';
  const locateEndpoint = ({ origin, method, path }: Endpoint) => ({ origin: origin || primaryOrigin, method, path });
  return {
    origins: origins.map(({ url, domain }) => ({
      origin: url,
      domainId: domain.id,
      environment: domain.environment,
      requestsPerSecond: domain.getRequestsPerSecond(),
      headers: domain.decryptSecrets(vault).headers,
      caCertificate: domain.caCertificate,
      clientCertificate: domain.decryptClientCertificate(vault),
      loopback: config.localTarget?.origin === domain.url,
    })),
    supportOrigins: app.supportOrigins,
    allowedCidrs: [...config.targetAllowedCidrs, ...workspace.allowedCidrs],
    rules: parseDisallowedActions(app.disallowedActions ?? '').rules,
    excluded: endpoints.filter((endpoint) => endpoint.excludedFromScan).map(locateEndpoint),
    endpoints: endpoints.map((endpoint) => ({ ...locateEndpoint(endpoint), effect: endpoint.ownerEffect })),
    allowedActions: app.allowedActions,
  };
}

const toReadOnlyScope = (scope: Scope): Scope => ({
  ...scope,
  origins: scope.origins.map((origin) => ({ ...origin, environment: 'production' })),
  allowedActions: [],
});

/**
 * Loads the gateway scope and the engine setup for the app's sandbox, with secrets decrypted. With `readOnly`, every
 * origin is treated as production.
 */
export async function loadAppScope(
  core: Core,
  workspaceId: string,
  applicationId: string,
  previewUrl: string | null = null,
  { readOnly = false } = {},
) {
  const { db, config, vault } = core;
  const app = await getApp(db, workspaceId, applicationId);
  const origins = await listAppOrigins(db, app, previewUrl);
  const ineligibility = !previewUrl && findIneligibilityReason(origins.map(({ domain }) => domain));
  if (ineligibility) throw new ScopeRevokedError(createIneligibleAppError(app, ineligibility).message);
  const primaryOrigin = origins[0] as (typeof origins)[number];

  const configuredScope = await buildScope(core, app, origins);
  const scope = readOnly ? toReadOnlyScope(configuredScope) : configuredScope;
  const setup: EngineSetup = {
    origins: scope.origins.map(({ origin, environment }) => ({ origin, environment: environment ?? 'production' })),
    allowedActions: app.allowedActions,
    startUrls: app.startPaths.map((path) => primaryOrigin.url + path),
    supportOrigins: app.supportOrigins,
    credentials: applyLoginHint(primaryOrigin.domain.decryptSecrets(vault).credentials, primaryOrigin.domain.loginHint),
    disabledChecks: app.disabledChecks,
    listening: config.callbackUrl !== undefined,
  };
  return { app, origin: primaryOrigin.url, previewUrl, readOnly, scope, setup };
}
export type AppScope = Awaited<ReturnType<typeof loadAppScope>>;
