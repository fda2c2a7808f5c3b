import { type HostSource, SOURCE_HOSTS, SourceFailure } from '../../contracts/repository.ts';
import { azureDevOpsHost } from './azure-devops.ts';
import { bitbucketHost } from './bitbucket.ts';
import { giteaHost } from './gitea.ts';
import { gitHubHost } from './github.ts';
import { gitLabHost } from './gitlab.ts';
import type { HostProvider } from './host.ts';
import type { GuardedHostAccess } from './remote.ts';

export const HOST_PROVIDERS: Record<HostSource, HostProvider> = {
  GitHub: gitHubHost,
  GitHubEnterprise: gitHubHost,
  GitLab: gitLabHost,
  Bitbucket: bitbucketHost,
  AzureDevOps: azureDevOpsHost,
  Gitea: giteaHost,
};

export const createHostClient = (access: GuardedHostAccess) => HOST_PROVIDERS[access.source].createClient(access);

/** Returns a repository's canonical URL, given the URL of any of its pages or its HTTPS clone URL. */
export function normalizeRepositoryUrl(source: HostSource, text: string): string {
  const { pathPattern } = HOST_PROVIDERS[source];
  const { exampleUrl } = SOURCE_HOSTS[source];
  if (/^(ssh:\/\/|[\w.-]+@[\w.-]+:)/i.test(text))
    throw new SourceFailure(`url: SSH is not supported; give ${exampleUrl}`);
  const url = URL.parse(text.includes('://') ? text : `https://${text}`);
  if (url?.password) throw new SourceFailure('url: must not contain a token; give that as token');
  const repositoryPath = url?.protocol === 'https:' && pathPattern.exec(url.pathname)?.[0];
  if (!url || !repositoryPath) throw new SourceFailure(`url: must be an https URL such as ${exampleUrl}`);
  const canonicalHost = Object.values(HOST_PROVIDERS)
    .map(({ canonicalHostname }) => canonicalHostname)
    .find((hostname) => hostname && url.host === `www.${hostname}`);
  return `https://${canonicalHost ?? url.host}${repositoryPath.replace(/\.git$/i, '')}`;
}
