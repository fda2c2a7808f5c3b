import type { Workspace } from '../identity/workspaces/model.ts';
import { createSystemActor } from '../identity/workspaces/workspaces.ts';
import type { Core } from '../platform/core.ts';
import type { Transaction } from '../platform/db/connect.ts';
import { changeIssues } from './change.ts';
import { Issue } from './model.ts';
import type { IssueInsert } from './occurrences.ts';

/**
 * When a source-only issue is proven live, it takes the live finding's fingerprint and fields, so that no duplicate is
 * created.
 */
export async function promoteSourceIssue(
  core: Core,
  trx: Transaction,
  workspace: Workspace,
  pentestId: string,
  sourceFingerprint: string,
  { first }: IssueInsert,
) {
  const sourceIssue = await Issue.forWorkspace(trx, workspace.id).findOne({ fingerprint: sourceFingerprint });
  if (!sourceIssue || (await Issue.forWorkspace(trx, workspace.id).findOne({ fingerprint: first.fingerprint }))) return;
  const { fingerprint, flawClass, name, cwe, method, path, description, remediation, severity, cvss, status } = first;
  await sourceIssue.$query(trx).patch({ fingerprint, flawClass, name, cwe, method, path });
  await changeIssues(core, trx, createSystemActor(workspace), [sourceIssue.id], {
    status: sourceIssue.status === 'in-review' ? status : undefined,
    fields: {
      title: sourceIssue.title === sourceIssue.name ? name : sourceIssue.title,
      description,
      remediation,
      severity,
      cvss,
    },
    cause: { provenLive: true, pentestId },
  });
}
