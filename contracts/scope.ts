import { z } from 'zod';
import type { Environment } from './common.ts';
import type { ClientCertificate } from './credentials.ts';
import type { Effect } from './effect.ts';

/** A prohibition that the gateway enforces, derived from an app's `disallowedActions`. */
export const ActionRule = z.object({
  /** Null for every method. */
  methods: z.array(z.string()).nullable(),
  /** A glob, or null for every path. */
  path: z.string().nullable(),
  /** The sentence of `disallowedActions` from which the rule was parsed. */
  source: z.string(),
});
export type ActionRule = z.infer<typeof ActionRule>;

export interface VerifiedOrigin {
  origin: string;
  /** The key of the rate limit, which all of a domain's hosts and runs share. */
  domainId: string;
  /**
   * Null when the owner never chose one: it is treated as production, and a skipped write leaves coverage incomplete.
   */
  environment: Environment | null;
  requestsPerSecond: number;
  /** Added to every request. */
  headers: Record<string, string>;
  caCertificate: string | null;
  clientCertificate?: ClientCertificate | null;
  /** Lets this one origin be on loopback, for `assay scan`. */
  loopback?: boolean;
}

/** The origins and actions that one sandbox is allowed. */
export interface Scope {
  origins: VerifiedOrigin[];
  supportOrigins: string[];
  /** Non-public ranges that the origins may resolve to. */
  allowedCidrs: string[];
  rules: ActionRule[];
  /** Endpoints that the owner excluded from scans; `path` is a template. */
  excluded: { origin: string; method: string; path: string }[];
  /** The app's known endpoints, each with the effect that the owner set, if any; `path` is a template. */
  endpoints: { origin: string; method: string; path: string; effect: Effect | null }[];
  /** `METHOD /path` globs that may be sent although they are classified as unsafe actions. */
  allowedActions: string[];
}
