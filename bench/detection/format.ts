import type { ScannerRun } from './measure.ts';
import type { SummaryRow } from './summary.ts';

const HEADINGS = 'class,scanner,found,missed,found*,missed*,false,unlisted,requests,seconds'.split(',');

const formatNumber = (value: number | null, digits = 0) => value?.toFixed(digits) ?? '-';

/** Paths and reasons come from targets and answer keys, and must not inject terminal control sequences. */
export const replaceControlCharacters = (text: string) => text.replaceAll(/(?!\n)\p{Cc}/gu, '\uFFFD');

function formatRow({ class: label, scanners, ratio }: SummaryRow): string[][] {
  const lines = Object.entries(scanners).map(([scanner, metrics]) => [
    label,
    metrics.unfinished ? `${scanner} (unfinished)` : scanner,
    ...[
      metrics.found,
      metrics.missed,
      metrics.workableFound,
      metrics.workableMissed,
      metrics.false,
      metrics.unlisted,
    ].map(String),
    formatNumber(metrics.requests),
    formatNumber(metrics.seconds, 1),
  ]);
  if (!ratio) return lines;
  const formatRatio = (name: keyof typeof ratio) => formatNumber(ratio[name], 2);
  const misses = ['', formatRatio('missed'), '', formatRatio('workableMissed')];
  return [...lines, [label, 'assay / wapiti', ...misses, '', '', formatRatio('requests'), formatRatio('seconds')]];
}

export function formatTable(rows: SummaryRow[], runs: ScannerRun[]): string[] {
  const grid = [HEADINGS, ...rows.flatMap(formatRow)];
  const widths = HEADINGS.map((_, column) => Math.max(...grid.map((line) => line[column]?.length ?? 0)));
  const alignCell = (cell: string, column: number) => cell[column < 2 ? 'padEnd' : 'padStart'](widths[column] ?? 0);
  const excluded = runs.flatMap((run) =>
    run.excluded.map(({ paths, reason }) => `Excluded, ${paths.length} of ${run.target}: ${reason}`),
  );
  return [
    ...grid.map((line) => line.map(alignCell).join('  ')),
    '',
    '* Without the excluded groups.',
    ...new Set(excluded),
    ...runs
      .filter((run) => run.unfinished)
      .map((run) => `Unfinished, ${run.scanner} on ${run.target}: ${run.unfinished}`),
  ];
}

/** Lists every missed case that is not excluded, and every false or unlisted finding. */
export function formatMisclassifications(runs: ScannerRun[]): string[] {
  return runs.flatMap(({ scanner, target, scores }) =>
    scores.flatMap(({ class: name, score }) =>
      Object.entries({ missed: score.workable.missed, false: score.false, unlisted: score.unlisted })
        .filter(([, paths]) => paths.length > 0)
        .flatMap(([kind, paths]) => [
          '',
          `${scanner}, ${name}, ${kind} on ${target}:`,
          ...paths.map((path) => `  ${path}`),
        ]),
    ),
  );
}
