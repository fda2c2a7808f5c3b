import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { DisplayName, defineRoutes, KeyScope } from './route.ts';

export const NewApiKey = z.strictObject({
  name: DisplayName,
  /** Defaults to the caller's scopes, and must be a subset of them. */
  scopes: z.array(KeyScope).min(1).max(20).optional(),
});
export type NewApiKey = z.infer<typeof NewApiKey>;

const KeyUser = z.object({ id: Uuid, name: z.string(), email: z.string() }).nullable();

export const ApiKeyView = z.object({
  id: Uuid,
  name: z.string(),
  prefix: z.string(),
  scopes: z.array(KeyScope),
  effectiveScopes: z
    .array(KeyScope)
    .describe('The scopes that the current role of its adopter, or else creator, allows'),
  suspended: z.boolean().describe('True once its adopter, or else creator, has left the workspace'),
  createdBy: KeyUser.describe('Null for an operator key. A key that another key created has the user of that key'),
  adoptedBy: KeyUser,
  createdAt: Timestamp,
  lastUsedAt: Timestamp.nullable().describe('Accurate to one minute'),
  revokedAt: Timestamp.nullable(),
});
export type ApiKeyView = z.infer<typeof ApiKeyView>;

export const apiKeyRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/api-keys',
    summary: 'List the API keys that are not revoked',
    scope: 'read',
    response: z.object({ apiKeys: z.array(ApiKeyView) }),
  },
  create: {
    method: 'post',
    path: '/api-keys',
    summary: 'Create an API key; its value is returned only once',
    scope: 'write',
    body: NewApiKey,
    status: 201,
    response: ApiKeyView.extend({ key: z.string() }),
  },
  adopt: {
    method: 'post',
    path: '/api-keys/:keyId/adopt',
    summary: "Bind an API key to your own membership, so that it outlives its creator's",
    scope: 'write',
    needs: 'owner',
    params: z.object({ keyId: Uuid }),
    response: ApiKeyView,
  },
  revoke: {
    method: 'delete',
    path: '/api-keys/:keyId',
    summary: 'Revoke an API key immediately',
    scope: 'write',
    params: z.object({ keyId: Uuid }),
    response: ApiKeyView.extend({ success: z.boolean() }),
  },
});
