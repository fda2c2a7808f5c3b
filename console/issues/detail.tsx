import { Button, Group, Stack, Tabs, Text } from '@mantine/core';
import { Link, useNavigate, useParams } from '@tanstack/react-router';
import { RotateCw, Trash2 } from 'lucide-react';
import { useEffect } from 'react';
import { appRoutes } from '../../contracts/rest/apps.ts';
import { type IssueDetail, issueRoutes, MANUAL_CHECK_ID } from '../../contracts/rest/issues.ts';
import { type RetestView, retestRoutes } from '../../contracts/rest/retests.ts';
import { useApiQuery } from '../client/hooks.ts';
import { SuppressionNotice } from '../knowledge/suppression-notice.tsx';
import { LogViewer } from '../pentests/logs.tsx';
import { ActionButton } from '../ui/actions.tsx';
import { IssueStatusBadge, OverdueTag } from '../ui/columns.tsx';
import { formatLabel } from '../ui/format.ts';
import { PageLayout, Panel, QueryBoundary } from '../ui/layout.tsx';
import {
  CopyableText,
  DescriptionList,
  ExternalLink,
  Mono,
  Notice,
  RelativeTime,
  SecondaryText,
  SeverityTag,
} from '../ui/text.tsx';
import { IssueHistory, RetestsPanel } from './activity.tsx';
import { CommentsPanel } from './comments.tsx';
import { DuplicatesPanel, OriginalIssueLink } from './duplicates.tsx';
import { FixPanels } from './fixes.tsx';
import { useLastIssueFilters } from './last-filters.ts';
import { ProofPanel } from './proof.tsx';
import { TicketsPanel } from './tickets.tsx';
import { buildTriageShortcuts, TriageButtons, useKeyboardShortcuts, useTriage } from './triage.tsx';
import { TriagePanel } from './triage-panel.tsx';

const hasActiveRetest = (retests: RetestView[]) => retests.some(({ completedAt }) => !completedAt);

function IssueMetadataPanel({ issue }: { issue: IssueDetail }) {
  const { applicationId: appId, cwe, cvss, introducedBy: blame, pentestId } = issue;
  const app = useApiQuery(appRoutes.get, appId ? { params: { appId } } : null).data;
  return (
    <Panel title="Details">
      <DescriptionList
        items={{
          App: app && (
            <Link className="link" to="/apps/$appId" params={{ appId: app.id }}>
              {app.name}
            </Link>
          ),
          Origin: issue.origin,
          Endpoint: issue.endpoint && (
            <Mono>
              {issue.method} {issue.endpoint}
            </Mono>
          ),
          Parameter: issue.parameter && <Mono>{issue.parameter}</Mono>,
          Code: issue.location && <Mono>{[issue.location, issue.lineRange].filter(Boolean).join(':')}</Mono>,
          Branch: issue.branch,
          Commit: blame && (
            <>
              <Mono>{blame.commit.slice(0, 10)}</Mono>
              <SecondaryText>{blame.author}</SecondaryText>
            </>
          ),
          CWE: cwe && (
            <ExternalLink url={`https://cwe.mitre.org/data/definitions/${cwe.replace(/\D/g, '')}.html`}>
              {cwe}
            </ExternalLink>
          ),
          CVSS: cvss && (
            <>
              {cvss.score.toFixed(1)}
              <SecondaryText>
                <Mono>{cvss.vector}</Mono>
              </SecondaryText>
            </>
          ),
          Check: <Mono>{issue.checkId}</Mono>,
          'First seen': pentestId ? (
            <Link className="link" to="/pentests/$pentestId" params={{ pentestId }}>
              <RelativeTime time={issue.createdAt} />
            </Link>
          ) : (
            <RelativeTime time={issue.createdAt} />
          ),
        }}
      />
    </Panel>
  );
}

const CLOSED_METHOD_LABELS = { manual: 'manually', retest: 'by a retest', api: 'through the API', mcp: 'through MCP' };

function ResolutionNotice({ issue }: { issue: IssueDetail }) {
  if (!issue.closedAt) return null;
  const title =
    issue.status === 'closed'
      ? `Closed as ${formatLabel(issue.closedDisposition ?? 'resolved').toLowerCase()}`
      : 'Marked as a false positive';
  const closedBy =
    issue.closedVia && issue.status === 'closed'
      ? `through ${formatLabel(issue.closedVia)}`
      : CLOSED_METHOD_LABELS[issue.closedMethod ?? 'manual'];
  return (
    <Notice tone={issue.closedDisposition === 'resolved' ? 'green' : 'gray'} title={title}>
      <RelativeTime time={issue.closedAt} />, {closedBy}.{' '}
      {issue.duplicateOf && <OriginalIssueLink issueId={issue.duplicateOf} />}
      <Text className="prose">
        {[issue.closedReason ?? issue.userFlaggedFalsePositiveReason, issue.closedComments].filter(Boolean).join('\n')}
      </Text>
    </Notice>
  );
}

