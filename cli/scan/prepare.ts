import { readFile } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import type { ConfigFile } from '../../contracts/config-file.ts';
import { applyEffects } from '../../core/automation/config/effects.ts';
import { applySuppressions } from '../../core/automation/config/suppressions.ts';
import { getStartPaths } from '../../core/inventory/apps/app-url.ts';
import { createApp, updateApp } from '../../core/inventory/apps/apps.ts';
import { App } from '../../core/inventory/apps/model.ts';
import { ensureDomain } from '../../core/inventory/domains/domains.ts';
import { Domain } from '../../core/inventory/domains/model.ts';
import { verifyDomain } from '../../core/inventory/domains/verification.ts';
import { saveEndpoints } from '../../core/inventory/endpoints/app-endpoints.ts';
import { parseEndpointNotation } from '../../core/inventory/endpoints/notation.ts';
import { importEndpoints } from '../../core/inventory/import.ts';
import { ensureDirectoryRepository } from '../../core/inventory/repositories/local-directory.ts';
import type { Actor, Core } from '../../core/platform/core.ts';
import { formatPentestLabel } from '../../core/platform/links.ts';
import { ACTIVE_STATUSES, Pentest, PentestApp } from '../../core/scans/pentests/model.ts';
import { inferPathTemplate } from '../../http/path-template.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { isUrl } from '../config-file.ts';
import { logProgress, sanitizeForTerminal } from '../terminal.ts';

/** A running pentest obeys its domain's settings, so another scan must not change the environment under it. */
async function assertEnvironmentUnchanged(
  { db }: Core,
  workspaceId: string,
  url: URL,
  environment: Domain['environment'],
) {
  const domain = await Domain.forWorkspace(db, workspaceId).findOne({ url: url.origin });
  if (!domain || domain.environment === environment) return;
  const appIds = App.forWorkspace(db, workspaceId).where({ domainId: domain.id }).select('id');
  const activePentest = await Pentest.forWorkspace(db, workspaceId)
    .whereIn('status', ACTIVE_STATUSES)
    .whereIn('id', PentestApp.forWorkspace(db, workspaceId).whereIn('applicationId', appIds).select('pentestId'))
    .first();
  if (activePentest)
    throw new Error(
      `${formatPentestLabel(activePentest.number)} is still testing ${url.origin} as ${domain.environment ?? 'production'}. Wait for it to end, or use the same environment.`,
    );
}

/** No setting carries over from an earlier scan: whatever `config` omits is reset to its default. */
export async function prepareDomain(core: Core, actor: Actor, url: URL, config: ConfigFile): Promise<Domain> {
  const {
    environment = null,
    requestsPerSecond = null,
    caCertificate = null,
    clientCertificate = null,
    credentials = [],
    headers = {},
  } = config;
  await assertEnvironmentUnchanged(core, actor.workspace.id, url, environment);
  return ensureDomain(core, actor, url.origin, {
    environment,
    requestsPerSecond,
    caCertificate,
    clientCertificate,
    credentials,
    headers,
  });
}

const POLL_MS = 2000;
const NON_INTERACTIVE_TIMEOUT_MS = 15_000;

/**
 * Prints the DNS record and polls for it: indefinitely on a terminal, and for `NON_INTERACTIVE_TIMEOUT_MS` otherwise.
 */
export async function waitForDomainVerification(core: Core, domain: Domain, signal: AbortSignal): Promise<void> {
  const deadline = process.stdin.isTTY ? Number.POSITIVE_INFINITY : Date.now() + NON_INTERACTIVE_TIMEOUT_MS;
  for (let attempt = 1; ; attempt++) {
    try {
      await verifyDomain(core, domain);
      return;
    } catch (error) {
      if (Date.now() > deadline) throw new Error(`${getErrorMessage(error)}. Publish the record, then run this again.`);
    }
    if (attempt === 1) {
      const { name, value } = domain.getVerificationRecord();
      logProgress(`To show that you own ${domain.url}, publish this DNS record:\n\n  ${name}  TXT  "${value}"\n`);
      logProgress('Waiting for it. Nothing is sent to the application until it resolves.');
    }
    await delay(POLL_MS, undefined, { signal });
  }
}

/** Uses one app for each scanned URL, so that a second scan matches the same issues. */
export async function prepareApp(core: Core, actor: Actor, domain: Domain, url: URL, name: string, config: ConfigFile) {
  const { disallowedActions = null, allowedActions = [], supportOrigins = [], schemas = [] } = config;
  const fields = {
    domainId: domain.id,
    repositoryId: config.source ? (await ensureDirectoryRepository(core, actor, config.source)).id : null,
    disallowedActions,
    allowedActions,
    supportOrigins,
    startPaths: getStartPaths(url),
    schemaUrls: schemas.filter(isUrl),
    disabledChecks: config.disabledChecks ?? [],
    maxDurationSeconds: config.maxDurationSeconds ?? null,
    versionUrl: config.versionUrl ?? null,
  };
  const existing = await App.forWorkspace(core.db, actor.workspace.id).findOne({ name });
  const app = existing
    ? await updateApp(core, actor, existing.id, fields)
    : await createApp(core, actor, { ...fields, name, description: 'Added from the command line' });
  const { readOnlyBecause } = app.toView();
  if (readOnlyBecause)
    logProgress(`No write will be sent, because this is not a plain rule: "${sanitizeForTerminal(readOnlyBecause)}"`);

  const { template, values } = inferPathTemplate(url.pathname);
  const { path, inputs } = parseEndpointNotation(template + url.search);
  const requestTemplate = {
    inputs: inputs.map((input) => (input.position === 'path' ? { ...input, value: values[input.name] ?? '' } : input)),
  };
  await saveEndpoints(core.db, app, url.origin, [
    {
      origin: url.origin,
      method: 'GET',
      path,
      type: 'web-endpoint',
      description: 'The start page',
      authRequired: null,
      recipe: requestTemplate,
    },
  ]);

  for (const file of schemas.filter((schema) => !isUrl(schema))) {
    try {
      const { imported, skipped } = await importEndpoints(core, actor, app.id, await readFile(file));
      logProgress(`Imported ${imported} endpoints from ${file}`);
      for (const { item, reason } of skipped) logProgress(sanitizeForTerminal(`  skipped ${item}: ${reason}`));
    } catch (error) {
      throw new Error(`Cannot import ${file}: ${getErrorMessage(error)}`);
    }
  }
  const effects = await applyEffects(core, actor, app, config.effects);
  const suppressions = await applySuppressions(core, actor, app, config.suppressions);
  for (const warning of [...effects.warnings, ...suppressions.warnings]) logProgress(sanitizeForTerminal(warning));
  return app;
}
