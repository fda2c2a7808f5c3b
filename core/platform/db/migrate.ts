import { readdir } from 'node:fs/promises';
import { extname } from 'node:path';
import knex, { type Knex } from 'knex';

const migrationsDirectory = new URL('./migrations/', import.meta.url);
const extension = extname(import.meta.url);

/** Names carry no extension, so a checkout (.ts) and an installed package (.js) can open the same database. */
export const listMigrationNames = async () =>
  (await readdir(migrationsDirectory))
    .filter((file) => /^\d+_\w+\.\w+$/.test(file) && extname(file) === extension)
    .map((file) => file.slice(0, -extension.length))
    .sort();

const migrationSource: Knex.MigrationSource<string> = {
  getMigrations: listMigrationNames,
  getMigrationName: (name) => name,
  getMigration: async (name) => ({
    up: (await import(new URL(name + extension, migrationsDirectory).href)).up,
    down: () => Promise.reject(new Error('Migrations only run forwards; restore a backup instead')),
  }),
};

const MIGRATION_LOCK = 7_202_701;

/**
 * Applies the pending migrations in one transaction and returns their names. An advisory lock serializes concurrent
 * processes.
 */
export async function migrateDatabase(databaseUrl: string): Promise<string[]> {
  // A connection of its own, because knex turns off an instance's name mapping while it migrates in a transaction.
  const db = knex({ client: 'pg', connection: databaseUrl, pool: { min: 0, max: 1 } });
  try {
    return await db.transaction(async (trx) => {
      await trx.raw('select pg_advisory_xact_lock(?)', [MIGRATION_LOCK]);
      const [, applied] = await trx.migrate.latest({ migrationSource });
      return applied;
    });
  } finally {
    await db.destroy();
  }
}
