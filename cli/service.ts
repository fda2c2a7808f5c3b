import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Config, Settings } from '../core/platform/config.ts';
import type { Core } from '../core/platform/core.ts';
import { openEmbeddedStack } from './embedded/stack.ts';
import { logProgress } from './terminal.ts';

export interface ServiceComponents {
  api?: boolean;
  /** True for the configured task queue, or the name of a private one. */
  worker?: boolean | string;
  localTarget?: Config['localTarget'];
}

export interface Service {
  core: Core;
  sandbox?: string;
  /** Rejects if a component fails permanently. */
  failure: Promise<unknown>;
  close(): Promise<void>;
}

/** The operator's PostgreSQL and Temporal when both are set, else the embedded ones. */
export async function openStack({ databaseUrl, temporalAddress, masterKey, dataDir }: Settings) {
  if (!databaseUrl || !temporalAddress) {
    // Not an error, since a developer's shell often has the DATABASE_URL of the application under test.
    if (databaseUrl || temporalAddress)
      logProgress('Using the embedded servers: your own need both DATABASE_URL and TEMPORAL_ADDRESS');
    const stack = await openEmbeddedStack({ dataDir, log: logProgress, autoRestart: true });
    return { ...stack, masterKey: masterKey ?? stack.masterKey };
  }
  if (!masterKey)
    throw new Error('Set SERVICE_MASTER_KEY, the same on every API and worker. Make one with: openssl rand -base64 32');
  const ports = [URL.parse(databaseUrl)?.port || 5432, URL.parse(`grpc://${temporalAddress}`)?.port || 7233].map(
    Number,
  );
  return { databaseUrl, temporalAddress, masterKey, temporalUiUrl: undefined, ports, close: async () => {} };
}

/**
 * Binds the port first, so that a port conflict is reported before anything slow starts. Responds 503 until its handler
 * is replaced.
 */
async function startPlaceholderServer(host: string, port: number, settingPrefix = ''): Promise<Server> {
  const server = createServer((_request, response) => {
    response
      .writeHead(503, { 'content-type': 'application/json', 'retry-after': '1' })
      .end('{"error":"Assay is starting"}');
  });
  try {
    await once(server.listen(port, host), 'listening');
    return server;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'EADDRINUSE')
      throw new Error(`Port ${port} is in use. Stop what is using it, or set ${settingPrefix}PORT to another port.`);
    throw new Error(`Cannot listen on ${host}:${port} (${code}). Check ${settingPrefix}HOST and ${settingPrefix}PORT.`);
  }
}

const getPort = (server: Server) => (server.address() as AddressInfo).port;

const DRAIN_TIMEOUT_MS = 10_000;

async function drainServer(server: Server) {
  const timer = setTimeout(() => server.closeAllConnections(), DRAIN_TIMEOUT_MS);
  await once(server.close(), 'close');
  clearTimeout(timer);
}

function formatOrigin(host: string, port: number) {
  const name = ['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : host;
  return `http://${name.includes(':') ? `[${name}]` : name}:${port}`;
}

/** Starts the requested `components` on a migrated database. Every server command uses this. */
export async function openService(settings: Settings, components: ServiceComponents): Promise<Service> {
  const resources = new AsyncDisposableStack();
  try {
    const server = components.api ? await startPlaceholderServer(settings.host, settings.port) : undefined;
    resources.defer(() => void server?.close());
    const port = server ? getPort(server) : settings.port;
    // A short command that runs next to the service has the same settings, and must not bind its metrics port.
    const servesMetrics = (components.api || components.worker) && typeof components.worker !== 'string';
    const metrics =
      servesMetrics && settings.metricsPort !== undefined
        ? await startPlaceholderServer(settings.metricsHost, settings.metricsPort, 'SERVICE_METRICS_')
        : undefined;
    resources.defer(() => metrics?.close().closeAllConnections());
    const metricsPort = metrics ? getPort(metrics) : settings.metricsPort;

    // The code loads while the servers start.
    const stackPromise = openStack(settings);
    resources.defer(async () => (await stackPromise.catch(() => undefined))?.close());
    const [{ ports, close: _, ...stack }, { createCore }, { acquireSharedDatabaseLock }, api, worker] =
      await Promise.all([
        stackPromise,
        import('../core/create-core.ts'),
        import('../core/operations/database-lock.ts'),
        server && import('../api/app.ts'),
        components.worker ? import('../worker/index.ts') : undefined,
      ]);

    const { localTarget } = components;
    const core = createCore({
      ...settings,
      ...stack,
      localTarget,
      metricsPort,
      publicUrl: settings.publicUrl ?? formatOrigin(settings.host, port),
      // A standalone scan has no API, and its target may be on the port that an API would use.
      ownPorts: [...(server || !localTarget ? [port] : []), ...ports, ...(metricsPort ? [metricsPort] : [])],
    });
    resources.defer(core.close);
    const privateTaskQueue = typeof components.worker === 'string' ? components.worker : undefined;
    const database = await acquireSharedDatabaseLock(stack.databaseUrl, stack.masterKey, privateTaskQueue);
    resources.defer(database.release);
    const onScrape = metrics && (await import('../core/operations/metrics.ts')).createMetricsHandler(core);

    const runningWorker = await worker?.startWorker(core, privateTaskQueue);
    resources.defer(async () => runningWorker?.stop());
    if (server && api) {
      server.removeAllListeners('request').on('request', api.createApiApp(core));
      resources.defer(() => drainServer(server));
    }
    // Last, so that a response on the metrics port also means that the worker is ready.
    if (onScrape) metrics?.removeAllListeners('request').on('request', onScrape);
    const failure = Promise.race([runningWorker?.stopped ?? new Promise(() => {}), database.lost]);
    return { core, sandbox: runningWorker?.sandbox, failure, close: () => resources.disposeAsync() };
  } catch (error) {
    await resources.disposeAsync();
    throw error;
  }
}

/** Runs `callback` with the service open, and always closes it afterwards. */
export async function withService<Result>(
  settings: Settings,
  components: ServiceComponents,
  callback: (service: Service) => Promise<Result>,
) {
  const service = await openService(settings, components);
  try {
    return await callback(service);
  } finally {
    await service.close();
  }
}
