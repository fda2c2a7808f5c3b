import type { EngineApi, HostApi } from '../contracts/engine.ts';
import type { GatewayRequest } from '../contracts/gateway.ts';
import type { CreatedResource } from '../contracts/resources.ts';
import type { EndpointSpec } from '../contracts/surface.ts';
import { reserveRequestSlots } from '../core/inventory/domains/rate-limit.ts';
import { createTokenStore } from '../core/inventory/domains/token-store.ts';
import { markOverwritingEndpoints, saveEndpoints } from '../core/inventory/endpoints/app-endpoints.ts';
import type { AppScope } from '../core/inventory/scope.ts';
import { createScopeWatcher, MAX_SCOPE_AGE_MS } from '../core/inventory/scope-watcher.ts';
import { loadCommittedSecrets } from '../core/issues/source-mapping/analyses.ts';
import { createCallbackUrl, waitForCallbacks } from '../core/scans/callbacks.ts';
import { createLogWriter, type LogLine } from '../core/scans/logs/writer.ts';
import { openWriteStore } from '../core/scans/writes/store.ts';
import { saveModification } from '../core/scans/writes/writes.ts';
import { createMasker, type Masker } from '../policy/mask.ts';
import { createGateway, type Gateway } from '../sandbox/gateway/index.ts';
import { withSandbox } from '../sandbox/index.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { runWithHeartbeat } from './heartbeat.ts';
import { findLibraryAdvisories } from './library-advisories.ts';
import { runPreflightChecks } from './preflight.ts';
import { type AddRequests, startRequestMeter } from './request-meter.ts';

const MAX_REQUESTS_PER_RUN = 1_000_000;

export interface ScanSessionOptions {
  app: AppScope;
  /** Labels the sandbox, and is the subject of log lines that belong to no target. */
  runId: string;
  deadline: Date;
  surface: EndpointSpec[];
  /** Receive the engine's results, with secrets masked. Without `endpoints`, only `recipe.overwrites` and the later steps of forms are stored. */
  handlers: Partial<Pick<HostApi, 'endpoints' | 'finding'>>;
  /** Called with each request that the engine sends. */
  onRequest?(request: GatewayRequest): void;
  /** The resources that the sandbox may address. Defaults to those that the run created and has not removed. */
  resources?: CreatedResource[];
  /** The requests of the run's earlier sandboxes, with a callback to record this one's. */
  scanCounters?: {
    requestsSent: number;
    addRequests: AddRequests;
  };
}

export interface ScanSession {
  engine: EngineApi;
  gateway: Gateway;
  masker: Masker;
  /** Aborts when the activity is cancelled or the session has failed. */
  signal: AbortSignal;
  log(line: LogLine): void;
}

/** One sandbox and its gateway for the life of one activity. `work` starts once every role has signed in. */
export function withScanSession<Result>(
  deps: ActivityDependencies,
  options: ScanSessionOptions,
  work: (session: ScanSession) => Promise<Result>,
): Promise<Result> {
  const { runId, deadline } = options;
  return withGatewaySession(deps, options, async (gatewaySession, host) =>
    withSandbox(
      await deps.getSandboxDriver(),
      { host, labels: { 'assay.run': runId }, deadline, signal: gatewaySession.signal },
      async (engine) => {
        const session = { ...gatewaySession, engine };
        await runPreflightChecks(deps.core, session, options);
        return work(session);
      },
    ),
  );
}

