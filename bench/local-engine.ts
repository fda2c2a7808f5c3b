import type { Environment } from '../contracts/common.ts';
import type { Credential } from '../contracts/credentials.ts';
import type { HostApi } from '../contracts/engine.ts';
import type { Finding } from '../contracts/finding.ts';
import type { Scope } from '../contracts/scope.ts';
import type { EndpointSpec } from '../contracts/surface.ts';
import { createEngine } from '../engine/engine.ts';
import { createDnsResolver } from '../net/dns.ts';
import { createMasker } from '../policy/mask.ts';
import { createGateway } from '../sandbox/gateway/index.ts';
import { createLocalReserve } from '../sandbox/gateway/rate-limiter.ts';

const REQUESTS_PER_SECOND = 10_000;

/** Starts an engine in this process, behind the real gateway, for the application at the loopback `origin`. */
export async function startLocalEngine(
  origin: string,
  credentials: Credential[],
  onFinding: (finding: Finding) => void,
  {
    environment = 'production',
    onEndpoint,
  }: { environment?: Environment; onEndpoint?(endpoint: EndpointSpec): void } = {},
) {
  const verifiedOrigin = { origin, environment };
  const scope: Scope = {
    origins: [
      {
        ...verifiedOrigin,
        domainId: 'domain',
        requestsPerSecond: REQUESTS_PER_SECOND,
        headers: {},
        caCertificate: null,
      },
    ],
    supportOrigins: [],
    allowedCidrs: ['127.0.0.0/8'],
    rules: [],
    excluded: [],
    endpoints: [],
    allowedActions: [],
  };
  const reserve = createLocalReserve(REQUESTS_PER_SECOND);
  const ignore = async () => {};
  const gateway = createGateway({
    scope,
    getScope: async () => scope,
    credentials,
    resolver: createDnsResolver([]),
    servicePorts: [],
    limits: { maxRequests: 1_000_000, deadline: new Date(Date.now() + 3_600_000) },
    reserve: (_domainId, _rate, count) => reserve(count),
    writeStore: { resources: [], saveResource: ignore, discardResource: ignore, countAcceptedWrite: ignore },
    tokenStore: { updateTokens: (_refreshToken, update) => update(undefined) },
    onExchange: ignore,
    masker: createMasker(),
  });
  const host: HostApi = {
    send: gateway.send,
    getAccessToken: gateway.getAccessToken,
    finding: async ({ finding }) => onFinding(finding),
    endpoints: async (endpoints) => endpoints.forEach((endpoint) => void onEndpoint?.(endpoint)),
    updateResource: ignore,
    modification: ignore,
    log: ignore,
    secrets: ignore,
    createCallbackUrl: async () => '',
    findAdvisories: async () => ({ advisories: [], problem: 'There is no copy of the npm advisories' }),
    callbacks: async () => ({ problem: 'There is no callback listener' }),
  };
  const { api: engine, close } = createEngine(() => host);
  await engine.start({ origins: [verifiedOrigin], startUrls: [], supportOrigins: [], credentials });
  return { engine, [Symbol.asyncDispose]: async () => void (await Promise.all([close(), gateway.close()])) };
}
