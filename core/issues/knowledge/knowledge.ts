import type { KnowledgeFilter, KnowledgePatch, NewKnowledge } from '../../../contracts/rest/knowledge.ts';
import { recordAuditEntry, recordAuditUpdate, redactValue } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db } from '../../platform/db/connect.ts';
import { createBadRequestError, requireFound } from '../../platform/errors.ts';
import { Knowledge } from './model.ts';

const toAuditSubject = ({ id, title }: Knowledge) => ({ type: 'knowledge', id, name: title });

const deduplicateTags = <Fields extends { tags?: string[] }>(fields: Fields): Fields =>
  fields.tags ? { ...fields, tags: [...new Set(fields.tags)] } : fields;

export const getKnowledge = async (db: Db, workspaceId: string, id: string) =>
  requireFound(await Knowledge.forWorkspace(db, workspaceId).findById(id), 'Knowledge entry');

export const listKnowledge = (db: Db, workspaceId: string, { tags = [], ...columns }: KnowledgeFilter) =>
  Knowledge.forWorkspace(db, workspaceId).where(columns).whereRaw('tags @> ?', [tags]).orderBy('position', 'desc');

/** Returns the patterns that apply to an app now. Those from a config file are limited to its app, and may expire. */
export const listActivePatterns = (db: Db, workspaceId: string, applicationId: string | null) =>
  listKnowledge(db, workspaceId, { status: 'active', category: 'false_positive_pattern' })
    .whereRaw(`(source <> 'config' or application_id = ?)`, [applicationId])
    .whereRaw('(expires_at is null or expires_at > now())');

/** The columns that only a config file sets. */
type ConfigColumns = Partial<Pick<Knowledge, 'source' | 'applicationId' | 'expiresAt'>>;

function validateMatcherCategory({ matcher, category }: Partial<NewKnowledge>) {
  if (matcher && category !== 'false_positive_pattern')
    throw createBadRequestError('matcher: is only for the category false_positive_pattern');
}

export function createKnowledge(core: Core, actor: Actor, fields: NewKnowledge & ConfigColumns) {
  validateMatcherCategory(fields);
  return core.db.transaction(async (trx) => {
    const entry = await Knowledge.query(trx)
      .insert({
        ...deduplicateTags(fields),
        workspaceId: actor.workspace.id,
        createdBy: actor.kind === 'user' ? actor.id : null,
      })
      .returning('*');
    await recordAuditEntry(trx, actor, 'knowledge.created', toAuditSubject(entry), { category: entry.category });
    return entry;
  });
}

export function updateKnowledge(core: Core, actor: Actor, id: string, patch: KnowledgePatch & ConfigColumns) {
  return core.db.transaction(async (trx) => {
    const current = await getKnowledge(trx, actor.workspace.id, id);
    validateMatcherCategory({ category: current.category, ...patch });
    const before = current.toView();
    const updatedAt = new Date(Math.max(Date.now(), Date.parse(current.updatedAt) + 1)).toISOString();
    const entry = await current.$query(trx).patchAndFetch({ ...deduplicateTags(patch), updatedAt });
    const action = patch.status === 'archived' ? 'knowledge.archived' : 'knowledge.updated';
    await recordAuditUpdate(trx, actor, action, toAuditSubject(entry), {
      before,
      after: entry.toView(),
      fields: [...Object.keys(patch), 'matcher'],
      // Reading these needs the scope `knowledge:read`, and reading the audit log does not.
      masks: { content: redactValue, matcher: redactValue },
    });
    return entry;
  });
}

/** Returns `ids` deduplicated and sorted. Throws unless each is an active knowledge entry. */
export async function requireActiveKnowledge(db: Db, workspaceId: string, ids: string[]): Promise<string[]> {
  const uniqueIds = [...new Set(ids)].sort();
  if (!uniqueIds.length) return uniqueIds;
  const active = await listKnowledge(db, workspaceId, { status: 'active' }).whereIn('id', uniqueIds).select('id');
  const missing = uniqueIds.filter((id) => !active.some((entry) => entry.id === id));
  if (missing.length) {
    throw createBadRequestError(
      `One or more knowledge entries were not found or are not active: ${missing.join(', ')}`,
    );
  }
  return uniqueIds;
}

/**
 * Returns the active entries for a run's agent, with those in `knowledgeEntryIds` first. A config file's suppressions
 * are omitted, because each is limited to one app.
 */
export async function listKnowledgeForPentest(db: Db, pentest: { workspaceId: string; knowledgeEntryIds: string[] }) {
  const entries = await listKnowledge(db, pentest.workspaceId, { status: 'active' }).whereNot({ source: 'config' });
  const getPriority = ({ id }: Knowledge) => Number(pentest.knowledgeEntryIds.includes(id));
  return entries.sort((a, b) => getPriority(b) - getPriority(a));
}
