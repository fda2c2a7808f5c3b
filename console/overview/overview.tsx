import { Anchor, Group, NativeSelect, Progress, SimpleGrid, Skeleton, Text } from '@mantine/core';
import { Link } from '@tanstack/react-router';
import { Network } from 'lucide-react';
import { lazy, Suspense, useState } from 'react';
import { SEVERITIES } from '../../contracts/common.ts';
import { type Overview, overviewRoutes } from '../../contracts/rest/overview.ts';
import { pentestRoutes } from '../../contracts/rest/pentests.ts';
import { formatCount } from '../../lib/format-count.ts';
import { useApiQuery } from '../client/hooks.ts';
import { isRunActive, LaunchButton } from '../pentests/launch.tsx';
import { PentestLink } from '../pentests/list.tsx';
import { formatDurationLabel, formatLabel } from '../ui/format.ts';
import { EmptyState, PageLayout, Panel, QueryBoundary, StatCard } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { Notice, RelativeTime, SEVERITY_TONES, SecondaryText, SeverityTag } from '../ui/text.tsx';
import { GuidePage } from './guide.tsx';

// The chart library is large, and only this page needs it.
const TrendChart = lazy(() => import('./trend.tsx'));

function CoverageBar({ app: { endpoints, lastPentest: run } }: { app: Overview['coverage'][number] }) {
  if (!run) return <Text c="dimmed">Never tested</Text>;
  const { tested, complete, status } = run;
  // The run may have covered only a selection, or endpoints that have since been deleted.
  const total = Math.max(endpoints, run.total);
  const isComplete = complete && status === 'completed';
  return (
    <>
      <Progress
        aria-label="Targets tested"
        value={total && (100 * tested) / total}
        color={isComplete ? 'brand.5' : 'yellow.6'}
        size="sm"
        maw={260}
        mb={5}
      />
      <SecondaryText>
        {!isComplete && `${formatLabel(status === 'completed' ? 'incomplete' : status)}: `}
        {total ? `${tested} of ${total} tested` : 'nothing tested'}
      </SecondaryText>
    </>
  );
}

const CoveragePanel = ({ coverage }: Pick<Overview, 'coverage'>) => (
  <Panel flush title="Coverage" description="How much of each app its latest pentest tested.">
    <DataTable
      rows={coverage}
      getRowKey={(app) => app.applicationId}
      empty={<EmptyState icon={Network} title="No apps" />}
      columns={[
        {
          title: 'App',
          cell: (app) => (
            <>
              <Link className="row-link" to="/apps/$appId" params={{ appId: app.applicationId }}>
                {app.name}
              </Link>
              <SecondaryText>{formatCount(app.endpoints, 'endpoint')}</SecondaryText>
            </>
          ),
        },
        { title: 'Coverage', cell: (app) => <CoverageBar app={app} /> },
        {
          title: 'Latest pentest',
          desktopOnly: true,
          cell: ({ lastPentest: run }) =>
            run ? (
              <>
                <PentestLink {...run} />
                <SecondaryText>
                  <RelativeTime time={run.completedAt} />
                </SecondaryText>
              </>
            ) : (
              '–'
            ),
        },
        {
          title: 'Unresolved',
          fitContent: true,
          cell: (app) => (
            <Link className="row-link" to="/issues" search={{ applicationId: app.applicationId }}>
              {app.openIssues.toLocaleString('en')}
            </Link>
          ),
        },
      ]}
    />
  </Panel>
);

const TimeToFixPanel = ({ timeToFix: { fixed, medianSeconds, bySeverity } }: Pick<Overview, 'timeToFix'>) => (
  <Panel title="Time to fix">
    <div>
      <div className="stat-value">{medianSeconds === null ? '–' : formatDurationLabel(medianSeconds)}</div>
      <SecondaryText>
        {fixed ? `The median of ${formatCount(fixed, 'resolved issue')}` : 'No issue was resolved in this period'}
      </SecondaryText>
    </div>
    {SEVERITIES.map((severity) => (
      <Group key={severity} justify="space-between">
        <SeverityTag severity={severity} />
        {bySeverity[severity] === null ? '–' : formatDurationLabel(bySeverity[severity])}
      </Group>
    ))}
  </Panel>
);

const OverviewDashboard = ({ overview: { open, trend, timeToFix, coverage } }: { overview: Overview }) => (
  <>
    <SimpleGrid cols={{ base: 2, md: 4 }}>
      {SEVERITIES.map((severity) => (
        <Anchor
          key={severity}
          c="inherit"
          underline="never"
          renderRoot={(props) => <Link {...props} to="/issues" search={{ severity: [severity] }} />}
        >
          <StatCard
            label={
              <span className="state" data-tone={SEVERITY_TONES[severity]}>
                {formatLabel(severity)}
              </span>
            }
            note="unresolved"
          >
            {open.bySeverity[severity].toLocaleString('en')}
          </StatCard>
        </Anchor>
      ))}
    </SimpleGrid>
    <div className="columns" style={{ alignItems: 'stretch' }}>
      <Panel
        title="Unresolved issues"
        actions={
          <Text c="dimmed">
            {open.total.toLocaleString('en')} now, {open.inReview} in review
          </Text>
        }
      >
        <Suspense fallback={<Skeleton h={250} />}>
          <TrendChart trend={trend} />
        </Suspense>
      </Panel>
      <TimeToFixPanel timeToFix={timeToFix} />
    </div>
    <CoveragePanel coverage={coverage} />
  </>
);

export function OverviewPage() {
  const [days, setDays] = useState(30);
  const pentestsQuery = useApiQuery(pentestRoutes.list, {}, { pollWhile: (pentests) => pentests.some(isRunActive) });
  const overview = useApiQuery(overviewRoutes.get, { query: { days } }, { keepPrevious: true });
  const periodOptions = [7, 30, 90, 365].map((dayCount) => ({
    value: String(dayCount),
    label: `Last ${dayCount} days`,
  }));
  return (
    <QueryBoundary query={pentestsQuery}>
      {(pentests) =>
        !pentests.length ? (
          <GuidePage />
        ) : (
          <PageLayout
            title="Overview"
            description="The security status of your applications."
            actions={
              <>
                <NativeSelect
                  aria-label="Period"
                  data={periodOptions}
                  value={days}
                  onChange={({ target }) => setDays(Number(target.value))}
                />
                <LaunchButton />
              </>
            }
          >
            {pentests
              .filter(isRunActive)
              .slice(0, 3)
              .map((run) => (
                <Notice key={run.id} tone="blue">
                  <PentestLink {...run} className="link" /> is {run.status}.
                </Notice>
              ))}
            <QueryBoundary query={overview}>{(data) => <OverviewDashboard overview={data} />}</QueryBoundary>
          </PageLayout>
        )
      }
    </QueryBoundary>
  );
}