/** A gateway without a sandbox. `work` also receives the API with which an engine would use it. */
export function withGatewaySession<Result>(
  deps: ActivityDependencies,
  { app, runId, deadline, handlers, onRequest, resources, scanCounters }: ScanSessionOptions,
  work: (session: Omit<ScanSession, 'engine'>, host: HostApi) => Promise<Result>,
): Promise<Result> {
  const { core } = deps;
  return runWithHeartbeat(async (cancellationSignal) => {
    const masker = createMasker();
    masker.add(await loadCommittedSecrets(core, app.app));
    const runRef = { workspaceId: app.app.workspaceId, runId };
    const writeStore = await openWriteStore(core, {
      ...runRef,
      applicationId: app.app.id,
      previewUrl: app.previewUrl,
      masker,
      resources,
    });
    const logs = createLogWriter(core, runRef.workspaceId, runId);
    const failureController = new AbortController();
    const signal = AbortSignal.any([cancellationSignal, failureController.signal]);

    /** Aborts the session if `operation` rejects, so that a failed write causes a retry instead of lost data. */
    const abortOnError = async <Value>(operation: Promise<Value> | undefined) => {
      try {
        return (await operation) as Value;
      } catch (error) {
        failureController.abort(error);
        throw error;
      }
    };

    const getLatestScope = createScopeWatcher(core, app);
    const getScope = () => abortOnError(getLatestScope());
    const gateway = createGateway({
      scope: app.scope,
      getScope,
      credentials: app.setup.credentials,
      resolver: core.resolver,
      servicePorts: core.config.ownPorts,
      proxyUrl: core.config.outboundProxyUrl,
      limits: { maxRequests: MAX_REQUESTS_PER_RUN - (scanCounters?.requestsSent ?? 0), deadline },
      reserve: (...slots) => abortOnError(reserveRequestSlots(core.db, ...slots)),
      writeStore,
      tokenStore: createTokenStore(core, app.scope.origins[0]?.domainId ?? ''),
      onExchange: ({ targetId, ...line }) => logs.write({ ...line, role: 'tool-call', subjectId: targetId ?? runId }),
      masker,
    });
    const log = (line: LogLine) => logs.write(masker.maskDeep(line));
    async function saveTestResults(specs: EndpointSpec[]) {
      // A preview's forms may not exist in the app itself.
      const nextSteps = specs.filter(({ recipe }) => recipe.prerequisites && !recipe.overwrites && !app.previewUrl);
      if (nextSteps.length > 0) await saveEndpoints(core.db, app.app, app.origin, nextSteps);
      await markOverwritingEndpoints(core.db, app.app, app.origin, specs);
    }
    const onEndpoints = handlers.endpoints ?? saveTestResults;
    const host: HostApi = {
      send(request) {
        onRequest?.(request);
        return abortOnError(gateway.send(request));
      },
      getAccessToken: gateway.getAccessToken,
      endpoints: (endpointSpecs) => abortOnError(onEndpoints(masker.maskDeep(endpointSpecs))),
      finding: (report) => abortOnError(handlers.finding?.(masker.maskDeep(report))),
      log: async ({ targetId, ...line }) => log({ ...line, role: 'system', subjectId: targetId ?? runId }),
      updateResource: (update) => abortOnError(gateway.updateResource(update)),
      modification: (modification) => abortOnError(saveModification(core.db, runRef, masker.maskDeep(modification))),
      secrets: async (values) => masker.add(values),
      createCallbackUrl: async () => createCallbackUrl(core),
      findAdvisories: (libraries) => findLibraryAdvisories(deps, libraries, { runId, signal }),
      callbacks: (urls) => abortOnError(waitForCallbacks(core, urls)),
    };

    // Ends the session when its scope is revoked, even while no request is being sent.
    const scopeTimer = setInterval(() => getScope().catch(() => {}), MAX_SCOPE_AGE_MS);
    const requestMeter = scanCounters && startRequestMeter(gateway.getSentCount, scanCounters.addRequests);
    try {
      return await work({ gateway, masker, signal, log }, host);
    } catch (error) {
      throw maskErrorSecrets(error, masker);
    } finally {
      clearInterval(scopeTimer);
      await gateway.close();
      await Promise.all([logs.flush(), writeStore.flush(), requestMeter?.stop()]);
    }
  });
}

/** The engine's errors may quote a request or a response. */
function maskErrorSecrets(error: unknown, masker: Masker): unknown {
  if (error instanceof DOMException || typeof error !== 'object' || error === null) return error;
  const fields = error as Record<string, unknown>;
  for (const name of ['message', 'stack', 'cause']) {
    if (typeof fields[name] === 'string') fields[name] = masker.mask(fields[name]);
  }
  return error;
}
