import type { Db } from '../../platform/db/connect.ts';
import type { Pentest } from '../../scans/pentests/model.ts';

/**
 * Maintains one comment per pull request. `writeComment` receives the existing comment's id, or `null`, and returns the
 * id to store. A row lock serializes runs, and an older run never overwrites a newer run's result.
 */
export function upsertPullRequestComment(
  db: Db,
  pentest: Pentest,
  number: number,
  writeComment: (id: string | null) => Promise<string>,
) {
  const key = { repositoryId: pentest.repositoryId, number };
  return db.transaction(async (trx) => {
    await trx('pullRequestComments').insert(key).onConflict().ignore();
    const { commentId, pentestNumber } = await trx('pullRequestComments').where(key).forUpdate().first();
    if (pentestNumber > pentest.number) return;
    await trx('pullRequestComments')
      .where(key)
      .update({ commentId: await writeComment(commentId), pentestNumber: pentest.number });
  });
}
