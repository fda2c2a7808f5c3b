import { z } from 'zod';
import { HeaderList, HttpMethod } from './common.ts';
import type { CreatedResource } from './resources.ts';

/** One whole HTTP request from the sandbox. */
export const GatewayRequest = z.object({
  method: HttpMethod,
  /** Absolute. The path and query leave exactly as written. */
  url: z.string(),
  headers: HeaderList,
  /** Base64. */
  body: z.string().optional(),
  /** Makes it a WebSocket exchange: the handshake, these messages, and then `body`, if any, as the last message. */
  websocket: z.object({ precedingMessages: z.array(z.string().max(100_000)).max(10) }).optional(),
  /** The role whose session the headers carry; null for an anonymous request. */
  role: z.string().nullable(),
  /** The purpose of the request. The gateway validates this claim before it applies a less strict policy. */
  purpose: z.enum(['discover', 'sign-in', 'check', 'browser', 'snapshot']),
  /** The text of the link or button that leads here, if any. */
  label: z.string().optional(),
  /** The target whose log records the exchange. */
  targetId: z.string().optional(),
  /** Send the request on a new connection. */
  fresh: z.boolean().optional(),
  /** The pages that list what this request may create. They are stored with the resource, for the clean-up. */
  listUrls: z.array(z.string().max(2000)).max(10).optional(),
  /** The `id` of the created resource that this URL is expected to show. */
  readsBack: z.string().optional(),
  /** The `id` of the resource whose creating request overwrote existing data, which this request writes back. */
  restores: z.string().optional(),
});
export type GatewayRequest = z.infer<typeof GatewayRequest>;

export type PolicyDenialRule =
  /** Not one of the run's verified origins, or an IP address that is not allowed. */
  | 'scope'
  /** The domain's environment allows no such write. */
  | 'write-policy'
  /** The app's `disallowedActions`, or an endpoint excluded from scans. */
  | 'disallowed'
  /** An unsafe action: signs out, resets, deletes, changes credentials, pays or sends messages. */
  | 'guarded'
  /** The run's request or time budget is exhausted. */
  | 'budget';

export interface Certificate {
  subject: string;
  issuer: string;
  validTo: string;
  protocol: string | null;
}

export type GatewayResponse =
  | {
      outcome: 'reply';
      status: number;
      /** Names are in lower case. */
      headers: HeaderList;
      /** Base64, with any content encoding undone. */
      body: string;
      truncated: boolean;
      /** The replies of a WebSocket exchange, as they were received. */
      messages?: string[];
      /** The target's response time, excluding the wait for the rate limiter. */
      timeMs: number;
      certificate?: Certificate;
      /** Set when the server is not on loopback. */
      remote?: boolean;
      /** The resource that the request created or read back. */
      resource?: CreatedResource;
    }
  | {
      outcome: 'refused';
      rule: PolicyDenialRule;
      reason: string;
      /** Whether leaving this request out makes the run's coverage incomplete. */
      incomplete: boolean;
    }
  | { outcome: 'error'; code: 'timeout' | 'unreachable' | 'tls' | 'invalid'; reason: string };
