import type { CreatedResource, Modification } from '../../../contracts/resources.ts';
import type { Writes } from '../../../contracts/writes.ts';
import { stringifyForPostgres } from '../../../lib/postgres-text.ts';
import type { Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { OUTSTANDING_STATUSES, type RunRef, StoredModification, StoredResource } from './model.ts';

export const queryRunResources = (db: Db, { workspaceId, runId }: RunRef) =>
  StoredResource.forWorkspace(db, workspaceId).where({ runId });

export const queryOutstandingResources = (db: Db, ref: RunRef) =>
  queryRunResources(db, ref).whereIn('status', OUTSTANDING_STATUSES);

/** Decrypts the resources that `query` selects, oldest first. */
export async function loadResources(
  { vault }: Core,
  query: ReturnType<typeof queryRunResources>,
): Promise<CreatedResource[]> {
  const rows = await query.orderBy('position');
  return rows.flatMap(({ id, status, sealedResource }) =>
    sealedResource ? { ...vault.open<CreatedResource>(sealedResource, id), status } : [],
  );
}

export async function saveModification(db: Db, ref: RunRef, modification: Modification): Promise<void> {
  await db('modifications').insert({ ...ref, modification: stringifyForPostgres(modification) });
}

const DEFAULT_REASONS = {
  unidentified: 'The request may have created a record, which has not been identified',
  identified: 'It has not been removed yet',
};

/** Returns the writes of the run `ref`, together with those of the runs that it resumes. */
export async function describeWrites(db: Db, ref: RunRef, earlierRunIds: string[] = []): Promise<Writes> {
  const { workspaceId } = ref;
  const runIds = [...earlierRunIds, ref.runId];
  const queryResources = () => StoredResource.forWorkspace(db, workspaceId).whereIn('runId', runIds);
  const [acceptedCounts, removed, remainingResources, modifications] = await Promise.all([
    db('acceptedWrites').where({ workspaceId }).whereIn('runId', runIds).pluck<number[]>('count'),
    queryResources().where({ status: 'removed' }).resultSize(),
    queryResources().whereNot({ status: 'removed' }).select('status', 'reason', 'summary').orderBy('position'),
    StoredModification.forWorkspace(db, workspaceId).whereIn('runId', runIds).orderBy('position'),
  ]);
  return {
    accepted: acceptedCounts.reduce((sum, count) => sum + count, 0),
    created: removed + remainingResources.length,
    removed,
    leftBehind: remainingResources.map(({ status, reason, summary }) => ({
      ...summary,
      reason: reason ?? DEFAULT_REASONS[status === 'pending' ? 'unidentified' : 'identified'],
    })),
    modified: modifications.map(({ modification }) => modification),
  };
}
