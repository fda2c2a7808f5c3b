import { z } from 'zod';
import { type HostEvent, SourceFailure } from '../../contracts/repository.ts';
import { createHostApiCaller } from './api.ts';
import { createWriteOperations, parseGitHubEvent, Repository, toRepositoryDetails } from './github-protocol.ts';
import { type HostProvider, hasHubSignature } from './host.ts';
import type { GuardedHostAccess } from './remote.ts';

const GiteaRepository = Repository.extend({ object_format_name: z.string().default('sha1') });

/** The first path segments of a repository's pages. They mark the end of its URL, which may have any path prefix. */
const PAGE_SEGMENTS =
  'actions|activity|blame|branches|commits?|compare|issues|labels|milestones|packages|projects|pulls|raw|releases|settings|src|tags|wiki';

function getApiUrl(url: string): string {
  return url.replace(/\/[^/]+\/[^/]+$/, '/api/v1/repos$&');
}

/** Gitea can grant anonymous access to a private repository's pull requests, and its API does not report that setting. */
async function arePullRequestsReadableAnonymously(access: GuardedHostAccess): Promise<boolean> {
  try {
    await createHostApiCaller(access, getApiUrl(access.url), {})(
      'GET',
      '/pulls?limit=1',
      undefined,
      z.array(z.unknown()),
    );
    return true;
  } catch (error) {
    if (error instanceof SourceFailure && !error.transient) return false;
    throw error;
  }
}

/**
 * Anyone with read access can open an AGit pull request (a push to `refs/for/BRANCH`), so its code is as untrusted as a
 * fork's. Its head is in the target repository, but is not a branch.
 */
function markAgitAsFork(event: HostEvent): HostEvent {
  const isAgit = event.kind === 'pull-request' && event.pullRequest.branch.startsWith('refs/pull/');
  return isAgit ? { ...event, fromFork: true } : event;
}

/** Gitea and Forgejo. Forgejo sends Gitea's webhook headers too. */
export const giteaHost: HostProvider = {
  pathPattern: new RegExp(`^(?:/[^/]+){2,}?(?=/(?:${PAGE_SEGMENTS})(?:/|$)|/?$)`),
  cloneUrlSuffix: '.git',
  getGitUsername: () => 'x-access-token',

  createClient(access) {
    const callApi = createHostApiCaller(access, getApiUrl(access.url), {
      authorization: access.token && `token ${access.token}`,
    });
    return {
      ...createWriteOperations(callApi),
      async getDetails() {
        const repository = await callApi('GET', '', undefined, GiteaRepository);
        const objectFormat = repository.object_format_name;
        if (objectFormat !== 'sha1')
          throw new SourceFailure(`${access.url} has the object format ${objectFormat}; only sha1 is supported`);
        const details = toRepositoryDetails(repository);
        return { ...details, isPublic: details.isPublic || (await arePullRequestsReadableAnonymously(access)) };
      },
    };
  },

  isAuthentic: (webhook, secret) => hasHubSignature(webhook, 'x-hub-signature-256', secret),
  parseEvents: (webhook, payload) =>
    parseGitHubEvent(webhook.header('x-gitea-event'), payload, 'synchronized').map(markAgitAsFork),
};
