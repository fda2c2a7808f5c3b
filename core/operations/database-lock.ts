// Every process holds a shared advisory lock while it uses the database, so that a restore or a key rotation can get
// exclusive access.

import { setTimeout as delay } from 'node:timers/promises';
import pg from 'pg';
import { getErrorMessage } from '../../lib/errors.ts';
import { migrateDatabase } from '../platform/db/migrate.ts';
import { lockTaskQueue } from '../platform/temporal/task-queue-lock.ts';
import { claimMasterKey, WrongMasterKeyError } from './master-key.ts';

const DATABASE_IN_USE_LOCK = 7_202_702;
const RECONNECT_MS = 500;

/** One connection outside the pool. */
export async function connectClient(databaseUrl: string): Promise<pg.Client> {
  const options = { application_name: 'assay', keepAlive: true, connectionTimeoutMillis: 15_000 };
  const client = new pg.Client({ connectionString: databaseUrl, ...options }).on('error', () => {});
  try {
    await client.connect();
    return client;
  } catch (error) {
    throw new Error(`Cannot connect to PostgreSQL at ${client.host}:${client.port}: ${getErrorMessage(error)}`);
  }
}

async function connectWithSharedLock(
  databaseUrl: string,
  masterKey: string,
  privateTaskQueue: string | undefined,
  prepare: () => Promise<string[]>,
) {
  const client = await connectClient(databaseUrl);
  const ended = new Promise((resolve) => client.once('end', resolve));
  try {
    await client.query('select pg_advisory_lock_shared($1)', [DATABASE_IN_USE_LOCK]);
    if (privateTaskQueue) await lockTaskQueue(client, privateTaskQueue);
    const applied = await prepare();
    await claimMasterKey(client, masterKey);
    return { client, ended, applied };
  } catch (error) {
    await client.end();
    throw error;
  }
}

/**
 * Migrates the database, verifies the master key, and blocks restores and key rotations until `release` is called. Until
 * then it also marks `privateTaskQueue` as served by this process.
 */
export async function acquireSharedDatabaseLock(databaseUrl: string, masterKey: string, privateTaskQueue?: string) {
  let current = await connectWithSharedLock(databaseUrl, masterKey, privateTaskQueue, () =>
    migrateDatabase(databaseUrl),
  );
  const releaseController = new AbortController();
  const { signal } = releaseController;

  async function reconnectUntilReleased() {
    while (!signal.aborted) {
      await current.ended;
      try {
        await delay(RECONNECT_MS, undefined, { signal });
        current = await connectWithSharedLock(databaseUrl, masterKey, privateTaskQueue, async () => []);
      } catch (error) {
        if (error instanceof WrongMasterKeyError) throw error;
      }
    }
    await current.client.end();
  }

  return {
    applied: current.applied,
    /** Rejects if the key was changed while this process had lost its connection. */
    lost: reconnectUntilReleased().then(() => new Promise<never>(() => {})),
    async release() {
      releaseController.abort();
      await current.client.end();
    },
  };
}

/** Runs `work` while no other Assay process has the database open. Those that start meanwhile wait. */
export async function withExclusiveDatabaseLock<Result>(
  databaseUrl: string,
  work: (client: pg.Client) => Promise<Result>,
) {
  const client = await connectClient(databaseUrl);
  try {
    // A process that has just ended may hold its lock for a moment longer.
    await client.query(`set lock_timeout = '2s'`);
    await client.query('select pg_advisory_lock($1)', [DATABASE_IN_USE_LOCK]).catch((error) => {
      if (error.code !== '55P03') throw error;
      throw new Error('Assay is running on this database. Stop every API, worker and scan first. Nothing was changed.');
    });
    await client.query('reset lock_timeout');
    return await work(client);
  } finally {
    await client.end();
  }
}
