import type { Core } from '../platform/core.ts';
import type { Db } from '../platform/db/connect.ts';
import { ACTIVE_STATUSES } from '../scans/pentests/model.ts';

const BATCH_SIZE = 5000;

/** Deletes old log lines, except those of a target on which an unresolved issue was found. */
async function pruneLogs(db: Db, days: number, signal?: AbortSignal): Promise<void> {
  // Each batch continues from the previous one, so retained lines are scanned only once.
  let from: string | null = '-infinity';
  while (from && !signal?.aborted) {
    const { rows }: { rows: { last: string | null }[] } = await db.raw(
      `with expired as (
         select subject_id, position from logs
          where created_at >= :from and created_at < now() - make_interval(days => :days)
            and not exists (select from issues where log_subject_id = subject_id and status in ('open', 'in-review'))
          order by created_at limit :batch
            for update skip locked),
       gone as (delete from logs where (subject_id, position) in (select * from expired) returning created_at)
       select max(created_at) as last from gone`,
      { from, days, batch: BATCH_SIZE },
    );
    from = rows[0]?.last ?? null;
  }
}

/** Deletes replaced zips and, if `days` is set, older ones. Workspaces with an active run are skipped. */
async function pruneUploads(db: Db, days: number | undefined): Promise<void> {
  await db('archives as a')
    .whereNotExists(db('pentests as p').whereRaw('p.workspace_id = a.workspace_id').whereIn('status', ACTIVE_STATUSES))
    .where((expired) => {
      expired.whereNotExists(db('repositories as r').whereRaw('r.id = a.repository_id and r.archive_id = a.id'));
      if (days) expired.orWhereRaw('a.created_at < now() - make_interval(days => ?)', [days]);
    })
    .delete();
}

export async function applyRetention({ db, config }: Pick<Core, 'db' | 'config'>, signal?: AbortSignal) {
  await pruneUploads(db, config.uploadRetentionDays);
  if (config.logRetentionDays) await pruneLogs(db, config.logRetentionDays, signal);
}
