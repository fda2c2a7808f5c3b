import type { PentestRef } from '../../contracts/workflows.ts';
import type { Db } from '../platform/db/connect.ts';
import type { Issue } from './model.ts';

/**
 * Returns whether the pentest targets a preview deployment and, if so, whether the issue also occurred on the app itself.
 * A result from a preview must not change such an issue.
 */
export async function getPreviewState(db: Db, { workspaceId, pentestId }: PentestRef, issueId: string) {
  const queryPentests = () => db('pentests').where({ workspaceId });
  const onPreview = Boolean(await queryPentests().where({ id: pentestId }).whereNotNull('previewUrl').first('id'));
  const pentestIds = db('sightings').where({ issueId, carried: false }).select('pentestId');
  const knownFromApp =
    onPreview && Boolean(await queryPentests().whereIn('id', pentestIds).whereNull('previewUrl').first('id'));
  return { onPreview, knownFromApp };
}

/** Returns the preview origin on which the issue's proof was recorded, which its retest targets, or `null`. */
export async function findPreviewOrigin(db: Db, { id, workspaceId, origin }: Issue): Promise<string | null> {
  const pentestIds = db('sightings').where({ issueId: id }).select('pentestId');
  const pentest =
    origin && (await db('pentests').where({ workspaceId, previewUrl: origin }).whereIn('id', pentestIds).first('id'));
  return pentest ? origin : null;
}
