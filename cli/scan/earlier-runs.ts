import type { App } from '../../core/inventory/apps/model.ts';
import type { Db } from '../../core/platform/db/connect.ts';
import { formatPentestLabel } from '../../core/platform/links.ts';
import { ACTIVE_STATUSES, Pentest, PentestApp } from '../../core/scans/pentests/model.ts';
import { OUTSTANDING_STATUSES, StoredResource } from '../../core/scans/writes/model.ts';
import { describeWrites } from '../../core/scans/writes/writes.ts';
import { logProgress } from '../terminal.ts';
import { formatWrites } from './summary.ts';

/** Returns the app's ended pentests whose test data the next pentest tries to remove. */
export function listPentestsToCleanUp(db: Db, { workspaceId, id: applicationId }: App) {
  const runIds = StoredResource.forWorkspace(db, workspaceId)
    .where({ applicationId })
    .whereIn('status', OUTSTANDING_STATUSES)
    .select('runId');
  return Pentest.forWorkspace(db, workspaceId)
    .whereIn('id', runIds)
    .whereNotIn('status', ACTIVE_STATUSES)
    .orderBy('number');
}

export async function getLastPentest(db: Db, { workspaceId, id: applicationId, name }: App): Promise<Pentest> {
  const pentestIds = PentestApp.forWorkspace(db, workspaceId).where({ applicationId }).select('pentestId');
  const pentest = await Pentest.forWorkspace(db, workspaceId)
    .whereIn('id', pentestIds)
    .orderBy('number', 'desc')
    .first();
  if (!pentest) throw new Error(`--resume found no earlier scan of ${name} in this data directory`);
  return pentest;
}

/** A scan that was killed wrote no report, so this is where its owner learns what it left. */
export async function logEarlierWrites(db: Db, pentests: Pentest[], isDisposable: boolean): Promise<void> {
  for (const { id, workspaceId, number } of pentests) {
    const lines = formatWrites(await describeWrites(db, { workspaceId, runId: id }), isDisposable);
    logProgress(`Earlier scan ${formatPentestLabel(number)}: ${lines.join('\n')}`);
  }
}
