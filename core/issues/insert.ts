import type { ModelObject } from 'objection';
import type { Workspace } from '../identity/workspaces/model.ts';
import { recordAuditEntry } from '../platform/audit.ts';
import type { Actor, Core } from '../platform/core.ts';
import type { Transaction } from '../platform/db/connect.ts';
import { publishEvent } from '../platform/domain-events.ts';
import { buildDueDateSql } from './due-dates.ts';
import { Issue } from './model.ts';
import { toIssueAuditSubject } from './write.ts';

/** Inserts an issue with the next number and its due date, and writes its event and audit entry. */
export async function insertIssueRow(
  core: Core,
  trx: Transaction,
  actor: Actor,
  lockedWorkspace: Workspace,
  columns: Partial<ModelObject<Issue>> & Pick<Issue, 'severity' | 'pentestId'>,
): Promise<Issue> {
  const { id: workspaceId, lastIssueNumber, remediationPolicy } = lockedWorkspace;
  const number = lastIssueNumber + 1;
  await lockedWorkspace.$query(trx).patch({ lastIssueNumber: number });
  const dueAt = buildDueDateSql('now()', remediationPolicy[columns.severity]);
  const issue = await Issue.query(trx)
    .insert({ ...columns, workspaceId, number, dueAt })
    .returning('*');
  await publishEvent(core, trx, 'issuesCreated', workspaceId, [issue]);
  await recordAuditEntry(trx, actor, 'issue.created', toIssueAuditSubject(issue), { pentestId: columns.pentestId });
  return issue;
}
