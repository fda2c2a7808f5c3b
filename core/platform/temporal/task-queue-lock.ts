// A process with a private task queue holds an advisory lock on its name. PostgreSQL releases the lock as soon as the
// process dies, whereas Temporal lists a dead worker as a poller for minutes.
import type { Client } from 'pg';
import type { Db } from '../db/connect.ts';

/** Holds the lock until `client` disconnects. */
export const lockTaskQueue = (client: Client, taskQueue: string) =>
  client.query('select pg_advisory_lock(hashtextextended($1, 0))', [taskQueue]);

export async function isTaskQueueLocked(db: Db, taskQueue: string): Promise<boolean> {
  const { rows } = await db.raw('select pg_try_advisory_xact_lock_shared(hashtextextended(?, 0)) as free', [taskQueue]);
  return !rows[0].free;
}
