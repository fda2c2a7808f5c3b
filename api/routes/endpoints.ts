import { endpointRoutes } from '../../contracts/rest/endpoints.ts';
import {
  createEndpoint,
  deleteEndpoint,
  getEndpoint,
  listEndpoints,
  updateEndpoint,
} from '../../core/inventory/endpoints/endpoints.ts';
import { importEndpoints } from '../../core/inventory/import.ts';
import { buildWritePlan } from '../../core/inventory/write-plan.ts';
import { implementRoutes } from '../implement-routes.ts';

export const endpointHandlers = implementRoutes('Endpoints', endpointRoutes, {
  async list({ db, workspaceId, params, query }) {
    const { rows, ...page } = await listEndpoints(db, workspaceId, params.appId, query);
    return { endpoints: rows.map((row) => row.toView()), ...page };
  },
  create: async ({ core, actor, params, body }) => (await createEndpoint(core, actor, params.appId, body)).toView(),
  importSchema: ({ core, actor, params, body }) => importEndpoints(core, actor, params.appId, body),
  writePlan: ({ core, workspaceId, params }) => buildWritePlan(core, workspaceId, params.appId),
  get: async ({ db, workspaceId, params }) => (await getEndpoint(db, workspaceId, params.endpointId)).toView(),
  update: async ({ core, actor, params, body }) =>
    (await updateEndpoint(core, actor, params.endpointId, body)).toView(),
  async remove({ core, actor, params: { endpointId } }) {
    await deleteEndpoint(core, actor, endpointId);
    return { success: true, endpointId };
  },
});
