import type { Row, Tables } from './snapshot.ts';

export interface RowFilter {
  table: string;
  /** Limits the filter to the rows whose `column` matches `pattern`. */
  where?: { column: string; pattern: RegExp };
  reason: string;
}

export interface IgnoreRule extends RowFilter {
  /** Ignores changes to these columns only. Without it, the rows may be added, changed and removed. */
  columns?: string[];
}

export interface ObjectDescription {
  type: string;
  label: string;
  /** Paths, with identifying query parameters, at or below which the application serves the object. */
  urls: string[];
  /** Prefixes of the paths of the files that belong to the object. */
  filePrefixes?: string[];
  /** True for an account with which someone could sign in. */
  isUsableAccount?: boolean;
}

export interface RowReference {
  table: string;
  key: string | null | undefined;
}

/** How the added rows of one table are grouped. A row of a table without a rule counts as an object. */
export interface TableRule {
  /** Describes the object that the row is, or returns `undefined` if the row is only a part of one. */
  describeObject?(row: Row, tables: Tables): ObjectDescription | undefined;
  /** The rows that the row is a part of, most specific first. The first that was added too decides its object. */
  getParents?(row: Row): RowReference[];
}

export interface DiffRules {
  ignoredRows: IgnoreRule[];
  /** Rows that a GET of an ordinary page adds. They are reported separately, with their parts. */
  addedByViewing: RowFilter[];
  tables: Record<string, TableRule>;
  /** Applies to a table that is not in `tables`. */
  otherTables?: TableRule;
}

export function matchesFilter({ table, where }: RowFilter, rowTable: string, row: Row): boolean {
  return table === rowTable && (!where || where.pattern.test(row[where.column] ?? ''));
}

export function formatRule({ table, where, columns, reason }: IgnoreRule): string {
  const columnList = columns ? ` (${columns.join(', ')})` : '';
  return `${table}${columnList}${where ? ` where ${where.column} matches ${where.pattern}` : ''}: ${reason}`;
}

/** A rule for a table whose rows are parts of other rows. `parentTables` maps a foreign key column to its table. */
export function createPartRule(parentTables: Record<string, string>): Required<Pick<TableRule, 'getParents'>> {
  return { getParents: (row) => Object.entries(parentTables).map(([column, table]) => ({ table, key: row[column] })) };
}
