import type { LogLevel, LogRole } from '../../../contracts/common.ts';
import { replaceNul } from '../../../lib/postgres-text.ts';
import type { Core } from '../../platform/core.ts';

export interface LogLine {
  /** A target, or else the run itself. */
  subjectId: string;
  level: LogLevel;
  role: LogRole;
  message: string;
  metadata?: Record<string, unknown>;
}

const MAX_MESSAGE_LENGTH = 8000;
const FLUSH_AFTER_MS = 250;

/** Collects a run's log lines and writes them in batches, in order. Secrets must already be masked. */
export function createLogWriter({ db, log }: Core, workspaceId: string, runId: string) {
  let pending: (LogLine & { at: string })[] = [];
  let timer: NodeJS.Timeout | undefined;
  let writing = Promise.resolve();

  async function insertPendingLines() {
    const lines = pending;
    pending = [];
    if (!lines.length) return;
    try {
      await db.raw(
        // The advisory lock serializes a run's writers. Otherwise a client that tails the log could skip lines that
        // commit late.
        `with writer_lock as materialized (select pg_advisory_xact_lock(hashtextextended(?, 0)))
         insert into logs (workspace_id, run_id, subject_id, level, role, message, metadata, created_at)
         select ?, ?, line.* from writer_lock, unnest(?::uuid[], ?::text[], ?::text[], ?::text[], ?::json[], ?::timestamptz[]) line`,
        [
          runId,
          workspaceId,
          runId,
          lines.map((line) => line.subjectId),
          lines.map((line) => line.level),
          lines.map((line) => line.role),
          lines.map((line) => replaceNul(line.message.slice(0, MAX_MESSAGE_LENGTH))),
          lines.map((line) => JSON.stringify(line.metadata ?? null)),
          lines.map((line) => line.at),
        ],
      );
    } catch (err) {
      pending = [...lines, ...pending];
      log.warn({ err }, 'Log lines not written yet');
    }
  }

  function flushLines(): Promise<void> {
    clearTimeout(timer);
    timer = undefined;
    writing = writing.then(insertPendingLines);
    return writing;
  }

  return {
    write(line: LogLine) {
      pending.push({ ...line, at: new Date().toISOString() });
      timer ??= setTimeout(flushLines, FLUSH_AFTER_MS);
    },
    flush: flushLines,
  };
}
