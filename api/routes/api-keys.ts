import { apiKeyRoutes } from '../../contracts/rest/api-keys.ts';
import { adoptApiKey, issueApiKey, listApiKeys, revokeApiKey } from '../../core/identity/api-keys/api-keys.ts';
import { implementRoutes } from '../implement-routes.ts';

export const apiKeyHandlers = implementRoutes('API keys', apiKeyRoutes, {
  list: async ({ db, workspaceId }) => ({ apiKeys: await listApiKeys(db, workspaceId) }),
  create: ({ core, actor, body }) => issueApiKey(core, actor, body),
  adopt: ({ core, actor, params }) => adoptApiKey(core, actor, params.keyId),
  revoke: async ({ core, actor, params }) => ({ ...(await revokeApiKey(core, actor, params.keyId)), success: true }),
});
