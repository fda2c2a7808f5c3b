import { domainRoutes } from '../../contracts/rest/domains.ts';
import { addCredential, deleteCredential, updateCredential } from '../../core/inventory/domains/credentials.ts';
import {
  createDomain,
  deleteDomain,
  getDomain,
  listDomains,
  updateDomain,
} from '../../core/inventory/domains/domains.ts';
import { DnsLookupError, verifyDomain } from '../../core/inventory/domains/verification.ts';
import { createUnprocessableError } from '../../core/platform/errors.ts';
import { implementRoutes } from '../implement-routes.ts';

export const domainHandlers = implementRoutes('Domains', domainRoutes, {
  list: async ({ db, workspaceId }) => ({ domains: (await listDomains(db, workspaceId)).map((row) => row.toView()) }),
  create: async ({ core, actor, body }) => (await createDomain(core, actor, body)).toView(),
  get: async ({ db, workspaceId, params }) => (await getDomain(db, workspaceId, params.domainId)).toView(),
  update: async ({ core, actor, params, body }) => (await updateDomain(core, actor, params.domainId, body)).toView(),
  async remove({ core, actor, params: { domainId } }) {
    await deleteDomain(core, actor, domainId);
    return { success: true, domainId };
  },
  addCredential: async ({ core, actor, params, body }) =>
    (await addCredential(core, actor, params.domainId, body)).toView(),
  updateCredential: async ({ core, actor, params, body }) =>
    (await updateCredential(core, actor, params.domainId, params.role, body)).toView(),
  removeCredential: async ({ core, actor, params }) =>
    (await deleteCredential(core, actor, params.domainId, params.role)).toView(),
  async verify({ core, db, actor, workspaceId, params }) {
    try {
      return (await verifyDomain(core, await getDomain(db, workspaceId, params.domainId), actor)).toView();
    } catch (error) {
      throw error instanceof DnsLookupError ? createUnprocessableError(error.message) : error;
    }
  },
});
