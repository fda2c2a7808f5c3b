import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import express from 'express';
import Provider from 'oidc-provider';
import { createMemoryAdapter } from 'oidc-provider/lib/adapters/memory_adapter.js';

const CLIENT_ID = 'assay';
/** Has characters that Basic authentication must form-encode. */
const CLIENT_SECRET = 'se+cr/et:%=';

const generateJwk = () => ({
  ...generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' }),
  kid: '1',
});

/** Runs oidc-provider, a certified OpenID provider. Its login page signs in the user with `state.userClaims`. */
export async function startOidcProvider() {
  const state = { userClaims: undefined, isDown: false };
  const publishedKey = generateJwk();
  const app = express();
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  const issuer = `http://127.0.0.1:${server.address().port}`;
  let provider;

  /**
   * Registers Assay as a client. `idTokenClaims` are in the ID token as well as at the UserInfo endpoint. With
   * `forgesSignature`, ID tokens are signed with a key that is not published.
   */
  function configure(
    serviceOrigin: string,
    { authMethod = 'client_secret_basic', idTokenClaims = [], forgesSignature = false } = {},
  ) {
    provider = new Provider(issuer, {
      clients: [
        {
          client_id: CLIENT_ID,
          client_secret: CLIENT_SECRET,
          redirect_uris: [`${serviceOrigin}/auth/callback/oidc`],
          token_endpoint_auth_method: authMethod,
        },
      ],
      adapter: createMemoryAdapter(),
      clientAuthMethods: [authMethod],
      pkce: { required: () => true },
      jwks: { keys: [forgesSignature ? generateJwk() : publishedKey] },
      cookies: { keys: [randomUUID()] },
      claims: { openid: ['sub', ...idTokenClaims], email: ['email', 'email_verified'], profile: ['name'] },
      features: { devInteractions: { enabled: false } },
      ttl: Object.fromEntries(['AccessToken', 'Grant', 'IdToken', 'Interaction', 'Session'].map((name) => [name, 600])),
      findAccount: (_context, accountId) => ({ accountId, claims: () => state.userClaims }),
    });
  }

  app.use((_request, response, next) => (state.isDown ? response.sendStatus(503) : next()));
  app.get('/jwks', (_request, response) => {
    const { kty, n, e, kid } = publishedKey;
    response.json({ keys: [{ kty, n, e, kid }] });
  });
  app.get('/interaction/:id', async (request, response) => {
    const { params } = await provider.interactionDetails(request, response);
    const accountId = state.userClaims.sub;
    const grant = new provider.Grant({ accountId, clientId: CLIENT_ID });
    grant.addOIDCScope(params.scope);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  });
  app.use((request, response) => provider.callback()(request, response));

  const env = {
    SERVICE_OIDC_ISSUER: issuer,
    SERVICE_OIDC_CLIENT_ID: CLIENT_ID,
    SERVICE_OIDC_CLIENT_SECRET: CLIENT_SECRET,
  };
  return { issuer, state, env, configure, close: () => server.close().closeAllConnections() };
}
