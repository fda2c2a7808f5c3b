import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { createPageQueryFields, DisplayName, defineRoutes, pageFields } from './route.ts';

export const AuditEntry = z.object({
  id: Uuid,
  createdAt: Timestamp,
  actor: z.object({ kind: z.string(), id: Uuid.nullable(), name: z.string().nullable() }),
  /** `subject.verb`, such as `issue.status_changed`. */
  action: z.string(),
  subject: z.object({ type: z.string(), id: z.string(), name: z.string().nullable() }),
  /** For an update, `changes` maps each changed field to `{from, to}`. */
  details: z.record(z.string(), z.unknown()),
});
export type AuditEntry = z.infer<typeof AuditEntry>;

export const AuditQuery = z.object({
  action: DisplayName.optional(),
  subjectType: DisplayName.optional(),
  subjectId: DisplayName.optional(),
  actorId: Uuid.optional(),
  ...createPageQueryFields(100),
});
export type AuditQuery = z.infer<typeof AuditQuery>;

export const AuditPage = z.object({ entries: z.array(AuditEntry), ...pageFields });

export const auditRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/audit-log',
    summary: 'List audit log entries, newest first',
    scope: 'read',
    query: AuditQuery,
    response: AuditPage,
  },
});
