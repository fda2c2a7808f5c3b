import { auditRoutes } from '../../contracts/rest/audit.ts';
import { readAuditLog } from '../../core/platform/audit.ts';
import { implementRoutes } from '../implement-routes.ts';

export const auditLogHandlers = implementRoutes('Audit log', auditRoutes, {
  list: ({ db, workspaceId, query }) => readAuditLog(db, workspaceId, query),
});