function IssueDetails({ issue, refetchIssue }: { issue: IssueDetail; refetchIssue: () => void }) {
  const params = { issueId: issue.id };
  const navigate = useNavigate();
  const triage = useTriage();
  const [listFilters] = useLastIssueFilters();
  const isManual = issue.checkId === MANUAL_CHECK_ID;
  const retests = useApiQuery(retestRoutes.list, { params }, { pollWhile: hasActiveRetest });
  // A retest that ends between the two requests is never polled, and may have changed the status.
  const hasLaterRetest = retests.data?.some(({ completedAt }) => completedAt && completedAt > issue.updatedAt);
  useEffect(() => {
    if (hasLaterRetest) refetchIssue();
  }, [hasLaterRetest, refetchIssue]);
  useKeyboardShortcuts(buildTriageShortcuts(triage, () => [issue]));
  return (
    <PageLayout
      title={issue.name}
      breadcrumb={
        <>
          <Link className="link" to="/issues" search={listFilters}>
            Issues
          </Link>{' '}
          / {issue.issueLabel}
        </>
      }
      description={
        <Group gap="sm">
          <SeverityTag severity={issue.severity} />
          <IssueStatusBadge issue={issue} />
          <OverdueTag issue={issue} />
        </Group>
      }
      actions={
        <>
          <TriageButtons issues={[issue]} triage={triage} />
          {hasActiveRetest(retests.data ?? []) ? (
            <Button disabled>Retesting…</Button>
          ) : (
            !isManual && (
              <ActionButton
                variant="filled"
                icon={RotateCw}
                label="Retest"
                route={retestRoutes.launch}
                input={{ params }}
              />
            )
          )}
          <ActionButton
            compact
            icon={Trash2}
            label="Delete issue"
            route={issueRoutes.remove}
            input={{ params }}
            successMessage={`${issue.issueLabel} was deleted`}
            onDone={() => navigate({ to: '/issues', search: listFilters })}
            confirmMessage={`${issue.issueLabel} is deleted permanently, and its duplicates are reopened. To keep its record, close it instead.`}
          />
        </>
      }
    >
      <ResolutionNotice issue={issue} />
      <SuppressionNotice issueId={issue.id} />
      <Tabs defaultValue="finding" keepMounted={false}>
        <Tabs.List mb="md">
          <Tabs.Tab value="finding">Finding</Tabs.Tab>
          <Tabs.Tab value="history">History</Tabs.Tab>
          {!isManual && <Tabs.Tab value="log">Log</Tabs.Tab>}
        </Tabs.List>
        <Tabs.Panel value="finding" className="columns">
          <Stack>
            <Panel title="Description">
              <Text className="prose">{issue.description}</Text>
            </Panel>
            {!isManual && <ProofPanel issue={issue} />}
            {isManual && issue.poc && (
              <Panel title="Proof">
                <CopyableText label="Proof of concept" text={issue.poc} />
              </Panel>
            )}
            {issue.remediation && (
              <Panel title="Remediation">
                <Text className="prose">{issue.remediation}</Text>
              </Panel>
            )}
            <FixPanels issue={issue} />
            <CommentsPanel issueId={issue.id} />
          </Stack>
          <Stack>
            <TriagePanel issue={issue} />
            <IssueMetadataPanel issue={issue} />
            <DuplicatesPanel issueId={issue.id} />
            {!isManual && (
              <QueryBoundary query={retests}>{(retestList) => <RetestsPanel retests={retestList} />}</QueryBoundary>
            )}
            <TicketsPanel issueId={issue.id} />
          </Stack>
        </Tabs.Panel>
        <Tabs.Panel value="history">
          <IssueHistory issueId={issue.id} />
        </Tabs.Panel>
        <Tabs.Panel value="log">
          <LogViewer source={params} />
        </Tabs.Panel>
      </Tabs>
    </PageLayout>
  );
}

export function IssuePage() {
  const params = useParams({ from: '/issues/$issueId' });
  const query = useApiQuery(issueRoutes.get, { params });
  return (
    <QueryBoundary query={query}>
      {(issue) => <IssueDetails key={issue.id} issue={issue} refetchIssue={query.refetch} />}
    </QueryBoundary>
  );
}
