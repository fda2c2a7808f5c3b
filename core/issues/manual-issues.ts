import { randomUUID } from 'node:crypto';
import { MANUAL_CHECK_ID, type ManualIssue } from '../../contracts/rest/issues.ts';
import { lockWorkspace } from '../identity/workspaces/workspaces.ts';
import { getApp } from '../inventory/apps/apps.ts';
import type { Actor, Core } from '../platform/core.ts';
import { insertIssueRow } from './insert.ts';
import type { Issue } from './model.ts';

/** Files a finding that no pentest made. Its fingerprint is random, so no run matches it. */
export function createManualIssue(core: Core, actor: Actor, input: ManualIssue): Promise<Issue> {
  const { poc = '', remediation = '', ...columns } = input;
  return core.db.transaction(async (trx) => {
    const workspace = await lockWorkspace(trx, actor.workspace.id);
    if (input.applicationId) await getApp(trx, workspace.id, input.applicationId);
    return insertIssueRow(core, trx, actor, workspace, {
      ...columns,
      title: input.name,
      poc,
      remediation,
      evidence: '',
      status: 'open',
      fingerprint: randomUUID(),
      checkId: MANUAL_CHECK_ID,
      flawClass: MANUAL_CHECK_ID,
      pentestId: null,
    });
  });
}
