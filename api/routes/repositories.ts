import { repositoryRoutes } from '../../contracts/rest/repositories.ts';
import { getRepository } from '../../core/inventory/repositories/access.ts';
import {
  connectRepository,
  deleteRepository,
  queryRepositories,
  rotateHookSecret,
  updateRepository,
} from '../../core/inventory/repositories/repositories.ts';
import { openPullRequest } from '../../core/issues/fixes/pull-requests.ts';
import { discoverRepository } from '../../core/scans/discoveries/discovery.ts';
import { saveZipUpload } from '../../core/scans/uploads.ts';
import { normalizeRepositoryUrl } from '../../integrations/hosts/index.ts';
import { openZip } from '../../integrations/zip/archive.ts';
import { implementRoutes } from '../implement-routes.ts';
import { createPullRequestOpener, createRepositoryInspector } from '../source-hosts.ts';

export const repositoryHandlers = implementRoutes('Repositories', repositoryRoutes, {
  list: async ({ core, db, workspaceId }) => ({
    repositories: (await queryRepositories(db, workspaceId)).map((row) => row.toView(core.config)),
  }),
  async connect({ core, actor, body }) {
    const request = { ...body, url: normalizeRepositoryUrl(body.source, body.url) };
    const { repository, hookSecret } = await connectRepository(core, actor, request, createRepositoryInspector(core));
    return { ...repository.toView(core.config), hookSecret };
  },
  async upload({ core, actor, query, body }) {
    await openZip(body);
    return (await saveZipUpload(core, actor, query.name, body)).toView(core.config);
  },
  get: async ({ core, db, workspaceId, params }) =>
    (await getRepository(db, workspaceId, params.repositoryId)).toView(core.config),
  update: async ({ core, actor, params, body }) =>
    (await updateRepository(core, actor, params.repositoryId, body, createRepositoryInspector(core))).toView(
      core.config,
    ),
  async remove({ core, actor, params: { repositoryId } }) {
    await deleteRepository(core, actor, repositoryId);
    return { success: true, repositoryId };
  },
  async rotateHookSecret({ core, actor, params }) {
    const { repository, hookSecret } = await rotateHookSecret(core, actor, params.repositoryId);
    return { ...repository.toView(core.config), hookSecret };
  },
  discover: async ({ core, actor, params }) => (await discoverRepository(core, actor, params.repositoryId)).toView(),
  openPullRequest: ({ core, actor, params }) =>
    openPullRequest(core, actor, params.fixId, createPullRequestOpener(core)),
});
