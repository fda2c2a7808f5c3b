import type { EndpointSpec, EndpointTestPlan } from '../../../contracts/surface.ts';
import type { Db } from '../../platform/db/connect.ts';
import { splitIntoBatches } from '../../platform/db/model.ts';
import type { App } from '../apps/model.ts';
import { mergeRequestTemplates } from './merge-templates.ts';
import { computeEndpointKey, Endpoint, toStoredOrigin, toStoredSpec } from './model.ts';

export const queryAppEndpoints = (db: Db, app: App) =>
  Endpoint.forWorkspace(db, app.workspaceId).where({ applicationId: app.id }).orderBy('position');

/**
 * Upserts discovered or imported endpoints into an app, and returns their endpoint keys. An existing endpoint keeps its
 * id and user-edited fields, and its request template is merged.
 */
export async function saveEndpoints(db: Db, app: App, primaryOrigin: string, specs: EndpointSpec[]): Promise<string[]> {
  const specsByKey = new Map<string, EndpointSpec>();
  for (const spec of specs.map((rawSpec) => toStoredSpec(rawSpec, primaryOrigin))) {
    specsByKey.set(computeEndpointKey(spec.origin, spec.method, spec.path), spec);
  }
  const updatedAt = new Date().toISOString();
  await db.transaction(async (trx) => {
    // Two runs that save the same endpoints in different orders would otherwise deadlock.
    await app.$query(trx).forNoKeyUpdate();
    for (const batch of splitIntoBatches([...specsByKey])) {
      const endpointKeys = batch.map(([endpointKey]) => endpointKey);
      const stored = new Map(
        (await queryAppEndpoints(trx, app).whereIn('shape', endpointKeys)).map((row) => [row.shape, row]),
      );
      const rows = batch.map(([endpointKey, spec]) => {
        const older = stored.get(endpointKey);
        return {
          ...spec,
          authRequired: spec.authRequired ?? older?.authRequired ?? null,
          recipe: older ? mergeRequestTemplates(older.recipe, spec.recipe, spec.path) : spec.recipe,
          workspaceId: app.workspaceId,
          applicationId: app.id,
          shape: endpointKey,
          updatedAt,
        };
      });
      await Endpoint.query(trx)
        .insert(rows)
        .onConflict(['applicationId', 'shape'])
        .merge(['path', 'authRequired', 'recipe', 'updatedAt']);
    }
  });
  return [...specsByKey.keys()];
}

/** Sets `recipe.overwrites` on each known endpoint whose spec has it, so that later runs treat it as an update. */
export async function markOverwritingEndpoints(
  db: Db,
  app: App,
  primaryOrigin: string,
  specs: EndpointSpec[],
): Promise<void> {
  for (const { origin, method, path } of specs.filter(({ recipe }) => recipe.overwrites)) {
    const shape = computeEndpointKey(toStoredOrigin(origin, primaryOrigin), method, path);
    await db.transaction(async (trx) => {
      await app.$query(trx).forNoKeyUpdate();
      const endpoint = await queryAppEndpoints(trx, app).findOne({ shape });
      await endpoint?.$query(trx).patch({ recipe: { ...endpoint.recipe, overwrites: true } });
    });
  }
}

export async function saveEndpointPlans(db: Db, app: App, plans: (EndpointTestPlan & { id: string })[]): Promise<void> {
  await db.transaction(async (trx) => {
    await app.$query(trx).forNoKeyUpdate();
    await trx.raw(
      `update endpoints set risk_score = plan.risk_score, objectives = plan.objectives::json
       from unnest(?::uuid[], ?::float8[], ?::text[]) as plan (id, risk_score, objectives)
       where endpoints.id = plan.id and endpoints.application_id = ?`,
      [
        plans.map(({ id }) => id),
        plans.map(({ riskScore }) => riskScore),
        plans.map(({ objectives }) => JSON.stringify(objectives)),
        app.id,
      ],
    );
  });
}
