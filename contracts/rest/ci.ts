import { z } from 'zod';
import { Severity, Timestamp, Uuid } from '../common.ts';
import { Coverage } from '../coverage.ts';
import { IssueDetail } from './issues.ts';
import { LaunchResponse, PentestDetail, PentestProgress, ScanLevel } from './pentests.ts';
import { BranchName } from './repositories.ts';
import { clampToMax, createQueryIntSchema, defineRoutes } from './route.ts';

const createShaSchema = (pattern: RegExp, error: string) => z.string().trim().toLowerCase().regex(pattern, error);

export const TestType = z.enum(['endpoint-selection', 'custom']);
export type TestType = z.infer<typeof TestType>;

const REPO_ID_ERROR = "must be the repository's number on its host, or its UUID on Bitbucket or Azure DevOps";

export const DispatchRequest = z.strictObject({
  repoId: z
    .union([z.int().min(0), z.string().regex(/^(\d{1,19}|\{?[\da-fA-F-]{36}\}?)$/, REPO_ID_ERROR)], REPO_ID_ERROR)
    .nullish(),
  repositoryId: Uuid.nullish(),
  /** Defaults to the head of the target branch. */
  commitSha: createShaSchema(/^[0-9a-f]{4,40}$/, 'must be a commit SHA').nullish(),
  baseSha: createShaSchema(/^[0-9a-f]{40}$/, 'must be a 40-character commit SHA').nullish(),
  testType: TestType.nullish(),
  branch: z.string().min(1).max(255).nullish(),
  /** Defaults to `full`. */
  scanLevel: ScanLevel.nullish(),
  /** A verified domain, or a host under a verified wildcard. */
  targetUrl: z.string().trim().min(1).max(2000).nullish(),
  /** Limits the run to one app, and identifies the app that a preview deployment belongs to. */
  applicationId: Uuid.nullish(),
  /** Without `baseSha`, the commit is compared with its merge base on the target branch. */
  pullRequest: z.strictObject({ number: z.int32().min(1), branch: BranchName, targetBranch: BranchName }).nullish(),
  /** Ignored. */
  projectId: z.union([z.string(), z.number()]).nullish(),
});
export type DispatchRequest = z.infer<typeof DispatchRequest>;

export const CiIssue = IssueDetail.pick({
  id: true,
  issueLabel: true,
  name: true,
  severity: true,
  status: true,
  cwe: true,
  method: true,
  endpoint: true,
  location: true,
  startLineNumber: true,
  introducedBy: true,
  url: true,
}).extend({
  /** First detected at this commit, or on this pull request's branch. */
  isNew: z.boolean(),
  /** Not detected by this run, but still unresolved from an earlier one. */
  carried: z.boolean(),
});
export type CiIssue = z.infer<typeof CiIssue>;

export const CiStatus = z.object({
  scanId: Uuid,
  label: z.string(),
  status: z.enum(['queued', 'running', 'completed', 'failed']),
  phase: PentestDetail.shape.phase,
  startedAt: Timestamp.nullable(),
  completedAt: Timestamp.nullable(),
  errorMessage: z.string().nullable(),
  /** The counts and the list include unresolved issues only. */
  issuesCount: z.int(),
  issueCountsBySeverity: z.record(Severity, z.int()),
  issues: z.array(CiIssue),
  progress: z.object({ completedEndpoints: z.int(), totalEndpoints: z.int() }),
  traffic: PentestProgress,
  reportReady: z.boolean(),
  skipped: z.boolean(),
  coverage: Coverage,
  commitSha: z.string().nullable(),
  /** The base commit of the diff; null if no diff was computed. */
  baseSha: z.string().nullable(),
  /** One sentence that explains how the run's scope was selected. */
  scope: z.string().nullable(),
  url: z.string(),
});
export type CiStatus = z.infer<typeof CiStatus>;

const scanStatusRoute = { method: 'get', scope: 'ci', params: z.object({ scanId: Uuid }) } as const;

export const ciRoutes = defineRoutes({
  dispatch: {
    method: 'post',
    path: '/ci/dispatch',
    summary: 'Queue a pentest of what a commit changed',
    scope: 'ci',
    body: DispatchRequest,
    status: 201,
    response: LaunchResponse,
  },
  status: {
    ...scanStatusRoute,
    path: '/ci/status/:scanId',
    summary: "Get a run's progress and unresolved issues",
    /** Long polling: the response is delayed until the run ends, for at most `wait` seconds. */
    query: z.object({ wait: clampToMax(30, createQueryIntSchema(0)).prefault(0) }),
    response: CiStatus,
  },
  sarif: {
    ...scanStatusRoute,
    path: '/ci/status/:scanId/sarif',
    summary: "Download a finished run's SARIF report",
    response: 'file',
  },
});
