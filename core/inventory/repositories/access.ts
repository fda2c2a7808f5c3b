import type { HostAccess } from '../../../contracts/repository.ts';
import type { AddressGuardOptions } from '../../../net/guard.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { createBadRequestError, requireFound } from '../../platform/errors.ts';
import { Repository } from './model.ts';

export const getRepository = async (db: Db, workspaceId: string, id: string) =>
  requireFound(await Repository.forWorkspace(db, workspaceId).findById(id), 'Repository');

export const getIntegrationGuardOptions = ({ config, resolver }: Core): AddressGuardOptions => ({
  resolver,
  allowedCidrs: config.integrationAllowedCidrs,
  servicePorts: config.ownPorts,
  proxyUrl: config.outboundProxyUrl,
});

/** Returns the connection settings for a repository's source host, with the token decrypted. */
export function getHostAccess(core: Core, repository: Repository): HostAccess & { guard: AddressGuardOptions } {
  const { source, url, caCertificate } = repository;
  if (source === 'Zip' || !url) throw createBadRequestError(`"${repository.name}" is an upload and has no source host`);
  const { token, username } = repository.decryptSecrets(core.vault);
  return { source, url, token, username, caCertificate, guard: getIntegrationGuardOptions(core) };
}

export const filterConnectedRepositoryIds = (db: Db, ids: string[]): Promise<string[]> =>
  db('repositories').whereRaw('id::text = any(?)', [ids]).pluck('id');
