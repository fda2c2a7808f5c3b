import type { ToolContext } from '../agent/target-tools.ts';
import type { PentestAppRef } from '../contracts/workflows.ts';
import { queryAppEndpoints, saveEndpoints } from '../core/inventory/endpoints/app-endpoints.ts';
import { computeEndpointKey, type Endpoint, toStoredOrigin } from '../core/inventory/endpoints/model.ts';
import type { AppScope } from '../core/inventory/scope.ts';
import type { Db } from '../core/platform/db/connect.ts';
import { requireFound } from '../core/platform/errors.ts';
import type { Pentest, PentestApp } from '../core/scans/pentests/model.ts';
import { markRequiredBaseline, recordAcceptedBaseline } from '../core/scans/pentests/required-baselines.ts';
import { addTargets, queryTargets, replaceTargetResult } from '../core/scans/pentests/targets.ts';
import { planEndpoints } from './discover.ts';
import type { ScanSession } from './session.ts';

interface RunContext {
  db: Db;
  ref: PentestAppRef;
  pentest: Pentest;
  pentestApp: PentestApp;
  app: AppScope;
}

/** Returns a function that stores a template from the model, and tests its endpoint as one of the run's targets. */
export function createTemplateTester(
  { db, ref, pentest, pentestApp, app }: RunContext,
  { engine, masker }: ScanSession,
): ToolContext['testTemplate'] {
  const isScopeFixed = pentest.fixedScope || pentestApp.narrowed;
  const findTarget = ({ id }: Endpoint) => queryTargets(db, ref).findOne({ endpointId: id });

  return async (spec) => {
    if (!app.setup.origins.some(({ origin }) => origin === spec.origin))
      return { refused: `${spec.origin} is not one of the app's origins` };
    const shape = computeEndpointKey(toStoredOrigin(spec.origin, app.origin), spec.method, spec.path);
    const known = await queryAppEndpoints(db, app.app).findOne({ shape });
    if (known?.excludedFromScan) return { refused: 'The owner has excluded this endpoint from scans' };
    if (isScopeFixed && !(known && (await findTarget(known))))
      return { refused: 'This run tests only the listed endpoints' };

    await saveEndpoints(db, app.app, app.origin, [masker.maskDeep(spec)]);
    const endpoints = await queryAppEndpoints(db, app.app);
    await planEndpoints(db, engine, app, endpoints);
    const endpoint = endpoints.find((candidate) => candidate.shape === shape);
    if (!endpoint) return { refused: 'Its path holds a secret, or the endpoint was deleted' };
    await addTargets(db, ref, [endpoint]);
    const target = requireFound(await findTarget(endpoint), 'Target');
    const { objectives } = endpoint;
    const report = await engine.runChecks({
      targetId: target.id,
      endpoint: endpoint.toSpec(app.origin),
      objectives,
      repeatsSiteChecks: !isScopeFixed,
    });
    const context = { pentest, pentestApp, endpoint };
    await recordAcceptedBaseline(db, context, report.result);
    await replaceTargetResult(db, target, objectives, markRequiredBaseline(context, masker.maskDeep(report.result)));
    return report;
  };
}
