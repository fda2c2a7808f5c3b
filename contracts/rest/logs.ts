import { z } from 'zod';
import { LogLevel, LogRole, Timestamp, Uuid } from '../common.ts';
import { IssueParams } from './issues.ts';
import { PentestParams } from './pentests.ts';
import { clampToMax, createLimitSchema, defineRoutes, queryBoolean } from './route.ts';

export const LogEntry = z.object({
  id: Uuid,
  createdAt: Timestamp,
  level: LogLevel,
  role: LogRole,
  message: z.string(),
  metadata: z.record(z.string(), z.unknown()).nullable(),
});
export type LogEntry = z.infer<typeof LogEntry>;

const filterFields = { level: LogLevel.optional(), role: LogRole.optional() };

export const LogQuery = z.object({
  ...filterFields,
  limit: createLimitSchema(100, 500),
  /** The `cursor` of an earlier response. Selects the entries after it. */
  after: z
    .string()
    .regex(/^\d{1,15}$/, 'must be the cursor of an earlier response')
    .optional(),
  /** Selects the last entries instead of the first. */
  tail: queryBoolean.optional(),
});
export type LogQuery = z.infer<typeof LogQuery>;

export const LogSearch = z.strictObject({
  query: z.string().min(1).max(500),
  ...filterFields,
  contextLines: clampToMax(20, z.int().min(0)).default(3),
  /** `limit` and `offset` paginate the matches. */
  limit: clampToMax(100, z.int().min(1)).default(100),
  offset: z.int().min(0).default(0),
});
export type LogSearch = z.infer<typeof LogSearch>;

const listRoute = { method: 'get', scope: 'read', query: LogQuery } as const;
const logPageFields = { totalLogs: z.int(), returnedLogs: z.int(), cursor: z.string(), logs: z.array(LogEntry) };

const searchRoute = { method: 'post', scope: 'read', body: LogSearch } as const;
const searchResultFields = {
  query: z.string(),
  totalMatches: z.int(),
  contextLines: z.int(),
  /** `matchIndex` is the entry's zero-based index among the entries that pass the filter. */
  matches: z.array(z.object({ matchIndex: z.int(), entries: z.array(LogEntry.extend({ isMatch: z.boolean() })) })),
};

const TargetParams = z.object({ targetId: Uuid });

export const logRoutes = defineRoutes({
  ofTarget: {
    ...listRoute,
    path: '/targets/:targetId/logs',
    summary: "Read a target's log",
    params: TargetParams,
    response: z.object({ targetId: Uuid, ...logPageFields }),
  },
  searchTarget: {
    ...searchRoute,
    path: '/targets/:targetId/logs/search',
    summary: "Search a target's log",
    params: TargetParams,
    response: z.object({ targetId: Uuid, ...searchResultFields }),
  },
  ofIssue: {
    ...listRoute,
    path: '/issues/:issueId/logs',
    summary: 'Read the log of the target where an issue was last detected',
    params: IssueParams,
    response: z.object({ issueId: Uuid, ...logPageFields }),
  },
  searchIssue: {
    ...searchRoute,
    path: '/issues/:issueId/logs/search',
    summary: "Search an issue's log",
    params: IssueParams,
    response: z.object({ issueId: Uuid, ...searchResultFields }),
  },
  ofPentest: {
    ...listRoute,
    path: '/pentests/:pentestId/logs',
    summary: "Read or follow a pentest's whole log",
    params: PentestParams,
    response: z.object({ pentestId: Uuid, ...logPageFields }),
  },
  searchPentest: {
    ...searchRoute,
    path: '/pentests/:pentestId/logs/search',
    summary: "Search a pentest's whole log",
    params: PentestParams,
    response: z.object({ pentestId: Uuid, ...searchResultFields }),
  },
  ofRetest: {
    ...listRoute,
    path: '/retests/:retestId/logs',
    summary: "Read a retest's log",
    params: z.object({ retestId: Uuid }),
    response: z.object({ retestId: Uuid, ...logPageFields }),
  },
});
