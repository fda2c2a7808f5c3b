import type { AppConfig, ConfigChange } from '../../../contracts/rest/config.ts';
import type { App } from '../../inventory/apps/model.ts';
import { queryAppEndpoints } from '../../inventory/endpoints/app-endpoints.ts';
import { createEndpoint, updateEndpoint } from '../../inventory/endpoints/endpoints.ts';
import { computeEndpointKey } from '../../inventory/endpoints/model.ts';
import { parseEndpointNotation } from '../../inventory/endpoints/notation.ts';
import type { Actor, Core } from '../../platform/core.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import { describeChange } from './changes.ts';

/**
 * Sets the effects that the config file names, and resets those that an earlier config file set. An unknown endpoint is
 * added, so that its effect already applies during discovery.
 */
export async function applyEffects(core: Core, actor: Actor, app: App, effects: AppConfig['effects'] = {}) {
  const queryEndpoints = () => queryAppEndpoints(core.db, app);
  const namesByKey = new Map<string, string>();
  const changes: ConfigChange[] = [];
  const warnings: string[] = [];
  for (const [name, effect] of Object.entries(effects)) {
    const { method = 'GET', path } = parseEndpointNotation(name);
    const endpointKey = computeEndpointKey('', method, path);
    const firstName = namesByKey.getOrInsert(endpointKey, name);
    if (firstName !== name) throw createBadRequestError(`effects: "${name}" is the same endpoint as "${firstName}"`);
    const existing = await queryEndpoints().findOne({ shape: endpointKey });
    if (existing?.ownerEffect === effect) continue;
    const before = existing?.ownerEffect ? { effect: existing.ownerEffect } : undefined;
    changes.push(...describeChange({ type: 'effect', name }, before, { effect }));
    if (!existing) warnings.push(`effects: ${name} has not been discovered or imported yet, so it is added`);
    const endpoint = existing
      ? await updateEndpoint(core, actor, existing.id, { effect })
      : await createEndpoint(core, actor, app.id, { endpoint: name, description: 'Named in the config file', effect });
    await endpoint.$query(core.db).patch({ effectFromConfig: true });
  }
  for (const endpoint of await queryEndpoints()
    .where({ effectFromConfig: true })
    .whereNotIn('shape', [...namesByKey.keys()])) {
    changes.push(
      ...describeChange({ type: 'effect', name: `${endpoint.method} ${endpoint.path}` }, endpoint, undefined),
    );
    await updateEndpoint(core, actor, endpoint.id, { effect: null });
  }
  return { changes, warnings };
}
