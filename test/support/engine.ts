import type { EngineApi, HostApi } from '../../contracts/engine.ts';
import type { Finding } from '../../contracts/finding.ts';
import type { GatewayRequest, GatewayResponse } from '../../contracts/gateway.ts';
import type { Modification } from '../../contracts/resources.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { chooseDriver, type SandboxDriver, withSandbox } from '../../sandbox/index.ts';
import { type GatewaySetup, openTestGateway } from './gateway.ts';

export interface EngineRun extends ReturnType<typeof openTestGateway> {
  /** Already started. */
  engine: EngineApi;
  /** These arrays fill as the engine works. */
  findings: Finding[];
  endpoints: EndpointSpec[];
  logs: Parameters<HostApi['log']>[0][];
  secrets: string[];
  modifications: Modification[];
  /** Every request that the engine passed to the gateway, including denied ones. */
  requests: (GatewayRequest & { response: GatewayResponse })[];
}

let driver: Promise<SandboxDriver> | undefined;

/** Runs the real engine in a real bubblewrap sandbox, behind the real gateway, against a loopback fixture. */
export async function withEngine<T>(
  /** `remote` makes the engine treat the fixture as not on loopback, although tests use only loopback. */
  setup: GatewaySetup & { remote?: boolean; startUrls?: string[]; advisories?: Record<string, string[]> },
  callback: (run: EngineRun) => Promise<T>,
): Promise<T> {
  driver ??= chooseDriver('bubblewrap');
  const gatewayFixture = openTestGateway(setup);
  const { gateway, scope, deadline, masker } = gatewayFixture;
  const run = {
    ...gatewayFixture,
    findings: [],
    modifications: [],
    endpoints: [],
    logs: [],
    secrets: [],
    requests: [],
  } as Omit<EngineRun, 'engine'>;
  const indexesByKey = new Map<string, number>();

  const host: HostApi = {
    async send(request) {
      const response = await gateway.send(request);
      run.requests.push({ ...request, response });
      return setup.remote && response.outcome === 'reply' ? { ...response, remote: true } : response;
    },
    async endpoints(endpoints) {
      for (const endpoint of endpoints) {
        const key = `${endpoint.method} ${endpoint.origin}${endpoint.path}`;
        if (!indexesByKey.has(key)) indexesByKey.set(key, indexesByKey.size);
        run.endpoints[indexesByKey.get(key)] = endpoint;
      }
    },
    finding: async ({ finding }) => void run.findings.push(finding),
    getAccessToken: gateway.getAccessToken,
    findAdvisories: async (libraries) => ({
      advisories: libraries.map(({ name, version }) => setup.advisories?.[`${name}@${version}`] ?? []),
    }),
    updateResource: gateway.updateResource,
    modification: async (modification) => void run.modifications.push(modification),
    log: async (entry) => void run.logs.push(entry),
    async secrets(values) {
      run.secrets.push(...values);
      masker.add(values);
    },
  };

  try {
    return await withSandbox(await driver, { host, labels: { 'assay.test': 'engine' }, deadline }, async (engine) => {
      await engine.start({
        origins: scope.origins.map(({ origin, environment }) => ({ origin, environment: environment ?? 'production' })),
        allowedActions: scope.allowedActions,
        startUrls: setup.startUrls ?? [],
        supportOrigins: scope.supportOrigins,
        credentials: setup.credentials ?? [],
      });
      return callback({ ...run, engine });
    });
  } finally {
    await gateway.close();
  }
}
