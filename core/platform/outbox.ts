import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Logger } from 'pino';
import type { Db, Transaction } from './db/connect.ts';
import { createWorkflowStarter, type WorkflowStart } from './temporal/starter.ts';

type OutboxRow = Required<WorkflowStart> & { id: number; input: { workspaceId?: string } };

/** Younger rows are left to the process that wrote them. */
const RELAY_AFTER = '2 seconds';
/** The relay waits this long, and skips overdue rows if the process that wrote them is still making progress. */
const STALLED_MS = 1000;
const RELAY_BATCH = 500;
const CONCURRENT_STARTS_PER_QUEUE = 10;
const DELETE_INTERVAL_MS = 100;
const DRAIN_TIMEOUT_MS = 5000;

/** A transactional outbox: a workflow is started if and only if the transaction that requested it commits. */
export function createOutbox({
  db,
  temporal,
  taskQueue,
  log,
}: {
  db: Db;
  temporal: Client;
  taskQueue: string;
  log: Logger;
}) {
  const inFlight = new Map<number, Promise<void>>();
  const queues = new Map<string, { limit: LimitFunction; size: number }>();
  let pendingDelete: { ids: number[]; done: Promise<unknown> } | undefined;
  const startWorkflow = createWorkflowStarter(temporal, log);

  /**
   * Each workspace has one queue per task queue, so that its burst of deliveries delays neither runs nor other
   * workspaces. Returns whether the workflow was started. After a failure, the rest of the queue is left to the relay.
   */
  async function enqueueStart(row: OutboxRow): Promise<boolean> {
    const key = `${row.taskQueue} ${row.input.workspaceId}`;
    const queue = queues.getOrInsertComputed(key, () => ({ limit: pLimit(CONCURRENT_STARTS_PER_QUEUE), size: 0 }));
    const isOpen = () => queues.get(key) === queue;
    queue.size++;
    return queue.limit(async () => {
      if (!isOpen()) return false;
      try {
        await startWorkflow(row);
        if (--queue.size === 0 && isOpen()) queues.delete(key);
        return true;
      } catch (error) {
        if (isOpen()) queues.delete(key);
        throw error;
      }
    });
  }

  /** Deletes started rows together, since a commit for each would cost more than its start. */
  async function deleteRow(id: number) {
    if (!pendingDelete) {
      const ids: number[] = [];
      const done = delay(DELETE_INTERVAL_MS).then(() => {
        pendingDelete = undefined;
        return db('outbox').whereIn('id', ids).delete();
      });
      pendingDelete = { ids, done };
    }
    pendingDelete.ids.push(id);
    await pendingDelete.done;
  }

  function dispatchRow(row: OutboxRow) {
    if (inFlight.has(row.id)) return;
    const settled = enqueueStart(row)
      .then((started) => (started ? deleteRow(row.id) : undefined))
      .catch((err) => log.warn({ err, workflowId: row.workflowId }, 'Workflow not started; the relay will try again'))
      .finally(() => inFlight.delete(row.id));
    inFlight.set(row.id, settled);
  }

  const queryOverdueRows = () => db('outbox').whereRaw('created_at < now() - ?::interval', [RELAY_AFTER]).orderBy('id');

  return {
    /** Records `starts` in the caller's transaction, and starts the workflows as soon as it commits. */
    async add(trx: Transaction, ...starts: WorkflowStart[]): Promise<void> {
      if (starts.length === 0) return;
      const rows: OutboxRow[] = await trx('outbox')
        .insert(starts.map((workflowStart) => ({ ...workflowStart, taskQueue: workflowStart.taskQueue ?? taskQueue })))
        .returning('*');
      trx.executionPromise.then(
        () => rows.forEach(dispatchRow),
        () => undefined,
      );
    },

    /** Starts the workflows whose rows remain after a crash or an outage. */
    async relay(): Promise<void> {
      const oldest = await queryOverdueRows().first('id');
      if (!oldest) return;
      await delay(STALLED_MS);
      if (!(await queryOverdueRows().where(oldest).first('id'))) return;
      const rows: OutboxRow[] = await queryOverdueRows().limit(RELAY_BATCH);
      rows.forEach(dispatchRow);
      await Promise.all(rows.map(({ id }) => inFlight.get(id)));
    },

    /** Waits for the starts in flight. After `DRAIN_TIMEOUT_MS`, the remaining backlog is left to the next relay. */
    async drain(): Promise<void> {
      const timer = setTimeout(() => queues.clear(), DRAIN_TIMEOUT_MS);
      await Promise.all(inFlight.values());
      clearTimeout(timer);
    },
  };
}
export type Outbox = ReturnType<typeof createOutbox>;
