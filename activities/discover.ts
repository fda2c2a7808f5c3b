import type { CoverageGap } from '../contracts/coverage.ts';
import type { EngineApi } from '../contracts/engine.ts';
import { createGap } from '../contracts/gap-codes.ts';
import { queryAppEndpoints, saveEndpointPlans, saveEndpoints } from '../core/inventory/endpoints/app-endpoints.ts';
import type { Endpoint } from '../core/inventory/endpoints/model.ts';
import type { AppScope } from '../core/inventory/scope.ts';
import { findAnalysis } from '../core/issues/source-mapping/analyses.ts';
import { mapEndpointsToSource } from '../core/issues/source-mapping/endpoints.ts';
import type { Db } from '../core/platform/db/connect.ts';
import { getDiscoveryState, saveDiscoveryState } from '../core/scans/discoveries/state.ts';
import { SandboxDeadlineError } from '../sandbox/index.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { type ScanSessionOptions, withScanSession } from './session.ts';

/** The engine stops this fraction of its time early, so that it can report what it did not crawl. */
const SHUTDOWN_TIME_FRACTION = 0.1;

/**
 * Has the engine compute each endpoint's risk score and objectives, and stores them on `endpoints` and in the database.
 */
export async function planEndpoints(db: Db, engine: EngineApi, { app, origin }: AppScope, endpoints: Endpoint[]) {
  const plans = await engine.plan({ surface: endpoints.map((endpoint) => endpoint.toSpec(origin)) });
  await saveEndpointPlans(
    db,
    app,
    endpoints.map((endpoint, index) => Object.assign(endpoint, plans[index])),
  );
}

/** Explores an app in a sandbox, saving endpoints as they are found. */
export async function discoverAppEndpoints(
  deps: ActivityDependencies,
  options: Omit<ScanSessionOptions, 'surface' | 'handlers'>,
) {
  const { db } = deps.core;
  const { app, origin, setup } = options.app;
  const knownEndpoints = (await queryAppEndpoints(db, app)).flatMap((endpoint) => endpoint.toCrawlSpecs(origin));
  const foundEndpointKeys = new Set<string>();
  const handlers: ScanSessionOptions['handlers'] = {
    async endpoints(specs) {
      const inScope = specs.filter((spec) => setup.origins.some((verified) => verified.origin === spec.origin));
      for (const endpointKey of await saveEndpoints(db, app, origin, inScope)) foundEndpointKeys.add(endpointKey);
    },
  };

  const notTested: CoverageGap[] = await withScanSession(
    deps,
    { ...options, surface: knownEndpoints, handlers },
    async ({ engine, masker }) => {
      const budgetMs = Math.max(0, (options.deadline.getTime() - Date.now()) * (1 - SHUTDOWN_TIME_FRACTION));
      const schemaUrls = app.schemaUrls.map((url) => new URL(url, origin).href);
      const state = await getDiscoveryState(db, app);
      const result = await engine.discover({ known: knownEndpoints, schemaUrls, budgetMs, state });
      if (result.state) await saveDiscoveryState(db, app, masker.maskDeep(result.state));
      await planEndpoints(db, engine, options.app, await queryAppEndpoints(db, app));
      return masker.maskDeep(result.notTested);
    },
  ).catch((error) => {
    if (!(error instanceof SandboxDeadlineError)) throw error;
    return [createGap(`Discovery of ${app.name}`, 'deadline', 'It ran out of time, so endpoints may be missing')];
  });
  const analysis = await findAnalysis(db, {
    workspaceId: app.workspaceId,
    applicationId: app.id,
    runId: options.runId,
  });
  if (analysis) await mapEndpointsToSource(db, app, analysis);
  return { notTested, endpointsFound: foundEndpointKeys.size };
}
