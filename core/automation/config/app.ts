import type { AppConfig } from '../../../contracts/rest/config.ts';
import { createApp, updateApp } from '../../inventory/apps/apps.ts';
import { App } from '../../inventory/apps/model.ts';
import { getDomain } from '../../inventory/domains/domains.ts';
import type { Domain } from '../../inventory/domains/model.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { createConflictError } from '../../platform/errors.ts';
import { describeChange, pickFields } from './changes.ts';
import type { AppliedConfig } from './model.ts';
import type { OwnershipTracker } from './ownership.ts';

const DEFAULTS = {
  disallowedActions: null as string | null,
  allowedActions: [] as string[],
  supportOrigins: [] as string[],
  startPaths: [] as string[],
  schemaUrls: [] as string[],
  disabledChecks: [] as string[],
  maxDurationSeconds: null as number | null,
  versionUrl: null as string | null,
};

/** The user information and the query of a URL may contain a token. */
const maskUrl = (url: string) => url.replace(/(?<=^https?:\/\/)[^/]*@/i, '…@').replace(/[?#].*/s, '?…');

const maskAppField = (field: string, value: unknown) =>
  ['startPaths', 'schemaUrls'].includes(field) && Array.isArray(value)
    ? value.map(maskUrl)
    : field === 'versionUrl' && typeof value === 'string'
      ? maskUrl(value)
      : value;

/**
 * Returns the app that the file describes: the one that a file with this `name` was applied to, or else an app with
 * that name on `domain`. An app that people created on another domain is never moved.
 */
export async function findConfiguredApp(db: Db, domain: Domain, name: string, appliedConfigs: AppliedConfig[]) {
  const queryApps = () => App.forWorkspace(db, domain.workspaceId).forNoKeyUpdate();
  const applied = appliedConfigs.find((appliedConfig) => appliedConfig.name === name);
  if (applied) return queryApps().findById(applied.applicationId);

  const apps = await queryApps().where({ name });
  const [app, secondApp] = apps.filter(({ domainId }) => domainId === null || domainId === domain.id);
  if (secondApp) throw createConflictError(`name: several apps are named "${name}"; rename all but one`);
  if (!app && apps.length > 0)
    throw createConflictError(
      `name: the app "${name}" is not on ${domain.url}; choose another name, or change that app's domain first`,
    );
  return app;
}

export async function applyAppSettings(
  core: Core,
  actor: Actor,
  ownership: OwnershipTracker,
  { existingApp, domain, name }: { existingApp: App | undefined; domain: Domain; name: string },
  config: AppConfig & { startPaths?: string[] },
) {
  const patch = ownership.resolveFields('app', DEFAULTS, existingApp ?? DEFAULTS, config);
  const fields = { ...patch, name, domainId: domain.id };
  const currentDomain = existingApp?.domainId
    ? await getDomain(core.db, domain.workspaceId, existingApp.domainId)
    : null;
  const changes = describeChange(
    { type: 'app', name },
    existingApp && {
      name: existingApp.name,
      domain: currentDomain?.url,
      ...pickFields(existingApp, patch),
    },
    { ...(existingApp && { name }), domain: domain.url, ...patch },
    maskAppField,
  );
  if (!existingApp)
    return { changes, app: await createApp(core, actor, { ...fields, description: 'Added from a config file' }) };
  return { changes, app: changes.length > 0 ? await updateApp(core, actor, existingApp.id, fields) : existingApp };
}
