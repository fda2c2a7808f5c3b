import { Client, StreamableHTTPClientTransport, UnauthorizedError } from '@modelcontextprotocol/client';
import { expectSuccess } from '../../support/service.ts';

export const TEST_REDIRECT_URI = 'http://127.0.0.1:41800/callback';

/** Requests an authorization URL as a browser would, and returns the query string of the consent page. */
export async function getConsentQuery(url) {
  const consentUrl = new URL((await fetch(url, { redirect: 'manual' })).headers.get('location'));
  expect(consentUrl.pathname).toBe('/consent');
  return consentUrl.search.slice(1);
}

/** Connects the official MCP client through discovery, registration and consent as `user`. */
export async function connectMcpClient(
  service,
  user,
  workspaceId,
  { mode = 'auto', provider: providerOverrides = {} } = {},
) {
  const oauthState = {};
  const createSetter = (name) => (value) => void Object.assign(oauthState, { [name]: value });
  const authProvider = {
    redirectUrl: TEST_REDIRECT_URI,
    clientMetadata: {
      client_name: 'Test assistant',
      redirect_uris: [TEST_REDIRECT_URI],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'none',
    },
    state: () => 'some-state',
    clientInformation: () => oauthState.client,
    saveClientInformation: createSetter('client'),
    tokens: () => oauthState.tokens,
    saveTokens: createSetter('tokens'),
    codeVerifier: () => oauthState.verifier,
    saveCodeVerifier: createSetter('verifier'),
    discoveryState: () => oauthState.discovery,
    saveDiscoveryState: createSetter('discovery'),
    redirectToAuthorization: createSetter('authorizationUrl'),
    ...providerOverrides,
  };
  const createTransport = () => new StreamableHTTPClientTransport(new URL('/mcp', service.origin), { authProvider });
  const createClient = () => new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });

  const initialTransport = createTransport();
  await expect(createClient().connect(initialTransport)).rejects.toThrow(UnauthorizedError);
  const request = await getConsentQuery(oauthState.authorizationUrl);
  const preview = await expectSuccess(user.api.post('/account/consent/preview', { request }));
  const { url } = await expectSuccess(user.api.post('/account/consent', { request, accept: true, workspaceId }));
  await initialTransport.finishAuth(new URL(url).searchParams);

  const client = createClient();
  await client.connect(createTransport());
  const callToolRaw = (name, input = {}) => client.callTool({ name, arguments: input });
  async function call(name, input = {}) {
    const result = await callToolRaw(name, input);
    if (result.isError) throw new Error(result.content[0].text);
    expect(JSON.parse(result.content[0].text)).toEqual(result.structuredContent);
    return result.structuredContent;
  }
  return { client, oauthState, preview, callToolRaw, call };
}
