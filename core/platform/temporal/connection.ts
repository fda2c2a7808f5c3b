import { readFileSync } from 'node:fs';
import { z } from 'zod';

export const TemporalEnvironment = z.object({
  TEMPORAL_TLS: z.stringbool().optional(),
  TEMPORAL_API_KEY: z.string().trim().optional(),
  TEMPORAL_TLS_SERVER_NAME: z.string().optional(),
  TEMPORAL_TLS_SERVER_CA_CERT_PATH: z.string().optional(),
  TEMPORAL_TLS_CLIENT_CERT_PATH: z.string().optional(),
  TEMPORAL_TLS_CLIENT_KEY_PATH: z.string().optional(),
});

/** The connection options that the client and the worker share. A key or a certificate turns TLS on. */
export function readTemporalAccess(env: z.infer<typeof TemporalEnvironment>) {
  const readPemFile = (name: `TEMPORAL_TLS_${'SERVER_CA_CERT' | 'CLIENT_CERT' | 'CLIENT_KEY'}_PATH`) => {
    try {
      return env[name] === undefined ? undefined : readFileSync(env[name]);
    } catch (error) {
      throw new Error(`Cannot read ${name} (${(error as NodeJS.ErrnoException).code})`);
    }
  };
  const [crt, key] = [readPemFile('TEMPORAL_TLS_CLIENT_CERT_PATH'), readPemFile('TEMPORAL_TLS_CLIENT_KEY_PATH')];
  if (!crt !== !key)
    throw new Error('Set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, or neither');
  const tls = {
    serverNameOverride: env.TEMPORAL_TLS_SERVER_NAME,
    serverRootCACertificate: readPemFile('TEMPORAL_TLS_SERVER_CA_CERT_PATH'),
    clientCertPair: crt && key && { crt, key },
  };
  const apiKey = env.TEMPORAL_API_KEY;
  return { apiKey, tls: (env.TEMPORAL_TLS ?? [apiKey, ...Object.values(tls)].some(Boolean)) && tls };
}
