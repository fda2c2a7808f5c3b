import { resolve } from 'node:path';
import { z } from 'zod';
import { formatZodError } from '../../lib/errors.ts';
import { getDefaultDataDirectory } from '../../lib/paths.ts';
import { ModelEnvironment, parseModelSettings } from './settings.ts';
import { readTemporalAccess, TemporalEnvironment } from './temporal/connection.ts';

const createListSchema = <Item extends z.ZodType<string, string>>(item: Item) =>
  z
    .string()
    .transform((text) => text.split(/[\s,]+/).filter(Boolean))
    .pipe(z.array(item))
    .default([]);

const Cidrs = createListSchema(z.union([z.cidrv4(), z.cidrv6()], 'must be a list of ranges such as 10.0.0.0/8'));

const Days = z.union(
  [z.stringbool({ truthy: [], falsy: ['off'] }), z.coerce.number().int().min(1).max(36_500)],
  'must be a number of days, or off',
);

const Environment = z.object({
  HOST: z.string().default('127.0.0.1'),
  PORT: z.coerce.number().int().min(0).max(65_535).default(3000),
  SERVICE_PUBLIC_URL: z.url({ protocol: /^https?$/ }).optional(),
  SERVICE_DATA_DIR: z.string().optional(),
  SERVICE_LOG_LEVEL: z.enum(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
  SERVICE_API_REQUESTS_PER_MINUTE: z.coerce.number().int().min(1).default(30_000),
  SERVICE_METRICS_HOST: z.string().default('127.0.0.1'),
  SERVICE_METRICS_PORT: z.coerce.number().int().min(0).max(65_535).optional(),
  SERVICE_LOG_RETENTION_DAYS: Days.default(90),
  SERVICE_UPLOAD_RETENTION_DAYS: Days.default(false),
  DATABASE_URL: z.string().optional(),
  TEMPORAL_ADDRESS: z.string().optional(),
  TEMPORAL_NAMESPACE: z.string().default('default'),
  TEMPORAL_TASK_QUEUE: z.string().default('assay'),
  ...TemporalEnvironment.shape,
  SERVICE_MASTER_KEY: z.string().min(32, 'must be at least 32 characters; try: openssl rand -base64 32').optional(),
  SERVICE_SANDBOX: z.enum(['auto', 'docker', 'bubblewrap']).default('auto'),
  SERVICE_MAX_SANDBOXES: z.coerce.number().int().min(1).default(8),
  SERVICE_MAX_RUNS_PER_WORKSPACE: z.coerce.number().int().min(1).default(3),
  SERVICE_DNS_SERVERS: createListSchema(z.string()),
  SERVICE_TARGET_ALLOWED_CIDRS: Cidrs,
  SERVICE_OUTBOUND_PROXY: z
    .url({ protocol: /^http$/, error: 'must be the URL of an HTTP proxy, such as http://proxy.example.com:3128' })
    .optional(),
  SERVICE_CALLBACK_URL: z
    .url({ protocol: /^https?$/ })
    .regex(/^[\w.:/[\]-]+$/, 'must be a plain URL, with no query or credentials')
    .optional(),
  SERVICE_ADVISORIES_URL: z
    .union([z.literal('off'), z.url({ protocol: /^https?$/ })], 'must be a URL or off')
    .default('https://osv-vulnerabilities.storage.googleapis.com'),
  SERVICE_WEBHOOK_ALLOWED_CIDRS: Cidrs,
  SERVICE_WEBHOOK_RETRY_SECONDS: z.coerce.number().positive().max(86_400).default(300),
  SERVICE_INTEGRATION_ALLOWED_CIDRS: Cidrs,
  SERVICE_TRUSTED_PROXIES: Cidrs,
  ...ModelEnvironment.shape,
  SERVICE_OIDC_ISSUER: z.url({ protocol: /^https?$/ }).optional(),
  SERVICE_OIDC_CLIENT_ID: z.string().optional(),
  SERVICE_OIDC_CLIENT_SECRET: z.string().optional(),
  SERVICE_OIDC_NAME: z.string().default('single sign-on'),
});

function parseOidcSettings(env: z.infer<typeof Environment>) {
  const { SERVICE_OIDC_ISSUER: issuer, SERVICE_OIDC_CLIENT_ID: clientId } = env;
  if (!issuer && !clientId) return undefined;
  if (!issuer || !clientId) throw new Error('Set both SERVICE_OIDC_ISSUER and SERVICE_OIDC_CLIENT_ID, or neither');
  return { issuer, clientId, clientSecret: env.SERVICE_OIDC_CLIENT_SECRET, name: env.SERVICE_OIDC_NAME };
}

/** Parses the operator's settings. An empty variable counts as unset. */
export function readSettings(variables: Record<string, string | undefined>) {
  const parsed = Environment.safeParse(Object.fromEntries(Object.entries(variables).filter(([, value]) => value)));
  if (!parsed.success) throw new Error(`Invalid setting ${formatZodError(parsed.error)}`);
  const env = parsed.data;
  return {
    host: env.HOST,
    port: env.PORT,
    publicUrl: env.SERVICE_PUBLIC_URL?.replace(/\/+$/, ''),
    dataDir: resolve(env.SERVICE_DATA_DIR ?? getDefaultDataDirectory()),
    logLevel: env.SERVICE_LOG_LEVEL,
    apiRequestsPerMinute: env.SERVICE_API_REQUESTS_PER_MINUTE,
    metricsHost: env.SERVICE_METRICS_HOST,
    metricsPort: env.SERVICE_METRICS_PORT,
    logRetentionDays: Number(env.SERVICE_LOG_RETENTION_DAYS) || undefined,
    uploadRetentionDays: Number(env.SERVICE_UPLOAD_RETENTION_DAYS) || undefined,
    databaseUrl: env.DATABASE_URL,
    temporalAddress: env.TEMPORAL_ADDRESS,
    temporalNamespace: env.TEMPORAL_NAMESPACE,
    temporalAccess: env.DATABASE_URL && env.TEMPORAL_ADDRESS ? readTemporalAccess(env) : undefined,
    taskQueue: env.TEMPORAL_TASK_QUEUE,
    masterKey: env.SERVICE_MASTER_KEY,
    sandbox: env.SERVICE_SANDBOX,
    maxRunsPerWorkspace: env.SERVICE_MAX_RUNS_PER_WORKSPACE,
    maxSandboxes: env.SERVICE_MAX_SANDBOXES,
    dnsServers: env.SERVICE_DNS_SERVERS,
    advisoriesUrl: env.SERVICE_ADVISORIES_URL === 'off' ? undefined : env.SERVICE_ADVISORIES_URL.replace(/\/+$/, ''),
    targetAllowedCidrs: env.SERVICE_TARGET_ALLOWED_CIDRS,
    outboundProxyUrl: env.SERVICE_OUTBOUND_PROXY,
    callbackUrl: env.SERVICE_CALLBACK_URL?.replace(/\/+$/, ''),
    webhookAllowedCidrs: env.SERVICE_WEBHOOK_ALLOWED_CIDRS,
    webhookRetrySeconds: env.SERVICE_WEBHOOK_RETRY_SECONDS,
    integrationAllowedCidrs: env.SERVICE_INTEGRATION_ALLOWED_CIDRS,
    trustedProxies: env.SERVICE_TRUSTED_PROXIES,
    oidc: parseOidcSettings(env),
    model: parseModelSettings(env),
  };
}
export type Settings = ReturnType<typeof readSettings>;

/** The settings, plus the values that are known only after startup. */
export interface Config extends Settings {
  publicUrl: string;
  databaseUrl: string;
  temporalAddress: string;
  masterKey: string;
  temporalUiUrl?: string;
  /** Ports of this host that belong to Assay and are never a target. */
  ownPorts: number[];
  /** The one loopback origin of `assay scan`, and the responder that publishes its TXT record. */
  localTarget?: { origin: string; dnsServer: string };
}
