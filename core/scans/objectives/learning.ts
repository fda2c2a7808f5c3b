import type { PentestAppRef } from '../../../contracts/workflows.ts';
import { Knowledge } from '../../issues/knowledge/model.ts';
import type { Db } from '../../platform/db/connect.ts';

interface AgentNote {
  category: 'agent_learning' | 'testing_history';
  title: string;
  content: string;
  endpointId: string | null;
}

/**
 * Maximum active notes per app and category. The oldest become `stale`, so that notes never displace user-written
 * entries.
 */
const MAX_ACTIVE = { agent_learning: 20, testing_history: 3 };

/**
 * Stores a note for later runs. Only the model reads these two categories: they suppress no finding and impose no rule.
 */
export async function saveAgentNote(
  db: Db,
  { workspaceId, applicationId }: PentestAppRef,
  note: AgentNote,
): Promise<void> {
  const queryAgentNotes = () =>
    Knowledge.forWorkspace(db, workspaceId).where({ applicationId, category: note.category, source: 'agent' });
  // A note that a user archived is not stored again.
  if (await queryAgentNotes().findOne({ content: note.content }).whereNot({ status: 'stale' })) return;
  await Knowledge.query(db).insert({ ...note, workspaceId, applicationId, source: 'agent', confidence: 'low' });
  const surplus = queryAgentNotes()
    .where({ status: 'active' })
    .orderBy('position', 'desc')
    .offset(MAX_ACTIVE[note.category]);
  await queryAgentNotes()
    .whereIn('id', surplus.select('id'))
    .patch({ status: 'stale', updatedAt: new Date().toISOString() });
}
