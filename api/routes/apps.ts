import { appRoutes } from '../../contracts/rest/apps.ts';
import { createApp, deleteApp, getApp, listApps, updateApp } from '../../core/inventory/apps/apps.ts';
import { implementRoutes } from '../implement-routes.ts';

export const appHandlers = implementRoutes('Apps', appRoutes, {
  async list({ db, workspaceId, query }) {
    const { rows, ...page } = await listApps(db, workspaceId, query);
    return { apps: rows.map((row) => row.toView()), ...page };
  },
  create: async ({ core, actor, body }) => (await createApp(core, actor, body)).toView(),
  get: async ({ db, workspaceId, params }) => (await getApp(db, workspaceId, params.appId)).toView(),
  update: async ({ core, actor, params, body }) => (await updateApp(core, actor, params.appId, body)).toView(),
  async remove({ core, actor, params: { appId } }) {
    await deleteApp(core, actor, appId);
    return { success: true, appId };
  },
});
