import type { ToolAnnotations } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { CommentInput } from '../../contracts/rest/comments.ts';
import { ComparisonQuery } from '../../contracts/rest/comparison.ts';
import { FixParams } from '../../contracts/rest/fixes.ts';
import { IssueFilter, IssueParams, IssuePatch, ManualIssue } from '../../contracts/rest/issues.ts';
import { LaunchRequest, PentestParams } from '../../contracts/rest/pentests.ts';
import type { PageRequest } from '../../contracts/rest/route.ts';
import { changeIssue } from '../../core/issues/change.ts';
import { addComment, listComments } from '../../core/issues/comments.ts';
import { queryMatchingIssues } from '../../core/issues/filter.ts';
import { getFix, listFixes } from '../../core/issues/fixes/fixes.ts';
import { getIssue } from '../../core/issues/issues.ts';
import { createManualIssue } from '../../core/issues/manual-issues.ts';
import type { Issue } from '../../core/issues/model.ts';
import { SUMMARY_COLUMNS, toIssueDetail, toIssueSummary } from '../../core/issues/views.ts';
import type { Actor, Core } from '../../core/platform/core.ts';
import { fetchPage } from '../../core/platform/db/model.ts';
import { comparePentests } from '../../core/scans/comparison.ts';
import { launchPentest } from '../../core/scans/pentests/launch.ts';
import { describePentest, listPentests } from '../../core/scans/pentests/pentests.ts';
import { resumePentest } from '../../core/scans/pentests/resume.ts';
import { launchRetest, listRetests } from '../../core/scans/retests/retests.ts';
import { getTextPage, markUntrustedFields } from './untrusted.ts';

export interface McpTool<Input extends z.ZodObject = z.ZodObject> {
  title: string;
  description: string;
  scope: 'read' | 'write';
  hints?: ToolAnnotations;
  input: Input;
  run(core: Core, actor: Actor, input: z.output<Input>): Promise<object>;
}

const defineTool = <Input extends z.ZodObject>(definition: McpTool<Input>) => definition as McpTool;

const paginationFields = {
  limit: z.int().min(1).max(100).default(25),
  offset: z.int().min(0).max(1e9).default(0).describe('The `nextOffset` of the previous page'),
};

const getNextOffset = ({ limit, offset }: PageRequest, hasMore: boolean) => (hasMore ? offset + limit : null);

const paginateRows = (name: string, rows: object[], pageRequest: PageRequest) => ({
  [name]: rows.slice(pageRequest.offset, pageRequest.offset + pageRequest.limit).map(markUntrustedFields),
  nextOffset: getNextOffset(pageRequest, rows.length > pageRequest.offset + pageRequest.limit),
});

/** Omits `proof` and `observations`: `poc` and `evidence` carry the same information and are much smaller. */
const toMcpIssue = (core: Core, actor: Actor, issue: Issue) =>
  markUntrustedFields({ ...toIssueDetail(core, actor.workspace, issue), proof: undefined, observations: undefined });

const SENDS_TRAFFIC_HINTS = { destructiveHint: false, openWorldHint: true };
const LOCAL_INSERT_HINTS = { destructiveHint: false, openWorldHint: false };

