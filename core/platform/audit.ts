import { isDeepStrictEqual } from 'node:util';
import type { AuditEntry, AuditQuery } from '../../contracts/rest/audit.ts';
import type { Actor } from './core.ts';
import type { Db, Transaction } from './db/connect.ts';
import { fetchPage, splitIntoBatches, TenantModel } from './db/model.ts';

export interface AuditSubject {
  /** Such as `issue` or `api-key`. */
  type: string;
  id: string;
  /** The display name, kept for after the subject is deleted. */
  name?: string;
}

export interface AuditRecord {
  /** `subject.verb`, such as `app.deleted`. */
  action: string;
  subject: AuditSubject;
  /** Anyone who may read the log sees these, so they never hold a secret. */
  details?: object;
}

class AuditRow extends TenantModel {
  static override tableName = 'auditLog';
  static override jsonAttributes = ['details'];

  declare actorKind: Actor['kind'];
  declare actorId: string | null;
  declare actorName: string | null;
  declare action: string;
  declare subjectType: string;
  declare subjectId: string;
  declare subjectName: string | null;
  declare details: object;

  toView(): AuditEntry {
    return {
      id: this.id,
      createdAt: this.createdAt,
      actor: { kind: this.actorKind, id: this.actorId, name: this.actorName },
      action: this.action,
      subject: { type: this.subjectType, id: this.subjectId, name: this.subjectName },
      details: { ...this.details },
    };
  }
}

/** Writes an audit entry in the transaction of the change, so that both commit or neither does. */
export const recordAuditEntry = (
  trx: Transaction,
  actor: Actor,
  action: string,
  subject: AuditSubject,
  details?: object,
) => recordAuditEntries(trx, actor, [{ action, subject, details }]);

export async function recordAuditEntries(trx: Transaction, actor: Actor, records: AuditRecord[]): Promise<void> {
  const actorColumns = {
    workspaceId: actor.workspace.id,
    actorKind: actor.kind,
    actorId: actor.id,
    actorName: actor.name,
  };
  for (const batch of splitIntoBatches(records)) {
    await AuditRow.query(trx).insert(
      batch.map(({ action, subject, details = {} }) => ({
        ...actorColumns,
        action,
        subjectType: subject.type,
        subjectId: subject.id,
        subjectName: subject.name,
        details,
      })),
    );
  }
}

type ValueMask = (value: unknown) => unknown;

export const redactValue: ValueMask = () => '[redacted]';

export const redactAllExcept = (fields: string[], publicFields: string[]) =>
  Object.fromEntries(fields.filter((field) => !publicFields.includes(field)).map((field) => [field, redactValue]));

interface AuditUpdate {
  /** A copy of the row, because objection's `patchAndFetch` modifies the instance. */
  before: object;
  after: object;
  /** The fields to compare, usually those of the request. */
  fields: string[];
  /** For each field that may hold a secret, returns what to record instead of its value. */
  masks?: Record<string, ValueMask>;
  details?: object;
}

/** Records `changes`, which maps each changed field to `{from, to}`. Records nothing if no field changed. */
export async function recordAuditUpdate(
  trx: Transaction,
  actor: Actor,
  action: string,
  subject: AuditSubject,
  { before, after, fields, masks = {}, details }: AuditUpdate,
): Promise<void> {
  const changes = fields.flatMap((field) => {
    const values = [before, after].map((row) => Reflect.get(row, field) ?? null);
    if (isDeepStrictEqual(values[0], values[1])) return [];
    const [from, to] = values.map((value) => (value !== null && masks[field] ? masks[field](value) : value));
    return [[field, { from, to }]];
  });
  if (changes.length)
    await recordAuditEntry(trx, actor, action, subject, { ...details, changes: Object.fromEntries(changes) });
}

export async function readAuditLog(db: Db, workspaceId: string, { limit, offset, ...filter }: AuditQuery) {
  const query = AuditRow.forWorkspace(db, workspaceId).where(filter).orderBy('position', 'desc');
  const { rows, ...pagination } = await fetchPage(query, { limit, offset });
  return { entries: rows.map((row) => row.toView()), ...pagination };
}
