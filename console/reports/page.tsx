import { NativeSelect, SimpleGrid } from '@mantine/core';
import { useForm } from '@mantine/form';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { SEVERITIES } from '../../contracts/common.ts';
import type { PeriodReport } from '../../contracts/report.ts';
import { type PeriodReportFormat, reportRoutes } from '../../contracts/rest/reports.ts';
import { formatCount } from '../../lib/format-count.ts';
import { useAppOptions } from '../client/app-queries.ts';
import { useApi } from '../client/hooks.ts';
import { DateInput } from '../ui/date-input.tsx';
import { PageLayout, Panel, QueryBoundary, StatCard } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { Notice, SeverityTag } from '../ui/text.tsx';
import { FORMAT_LABELS, ReportDownloadMenu } from './download-menu.tsx';

const FORMATS: PeriodReportFormat[] = ['pdf', 'html', 'md', 'csv', 'json'];
const DEFAULT_PERIOD_DAYS = 90;

const getUtcDate = (daysAgo: number) => new Date(Date.now() - daysAgo * 86_400_000).toISOString().slice(0, 10);
const formatDays = (days: number | null) => (days === null ? '–' : formatCount(days, 'day'));

const PeriodSummary = ({ report: { runs, totals, bySeverity, policyDays } }: { report: PeriodReport }) => (
  <>
    <SimpleGrid cols={{ base: 2, md: 4 }}>
      <StatCard label="Pentests" note={`${runs.filter(({ complete }) => complete).length} complete`}>
        {runs.length}
      </StatCard>
      <StatCard label="Opened" note="in this period">
        {totals.opened}
      </StatCard>
      <StatCard label="Fixed" note={`${totals.fixedOnTime} on time, ${totals.fixedLate} late`}>
        {totals.fixed}
      </StatCard>
      <StatCard label="Open now" note={`${totals.overdue} overdue`}>
        {totals.unresolved}
      </StatCard>
    </SimpleGrid>
    <Panel flush title="Time to fix against the policy">
      <DataTable
        rows={SEVERITIES.map((severity) => ({ severity, ...bySeverity[severity] }))}
        columns={[
          { title: 'Severity', cell: ({ severity }) => <SeverityTag severity={severity} /> },
          { title: 'Opened', desktopOnly: true, cell: ({ opened }) => opened },
          { title: 'Fixed', desktopOnly: true, cell: ({ fixed }) => fixed },
          { title: 'Policy', cell: ({ severity }) => formatDays(policyDays[severity]) },
          { title: 'Median', cell: ({ medianDaysToFix }) => formatDays(medianDaysToFix) },
          { title: 'Late', cell: ({ fixedLate }) => fixedLate },
          { title: 'Overdue now', desktopOnly: true, cell: ({ overdue }) => overdue },
        ]}
      />
    </Panel>
  </>
);

export function ReportsPage() {
  const api = useApi();
  const form = useForm({
    initialValues: { from: getUtcDate(DEFAULT_PERIOD_DAYS), to: getUtcDate(0), applicationId: '' },
  });
  const { from, to } = form.values;
  // A date input reports years such as 0002 while they are typed.
  const isValid = from.startsWith('2') && to.startsWith('2') && from <= to;
  const fetchReport = (format: PeriodReportFormat, includeIssues = true) =>
    api(reportRoutes.period, { query: { ...form.values, format, includeIssues } });
  const query = useQuery({
    queryKey: [reportRoutes.period.path, form.values],
    queryFn: async (): Promise<PeriodReport> => JSON.parse(await (await fetchReport('json', false)).text()),
    enabled: isValid,
    placeholderData: keepPreviousData,
  });
  const downloadOptions = FORMATS.map((format) => ({
    label: FORMAT_LABELS[format],
    fetchFile: () => fetchReport(format),
  }));
  return (
    <PageLayout
      title="Reports"
      description="Automated testing over a period, in UTC. A pentest's own report and attestation are on its page."
      actions={<ReportDownloadMenu options={downloadOptions} disabled={!isValid} />}
    >
      <SimpleGrid cols={{ base: 2, md: 4 }}>
        <DateInput label="From" {...form.getInputProps('from')} />
        <DateInput label="To" {...form.getInputProps('to')} />
        <NativeSelect label="App" data={useAppOptions('Every app')} {...form.getInputProps('applicationId')} />
      </SimpleGrid>
      {isValid ? (
        <QueryBoundary query={query}>{(report) => <PeriodSummary report={report} />}</QueryBoundary>
      ) : (
        <Notice tone="yellow">Enter both dates. “From” must not be after “To”.</Notice>
      )}
    </PageLayout>
  );
}
