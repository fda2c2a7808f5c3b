import type { HostAccess } from '../../contracts/repository.ts';
import { createHostApiCaller } from './api.ts';
import { createWriteOperations, parseGitHubEvent, Repository, toRepositoryDetails } from './github-protocol.ts';
import { type HostProvider, hasHubSignature } from './host.ts';

/** Enterprise Cloud is on github.com, or on a subdomain of ghe.com. Only Enterprise Server has the `/api/v3` prefix. */
export function getGitHubApiUrl({ source, url }: HostAccess): string {
  const { origin, host, pathname } = new URL(url);
  const hasApiSubdomain = source === 'GitHub' || host === 'github.com' || host.endsWith('.ghe.com');
  return `${hasApiSubdomain ? `https://api.${host}` : `${origin}/api/v3`}/repos${pathname}`;
}

export const gitHubHost: HostProvider = {
  pathPattern: /^\/[^/]+\/[^/]+/,
  canonicalHostname: 'github.com',
  cloneUrlSuffix: '.git',
  getGitUsername: () => 'x-access-token',

  createClient(access) {
    const callApi = createHostApiCaller(access, getGitHubApiUrl(access), {
      accept: 'application/vnd.github+json',
      authorization: access.token && `Bearer ${access.token}`,
    });
    return {
      ...createWriteOperations(callApi),
      getDetails: async () => toRepositoryDetails(await callApi('GET', '', undefined, Repository)),
    };
  },

  isAuthentic: (webhook, secret) => hasHubSignature(webhook, 'x-hub-signature-256', secret),
  parseEvents: (webhook, payload) => parseGitHubEvent(webhook.header('x-github-event'), payload, 'synchronize'),
};
