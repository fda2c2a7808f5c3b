import knex, { type Knex } from 'knex';
import { knexSnakeCaseMappers } from 'objection';
import pg from 'pg';
import type { Logger } from 'pino';

export type Db = Knex;
export type Transaction = Knex.Transaction;

/** Parses timestamps as ISO strings, which every wire format uses, and `int8` counts as numbers. */
function createTypeParsers() {
  const types = new pg.TypeOverrides();
  const parseDate = pg.types.getTypeParser(pg.types.builtins.TIMESTAMPTZ);
  types.setTypeParser(pg.types.builtins.TIMESTAMPTZ, (text: string) => parseDate(text).toISOString());
  types.setTypeParser(pg.types.builtins.INT8, Number);
  return types as Knex.PgConnectionConfig['types'];
}

export function connectDatabase(databaseUrl: string, log: Logger): Db {
  return knex({
    client: 'pg',
    connection: { connectionString: databaseUrl, types: createTypeParsers(), application_name: 'assay' },
    pool: { min: 0, max: 20 },
    acquireConnectionTimeout: 15_000,
    // Otherwise a failed query's message would hold its values.
    compileSqlOnError: false,
    log: { warn: (message) => log.warn(message), error: (message) => log.error(message) },
    ...knexSnakeCaseMappers(),
  });
}
