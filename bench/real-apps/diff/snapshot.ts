import { hash } from 'node:crypto';
import { lstatSync, readFileSync, readlinkSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, relative } from 'node:path';

/** Column values as text, so that all databases compare alike. */
export type Row = Record<string, string | null>;

/** Rows by table name and by primary key. The columns of a composite key are joined with commas. */
export type Tables = Record<string, Record<string, Row>>;

export interface Snapshot {
  tables: Tables;
  /** A digest of each file by its relative path. */
  files: Record<string, string>;
}

/** The subdirectory of the state that holds the database's own files, which are compared as rows instead. */
export const DATABASE_DIRECTORY = 'database';

/** Indexes `rows` by `keyColumns`. Without a primary key, the key is the whole row and its occurrence number. */
export function indexRows(rows: Row[], keyColumns: string[]): Record<string, Row> {
  if (keyColumns.length > 0) {
    return Object.fromEntries(rows.map((row) => [keyColumns.map((column) => row[column]).join(','), row]));
  }
  const groups = Map.groupBy(rows, (row) => JSON.stringify(row));
  return Object.fromEntries([...groups].flatMap(([key, group]) => group.map((row, index) => [`${key}#${index}`, row])));
}

function getFileDigest(path: string): string | undefined {
  try {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return `link ${readlinkSync(path)}`;
    if (stats.isFile()) return `${(stats.mode & 0o777).toString(8)} ${hash('sha256', readFileSync(path))}`;
  } catch (error) {
    // A running application can delete a temporary file after the directory was listed.
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
  }
  return undefined;
}

export async function hashFiles(directory: string): Promise<Snapshot['files']> {
  const entries = await readdir(directory, { recursive: true, withFileTypes: true });
  const paths = entries.map((entry) => relative(directory, join(entry.parentPath, entry.name)));
  const files: Snapshot['files'] = {};
  for (const path of paths.sort()) {
    const digest = path.startsWith(`${DATABASE_DIRECTORY}/`) ? undefined : getFileDigest(join(directory, path));
    if (digest) files[path] = digest;
  }
  return files;
}
