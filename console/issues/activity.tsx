import { Group, Text } from '@mantine/core';
import { useState } from 'react';
import { issueRoutes } from '../../contracts/rest/issues.ts';
import type { RetestDetail } from '../../contracts/rest/retests.ts';
import { listWriteDetails } from '../../policy/describe-writes.ts';
import { useApiQuery } from '../client/hooks.ts';
import { PentestLink } from '../pentests/list.tsx';
import { buildAuditColumns } from '../ui/audit.tsx';
import { formatLabel } from '../ui/format.ts';
import { Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable, Pager } from '../ui/table.tsx';
import { RelativeTime, SecondaryText, StatusBadge } from '../ui/text.tsx';

export const RetestsPanel = ({ retests }: { retests: RetestDetail[] }) => (
  <Panel title="Retests">
    {!retests.length && (
      <Text c="dimmed">
        None yet. A retest checks for the vulnerability again, and closes the issue if it is fixed.
      </Text>
    )}
    {retests.map((retest) => (
      <div key={retest.id}>
        <Group justify="space-between">
          <Text fw={540}>
            <StatusBadge status={retest.status} />
          </Text>
          <SecondaryText>
            <RelativeTime time={retest.completedAt ?? retest.queuedAt} />
          </SecondaryText>
        </Group>
        <Text className="prose" size="xs" mt={4}>
          {retest.error ?? retest.evidence}
        </Text>
        {retest.confidence && <SecondaryText>{formatLabel(retest.confidence)} confidence</SecondaryText>}
        {retest.completedAt &&
          [...new Set(listWriteDetails(retest.writes))].map((line) => <SecondaryText key={line}>{line}</SecondaryText>)}
      </div>
    ))}
  </Panel>
);

const EVENT_LABELS: Record<string, string> = {
  'issue.created': 'Found',
  'issue.sighted': 'Found again',
  'issue.retest_queued': 'Retest requested',
};

const columns = buildAuditColumns(({ action, details: { pentestId, pentest, riskAcceptanceExpired } }) => (
  <>
    {riskAcceptanceExpired
      ? 'Risk acceptance expired'
      : (EVENT_LABELS[action] ?? formatLabel(action.replace('issue.', '')))}
    {typeof pentestId === 'string' && (
      <>
        {' '}
        in <PentestLink id={pentestId} label={String(pentest ?? 'a pentest')} className="link" />
      </>
    )}
  </>
));

export function IssueHistory({ issueId }: { issueId: string }) {
  const [offset, setOffset] = useState(0);
  const query = useApiQuery(
    issueRoutes.history,
    { params: { issueId }, query: { limit: 50, offset } },
    { keepPrevious: true },
  );
  return (
    <Panel flush>
      <QueryBoundary query={query}>
        {(page) => (
          <>
            <DataTable rows={page.entries} columns={columns} />
            <Pager {...page} onChange={setOffset} />
          </>
        )}
      </QueryBoundary>
    </Panel>
  );
}
