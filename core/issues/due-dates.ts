import { raw } from 'objection';
import { SEVERITIES } from '../../contracts/common.ts';
import type { RemediationPolicy } from '../../contracts/rest/remediation-policy.ts';
import { isUnresolved, UNRESOLVED_STATUSES } from '../../policy/verdict.ts';
import { lockWorkspace } from '../identity/workspaces/workspaces.ts';
import { recordAuditEntry } from '../platform/audit.ts';
import type { Actor, Core } from '../platform/core.ts';
import { Issue } from './model.ts';

const DAY_MS = 86_400_000;

/** The SQL for `days` after `startSql`. A day is 24 hours, as in `buildDueDatePatch`, whatever the session's time zone. */
export const buildDueDateSql = (startSql: string, days: number | null) =>
  raw(`${startSql} + ?::integer * interval '24 hours'`, [days]);

/**
 * Returns the due date columns of `issue`, which already has the other changes applied. `requestedDueAt` overrides the
 * policy, and `null` removes the override. A closed issue keeps the due date that applied while it was open.
 */
export function buildDueDatePatch(
  issue: Pick<Issue, 'status' | 'severity' | 'dueAtOverridden' | 'regressedAt' | 'createdAt'>,
  requestedDueAt: string | null | undefined,
  policy: RemediationPolicy,
) {
  if (requestedDueAt) return { dueAt: requestedDueAt, dueAtOverridden: true };
  if (requestedDueAt === undefined && (issue.dueAtOverridden || !isUnresolved(issue))) return {};
  const days = policy[issue.severity];
  const startMs = Date.parse(issue.regressedAt ?? issue.createdAt);
  return { dueAt: days === null ? null : new Date(startMs + days * DAY_MS).toISOString(), dueAtOverridden: false };
}

/** Stores `policy`, and recomputes the due date of each unresolved issue that has no override. */
export const replaceRemediationPolicy = ({ db }: Core, actor: Actor, policy: RemediationPolicy) =>
  db.transaction(async (trx) => {
    const workspace = await lockWorkspace(trx, actor.workspace.id);
    const previous = workspace.remediationPolicy;
    const changedSeverities = SEVERITIES.filter((severity) => policy[severity] !== previous[severity]);
    if (!changedSeverities.length) return policy;
    await workspace.$query(trx).patch({ remediationPolicy: policy });
    for (const severity of changedSeverities) {
      await Issue.forWorkspace(trx, workspace.id)
        .where({ severity, dueAtOverridden: false })
        .whereIn('status', UNRESOLVED_STATUSES)
        .patch({ dueAt: buildDueDateSql('coalesce(regressed_at, created_at)', policy[severity]) });
    }
    const changes = changedSeverities.map((severity) => [severity, { from: previous[severity], to: policy[severity] }]);
    const subject = { type: 'remediation-policy', id: workspace.id };
    await recordAuditEntry(trx, actor, 'remediation-policy.updated', subject, { changes: Object.fromEntries(changes) });
    return policy;
  });
