import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { Confidence } from '../finding.ts';
import { Writes } from '../writes.ts';
import { AppParams } from './apps.ts';
import { IssueParams } from './issues.ts';
import { defineRoutes } from './route.ts';

export const RetestStatus = z.enum(['queued', 'in-progress', 'fixed', 'still-vulnerable', 'error']);
export type RetestStatus = z.infer<typeof RetestStatus>;

export const RetestView = z.object({
  id: Uuid,
  issueId: Uuid,
  status: RetestStatus,
  stillExists: z.boolean().nullable(),
  confidence: Confidence.nullable(),
  evidence: z.string().nullable(),
  recommendation: z.string().nullable(),
  error: z.string().nullable(),
  queuedAt: Timestamp,
  startedAt: Timestamp.nullable(),
  completedAt: Timestamp.nullable(),
});
export type RetestView = z.infer<typeof RetestView>;

export const RetestDetail = RetestView.extend({ writes: Writes });
export type RetestDetail = z.infer<typeof RetestDetail>;

export const retestRoutes = defineRoutes({
  launch: {
    method: 'post',
    path: '/issues/:issueId/retest',
    summary: 'Queue a retest; the issue is closed if the vulnerability is fixed',
    scope: 'write',
    params: IssueParams,
    status: 201,
    /** `sessionId` is the id of the retest record. */
    response: z.object({ issueId: Uuid, sessionId: Uuid, status: z.literal('queued'), message: z.string() }),
  },
  launchForApp: {
    method: 'post',
    path: '/apps/:appId/retests',
    summary: "Queue a retest of each of an app's unresolved issues",
    scope: 'write',
    params: AppParams,
    status: 201,
    response: z.object({
      retests: z.array(z.object({ issueId: Uuid, sessionId: Uuid })),
      skipped: z.array(z.object({ issueId: Uuid, reason: z.string() })),
    }),
  },
  list: {
    method: 'get',
    path: '/issues/:issueId/retests',
    summary: "List an issue's retests, newest first",
    scope: 'read',
    params: IssueParams,
    response: z.array(RetestDetail),
  },
});
