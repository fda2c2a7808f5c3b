import { Credentials } from '../../../contracts/credentials.ts';
import type { AppConfig, ConfigChange } from '../../../contracts/rest/config.ts';
import type { DomainSettings } from '../../../contracts/rest/domains.ts';
import { describeZodIssue, formatZodError } from '../../../lib/errors.ts';
import { updateDomain } from '../../inventory/domains/domains.ts';
import type { Domain } from '../../inventory/domains/model.ts';
import type { Actor, Core } from '../../platform/core.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import { describeChange, pickFields, showOnlyFields } from './changes.ts';
import type { OwnershipTracker } from './ownership.ts';

const DEFAULTS: Required<Omit<DomainSettings, 'pentestEnabled' | 'credentials' | 'headers'>> = {
  environment: null,
  requestsPerSecond: null,
  caCertificate: null,
  clientCertificate: null,
};

const maskSetting = showOnlyFields(['environment', 'requestsPerSecond']);
const maskSecret = showOnlyFields(['type', 'privileged']);

/** Merges the credentials by role, or the headers by name, so that those which people added are kept. */
function mergeSecrets<Secret extends object>(
  ownership: OwnershipTracker,
  domain: Domain,
  type: 'credential' | 'header',
  current: Map<string, Secret>,
  desired: Map<string, Secret>,
) {
  const merged: [name: string, secret: Secret][] = [];
  const changes: ConfigChange[] = [];
  for (const name of new Set([...current.keys(), ...desired.keys()])) {
    const secret = ownership.resolveValue({
      key: `${domain.id}/${type}/${name}`,
      label: `The ${type} "${name}"`,
      current: current.get(name),
      desired: desired.get(name),
      defaultValue: undefined,
    });
    if (secret) merged.push([name, secret]);
    changes.push(...describeChange({ type, name }, current.get(name), secret, maskSecret));
  }
  return { merged, changes };
}

const indexByRole = (credentials: AppConfig['credentials'] = []) =>
  new Map(credentials.map(({ role, ...secret }) => [role, secret]));

const indexByHeaderName = (headers: AppConfig['headers'] = {}) =>
  new Map(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), { name, value }]));

export async function applyDomainSettings(
  core: Core,
  actor: Actor,
  ownership: OwnershipTracker,
  { domain, isNew }: { domain: Domain; isNew: boolean },
  config: Partial<AppConfig>,
): Promise<ConfigChange[]> {
  const current = { ...domain, clientCertificate: domain.decryptClientCertificate(core.vault) };
  const patch = ownership.resolveFields(domain.id, DEFAULTS, current, config);
  const stored = domain.decryptSecrets(core.vault);
  const roles = mergeSecrets(
    ownership,
    domain,
    'credential',
    indexByRole(stored.credentials),
    indexByRole(config.credentials),
  );
  const headers = mergeSecrets(
    ownership,
    domain,
    'header',
    indexByHeaderName(stored.headers),
    indexByHeaderName(config.headers),
  );
  const credentials = Credentials.safeParse(
    roles.merged.map(([role, secret]) => ({ role, ...secret })),
    { error: describeZodIssue },
  );
  if (credentials.error)
    throw createBadRequestError(`credentials, with those that ${domain.url} has: ${formatZodError(credentials.error)}`);

  const settings = {
    ...patch,
    ...(roles.changes.length > 0 && { credentials: credentials.data }),
    ...(headers.changes.length > 0 && {
      headers: Object.fromEntries(headers.merged.map(([, { name, value }]) => [name, value])),
    }),
  };
  if (Object.keys(settings).length > 0) await updateDomain(core, actor, domain.id, settings);
  const before = isNew ? undefined : pickFields(current, patch);
  return [
    ...describeChange({ type: 'domain', name: domain.url }, before, patch, maskSetting),
    ...roles.changes,
    ...headers.changes,
  ];
}
