import type { WritePlan } from '../../contracts/rest/endpoints.ts';
import { classifyEndpoint, decideWrite, selectMostPermittedTemplate } from '../../policy/classify-endpoint.ts';
import type { Core } from '../platform/core.ts';
import { getApp } from './apps/apps.ts';
import { queryAppEndpoints } from './endpoints/app-endpoints.ts';
import { buildScope, listAppOrigins } from './scope.ts';

/** Also works for an app that cannot be tested yet, so that the owner can review the plan first. */
export async function buildWritePlan(core: Core, workspaceId: string, applicationId: string): Promise<WritePlan> {
  const app = await getApp(core.db, workspaceId, applicationId);
  const scope = await buildScope(core, app, await listAppOrigins(core.db, app));
  const endpoints = await queryAppEndpoints(core.db, app);
  return {
    endpoints: endpoints.map((endpoint) => {
      const spec = selectMostPermittedTemplate(endpoint.toSpec(scope.origins[0]?.origin ?? ''), scope);
      const { effect, evidence } = classifyEndpoint(spec);
      return {
        id: endpoint.id,
        method: endpoint.method,
        endpoint: endpoint.path,
        origin: endpoint.origin || null,
        effect,
        effectEvidence: evidence,
        effectSetByOwner: endpoint.ownerEffect !== null,
        ...decideWrite(spec, scope),
      };
    }),
  };
}
