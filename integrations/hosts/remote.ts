import type { HostAccess } from '../../contracts/repository.ts';
import type { AddressGuardOptions } from '../../net/guard.ts';
import type { GitRemote } from '../git/remote.ts';
import { formatBasicAuth } from './host.ts';
import { HOST_PROVIDERS } from './index.ts';

export type GuardedHostAccess = HostAccess & { guard: AddressGuardOptions };

const MAX_FETCH_BYTES = 5 * 1024 ** 3;

/** Returns the git remote of a repository. Its URL is derived from the configured one, never from an API response. */
export const createGitRemote = (access: GuardedHostAccess): GitRemote => ({
  url: access.url + HOST_PROVIDERS[access.source].cloneUrlSuffix,
  authorization: access.token && formatBasicAuth(HOST_PROVIDERS[access.source].getGitUsername(access), access.token),
  caCertificate: access.caCertificate,
  guard: access.guard,
  maxFetchBytes: MAX_FETCH_BYTES,
});
