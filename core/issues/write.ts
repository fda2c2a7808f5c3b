import { isDeepStrictEqual } from 'node:util';
import { type ModelObject, raw } from 'objection';
import { type AuditRecord, recordAuditEntries } from '../platform/audit.ts';
import type { Actor, Core } from '../platform/core.ts';
import type { Transaction } from '../platform/db/connect.ts';
import { splitIntoBatches } from '../platform/db/model.ts';
import { publishEvent } from '../platform/domain-events.ts';
import { formatIssueLabel } from '../platform/links.ts';
import { emitIssueChangeEvents, type TrackedColumn } from './change-events.ts';
import { Issue } from './model.ts';

export type IssueFields = Partial<Pick<Issue, Exclude<TrackedColumn, 'duplicateOf'> | 'remediation' | 'path'>>;

export interface IssueEdit {
  issue: Issue;
  patch: Partial<ModelObject<Issue>>;
  /** Display names for the ids in `patch`, such as the label of the original. */
  auditDetails?: object;
}

export const toIssueAuditSubject = ({ id, number }: Issue) => ({ type: 'issue', id, name: formatIssueLabel(number) });

/** Receivers order events by `updatedAt`, so it rises even within a millisecond or when the clock steps back. */
const NEXT_UPDATED_AT_SQL = `greatest(clock_timestamp(), updated_at + interval '1 millisecond')`;

const getChangedColumns = ({ issue, patch }: IssueEdit): IssueEdit['patch'] =>
  Object.fromEntries(
    Object.entries(patch).filter(
      ([column, value]) => value !== undefined && !isDeepStrictEqual(value, issue[column as keyof Issue]),
    ),
  );

/** Persists the edits of `changeIssues`. Returns the changed issues by id. */
export async function writeIssueEdits(core: Core, trx: Transaction, actor: Actor, edits: IssueEdit[], cause?: object) {
  const effectiveEdits = edits
    .map((edit) => ({ ...edit, patch: getChangedColumns(edit) }))
    .filter(({ patch }) => Object.keys(patch).length);
  const written = new Map<string, Issue>();
  // A bulk change is a few distinct patches, so it takes a few statements.
  for (const [patch, editGroup] of Map.groupBy(effectiveEdits, (edit) => JSON.stringify(edit.patch))) {
    for (const batch of splitIntoBatches(editGroup.map(({ issue }) => issue.id))) {
      const rows = await Issue.forWorkspace(trx, actor.workspace.id)
        .whereIn('id', batch)
        .patch({ ...JSON.parse(patch), updatedAt: raw(NEXT_UPDATED_AT_SQL) })
        .returning('*');
      for (const row of rows) written.set(row.id, row);
    }
  }
  await emitIssueChangeEvents(core, trx, actor.workspace.id, effectiveEdits);
  await publishEvent(core, trx, 'issuesEdited', actor.workspace.id, effectiveEdits, written, cause);
  const records = effectiveEdits.map((edit) => toAuditRecord(edit, cause));
  await recordAuditEntries(trx, actor, records);
  return written;
}

const UNAUDITED_COLUMNS = ['foundAt', 'dueAtOverridden', 'regressedAt'];

function toAuditRecord({ issue: before, patch, auditDetails }: IssueEdit, cause?: object): AuditRecord {
  const changes = Object.entries(patch)
    .filter(([column]) => !UNAUDITED_COLUMNS.includes(column))
    .map(([column, to]) => [column, { from: before[column as keyof Issue], to }]);
  return {
    action: patch.status ? 'issue.status_changed' : 'issue.updated',
    subject: toIssueAuditSubject(before),
    details: { ...cause, ...auditDetails, changes: Object.fromEntries(changes) },
  };
}
