import { issueRoutes } from '../../contracts/rest/issues.ts';
import { changeIssue, changeIssues, deleteIssue } from '../../core/issues/change.ts';
import { streamIssueListCsv } from '../../core/issues/csv.ts';
import { getIssue } from '../../core/issues/issues.ts';
import { streamIssueListJson } from '../../core/issues/list.ts';
import { createManualIssue } from '../../core/issues/manual-issues.ts';
import { toIssueDetail, toIssueSummary } from '../../core/issues/views.ts';
import { listIssueHistory } from '../../core/reports/history.ts';
import { CSV_CONTENT_TYPE } from '../../lib/csv.ts';
import { implementRoutes } from '../implement-routes.ts';

export const issueHandlers = implementRoutes('Issues', issueRoutes, {
  list: async ({ core, actor, query: { format, ...filter } }) =>
    format === 'csv'
      ? { name: 'issues.csv', contentType: CSV_CONTENT_TYPE, body: await streamIssueListCsv(core, actor, filter) }
      : streamIssueListJson(core, actor, filter),
  create: async ({ core, actor, body }) =>
    toIssueDetail(core, actor.workspace, await createManualIssue(core, actor, body)),
  get: async ({ core, db, actor, workspaceId, params }) =>
    toIssueDetail(core, actor.workspace, await getIssue(db, workspaceId, params.issueId)),
  async update({ core, actor, params, body }) {
    const issue = toIssueDetail(core, actor.workspace, await changeIssue(core, actor, params.issueId, body));
    return { ...issue, success: true, issue };
  },
  async bulk({ core, db, actor, body: { issueIds, ...change } }) {
    const { issues, updated } = await db.transaction((trx) =>
      changeIssues(core, trx, actor, issueIds, { ...change, skipClosed: true }),
    );
    return { success: true, updated, issues: issues.map((issue) => toIssueSummary(core, actor.workspace, issue)) };
  },
  async remove({ core, actor, params }) {
    return { success: true, issueId: (await deleteIssue(core, actor, params.issueId)).id };
  },
  history: ({ db, workspaceId, params, query }) => listIssueHistory(db, workspaceId, params.issueId, query),
});
