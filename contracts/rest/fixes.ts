import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { IssueParams } from './issues.ts';
import { defineRoutes } from './route.ts';

export const FixView = z.object({
  id: Uuid,
  issueId: Uuid,
  title: z.string(),
  filePath: z.string(),
  /** A unified diff for `git apply` at the repository root. */
  diff: z.string(),
  explanation: z.string(),
  origin: z.enum(['rule', 'model']),
  /** The repository may have been disconnected since. */
  repositoryId: Uuid.nullable(),
  /** The latest commit at which the diff passed validation. */
  commitSha: z.string().nullable(),
  pullRequestUrl: z.string().nullable(),
  createdAt: Timestamp,
});
export type FixView = z.infer<typeof FixView>;

export const FixParams = z.object({ fixId: Uuid });

export const fixRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/issues/:issueId/fixes',
    summary: "List an issue's fixes, newest first",
    scope: 'read',
    params: IssueParams,
    response: z.array(FixView),
  },
  get: {
    method: 'get',
    path: '/fixes/:fixId',
    summary: 'Get a fix',
    scope: 'read',
    params: FixParams,
    response: FixView,
  },
});
