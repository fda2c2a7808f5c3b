import { IssueStatus } from '../../contracts/rest/issues.ts';
import type { IssueRow, IssueSearch } from '../../contracts/rest/search.ts';
import type { WorkspaceRef } from '../../contracts/rest/workspaces.ts';
import { UNRESOLVED_STATUSES } from '../../policy/verdict.ts';
import { App } from '../inventory/apps/model.ts';
import type { Actor, Core } from '../platform/core.ts';
import { fetchPage } from '../platform/db/model.ts';
import { queryMatchingIssues, SEVERITY_RANK_SQL } from './filter.ts';
import { Issue } from './model.ts';
import { SUMMARY_COLUMNS, toIssueSummary } from './views.ts';

export const ISSUE_ORDER_SQL = {
  severity: `${SEVERITY_RANK_SQL}, number desc`,
  newest: 'number desc',
  due: 'due_at, number',
};

export const ROW_COLUMNS = [
  ...SUMMARY_COLUMNS,
  'name',
  'checkId',
  'cwe',
  'method',
  'path',
  'applicationId',
  'createdAt',
  'updatedAt',
];

/** Converts issues that were read with `ROW_COLUMNS`. */
export async function toIssueRows(core: Core, workspace: WorkspaceRef, issues: Issue[]): Promise<IssueRow[]> {
  const apps = await App.forWorkspace(core.db, workspace.id)
    .findByIds([...new Set(issues.flatMap((issue) => issue.applicationId ?? []))])
    .select('id', 'name');
  const appNames = new Map<string | null, string>(apps.map(({ id, name }) => [id, name]));
  return issues.map((issue) => {
    const { name, checkId, cwe, method, path: endpoint, applicationId, createdAt, updatedAt } = issue;
    const applicationName = appNames.get(applicationId) ?? null;
    const extraFields = { name, checkId, cwe, method, endpoint, applicationId, applicationName, createdAt, updatedAt };
    return { ...toIssueSummary(core, workspace, issue), ...extraFields };
  });
}

/** Returns one page of issues without a total, because a count query would grow with the workspace. */
export async function searchIssues(core: Core, actor: Actor, search: IssueSearch) {
  const { status, sort = search.overdue ? 'due' : 'severity', limit, offset, ...filter } = search;
  const order = ISSUE_ORDER_SQL[sort];
  const matching = queryMatchingIssues(core.db, actor, filter).select(ROW_COLUMNS).orderByRaw(order);

  // Each status is read in index order and the few rows are merged, however rare that status is.
  const needsStatusPrefix = sort === 'due' || filter.assigneeId;
  const defaultStatuses = filter.overdue ? UNRESOLVED_STATUSES : needsStatusPrefix ? IssueStatus.options : [];
  const statusQueries = [...new Set(status?.length ? status : defaultStatuses)].map((issueStatus) =>
    matching
      .clone()
      .where({ status: issueStatus })
      .limit(offset + limit + 1)
      .toKnexQuery(),
  );
  const buildMergedQuery = () =>
    Issue.query(core.db).from(core.db.unionAll(statusQueries, true).as('issues')).orderByRaw(order);
  const { rows, ...pagination } = await fetchPage(statusQueries.length ? buildMergedQuery() : matching, {
    limit,
    offset,
  });
  return { issues: await toIssueRows(core, actor.workspace, rows), query: filter.q ?? '', ...pagination };
}
