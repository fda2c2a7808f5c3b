import { createSystemActor, lockWorkspace } from '../identity/workspaces/workspaces.ts';
import type { Core } from '../platform/core.ts';
import type { Db } from '../platform/db/connect.ts';
import { changeIssues } from './change.ts';

const BATCH_SIZE = 1000;

const queryExpiredIssues = (db: Db) => db('issues').where('riskAcceptedUntil', '<=', db.fn.now());

/**
 * Reopens the issues whose `riskAcceptedUntil` has passed, up to `BATCH_SIZE` in each workspace. The column is the
 * timer, so it survives downtime and a restore from a backup. Safe to run in several processes.
 */
export async function expireRiskAcceptances(core: Core): Promise<void> {
  for (const { workspaceId } of await queryExpiredIssues(core.db).distinct('workspaceId')) {
    await core.db.transaction(async (trx) => {
      const actor = createSystemActor(await lockWorkspace(trx, workspaceId));
      // Read under the lock, because an acceptance may have been extended since the first query.
      const ids: string[] = await queryExpiredIssues(trx).where({ workspaceId }).limit(BATCH_SIZE).pluck('id');
      await changeIssues(core, trx, actor, ids, { status: 'open', cause: { riskAcceptanceExpired: true } });
    });
  }
}
