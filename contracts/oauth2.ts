import { z } from 'zod';
import type { Credential } from './credentials.ts';

export type OAuth2Credential = Extract<Credential, { type: 'oauth2' }>;

export const AccessTokenRequest = z.object({
  role: z.string(),
  /** A token that the application no longer accepts, and that must not be returned again. */
  rejectedToken: z.string().optional(),
});
export type AccessTokenRequest = z.infer<typeof AccessTokenRequest>;

export interface AccessToken {
  accessToken: string;
  /** When to replace it, in milliseconds since the epoch; null if its lifetime is unknown. */
  renewAt: number | null;
}

export type AccessTokenResult = AccessToken | { reason: string; isPermanent: boolean };

export interface IssuedTokens extends AccessToken {
  /** The refresh token for the next request. */
  refreshToken?: string;
  /** A hash of the settings, such as `scope`, with which `accessToken` was requested. */
  requestDigest: string;
}

/** Keeps the tokens that succeed a configured refresh token. */
export interface TokenStore {
  /** Stores the result of `update`. Calls for one `configuredRefreshToken` run in sequence, across all workers. */
  updateTokens(
    configuredRefreshToken: string,
    update: (stored: IssuedTokens | undefined) => Promise<IssuedTokens>,
  ): Promise<IssuedTokens>;
}
