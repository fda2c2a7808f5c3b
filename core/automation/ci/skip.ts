import { createGap } from '../../../contracts/gap-codes.ts';
import { lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { finalizeIssueSnapshots } from '../../issues/snapshots.ts';
import type { Transaction } from '../../platform/db/connect.ts';
import { countKnownEndpoints } from '../../scans/pentests/coverage.ts';
import type { Pentest } from '../../scans/pentests/model.ts';
import { CiRun } from './model.ts';

/** Ends a run that has nothing to test before it starts, and refunds it. The caller holds the workspace's lock. */
export async function skipCiRun(trx: Transaction, pentest: Pentest, reason: string): Promise<void> {
  const { id, workspaceId, charged } = pentest;
  if (charged) await (await lockWorkspace(trx, workspaceId)).$query(trx).increment('credits', 1);
  const notTested = [createGap('Every endpoint', 'not-in-diff', reason), ...pentest.notTested];
  await CiRun.forWorkspace(trx, workspaceId)
    .findById(id)
    .patch({ scope: `Nothing to test: ${reason}` });
  await pentest.$query(trx).patch({
    status: 'skipped',
    charged: false,
    coverage: {
      complete: !notTested.some((gap) => gap.incomplete),
      tested: 0,
      total: 0,
      known: await countKnownEndpoints(trx, pentest),
      notTested,
    },
    completedAt: new Date().toISOString(),
  });
  await finalizeIssueSnapshots(trx, { workspaceId, pentestId: id });
}
