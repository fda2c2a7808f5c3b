import { formatRule, type IgnoreRule, matchesFilter } from './rules.ts';
import type { Row, Tables } from './snapshot.ts';

export interface TableRow {
  table: string;
  key: string;
  row: Row;
}

/** `row` is the version before the change. */
export interface ChangedRow extends TableRow {
  columns: Record<string, { before: string | null; after: string | null }>;
}

export interface RowDiff {
  changed: ChangedRow[];
  removed: TableRow[];
  added: TableRow[];
  /** The number of differences that each ignore rule suppressed. */
  ignoredCounts: Record<string, number>;
}

export function diffRows(before: Tables, after: Tables, ignoreRules: IgnoreRule[]): RowDiff {
  const diff: RowDiff = { changed: [], removed: [], added: [], ignoredCounts: {} };

  /** A rule must match every version of the row, so that a change cannot move a row into the ignored set. */
  function applyIgnoreRule(table: string, versions: Row[], column?: string): boolean {
    const rule = ignoreRules.find(
      (candidate) =>
        versions.every((row) => matchesFilter(candidate, table, row)) &&
        (!candidate.columns || (column !== undefined && candidate.columns.includes(column))),
    );
    if (!rule) return false;
    const description = formatRule(rule);
    diff.ignoredCounts[description] = (diff.ignoredCounts[description] ?? 0) + 1;
    return true;
  }

  for (const table of Object.keys({ ...before, ...after })) {
    const oldRows = new Map(Object.entries(before[table] ?? {}));
    const newRows = new Map(Object.entries(after[table] ?? {}));
    for (const [key, row] of newRows) {
      if (!oldRows.has(key) && !applyIgnoreRule(table, [row])) diff.added.push({ table, key, row });
    }
    for (const [key, oldRow] of oldRows) {
      const newRow = newRows.get(key);
      if (!newRow) {
        if (!applyIgnoreRule(table, [oldRow])) diff.removed.push({ table, key, row: oldRow });
        continue;
      }
      const columns: ChangedRow['columns'] = {};
      for (const column of Object.keys({ ...oldRow, ...newRow })) {
        if (oldRow[column] === newRow[column] || applyIgnoreRule(table, [oldRow, newRow], column)) continue;
        columns[column] = { before: oldRow[column] ?? null, after: newRow[column] ?? null };
      }
      if (Object.keys(columns).length > 0) diff.changed.push({ table, key, row: oldRow, columns });
    }
  }
  return diff;
}
