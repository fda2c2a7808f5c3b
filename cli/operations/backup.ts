import { randomUUID } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import pg from 'pg';
import { connectClient, withExclusiveDatabaseLock } from '../../core/operations/database-lock.ts';
import { readStoredKeyFingerprint } from '../../core/operations/master-key.ts';
import { listMigrationNames } from '../../core/platform/db/migrate.ts';
import { computeKeyFingerprint } from '../../core/platform/vault.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { renameDurably } from '../embedded/files.ts';
import { startPostgresTool } from './postgres-tools.ts';

const PORTABLE_FLAGS = ['--no-owner', '--no-privileges', '--no-comments', '--no-tablespaces'];

/** Writes a consistent snapshot, even while the service runs. `file` is created atomically. */
export async function writeBackup(databaseUrl: string, file: string, signal?: AbortSignal): Promise<string> {
  if (existsSync(file)) throw new Error(`${file} exists. Choose another name, or remove it first.`);
  const client = await connectClient(databaseUrl);
  const fingerprint = await readStoredKeyFingerprint(client).finally(() => client.end());
  if (!fingerprint) throw new Error('This database contains no Assay data. Check DATABASE_URL or SERVICE_DATA_DIR.');

  const tempFile = `${file}.${randomUUID()}.partial`;
  const handle = await open(tempFile, 'wx', 0o600).catch(({ code }) => {
    throw new Error(`Cannot write in ${dirname(file)} (${code})`);
  });
  try {
    const { child, completion } = startPostgresTool('pg_dump', ['--format=custom', `--file=${tempFile}`], databaseUrl);
    signal?.addEventListener('abort', () => child.kill());
    await completion;
    renameDurably(tempFile, file);
    return fingerprint;
  } finally {
    await handle.close();
    rmSync(tempFile, { force: true });
  }
}

/** Returns the fingerprint of the backup's master key, and its applied migrations. */
async function inspectBackup(file: string) {
  if (!existsSync(file)) throw new Error(`There is no file ${file}`);
  const tables = ['--table=master_key', '--table=knex_migrations'];
  const { child, completion } = startPostgresTool('pg_restore', ['--data-only', ...tables, '--file=-', file]);
  const [rows] = await Promise.all([text(child.stdout), completion]).catch((error) => {
    throw new Error(`${file} is not a complete backup from \`assay backup\`: ${getErrorMessage(error)}`);
  });
  const fingerprint = /^t\t(\w+)$/m.exec(rows)?.[1];
  if (!fingerprint) throw new Error(`${file} is a PostgreSQL dump, but not of an Assay database`);
  return { fingerprint, migrations: rows.match(/(?<=^\d+\t)\w+(?=\t)/gm) ?? [] };
}

/** Tables that have rows as soon as Assay has started, before anyone has used it. */
const INTERNAL_TABLES = ['knex_migrations', 'knex_migrations_lock', 'master_key', 'access_links', 'oauth_resource'];

async function checkDestination(client: pg.Client, replace: boolean) {
  const { rows } = await client.query(`select tablename from pg_tables where schemaname = 'public'`);
  const tables: string[] = rows.map(({ tablename }) => tablename);
  if (tables.length && !tables.includes('master_key')) {
    throw new Error("This database contains tables that are not Assay's. Restore into a database of its own.");
  }
  if (replace) return;
  for (const table of tables.filter((name) => !INTERNAL_TABLES.includes(name))) {
    if (!(await client.query(`select from public.${pg.escapeIdentifier(table)} limit 1`)).rowCount) continue;
    throw new Error(
      `This database already contains data (in ${table}). Restore into an empty one, or add --replace to discard it.`,
    );
  }
}

async function loadBackup(databaseUrl: string, file: string) {
  const flags = ['--no-psqlrc', '--quiet', '--set=ON_ERROR_STOP=1', '--output=/dev/null'];
  const psql = startPostgresTool('psql', flags, databaseUrl);
  const { stdin } = psql.child;
  stdin.write('begin; set client_min_messages = error; drop schema if exists public cascade; create schema public;\n');
  try {
    const script = startPostgresTool('pg_restore', [...PORTABLE_FLAGS, '--file=-', file]);
    script.child.stdout.pipe(stdin, { end: false });
    // Not `--single-transaction`: psql would treat a truncated script as complete, and commit it.
    await Promise.race([script.completion, psql.completion]).finally(() => script.child.kill());
    stdin.end('\nanalyze; commit;\n');
    await psql.completion;
  } catch (error) {
    stdin.end();
    await psql.completion.catch(() => {});
    throw new Error(`The restore failed, and the database is unchanged: ${getErrorMessage(error)}`);
  }
}

export interface RestoreOptions {
  databaseUrl: string;
  masterKey: string;
  file: string;
  /** Discard the database's existing data. */
  replace?: boolean;
}

/** Replaces the database's content in one transaction, after every check that can be made beforehand. */
export async function restoreBackup({ databaseUrl, masterKey, file, replace = false }: RestoreOptions): Promise<void> {
  const { fingerprint, migrations } = await inspectBackup(file);
  if (fingerprint !== computeKeyFingerprint(masterKey)) {
    throw new Error(
      `This backup needs the master key ${fingerprint}, and the one here is ${computeKeyFingerprint(masterKey)}. ` +
        "Set SERVICE_MASTER_KEY to the backup's key, or copy its master.key into a new data directory.",
    );
  }
  const knownNames = await listMigrationNames();
  const unknownMigration = migrations.find((name) => !knownNames.includes(name));
  if (unknownMigration)
    throw new Error(`This backup is from a later release (it has migration ${unknownMigration}). Upgrade first.`);
  await withExclusiveDatabaseLock(databaseUrl, async (client) => {
    await checkDestination(client, replace);
    await loadBackup(databaseUrl, file);
  });
}
