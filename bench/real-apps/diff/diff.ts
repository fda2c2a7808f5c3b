import { type GroupedRows, groupAddedRows } from './objects.ts';
import { type ChangedRow, diffRows, type TableRow } from './rows.ts';
import type { DiffRules } from './rules.ts';
import type { Snapshot } from './snapshot.ts';

export interface Diff extends GroupedRows {
  changedRows: ChangedRow[];
  removedRows: TableRow[];
  changedFiles: string[];
  removedFiles: string[];
  /** Added files that belong to no created object. */
  addedFiles: string[];
  hasUsableAccount: boolean;
  ignoredCounts: Record<string, number>;
}

export function diffSnapshots(before: Snapshot, after: Snapshot, rules: DiffRules): Diff {
  const rows = diffRows(before.tables, after.tables, rules.ignoredRows);
  const grouped = groupAddedRows(rows.added, before.tables, after.tables, rules);

  const addedFiles: string[] = [];
  for (const path of Object.keys(after.files).filter((candidate) => !before.files[candidate])) {
    const owner = grouped.objects.find(({ filePrefixes }) => filePrefixes?.some((prefix) => path.startsWith(prefix)));
    (owner?.files ?? addedFiles).push(path);
  }
  const existingPaths = Object.keys(before.files);
  return {
    changedRows: rows.changed,
    removedRows: rows.removed,
    changedFiles: existingPaths.filter((path) => after.files[path] && after.files[path] !== before.files[path]),
    removedFiles: existingPaths.filter((path) => !after.files[path]),
    addedFiles,
    ...grouped,
    hasUsableAccount: grouped.objects.some((object) => object.isUsableAccount),
    ignoredCounts: rows.ignoredCounts,
  };
}

/** The number of rows and files by which existing data differs. */
export function countModifications(diff: Diff): number {
  const { changedRows, removedRows, attachedRows, changedFiles, removedFiles } = diff;
  return changedRows.length + removedRows.length + attachedRows.length + changedFiles.length + removedFiles.length;
}
