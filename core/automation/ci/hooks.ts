import { type HostEvent, SOURCE_HOSTS } from '../../../contracts/repository.ts';
import type { DispatchRequest } from '../../../contracts/rest/ci.ts';
import { createSystemActor, getWorkspace } from '../../identity/workspaces/workspaces.ts';
import { getDomainForOrigin } from '../../inventory/domains/origin-matching.ts';
import type { Repository } from '../../inventory/repositories/model.ts';
import { buildPreviewOrigin } from '../../inventory/repositories/preview.ts';
import type { Core } from '../../platform/core.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import { type CommitLookup, dispatchCiRun } from './dispatch.ts';

/** Returns why the repository's settings start no run for `event`, or `undefined` if they start one. */
export function getReasonToIgnore(repository: Repository, event: HostEvent): string | undefined {
  if (event.repoId !== repository.repoId) return 'The event is about another repository';
  const { targetBranch } = repository;
  if (event.kind === 'push') {
    if (!repository.commitScans) return 'commitScans is off';
    return event.branch === targetBranch ? undefined : `Only pushes to ${targetBranch} are tested`;
  }
  if (repository.pullRequestScans === 'off') return 'pullRequestScans is off';
  if (event.pullRequest.targetBranch !== targetBranch) return `Only pull requests into ${targetBranch} are tested`;
  if (!event.fromFork) return undefined;
  const host = repository.source === 'Zip' ? undefined : SOURCE_HOSTS[repository.source];
  if (host && !host.servesForkCommits)
    return `The pull request comes from a fork, whose commits ${host.displayName} does not serve; push them to a branch here to test them`;
  return repository.scanForks ? undefined : 'The pull request comes from a fork, and scanForks is off';
}

async function resolvePreviewOrigin({ db }: Core, repository: Repository, event: HostEvent & { kind: 'pull-request' }) {
  const template = repository.previewUrl ?? '';
  const origin = buildPreviewOrigin(template, event.pullRequest, event.commit);
  const domain = await getDomainForOrigin(db, repository.workspaceId, origin, 'previewUrl');
  // Otherwise a branch named "www" would select the production origin.
  if (template.includes('{') && domain.url === origin)
    throw createBadRequestError(`${origin} is a domain of its own, not a preview`);
  return origin;
}

/** Dispatches a run for an authenticated webhook event. Idempotent. */
export async function handleHostEvent(core: Core, repository: Repository, event: HostEvent, commits: CommitLookup) {
  const ignored = getReasonToIgnore(repository, event);
  if (ignored) return { ignored };
  const request: DispatchRequest = { repositoryId: repository.id, commitSha: event.commit };
  if (event.kind === 'pull-request') {
    request.pullRequest = event.pullRequest;
    if (repository.pullRequestScans === 'preview')
      request.targetUrl = await resolvePreviewOrigin(core, repository, event);
    else request.applicationId = repository.previewApplicationId;
  }
  // The key is derived from the content, because a redelivery, a replay and a title edit each have a new delivery id.
  const key = `${repository.id} ${event.kind === 'push' ? event.before : `#${event.pullRequest.number}`} ${event.commit}`;
  const actor = createSystemActor(await getWorkspace(core.db, repository.workspaceId));
  return dispatchCiRun(core, actor, request, commits, { key });
}
