import type { DispatchRequest } from '../../../contracts/rest/ci.ts';
import { getApp } from '../../inventory/apps/apps.ts';
import { App } from '../../inventory/apps/model.ts';
import { Domain } from '../../inventory/domains/model.ts';
import { parseTargetUrl } from '../../inventory/domains/origin.ts';
import { getDomainForOrigin } from '../../inventory/domains/origin-matching.ts';
import { Endpoint } from '../../inventory/endpoints/model.ts';
import { Repository } from '../../inventory/repositories/model.ts';
import { queryRepositories } from '../../inventory/repositories/repositories.ts';
import type { Db } from '../../platform/db/connect.ts';
import {
  ClientError,
  createBadRequestError,
  createForbiddenError,
  createUnprocessableError,
} from '../../platform/errors.ts';
import { type LaunchSelection, selectEligibleApps } from '../../scans/pentests/selection.ts';

export interface RepositoryAttribution {
  repository?: Repository;
  /** True when the request specified the repository, which restricts the run to that repository's apps. */
  isExplicit: boolean;
  connected: Repository[];
}

/**
 * Finds the repository of a dispatch. A `repoId` is unique per host only, so the caller's workspace is searched first.
 */
export async function attributeDispatch(
  db: Db,
  workspaceId: string,
  request: DispatchRequest,
): Promise<RepositoryAttribution> {
  const connected = await queryRepositories(db, workspaceId);
  const { repositoryId: id } = request;
  const repoId = request.repoId?.toString().replace(/[{}]/g, '').toLowerCase();
  if (!id && !repoId)
    return { connected, isExplicit: false, repository: connected.length === 1 ? connected[0] : undefined };

  const [repository, duplicate] = connected.filter((candidate) =>
    id ? candidate.id === id : candidate.repoId === repoId,
  );
  if (duplicate)
    throw createBadRequestError(`repoId ${repoId} is the id of repositories on several hosts; give repositoryId`);
  if (!repository) {
    const otherWorkspaceRepository = await Repository.query(db)
      .findOne(id ? { id } : { repoId })
      .whereNot({ workspaceId });
    throw otherWorkspaceRepository
      ? createForbiddenError('The repository belongs to another workspace')
      : new ClientError(404, 'Repository not found');
  }
  if (repoId && repository.repoId && repository.repoId !== repoId) {
    throw createBadRequestError('repoId and repositoryId name different repositories');
  }
  return { connected, isExplicit: true, repository };
}

async function filterDiscoveredApps(db: Db, workspaceId: string, apps: App[]): Promise<App[]> {
  const rows = await App.forWorkspace(db, workspaceId)
    .whereIn(
      'id',
      apps.map(({ id }) => id),
    )
    .whereExists(Endpoint.forWorkspace(db, workspaceId).whereRaw('endpoints.application_id = apps.id'))
    .select('id');
  const ids = new Set(rows.map(({ id }) => id));
  return apps.filter(({ id }) => ids.has(id));
}

/** The app that a preview is a copy of: the only one, or the only one on a staging or disposable domain. */
async function inferPreviewApp(db: Db, workspaceId: string, apps: App[]): Promise<App> {
  const staging = await Domain.forWorkspace(db, workspaceId)
    .whereIn('environment', ['staging', 'disposable'])
    .select('id');
  const [app, otherApp] =
    apps.length > 1 ? apps.filter((candidate) => staging.some(({ id }) => id === candidate.domainId)) : apps;
  if (app && !otherApp) return app;
  throw createBadRequestError(
    'Say which app the target is a copy of, with applicationId or the previewApplicationId of the repository',
  );
}

/** The apps that a dispatch tests, and the preview that it tests them on. */
export async function selectAppsForCi(
  db: Db,
  workspaceId: string,
  { repository, isExplicit }: RepositoryAttribution,
  { applicationId, targetUrl }: DispatchRequest,
): Promise<{ selection: LaunchSelection; previewUrl: string | null }> {
  const scope = isExplicit ? { repositoryId: repository?.id } : {};
  let apps = await App.forWorkspace(db, workspaceId).where(scope).orderBy(['createdAt', 'id']);
  if (applicationId) {
    await getApp(db, workspaceId, applicationId);
    apps = apps.filter(({ id }) => id === applicationId);
    if (!apps.length) throw createBadRequestError('applicationId: the app is not linked to this repository');
  }
  const origin = targetUrl && parseTargetUrl(targetUrl).origin;
  const domain = origin ? await getDomainForOrigin(db, workspaceId, origin, 'targetUrl') : undefined;
  const discovered = await filterDiscoveredApps(db, workspaceId, apps);
  if (repository && !discovered.length) {
    throw createUnprocessableError(
      `${repository.name} has no discovered applications yet; reconnaissance is needed: POST /repositories/${repository.id}/discoveries`,
    );
  }
  if (!origin || !domain || !discovered.length)
    return { selection: await selectEligibleApps(db, apps), previewUrl: null };

  const appsOnDomain =
    domain.url === origin ? apps.filter((app) => [app.domainId, ...app.extraDomainIds].includes(domain.id)) : [];
  if (appsOnDomain.length) return { selection: await selectEligibleApps(db, appsOnDomain), previewUrl: null };
  const app =
    discovered.find(({ id }) => id === repository?.previewApplicationId) ??
    (await inferPreviewApp(db, workspaceId, discovered));
  return { selection: { apps: [app], notTested: [] }, previewUrl: origin };
}
