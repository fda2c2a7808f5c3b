import { type AnswerKey, type AnswerKeyEntry, canonicalizeKeyPath } from './answer-key.ts';
import type { VulnerabilityClassName } from './classes.ts';

/** What a scanner reported. The path is concrete, or a template. */
export interface ScannerFinding {
  class: VulnerabilityClassName;
  path: string;
}

/** Paths, each counted once however many inputs, methods or techniques were reported on it. */
export interface DetectionScore {
  found: string[];
  missed: string[];
  /** The same two without the key's excluded groups. */
  workable: { found: string[]; missed: string[] };
  false: string[];
  /** Reported, but not listed in the answer key. */
  unlisted: string[];
}

function matchesTemplate(template: string, path: string): boolean {
  const expected = template.split('/');
  const actual = path.split('/');
  return expected.length === actual.length && expected.every((part, i) => part === '{}' || part === actual[i]);
}

/** An exact path wins over a template. A reported template never stands for the concrete paths under it. */
function createEntryFinder(entries: AnswerKeyEntry[]): (path: string) => AnswerKeyEntry | undefined {
  const byPath = new Map(
    entries.flatMap((entry) =>
      [entry.path, ...entry.aliases].map((path) => [canonicalizeKeyPath(path), entry] as const),
    ),
  );
  const templates = [...byPath].filter(([path]) => path.includes('{}'));
  const findByPath = (path: string) =>
    byPath.get(path) ?? templates.find(([template]) => matchesTemplate(template, path))?.[1];
  // Assay tells the operations of one path apart after a "#". A key may name the operation, or only the path.
  return (reported) =>
    findByPath(canonicalizeKeyPath(reported)) ?? findByPath(canonicalizeKeyPath(reported.replace(/#.*/s, '')));
}

export function scoreFindings(
  key: AnswerKey,
  name: VulnerabilityClassName,
  findings: ScannerFinding[],
): DetectionScore {
  const isInClass = (item: { class: VulnerabilityClassName }) => item.class === name;
  const cases = key.cases.filter(isInClass);
  const decoys = key.decoys.filter(isInClass);
  const findEntry = createEntryFinder([...cases, ...decoys]);
  const reported = [...new Set(findings.filter(isInClass).map(({ path }) => path))];
  const flagged = new Set(reported.map(findEntry));
  const unmatched = reported.filter((path) => !findEntry(path));

  const selectPaths = (entries: AnswerKeyEntry[], wasFlagged: boolean) =>
    entries.filter((entry) => flagged.has(entry) === wasFlagged).map(({ path }) => path);
  const excluded = new Set(key.excluded.flatMap((group) => group.paths));
  const workable = cases.filter(({ path }) => !excluded.has(path));
  return {
    found: selectPaths(cases, true),
    missed: selectPaths(cases, false),
    workable: { found: selectPaths(workable, true), missed: selectPaths(workable, false) },
    false: [...selectPaths(decoys, true), ...(key.exhaustive ? unmatched : [])],
    unlisted: key.exhaustive ? [] : unmatched,
  };
}
