import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';
import { createMemoryAdapter } from 'oidc-provider/lib/adapters/memory_adapter.js';

const CLIENT_ID = 'scanner';
/** Has characters that Basic authentication must form-encode. */
const CLIENT_SECRET = 'se+cr/et:%=4821';

const signingKey = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ format: 'jwk' });

/** Runs oidc-provider. It rotates refresh tokens, and revokes the grant when one is used twice. */
export async function startOAuthServer({ authMethod = 'client_secret_basic', lifetimeSeconds = 600 } = {}) {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  const isPublic = authMethod === 'none';
  const provider = new Provider(origin, {
    clients: [
      {
        client_id: CLIENT_ID,
        client_secret: CLIENT_SECRET,
        grant_types: ['authorization_code', 'refresh_token', 'client_credentials'],
        redirect_uris: ['https://app.example/callback'],
        token_endpoint_auth_method: authMethod,
        id_token_signed_response_alg: 'ES256',
      },
    ],
    adapter: createMemoryAdapter(),
    clientAuthMethods: [authMethod],
    scopes: ['offline_access', 'api'],
    jwks: { keys: [signingKey] },
    cookies: { keys: [randomUUID()] },
    features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false } },
    rotateRefreshToken: true,
    clockTolerance: 0,
    ttl: { AccessToken: lifetimeSeconds, ClientCredentials: lifetimeSeconds, Grant: 600, RefreshToken: 600 },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  });
  const requestLines: string[] = [];
  const issuedTokens: string[] = [];
  provider.on('grant.success', ({ body }) => issuedTokens.push(body.access_token));
  server.on('request', ({ method, url }) => requestLines.push(`${method} ${url}`));
  server.on('request', provider.callback());

  const findAccessToken = async (value = '') =>
    (await provider.AccessToken.find(value)) ?? provider.ClientCredentials.find(value);

  return {
    origin,
    requestLines,
    issuedTokens,
    findAccessToken,
    credential: {
      role: 'service',
      type: 'oauth2',
      tokenUrl: `${origin}/token`,
      clientId: CLIENT_ID,
      ...(!isPublic && { clientSecret: CLIENT_SECRET }),
      scope: 'api',
    },
    /** Returns the refresh token that an authorization by `accountId` would have given. */
    async issueRefreshToken(accountId: string) {
      const grant = new provider.Grant({ accountId, clientId: CLIENT_ID });
      grant.addOIDCScope('offline_access api');
      const client = await provider.Client.find(CLIENT_ID);
      const fields = { accountId, client, grantId: await grant.save(), gty: 'authorization_code' };
      return new provider.RefreshToken({ ...fields, scope: 'offline_access api' }).save();
    },
    close: () => server.close().closeAllConnections(),
  };
}
