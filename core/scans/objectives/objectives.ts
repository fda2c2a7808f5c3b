import type { CoverageGap } from '../../../contracts/coverage.ts';
import { createGap } from '../../../contracts/gap-codes.ts';
import type { PentestAppRef, PentestRef } from '../../../contracts/workflows.ts';
import type { Db } from '../../platform/db/connect.ts';
import { RunObjective } from './model.ts';

export const queryObjectives = (db: Db, { workspaceId, pentestId }: PentestRef) =>
  RunObjective.forWorkspace(db, workspaceId).where({ pentestId }).orderBy('position');

export const queryAppObjectives = (db: Db, ref: PentestAppRef) =>
  queryObjectives(db, ref).where({ applicationId: ref.applicationId });

export async function addObjectives(
  db: Db,
  ref: PentestAppRef,
  objectives: Pick<RunObjective, 'kind' | 'text' | 'endpointId' | 'issueId'>[],
) {
  const { workspaceId, pentestId, applicationId } = ref;
  const rows = objectives.map((objective) => ({ ...objective, workspaceId, pentestId, applicationId }));
  return rows.length ? RunObjective.query(db).insert(rows).returning('*') : [];
}

export const endObjective = (db: Db, objective: RunObjective, status: 'completed' | 'failed', result: string) =>
  objective.$query(db).patch({ status, result });

/**
 * An objective that failed, or is still queued when the run has ended, makes coverage incomplete. A `fix` objective
 * does not.
 */
export async function listObjectiveCoverageGaps(
  db: Db,
  ref: PentestRef | PentestAppRef,
  hasEnded: boolean,
): Promise<CoverageGap[]> {
  const unfinishedObjectives = await ('applicationId' in ref ? queryAppObjectives(db, ref) : queryObjectives(db, ref))
    .whereNot({ kind: 'fix' })
    .whereIn('status', hasEnded ? ['failed', 'queued'] : ['failed']);
  return unfinishedObjectives.map(({ text, result }) =>
    createGap(`Model objective: ${text.slice(0, 200)}`, 'objective-failed', result ?? 'The run ended first'),
  );
}
