import type { Environment } from '../../contracts/common.ts';
import type { ClientCertificate, Credential } from '../../contracts/credentials.ts';
import type { IssuedTokens } from '../../contracts/oauth2.ts';
import type { CreatedResource } from '../../contracts/resources.ts';
import type { Scope } from '../../contracts/scope.ts';
import { createDnsResolver } from '../../net/dns.ts';
import { createMasker } from '../../policy/mask.ts';
import { parseDisallowedActions } from '../../policy/unsafe-actions.ts';
import { createGateway, type ExchangeEntry, type GatewayOptions } from '../../sandbox/gateway/index.ts';
import { createLocalReserve } from '../../sandbox/gateway/rate-limiter.ts';

export interface GatewaySetup
  extends Partial<Pick<Scope, 'supportOrigins' | 'allowedActions' | 'excluded' | 'endpoints' | 'allowedCidrs'>> {
  /** A loopback origin, which counts as verified. */
  origin: string;
  extraOrigins?: string[];
  /** `staging` unless given; null is an environment that was never chosen. */
  environment?: Environment | null;
  credentials?: Credential[];
  disallowedActions?: string;
  headers?: Record<string, string>;
  caCertificate?: string;
  clientCertificate?: ClientCertificate;
  requestsPerSecond?: number;
  maxRequests?: number;
  deadline?: Date;
  /** What an earlier sandbox of the run stored. */
  resources?: CreatedResource[];
  overrides?: Partial<GatewayOptions>;
}

/**
 * Opens the real gateway in front of a loopback fixture, and collects its exchanges and created resources in arrays.
 */
export function openTestGateway(setup: GatewaySetup) {
  const { environment = 'staging', requestsPerSecond = 10_000, credentials = [] } = setup;
  const exchanges: ExchangeEntry[] = [];
  /** Every stored resource by its id. */
  const resources = new Map<string, CreatedResource>();
  const writeCounts = { accepted: 0 };
  const storedTokens = new Map<string, IssuedTokens>();
  const masker = createMasker();
  const reserve = createLocalReserve(requestsPerSecond);
  const deadline = setup.deadline ?? new Date(Date.now() + 10 * 60_000);
  const scope: Scope = {
    origins: [setup.origin, ...(setup.extraOrigins ?? [])].map((origin) => ({
      origin,
      domainId: 'domain',
      environment,
      requestsPerSecond,
      headers: setup.headers ?? {},
      caCertificate: setup.caCertificate ?? null,
      clientCertificate: setup.clientCertificate,
    })),
    supportOrigins: setup.supportOrigins ?? [],
    allowedCidrs: setup.allowedCidrs ?? ['127.0.0.0/8'],
    rules: parseDisallowedActions(setup.disallowedActions).rules,
    excluded: setup.excluded ?? [],
    endpoints: setup.endpoints ?? [],
    allowedActions: setup.allowedActions ?? [],
  };
  const gateway = createGateway({
    scope,
    getScope: async () => scope,
    credentials,
    resolver: createDnsResolver([]),
    servicePorts: [],
    limits: { maxRequests: setup.maxRequests ?? 1_000_000, deadline },
    reserve: (_domainId, _rate, count) => reserve(count),
    writeStore: {
      resources: setup.resources ?? [],
      saveResource: async (resource) => resources.set(resource.id, structuredClone(resource)),
      discardResource: async (id) => resources.delete(id),
      countAcceptedWrite: () => writeCounts.accepted++,
    },
    tokenStore: {
      async updateTokens(refreshToken, update) {
        const tokens = await update(storedTokens.get(refreshToken));
        storedTokens.set(refreshToken, tokens);
        return tokens;
      },
    },
    onExchange: (entry) => exchanges.push(entry),
    masker,
    ...setup.overrides,
  });
  return { gateway, scope, deadline, masker, exchanges, resources, writeCounts };
}
