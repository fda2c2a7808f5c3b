import { countModifications } from './diff/diff.ts';
import { formatDiff, formatList, quoteValue } from './diff/format.ts';
import type { Measurement, ScanMeasurement } from './measure.ts';

const MAX_ITEMS = 10;

function formatCoverage({ pentest }: ScanMeasurement): string {
  if (!pentest) return 'no result';
  const { tested, total, complete } = pentest.coverage;
  return `${tested}/${total}, ${complete ? 'complete' : 'incomplete'}`;
}

function formatWritesVerdict({ writesDifferences }: ScanMeasurement): string {
  if (!writesDifferences) return 'not reported';
  return writesDifferences.length === 0 ? 'yes' : 'no';
}

function formatFraction(results: boolean[]): string {
  return `${results.filter(Boolean).length}/${results.length}`;
}

function formatScan(scan: ScanMeasurement): string[] {
  const untested = scan.requiredEndpoints
    .filter(({ isTested }) => !isTested)
    .map(({ name, requestCount, acceptedCount }) => `${name} (${requestCount} requests, ${acceptedCount} accepted)`);
  const missed = scan.planted.filter(({ isFound }) => !isFound).map(({ name }) => name);
  const otherFindings = scan.otherFindings.map(
    ({ severity, status, name }) => `${severity}, ${status}: ${quoteValue(name)}`,
  );
  return [
    `Pentest: ${scan.pentest?.status ?? 'see scan.log'}; tested: ${formatCoverage(scan)}`,
    ...(scan.interruption ? [`Interruption: ${scan.interruption}`] : []),
    ...(scan.writesDifferences ? formatList('Differences from `writes`', scan.writesDifferences, MAX_ITEMS) : []),
    ...formatList('Required endpoints not tested', untested, MAX_ITEMS),
    ...formatList('Planted vulnerabilities not found', missed, MAX_ITEMS),
    ...formatList('Other findings of medium or above', otherFindings, MAX_ITEMS),
  ];
}

export function formatMeasurement({
  application,
  version,
  scenario,
  outputDirectory,
  diff,
  scan,
}: Measurement): string {
  const ignoredCounts = Object.entries(diff.ignoredCounts).map(([rule, count]) => `${count} × ${rule}`);
  return [
    `\n## ${application} ${version}, ${scenario}\n`,
    ...formatDiff(diff, MAX_ITEMS),
    ...(scan ? formatScan(scan) : formatList('Ignore rules that applied', ignoredCounts, ignoredCounts.length)),
    `Output: ${outputDirectory}`,
  ].join('\n');
}

const COLUMNS: Record<string, (measurement: Measurement) => string | number | undefined> = {
  Application: ({ application }) => application,
  Scenario: ({ scenario }) => scenario,
  'Existing rows and files modified': ({ diff }) => countModifications(diff),
  'Objects left': ({ diff }) => diff.objects.length,
  'Other files left': ({ diff }) => diff.addedFiles.length,
  'Usable account': ({ diff }) => (diff.hasUsableAccount ? 'yes' : 'no'),
  'Added by viewing': ({ diff }) => diff.addedByViewing.length,
  '`writes` equals diff': ({ scan }) => scan && formatWritesVerdict(scan),
  Tested: ({ scan }) => scan && formatCoverage(scan),
  'Required endpoints': ({ scan }) => scan && formatFraction(scan.requiredEndpoints.map(({ isTested }) => isTested)),
  'Planted found': ({ scan }) => scan && formatFraction(scan.planted.map(({ isFound }) => isFound)),
  'Other findings': ({ scan }) => scan?.otherFindings.length,
  Requests: ({ scan }) => scan?.requestCount,
  Seconds: ({ seconds }) => seconds,
};

export function formatSummaryTable(measurements: Measurement[]): string {
  const titles = Object.keys(COLUMNS);
  const rows = measurements.map((measurement) => Object.values(COLUMNS).map((getCell) => getCell(measurement) ?? '-'));
  return [titles, titles.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
