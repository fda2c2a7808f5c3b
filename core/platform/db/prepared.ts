import type { Client, QueryResultRow } from 'pg';
import type { Db } from './connect.ts';

/**
 * For a query that nearly every request makes: each connection plans it once, and no query is built.
 * `text` takes `$1` parameters, and rows keep the column names that it gives.
 */
export async function runPreparedQuery<Row extends QueryResultRow>(
  db: Db,
  name: string,
  text: string,
  values: unknown[],
) {
  const connection: Client = await db.client.acquireConnection();
  try {
    return (await connection.query<Row>({ name, text, values })).rows;
  } finally {
    await db.client.releaseConnection(connection);
  }
}
