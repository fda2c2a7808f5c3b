import { CamelCasePlugin, Kysely, PostgresDialect, type PostgresPool } from 'kysely';
import pg from 'pg';
import type { Db } from '../../core/platform/db/connect.ts';

/**
 * better-auth requires Kysely. This adapter shares the process's knex connection pool with it, using pg's default type
 * parsers.
 */
export function createKyselyAdapter({ client }: Db): Kysely<unknown> {
  const pool = {
    options: {},
    async connect() {
      const connection: pg.Client = await client.acquireConnection();
      return {
        query: (text: string, values: unknown[]) => connection.query({ text, values, types: pg.types }),
        release: () => client.releaseConnection(connection),
      };
    },
    end: async () => {},
  };
  return new Kysely({
    dialect: new PostgresDialect({ pool: pool as unknown as PostgresPool }),
    plugins: [new CamelCasePlugin({ maintainNestedObjectKeys: true })],
  });
}
