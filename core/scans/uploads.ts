import { lockWorkspace } from '../identity/workspaces/workspaces.ts';
import { Archive, Repository } from '../inventory/repositories/model.ts';
import { queryRepositories } from '../inventory/repositories/repositories.ts';
import { recordAuditEntry } from '../platform/audit.ts';
import type { Actor, Core } from '../platform/core.ts';
import { ACTIVE_STATUSES, PentestApp } from './pentests/model.ts';

/** Stores a zip that has been checked. The same name again gives the same repository, with the new files. */
export function saveZipUpload(core: Core, actor: Actor, name: string, bytes: Buffer): Promise<Repository> {
  const workspaceId = actor.workspace.id;
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, workspaceId);
    const repository =
      (await queryRepositories(trx, workspaceId).findOne({ name, source: 'Zip' })) ??
      (await Repository.query(trx).insert({ workspaceId, name, source: 'Zip' }));
    const repositoryId = repository.id;

    const revisionsInUse = PentestApp.forWorkspace(trx, workspaceId)
      .join('pentests', 'pentests.id', 'pentestId')
      .whereIn('pentests.status', ACTIVE_STATUSES)
      .whereNotNull('revision')
      .select('revision');
    await Archive.forWorkspace(trx, workspaceId)
      .where({ repositoryId })
      .whereNotIn(trx.raw('id::text'), revisionsInUse)
      .delete();
    const [archive] = await trx('archives').insert({ workspaceId, repositoryId, bytes }).returning('id');
    await recordAuditEntry(trx, actor, 'repository.uploaded', repository.toAuditSubject(), { bytes: bytes.length });
    return repository.$query(trx).patchAndFetch({ archiveId: archive.id, updatedAt: new Date().toISOString() });
  });
}
