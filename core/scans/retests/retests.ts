import { randomUUID } from 'node:crypto';
import type { RetestVerdict } from '../../../contracts/finding.ts';
import type { RetestDetail } from '../../../contracts/rest/retests.ts';
import type { RetestRef } from '../../../contracts/workflows.ts';
import { isUnresolved, UNRESOLVED_STATUSES } from '../../../policy/verdict.ts';
import { createSystemActor, lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import { getApp } from '../../inventory/apps/apps.ts';
import { changeIssues } from '../../issues/change.ts';
import { getIssue } from '../../issues/issues.ts';
import { Issue } from '../../issues/model.ts';
import { shouldReopenOnRecurrence } from '../../issues/recurrence.ts';
import { toIssueAuditSubject } from '../../issues/write.ts';
import { recordAuditEntries, recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { splitIntoBatches } from '../../platform/db/model.ts';
import { publishEvent } from '../../platform/domain-events.ts';
import { requireFound } from '../../platform/errors.ts';
import { formatIssueLabel } from '../../platform/links.ts';
import { describeWrites } from '../writes/writes.ts';
import { getRetestWorkflowId, Retest } from './model.ts';

const queryRetest = (db: Db, { workspaceId, retestId }: RetestRef) =>
  Retest.forWorkspace(db, workspaceId).findById(retestId);

export const getRetest = async (db: Db, ref: RetestRef) => requireFound(await queryRetest(db, ref), 'Retest');

export async function listRetests(db: Db, workspaceId: string, issueRef: string) {
  const { id: issueId } = await getIssue(db, workspaceId, issueRef);
  return Retest.forWorkspace(db, workspaceId).where({ issueId }).orderBy('position', 'desc');
}

export async function describeRetests(db: Db, workspaceId: string, issueRef: string): Promise<RetestDetail[]> {
  const details = [];
  for (const retest of await listRetests(db, workspaceId, issueRef))
    details.push({ ...retest.toView(), writes: await describeWrites(db, { workspaceId, runId: retest.id }) });
  return details;
}

async function enqueueRetests(core: Core, trx: Transaction, actor: Actor, issues: Issue[]): Promise<Retest[]> {
  const workspaceId = actor.workspace.id;
  const entries = issues.map((issue) => ({ issue, retestId: randomUUID() }));
  const rows = entries.map(({ issue, retestId }) => ({ id: retestId, workspaceId, issueId: issue.id }));
  const retests = await Retest.query(trx).insert(rows).returning('*');
  await core.outbox.add(
    trx,
    ...entries.map(({ issue, retestId }) => ({
      workflowType: 'retest',
      workflowId: getRetestWorkflowId(retestId),
      label: formatIssueLabel(issue.number),
      input: { workspaceId, retestId } satisfies RetestRef,
    })),
  );
  await recordAuditEntries(
    trx,
    actor,
    entries.map(({ issue, retestId }) => ({
      action: 'issue.retest_queued',
      subject: toIssueAuditSubject(issue),
      details: { retestId },
    })),
  );
  return retests;
}

/** Each call creates a new retest, because a running retest may have tested before the fix was deployed. */
export function launchRetest(core: Core, actor: Actor, issueRef: string): Promise<Retest> {
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, actor.workspace.id);
    const [retest] = await enqueueRetests(core, trx, actor, [await getIssue(trx, actor.workspace.id, issueRef)]);
    return requireFound(retest, 'Retest');
  });
}

const SKIP_REASON_SQL = `case
  when proof is null and source_ref is null then 'It has no recorded proof to replay'
  when exists (select from retests where issue_id = issues.id and started_at is null and completed_at is null)
    then 'A retest is already queued'
  end as skip_reason`;

/** Queues a retest of each of the app's unresolved issues, except those for which `SKIP_REASON_SQL` gives a reason. */
export function launchAppRetests(core: Core, actor: Actor, applicationId: string) {
  const workspaceId = actor.workspace.id;
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, workspaceId);
    await getApp(trx, workspaceId, applicationId);
    const issues = await Issue.forWorkspace(trx, workspaceId)
      .where({ applicationId })
      .whereIn('status', UNRESOLVED_STATUSES)
      .select('id', 'number', trx.raw(SKIP_REASON_SQL))
      .orderBy('number')
      .castTo<(Issue & { skipReason: string | null })[]>();
    const retests: Retest[] = [];
    for (const batch of splitIntoBatches(issues.filter(({ skipReason }) => !skipReason)))
      retests.push(...(await enqueueRetests(core, trx, actor, batch)));
    return {
      retests: retests.map(({ id, issueId }) => ({ issueId, sessionId: id })),
      skipped: issues.flatMap(({ id, skipReason }) => (skipReason ? { issueId: id, reason: skipReason } : [])),
    };
  });
}

/** Marks the retest as started, and returns its issue. */
export async function startRetest({ db }: Core, ref: RetestRef): Promise<Issue> {
  await queryRetest(db, ref).whereNull('startedAt').patch({ startedAt: new Date().toISOString() });
  return getIssue(db, ref.workspaceId, (await getRetest(db, ref)).issueId);
}

export const createInconclusiveVerdict = (error: string): RetestVerdict => ({
  stillExists: null,
  confidence: null,
  evidence: '',
  error,
});

function buildRecommendation({ stillExists }: RetestVerdict, issue: Issue): string {
  if (stillExists === null) return 'The fix could not be verified. Resolve the error, and retest.';
  return stillExists
    ? issue.remediation
    : 'Nothing more to do. A pentest that finds the vulnerability again reopens the issue.';
}

/**
 * Ends a retest. `fixed` closes an unresolved issue, and `still-vulnerable` reopens one whose close it disproves.
 * Idempotent.
 */
export function endRetest(core: Core, ref: RetestRef, reportedVerdict: RetestVerdict): Promise<void> {
  const failed = reportedVerdict.error !== null || reportedVerdict.stillExists === null;
  const verdict = failed
    ? {
        ...createInconclusiveVerdict(reportedVerdict.error || 'The retest gave no verdict'),
        evidence: reportedVerdict.evidence,
      }
    : reportedVerdict;
  return core.db.transaction(async (trx) => {
    const actor = createSystemActor(await lockWorkspace(trx, ref.workspaceId));
    const running = await queryRetest(trx, ref).whereNull('completedAt');
    if (!running) return;
    const issue = await getIssue(trx, ref.workspaceId, running.issueId);
    const ended = await running.$query(trx).patchAndFetch({
      ...verdict,
      recommendation: buildRecommendation(verdict, issue),
      completedAt: new Date().toISOString(),
    });
    const cause = { retestId: ended.id };
    await recordAuditEntry(trx, actor, 'issue.retested', toIssueAuditSubject(issue), {
      ...cause,
      status: ended.getStatus(),
    });
    if (ended.getStatus() === 'fixed' && isUnresolved(issue)) {
      await changeIssues(core, trx, actor, [issue.id], { status: 'closed', closedMethod: 'retest', cause });
    } else if (ended.getStatus() === 'still-vulnerable' && (await shouldReopenOnRecurrence(trx, issue))) {
      await changeIssues(core, trx, actor, [issue.id], { isRegression: true, cause });
    }
    await publishEvent(core, trx, 'retestsCompleted', ref.workspaceId, [{ issueId: issue.id, retest: ended.toView() }]);
  });
}
