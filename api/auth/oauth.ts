import { AsyncLocalStorage } from 'node:async_hooks';
import { cimd } from '@better-auth/cimd';
import { oauthProvider, verifyOAuthQueryParams } from '@better-auth/oauth-provider';
import { betterAuth } from 'better-auth';
import {
  auditConsent,
  getMcpResourceUrl,
  hashToken,
  sanitizeClientName,
} from '../../core/identity/accounts/mcp-connections.ts';
import { Membership } from '../../core/identity/members/model.ts';
import { getIntegrationGuardOptions } from '../../core/inventory/repositories/access.ts';
import type { Core } from '../../core/platform/core.ts';
import { createBadRequestError, requireFound } from '../../core/platform/errors.ts';
import { createHttpClient } from '../../net/client.ts';
import { buildBetterAuthOptions } from './better-auth-options.ts';

const NIL_MEMBERSHIP_ID = '00000000-0000-0000-0000-000000000000';
const MAX_CLIENT_METADATA_BYTES = 64 * 1024;

/** The URL of a client metadata document comes from an anonymous caller, so it is fetched through the SSRF guard. */
function createSsrfSafeFetch(core: Core) {
  return async (input: string | URL | Request, init?: RequestInit) => {
    const { url, headers, signal } = new Request(input, init);
    const client = createHttpClient(getIntegrationGuardOptions(core));
    const limits = { timeoutMs: 5000, maxBodyBytes: MAX_CLIENT_METADATA_BYTES, signal };
    const response = await client
      .request({ method: 'GET', url, headers: [...headers], ...limits })
      .finally(client.close);
    return new Response(response.status === 200 ? new Uint8Array(response.body) : null, response);
  };
}

/**
 * Creates the OAuth authorization server for `/mcp`. Tokens are opaque and stored hashed, so revocation takes effect
 * immediately.
 */
export function createOAuthService(core: Core) {
  const options = buildBetterAuthOptions(core);
  const consentPageUrl = `${core.config.publicUrl}/consent`;
  const selectedMembershipId = new AsyncLocalStorage<string>();

  const { api, handler } = betterAuth({
    ...options,
    plugins: [
      oauthProvider({
        loginPage: consentPageUrl,
        consentPage: consentPageUrl,
        scopes: ['read', 'write', 'offline_access'],
        resources: [getMcpResourceUrl(core)],
        enforcePerClientResources: false,
        grantTypes: ['authorization_code', 'refresh_token'],
        disableJwtPlugin: true,
        storeTokens: { hash: hashToken },
        // A client that lost the response may retry within this interval; any later reuse revokes the whole grant.
        refreshTokenReuseInterval: 30,
        allowDynamicClientRegistration: true,
        allowUnauthenticatedClientRegistration: true,
        clientRegistrationDefaultApplicationType: 'infer',
        // Outside `recordConsent` the reference id matches no stored consent, so every authorization prompts for a
        // workspace.
        postLogin: {
          page: consentPageUrl,
          shouldRedirect: () => false,
          consentReferenceId: () => selectedMembershipId.getStore() ?? NIL_MEMBERSHIP_ID,
        },
      }),
      cimd({ fetchClientMetadataResource: createSsrfSafeFetch(core), metadataProfile: 'mcp-2026-07-28' }),
    ],
  });

  async function verifyConsentQuery(signedQuery: string) {
    if (await verifyOAuthQueryParams(signedQuery, options.secret)) return new URLSearchParams(signedQuery);
    throw createBadRequestError('This request has expired or was altered. Reconnect from your MCP client');
  }

  return {
    handler,

    /** Returns the RFC 8414 metadata, without the endpoints that Assay does not serve. */
    async getServerMetadata() {
      const entries = Object.entries(await api.getOAuthServerConfig());
      return Object.fromEntries(entries.filter(([name]) => !/^(introspection|dpop|backchannel)_/.test(name)));
    },

    async previewConsent(signedQuery: string) {
      const query = await verifyConsentQuery(signedQuery);
      const client = await core.db('oauthClient').where('clientId', query.get('client_id')).first('name');
      const { protocol, host } = new URL(query.get('redirect_uri') ?? '');
      return {
        clientName: sanitizeClientName(requireFound(client, 'Client').name),
        redirectHost: /^https?:$/.test(protocol) ? host : `${protocol}//${host}`,
        canWrite: query.get('scope')?.split(' ').includes('write') ?? false,
      };
    },

    /** Omit `grant` to deny consent. Returns the redirect URL. */
    async recordConsent(headers: Headers, signedQuery: string, grant?: { userId: string; workspaceId: string }) {
      const clientId = (await verifyConsentQuery(signedQuery)).get('client_id') ?? '';
      const submitConsent = (accept: boolean) =>
        api.oauth2Consent({ headers, body: { accept, oauth_query: signedQuery } });
      if (!grant) return (await submitConsent(false)).url;
      const { id } = requireFound(
        await Membership.forWorkspace(core.db, grant.workspaceId).findOne(grant),
        'Membership',
      );
      const { url } = await selectedMembershipId.run(id, submitConsent, true);
      await auditConsent(core.db, id, clientId);
      return url;
    },
  };
}
