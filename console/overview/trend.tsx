import { CompositeChart } from '@mantine/charts';
import type { Overview } from '../../contracts/rest/overview.ts';

const formatDay = (date: string) =>
  new Date(date).toLocaleDateString('en', { month: 'short', day: 'numeric', timeZone: 'UTC' });

export default function TrendChart({ trend }: Pick<Overview, 'trend'>) {
  return (
    <CompositeChart
      h={250}
      data={trend.map((entry) => ({ ...entry, date: formatDay(entry.date) }))}
      dataKey="date"
      curveType="linear"
      withDots={false}
      withLegend
      tickLine="none"
      maxBarWidth={10}
      gridColor="var(--line)"
      xAxisProps={{ minTickGap: 36 }}
      yAxisProps={{ allowDecimals: false, width: 44 }}
      series={[
        { name: 'open', label: 'Unresolved', color: 'brand.5', type: 'area' },
        { name: 'opened', label: 'Found', color: 'orange.5', type: 'bar' },
        { name: 'closed', label: 'Closed', color: 'blue.5', type: 'bar' },
      ]}
    />
  );
}
