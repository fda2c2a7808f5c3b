import { randomUUID } from 'node:crypto';
import type { AppRef } from '../../../contracts/workflows.ts';
import type { Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import type { AppSnapshot } from '../../platform/domain-events.ts';
import { Issue } from '../model.ts';

/** Queries the app's issues that were proven on an endpoint and have no source location. */
export const queryUnlocatedIssues = (db: Db, { workspaceId, applicationId }: AppRef) =>
  Issue.forWorkspace(db, workspaceId).where({ applicationId }).whereNull('location').whereNotNull('path');

/** Starts a workflow that locates the app's existing issues in its newly linked source. */
export async function enqueueSourceMapping(
  core: Core,
  trx: Transaction,
  { workspaceId, id, repositoryId }: AppSnapshot,
): Promise<void> {
  const input: AppRef = { workspaceId, applicationId: id };
  if (!repositoryId || !(await queryUnlocatedIssues(trx, input).first())) return;
  await core.outbox.add(trx, { workflowType: 'sourceMapping', workflowId: `source-mapping-${randomUUID()}`, input });
}
