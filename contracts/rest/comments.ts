import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { AuditEntry } from './audit.ts';
import { IssueParams, RequiredText } from './issues.ts';
import { defineRoutes } from './route.ts';

export const CommentView = z.object({
  id: Uuid,
  issueId: Uuid,
  author: AuditEntry.shape.actor,
  body: z.string().describe('Plain text'),
  createdAt: Timestamp,
});
export type CommentView = z.infer<typeof CommentView>;

export const CommentInput = z.strictObject({ body: RequiredText });

const commentsRoute = { path: '/issues/:issueId/comments', params: IssueParams };

export const commentRoutes = defineRoutes({
  list: {
    ...commentsRoute,
    method: 'get',
    summary: "List an issue's comments, oldest first",
    scope: 'read',
    response: z.array(CommentView),
  },
  create: {
    ...commentsRoute,
    method: 'post',
    summary: 'Comment on an issue',
    scope: 'write',
    body: CommentInput,
    status: 201,
    response: CommentView,
  },
});
