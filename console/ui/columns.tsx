import { Box, Group } from '@mantine/core';
import { Link } from '@tanstack/react-router';
import { type IssueSummary, MANUAL_CHECK_ID } from '../../contracts/rest/issues.ts';
import type { IssueRow } from '../../contracts/rest/search.ts';
import { isUnresolved } from '../../policy/verdict.ts';
import type { TableColumn } from './table.tsx';
import { Mono, RelativeTime, SecondaryText, SeverityTag, StatusBadge, Tag } from './text.tsx';

export const IssueStatusBadge = ({ issue: { status, closedDisposition } }: { issue: IssueSummary }) => (
  <StatusBadge status={status === 'closed' ? (closedDisposition ?? 'resolved') : status} />
);

export const OverdueTag = ({ issue }: { issue: IssueSummary }) =>
  isUnresolved(issue) && issue.dueAt && Date.parse(issue.dueAt) < Date.now() && <Tag tone="red">Overdue</Tag>;

function formatIssueLocation({ method, endpoint, location, checkId }: IssueRow) {
  if (endpoint) return `${method} ${endpoint}`;
  return location ?? (checkId === MANUAL_CHECK_ID ? 'Manual finding' : 'Whole site');
}

export const issueColumns: TableColumn<IssueRow>[] = [
  {
    title: 'Severity',
    fitContent: true,
    desktopOnly: true,
    cell: (issue) => <SeverityTag severity={issue.severity} />,
  },
  {
    title: 'Issue',
    cell: (issue) => (
      <>
        <Link className="row-link" to="/issues/$issueId" params={{ issueId: issue.issueLabel }} data-issue={issue.id}>
          {issue.name}
        </Link>
        <SecondaryText>
          {issue.issueLabel} · <Mono>{formatIssueLocation(issue)}</Mono>
          {issue.applicationName && (
            <Box component="span" visibleFrom="md">
              {' '}
              · {issue.applicationName}
            </Box>
          )}
        </SecondaryText>
        <Group hiddenFrom="md" gap="sm" mt={6} fz="xs">
          <SeverityTag severity={issue.severity} />
          <IssueStatusBadge issue={issue} />
          <OverdueTag issue={issue} />
        </Group>
      </>
    ),
  },
  { title: 'Status', fitContent: true, desktopOnly: true, cell: (issue) => <IssueStatusBadge issue={issue} /> },
  {
    title: 'First seen',
    fitContent: true,
    desktopOnly: true,
    cell: (issue) => <RelativeTime time={issue.createdAt} />,
  },
  {
    title: 'Due',
    fitContent: true,
    desktopOnly: true,
    cell: (issue) => (
      <Group gap={6} wrap="nowrap">
        <RelativeTime time={isUnresolved(issue) ? issue.dueAt : null} />
        <OverdueTag issue={issue} />
      </Group>
    ),
  },
];
