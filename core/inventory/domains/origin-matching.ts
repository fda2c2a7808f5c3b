import type { Db } from '../../platform/db/connect.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import { Domain } from './model.ts';
import { isWildcardOrigin } from './origin.ts';

/** True when a wildcard such as `https://*.preview.example.com` covers the origin, scheme and port included. */
export function matchesWildcardOrigin(wildcard: string, origin: string): boolean {
  const [scheme = '', suffix = ''] = wildcard.split('*');
  const host = origin.slice(scheme.length, -suffix.length);
  return origin.startsWith(scheme) && origin.endsWith(suffix) && /^[\w-]+(\.[\w-]+)*$/.test(host);
}

/** Returns the verified domain whose settings apply to `origin`: an exact match, or else the most specific wildcard. */
export async function getDomainForOrigin(db: Db, workspaceId: string, origin: string, field: string): Promise<Domain> {
  const domains = await Domain.forWorkspace(db, workspaceId).orderByRaw('length(url) desc');
  const domain =
    domains.find(({ url }) => url === origin && !isWildcardOrigin(url)) ??
    domains.find(({ url }) => isWildcardOrigin(url) && matchesWildcardOrigin(url, origin));
  if (!domain?.verifiedAt)
    throw createBadRequestError(
      `${field}: ${origin} is not a verified domain of this workspace, nor under a verified wildcard`,
    );
  if (!domain.pentestEnabled) throw createBadRequestError(`${field}: pentesting is turned off for ${domain.url}`);
  return domain;
}
