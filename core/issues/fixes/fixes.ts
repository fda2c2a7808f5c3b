import type { SourceFix } from '../../../contracts/source.ts';
import type { Db } from '../../platform/db/connect.ts';
import { requireFound } from '../../platform/errors.ts';
import { getIssue } from '../issues.ts';
import type { Issue } from '../model.ts';
import { Fix } from './model.ts';

export const getFix = async (db: Db, workspaceId: string, fixId: string) =>
  requireFound(await Fix.forWorkspace(db, workspaceId).findById(fixId), 'Fix');

export async function listFixes(db: Db, workspaceId: string, issueRef: string) {
  const { id: issueId } = await getIssue(db, workspaceId, issueRef);
  return Fix.forWorkspace(db, workspaceId).where({ issueId }).orderBy('createdAt', 'desc');
}

export type ValidatedFix = SourceFix & Pick<Fix, 'origin' | 'repositoryId' | 'commitSha'>;

/**
 * Stores a fix that passed the engine's validation. It replaces the issue's previous fix of the same `origin`, which
 * was generated for older source, unless that fix has a pull request.
 */
export async function saveFix(db: Db, { id: issueId, workspaceId }: Issue, fix: ValidatedFix): Promise<void> {
  const existingFixes = await Fix.forWorkspace(db, workspaceId).where({ issueId, origin: fix.origin });
  const replaced =
    existingFixes.find(({ diff }) => diff === fix.diff) ??
    existingFixes.find((existingFix) => !existingFix.pullRequestUrl);
  if (!replaced) await Fix.query(db).insert({ ...fix, workspaceId, issueId });
  else if (!replaced.pullRequestUrl) await replaced.$query(db).patch(fix);
}
