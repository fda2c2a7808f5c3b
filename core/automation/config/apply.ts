import type { AppConfig, ApplyResult, ConfigChange } from '../../../contracts/rest/config.ts';
import { lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { getDefaultAppName, getStartPaths } from '../../inventory/apps/app-url.ts';
import type { App } from '../../inventory/apps/model.ts';
import { createDomain, lockDomain } from '../../inventory/domains/domains.ts';
import { Domain } from '../../inventory/domains/model.ts';
import { parseClaimableOrigin, parseTargetUrl } from '../../inventory/domains/origin.ts';
import { DnsLookupError, verifyDomain } from '../../inventory/domains/verification.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Transaction } from '../../platform/db/connect.ts';
import { ClientError } from '../../platform/errors.ts';
import { trySyncSchedule } from '../schedules/schedules.ts';
import { applyAppSettings, findConfiguredApp } from './app.ts';
import { describeChange, pickFields } from './changes.ts';
import { applyDomainSettings } from './domain.ts';
import { applyEffects } from './effects.ts';
import { AppliedConfig } from './model.ts';
import { createOwnershipTracker, isSameValue } from './ownership.ts';
import { applySchedules } from './schedules.ts';
import { applySuppressions } from './suppressions.ts';

/** Returns the files that the app has not imported. They can be large, so the caller uploads them separately. */
const listSchemaChanges = (app: App, { schemaFiles = [] }: AppConfig): ConfigChange[] =>
  schemaFiles
    .filter(({ sha256 }) => !app.schemaDigests.includes(sha256))
    .flatMap(({ name }) => describeChange({ type: 'schema', name }, undefined, {}));

/** Several apps can share a domain, so its settings can be named by several files. */
const listSharedKeys = ({ vault }: Core, otherConfigs: AppliedConfig[]) =>
  new Set(
    otherConfigs.flatMap((otherConfig) =>
      [...otherConfig.decryptDigests(vault).keys()].filter((key) => key.startsWith(`${otherConfig.domainId}/`)),
    ),
  );

/** Makes every change through the functions that the REST routes call, whose transactions become savepoints of `trx`. */
async function applyInTransaction(outerCore: Core, trx: Transaction, actor: Actor, config: AppConfig) {
  const core = { ...outerCore, db: trx };
  const workspaceId = actor.workspace.id;
  const url = parseTargetUrl(config.url);
  const origin = parseClaimableOrigin(url.origin);
  const name = config.name ?? getDefaultAppName(url);

  await lockWorkspace(trx, workspaceId);
  const existingDomain = await Domain.forWorkspace(trx, workspaceId).findOne({ url: origin }).forNoKeyUpdate();
  const domain = existingDomain ?? (await createDomain(core, actor, { url: origin }));
  const appliedConfigs = await AppliedConfig.forWorkspace(trx, workspaceId);
  const existingApp = await findConfiguredApp(trx, domain, name, appliedConfigs);
  const previous = appliedConfigs.find(({ applicationId }) => applicationId === existingApp?.id);
  const otherConfigs = appliedConfigs.filter(
    (other) => other !== previous && other.domainId && [domain.id, previous?.domainId].includes(other.domainId),
  );

  const warnings = existingApp
    ? []
    : otherConfigs.map(
        (other) =>
          `The app "${other.name}" is also on ${origin}, and is kept. To rename an app, rename it in the console before you apply the new name`,
      );
  const previousDigests = previous?.decryptDigests(core.vault) ?? new Map();
  const ownership = createOwnershipTracker(previousDigests, listSharedKeys(core, otherConfigs), warnings);
  const changes: ConfigChange[] = [];

  if (previous?.domainId && previous.domainId !== domain.id) {
    const formerDomain = await lockDomain(trx, workspaceId, previous.domainId);
    const formerChanges = await applyDomainSettings(core, actor, ownership, { domain: formerDomain, isNew: false }, {});
    for (const change of formerChanges)
      changes.push(change.type === 'domain' ? change : { ...change, name: `${change.name} of ${formerDomain.url}` });
  }
  changes.push(...(await applyDomainSettings(core, actor, ownership, { domain, isNew: !existingDomain }, config)));
  const startPaths = getStartPaths(url);
  const appSettings = { ...config, startPaths: startPaths.length > 0 ? startPaths : undefined };
  const { app, changes: appChanges } = await applyAppSettings(
    core,
    actor,
    ownership,
    { existingApp, domain, name },
    appSettings,
  );
  const effects = await applyEffects(core, actor, app, config.effects);
  const schedules = await applySchedules(trx, actor, ownership, app, previous?.scheduleIds ?? [], config.schedules);
  const suppressions = await applySuppressions(core, actor, app, config.suppressions);
  changes.push(
    ...appChanges,
    ...listSchemaChanges(app, config),
    ...effects.changes,
    ...schedules.changes,
    ...suppressions.changes,
  );
  warnings.push(...effects.warnings, ...suppressions.warnings);
  const { readOnlyBecause } = app.toView();
  if (readOnlyBecause) warnings.push(`No write will be sent, because this is not a plain rule: "${readOnlyBecause}"`);

  const state = { name, domainId: domain.id, scheduleIds: schedules.scheduleIds };
  const digests = [...ownership.digests];
  if (!previous || !isSameValue([pickFields(previous, state), [...previousDigests]], [state, digests])) {
    await AppliedConfig.query(trx)
      .insert({ ...state, workspaceId, applicationId: app.id, sealedDigests: core.vault.seal(digests, app.id) })
      .onConflict('applicationId')
      .merge();
  }
  return { changes, warnings, app, existingApp, domain, existingDomain, changedSchedules: schedules.changedSchedules };
}

/** The TXT record may have been published since the last apply. If it was not, the domain stays unverified. */
async function tryVerifyDomain(core: Core, actor: Actor, domain: Domain): Promise<Domain> {
  try {
    return domain.verifiedAt ? domain : await verifyDomain(core, domain, actor);
  } catch (error) {
    if (error instanceof ClientError || error instanceof DnsLookupError) return domain;
    throw error;
  }
}

function summarizeDomain(domain: Domain): ApplyResult['domain'] {
  const { id, url, verified, verification } = domain.toView();
  return { id, url, verified, verification };
}

/** Applies all of `config` or none of it. A dry run does the same work and rolls it back, so it reports the same errors. */
export async function applyConfig(
  core: Core,
  actor: Actor,
  { dryRun = false, ...config }: AppConfig & { dryRun?: boolean },
): Promise<ApplyResult> {
  const trx = await core.db.transaction();
  const { changes, warnings, ...applied } = await applyInTransaction(core, trx, actor, config).catch(async (error) => {
    await trx.rollback();
    throw error;
  });
  await (dryRun ? trx.rollback() : trx.commit());
  // `commit` resolves even if the commit fails.
  await trx.executionPromise;
  if (dryRun) {
    const domain = applied.existingDomain ? summarizeDomain(applied.existingDomain) : null;
    return { dryRun, changes, warnings, applicationId: applied.existingApp?.id ?? null, domain };
  }
  for (const schedule of applied.changedSchedules) await trySyncSchedule(core, schedule);
  const domain = summarizeDomain(await tryVerifyDomain(core, actor, applied.domain));
  return { dryRun, changes, warnings, applicationId: applied.app.id, domain };
}