export const mcpTools: Record<string, McpTool> = {
  list_pentests: defineTool({
    title: 'List pentests',
    description: "Lists the workspace's pentests, newest first.",
    scope: 'read',
    input: z.strictObject(paginationFields),
    run: async ({ db }, actor, pageRequest) =>
      paginateRows('pentests', await listPentests(db, actor.workspace.id), pageRequest),
  }),

  get_pentest: defineTool({
    title: 'Read a pentest',
    description:
      "Returns a pentest's status and coverage, with a page of what it did not test. A run is only clean if it completed, its coverage is complete and it has no issues. For its issues, call list_issues with scanId.",
    scope: 'read',
    input: z.strictObject({ ...PentestParams.shape, ...paginationFields }),
    async run(core, actor, { pentestId, ...pageRequest }) {
      const { coverage, suppressed, ...pentest } = await describePentest(core, actor.workspace, pentestId);
      const { notTested, ...counts } = coverage;
      return {
        ...markUntrustedFields({ ...pentest, suppressedCount: suppressed.length }),
        coverage: { ...counts, ...paginateRows('notTested', notTested, pageRequest) },
      };
    },
  }),

  compare_pentests: defineTool({
    title: 'Compare two pentests',
    description:
      'Lists the issues that are new, persisting, absent or not retested in a pentest, relative to a base pentest. Only retest_issue confirms that an absent issue is fixed.',
    scope: 'read',
    input: z.strictObject({ ...PentestParams.shape, ...ComparisonQuery.shape, ...paginationFields }),
    async run(core, { workspace }, { pentestId, baseId, ...pageRequest }) {
      const { baseId: resolvedBaseId, ...groups } = await comparePentests(core, workspace, pentestId, baseId);
      const pages = Object.entries(groups).map(([name, rows]) => [name, paginateRows('issues', rows, pageRequest)]);
      return { baseId: resolvedBaseId, ...Object.fromEntries(pages) };
    },
  }),

  launch_pentest: defineTool({
    title: 'Launch a pentest',
    description:
      "Queues a pentest of the workspace's verified applications. It sends test traffic to them and may cost a credit. Follow it with get_pentest.",
    scope: 'write',
    hints: SENDS_TRAFFIC_HINTS,
    input: LaunchRequest,
    run: async (core, actor, request) => markUntrustedFields(await launchPentest(core, actor, request)),
  }),

  resume_pentest: defineTool({
    title: 'Resume a pentest',
    description:
      'Queues a pentest of what an ended pentest left untested, if get_pentest shows it as resumable. The new pentest includes the results of both. It sends test traffic and may cost a credit.',
    scope: 'write',
    hints: SENDS_TRAFFIC_HINTS,
    input: z.strictObject(PentestParams.shape),
    run: async (core, actor, { pentestId }) => markUntrustedFields(await resumePentest(core, actor, pentestId)),
  }),

  list_issues: defineTool({
    title: 'List issues',
    description: 'Lists security issues, newest first. scanId limits the list to the issues detected by one pentest.',
    scope: 'read',
    input: z.strictObject({ ...IssueFilter.shape, ...paginationFields }),
    async run(core, actor, { limit, offset, status, severity, ...filter }) {
      const lists = { status: status && [status], severity: severity && [severity] };
      const query = queryMatchingIssues(core.db, actor, { ...filter, ...lists })
        .select(SUMMARY_COLUMNS)
        .orderBy('number', 'desc');
      const { rows, hasMore, ...pageRequest } = await fetchPage(query, { limit, offset });
      const issues = rows.map((issue) => markUntrustedFields(toIssueSummary(core, actor.workspace, issue)));
      return { issues, nextOffset: getNextOffset(pageRequest, hasMore) };
    },
  }),

  get_issue: defineTool({
    title: 'Read an issue',
    description:
      'Returns an issue, by id or VULN-n label: its evidence, proof of concept, code location and remediation.',
    scope: 'read',
    input: IssueParams.strict(),
    run: async (core, actor, { issueId }) =>
      toMcpIssue(core, actor, await getIssue(core.db, actor.workspace.id, issueId)),
  }),

  update_issue: defineTool({
    title: 'Update an issue',
    description:
      'Closes or reopens an issue, marks it as a false positive or a duplicate, or sets its assignee, due date or severity. To confirm a fix, prefer retest_issue, which closes the issue itself.',
    scope: 'write',
    hints: { destructiveHint: true, idempotentHint: true, openWorldHint: false },
    input: IssuePatch.extend(IssueParams.shape),
    run: async (core, actor, { issueId, ...patch }) =>
      toMcpIssue(core, actor, await changeIssue(core, actor, issueId, patch)),
  }),

  create_issue: defineTool({
    title: 'File a manual finding',
    description:
      'Files a vulnerability that was found outside a pentest. It has no recorded proof, so it cannot be retested.',
    scope: 'write',
    hints: LOCAL_INSERT_HINTS,
    input: ManualIssue,
    run: async (core, actor, input) => toMcpIssue(core, actor, await createManualIssue(core, actor, input)),
  }),

  list_comments: defineTool({
    title: 'List comments',
    description: "Lists an issue's comments, oldest first.",
    scope: 'read',
    input: z.strictObject({ ...IssueParams.shape, ...paginationFields }),
    run: async ({ db }, actor, { issueId, ...pageRequest }) =>
      paginateRows('comments', await listComments(db, actor.workspace.id, issueId), pageRequest),
  }),

  add_comment: defineTool({
    title: 'Comment on an issue',
    description: 'Adds a plain-text comment to an issue.',
    scope: 'write',
    hints: LOCAL_INSERT_HINTS,
    input: CommentInput.extend(IssueParams.shape),
    run: async (core, actor, { issueId, body }) => markUntrustedFields(await addComment(core, actor, issueId, body)),
  }),

  retest_issue: defineTool({
    title: 'Retest an issue',
    description: "Queues a replay of an issue's proof against the live application. Follow it with list_retests.",
    scope: 'write',
    hints: SENDS_TRAFFIC_HINTS,
    input: IssueParams.strict(),
    async run(core, actor, { issueId }) {
      const retest = await launchRetest(core, actor, issueId);
      return { issueId: retest.issueId, retestId: retest.id, status: retest.getStatus() };
    },
  }),

  list_retests: defineTool({
    title: 'List retests',
    description: "Lists an issue's retests and their verdicts, newest first.",
    scope: 'read',
    input: z.strictObject({ ...IssueParams.shape, ...paginationFields }),
    async run({ db }, actor, { issueId, ...pageRequest }) {
      const retests = await listRetests(db, actor.workspace.id, issueId);
      return paginateRows(
        'retests',
        retests.map((retest) => retest.toView()),
        pageRequest,
      );
    },
  }),

  list_fixes: defineTool({
    title: 'List fixes',
    description: 'Lists the code fixes that were proposed for an issue, newest first. get_fix returns the diff.',
    scope: 'read',
    input: z.strictObject({ ...IssueParams.shape, ...paginationFields }),
    async run({ db }, actor, { issueId, ...pageRequest }) {
      const fixes = await listFixes(db, actor.workspace.id, issueId);
      return paginateRows(
        'fixes',
        fixes.map((fix) => ({ ...fix.toView(), diff: undefined })),
        pageRequest,
      );
    },
  }),

  get_fix: defineTool({
    title: 'Read a fix',
    description:
      'Returns a fix with its explanation and unified diff. A long diff is paginated: concatenate the pages before applying it.',
    scope: 'read',
    input: z.strictObject({ ...FixParams.shape, offset: paginationFields.offset }),
    async run({ db }, actor, { fixId, offset }) {
      const fix = (await getFix(db, actor.workspace.id, fixId)).toView();
      const diff = getTextPage(fix.diff, offset);
      const hasMore = offset + diff.length < fix.diff.length;
      return {
        ...markUntrustedFields({ ...fix, diff }),
        nextOffset: getNextOffset({ offset, limit: diff.length }, hasMore),
      };
    },
  }),
};
