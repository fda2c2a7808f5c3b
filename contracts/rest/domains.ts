import { z } from 'zod';
import { Environment, Timestamp, Uuid } from '../common.ts';
import { ClientCertificate, Credential, CredentialPatch, Credentials, HeaderMap } from '../credentials.ts';
import { defineRoutes } from './route.ts';

export const DomainSettings = z.strictObject({
  environment: Environment.nullable().optional(),
  requestsPerSecond: z.number().min(0.1).max(100_000).nullable().optional(),
  pentestEnabled: z.boolean().optional(),
  credentials: Credentials.optional(),
  headers: HeaderMap.optional(),
  caCertificate: z.string().max(100_000).nullable().optional(),
  clientCertificate: ClientCertificate.nullable().optional().describe('For mutual TLS. Write-only'),
});
export type DomainSettings = z.infer<typeof DomainSettings>;

export const NewDomain = DomainSettings.extend({ url: z.string().trim().min(1).max(300) });
export type NewDomain = z.infer<typeof NewDomain>;

export const DomainView = z.object({
  id: Uuid,
  url: z.string(),
  verified: z.boolean(),
  verifiedAt: Timestamp.nullable(),
  verification: z.object({ name: z.string(), value: z.string() }),
  environment: Environment,
  /** False while `environment` is only the default. */
  environmentChosen: z.boolean(),
  requestsPerSecond: z.number(),
  pentestEnabled: z.boolean(),
  /** Credentials are write-only; this lists the roles that have them. */
  roles: z.array(z.object({ role: z.string(), type: z.string(), privileged: z.boolean() })),
  headerNames: z.array(z.string()),
  secretsUpdatedAt: Timestamp.nullable().describe('When the credentials, headers or client certificate last changed'),
  caCertificate: z.string().nullable(),
  clientCertificateSummary: z.object({ subject: z.string(), expiresAt: Timestamp }).nullable(),
  createdAt: Timestamp,
});
export type DomainView = z.infer<typeof DomainView>;

const singleDomainRoute = { path: '/domains/:domainId', params: z.object({ domainId: Uuid }) };
const singleCredentialRoute = {
  path: '/domains/:domainId/credentials/:role',
  params: singleDomainRoute.params.extend({ role: z.string() }),
  scope: 'write',
  response: DomainView,
} as const;

export const domainRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/domains',
    summary: 'List domains',
    scope: 'read',
    response: z.object({ domains: z.array(DomainView) }),
  },
  create: {
    method: 'post',
    path: '/domains',
    summary: 'Add a domain and get its TXT record; an existing domain is returned unchanged',
    scope: 'write',
    body: NewDomain,
    status: 201,
    response: DomainView,
  },
  get: { ...singleDomainRoute, method: 'get', summary: 'Get a domain', scope: 'read', response: DomainView },
  update: {
    ...singleDomainRoute,
    method: 'patch',
    summary: "Update a domain's settings or credentials",
    scope: 'write',
    body: DomainSettings,
    response: DomainView,
  },
  remove: {
    ...singleDomainRoute,
    method: 'delete',
    summary: 'Delete a domain and its credentials',
    scope: 'write',
    response: z.object({ success: z.boolean(), domainId: Uuid }),
  },
  addCredential: {
    ...singleDomainRoute,
    method: 'post',
    path: '/domains/:domainId/credentials',
    summary: "Add one role's credential",
    scope: 'write',
    body: Credential,
    status: 201,
    response: DomainView,
  },
  updateCredential: {
    ...singleCredentialRoute,
    method: 'patch',
    summary: "Update one role's credential; omitted fields are kept",
    body: CredentialPatch,
  },
  removeCredential: { ...singleCredentialRoute, method: 'delete', summary: "Delete one role's credential" },
  verify: {
    ...singleDomainRoute,
    method: 'post',
    path: '/domains/:domainId/verify',
    summary: 'Verify a domain by its DNS TXT record',
    scope: 'write',
    response: DomainView,
  },
});
