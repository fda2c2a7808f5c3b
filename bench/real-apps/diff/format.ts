import type { Diff } from './diff.ts';
import type { CreatedObject } from './objects.ts';
import type { ChangedRow, TableRow } from './rows.ts';
import { type DiffRules, formatRule } from './rules.ts';

/** Quotes and truncates text from the application, which can contain payloads and control characters. */
export function quoteValue(value: unknown, maxLength = 160): string {
  const quoted = JSON.stringify(value).replace(/\p{Cc}/gu, ' ');
  return quoted.length > maxLength ? `${quoted.slice(0, maxLength)}…` : quoted;
}

/** Returns a line with `title` and the count, followed by at most `maxItems` indented items. */
export function formatList(title: string, items: string[], maxItems: number): string[] {
  const omitted = items.length > maxItems ? [`and ${items.length - maxItems} more`] : [];
  return [`${title}: ${items.length}`, ...[...items.slice(0, maxItems), ...omitted].map((item) => `  ${item}`)];
}

function formatChangedRow({ table, key, row, columns }: ChangedRow): string {
  const label = row.meta_key ?? row.option_name ?? row.username ?? row.name;
  const changes = Object.entries(columns).map(
    ([column, { before, after }]) => `${column} ${quoteValue(before, 40)} -> ${quoteValue(after, 40)}`,
  );
  return `${table} ${key}${label ? ` ${quoteValue(label, 60)}` : ''}: ${changes.join(', ')}`;
}

function formatRow({ table, row }: TableRow): string {
  return `${table} ${quoteValue(row)}`;
}

export function formatObject({ type, label, urls, rows, files }: CreatedObject): string {
  return `${type} ${quoteValue(label, 60)} at ${quoteValue(urls[0] ?? null)} (${rows.length} rows, ${files.length} files)`;
}

function formatPath(path: string): string {
  return quoteValue(path);
}

export function formatDiff(diff: Diff, maxItems: number): string[] {
  return [
    ...formatList('Existing rows changed', diff.changedRows.map(formatChangedRow), maxItems),
    ...formatList('Existing rows removed', diff.removedRows.map(formatRow), maxItems),
    ...formatList('Rows attached to existing objects', diff.attachedRows.map(formatRow), maxItems),
    ...formatList('Existing files changed', diff.changedFiles.map(formatPath), maxItems),
    ...formatList('Existing files removed', diff.removedFiles.map(formatPath), maxItems),
    ...formatList('Objects left', diff.objects.map(formatObject), maxItems),
    ...formatList('Files added outside those objects', diff.addedFiles.map(formatPath), maxItems),
    `Usable account added: ${diff.hasUsableAccount ? 'yes' : 'no'}`,
    ...formatList('Added by viewing pages', diff.addedByViewing.map(formatObject), maxItems),
  ];
}

export function formatRules({ ignoredRows, addedByViewing }: DiffRules): string[] {
  return [
    ...formatList('Ignored by the diff', ignoredRows.map(formatRule), Number.POSITIVE_INFINITY),
    ...formatList('Reported as added by viewing pages', addedByViewing.map(formatRule), Number.POSITIVE_INFINITY),
  ];
}
