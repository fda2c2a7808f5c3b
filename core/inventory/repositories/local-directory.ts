import { basename } from 'node:path';
import type { Actor, Core } from '../../platform/core.ts';
import { Repository } from './model.ts';

/**
 * Finds or creates the repository for a local directory of `assay scan`. A directory always maps to the same
 * repository, so its findings keep their fingerprints.
 */
export async function ensureDirectoryRepository(
  { db }: Core,
  { workspace }: Actor,
  directory: string,
): Promise<Repository> {
  const existing = await Repository.forWorkspace(db, workspace.id).findOne({ folder: directory });
  return (
    existing ??
    Repository.query(db).insert({
      workspaceId: workspace.id,
      source: 'Zip',
      name: basename(directory),
      folder: directory,
    })
  );
}
