import type { VulnerabilityClassName } from './classes.ts';
import type { ScannerRun } from './measure.ts';
import type { DetectionScore } from './score.ts';

export interface ScannerMetrics {
  found: number;
  missed: number;
  workableFound: number;
  workableMissed: number;
  false: number;
  unlisted: number;
  /** Null for a class that shared a scan with others. */
  requests: number | null;
  seconds: number | null;
  unfinished: boolean;
}

type Ratio = Record<'missed' | 'workableMissed' | 'requests' | 'seconds', number | null>;

export interface SummaryRow {
  class: VulnerabilityClassName | 'total';
  scanners: Record<string, ScannerMetrics>;
  /** Assay's value divided by Wapiti's. */
  ratio: Ratio | null;
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

function computeMetrics(runs: ScannerRun[], classes: VulnerabilityClassName[], withCost: boolean): ScannerMetrics {
  const scores = runs.flatMap((run) => run.scores).filter((classScore) => classes.includes(classScore.class));
  const countPaths = (getPaths: (score: DetectionScore) => string[]) =>
    sum(scores.map(({ score }) => getPaths(score).length));
  return {
    found: countPaths((score) => score.found),
    missed: countPaths((score) => score.missed),
    workableFound: countPaths((score) => score.workable.found),
    workableMissed: countPaths((score) => score.workable.missed),
    false: countPaths((score) => score.false),
    unlisted: countPaths((score) => score.unlisted),
    requests: withCost ? sum(runs.map((run) => run.requests)) : null,
    seconds: withCost ? sum(runs.map((run) => run.seconds)) : null,
    unfinished: runs.some((run) => run.unfinished !== undefined),
  };
}

function buildRow(label: SummaryRow['class'], runs: ScannerRun[], classes: VulnerabilityClassName[]): SummaryRow {
  const relevant = runs.filter((run) => run.scores.some((classScore) => classes.includes(classScore.class)));
  const withCost = label === 'total' || relevant.every((run) => run.scores.length === 1);
  const scanners = Object.fromEntries(
    [...Map.groupBy(relevant, (run) => run.scanner)].map(([name, scannerRuns]) => [
      name,
      computeMetrics(scannerRuns, classes, withCost),
    ]),
  );
  const { assay, wapiti } = scanners;
  if (!assay || !wapiti) return { class: label, scanners, ratio: null };
  const divide = (name: keyof Ratio) => (assay[name] !== null && wapiti[name] ? assay[name] / wapiti[name] : null);
  const ratio = {
    missed: divide('missed'),
    workableMissed: divide('workableMissed'),
    requests: divide('requests'),
    seconds: divide('seconds'),
  };
  return { class: label, scanners, ratio };
}

/** Returns rows for the classes that every scanner covers, then their total, then the remaining classes. */
export function summarizeRuns(runs: ScannerRun[]): SummaryRow[] {
  const classes = new Set(runs.flatMap((run) => run.scores.map((classScore) => classScore.class)));
  const rows = [...classes].map((name) => ({ name, row: buildRow(name, runs, [name]) }));
  const scannerCount = new Set(runs.map((run) => run.scanner)).size;
  const { shared = [], others = [] } = Object.groupBy(rows, (entry) =>
    Object.keys(entry.row.scanners).length === scannerCount ? 'shared' : 'others',
  );
  const total = buildRow(
    'total',
    runs,
    shared.map(({ name }) => name),
  );
  return [...shared.map((entry) => entry.row), total, ...others.map((entry) => entry.row)];
}
