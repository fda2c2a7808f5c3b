// Turns domain events into messages, inside the transaction of the change. With no channel, each costs one query.
import { SEVERITIES, type Severity } from '../../../contracts/common.ts';
import type { EventName, EventRetest } from '../../../contracts/events.ts';
import type { WorkspaceRef } from '../../../contracts/rest/workspaces.ts';
import { formatCount } from '../../../lib/format-count.ts';
import { isAtLeastSeverity, UNRESOLVED_STATUSES } from '../../../policy/verdict.ts';
import { getWorkspace } from '../../identity/workspaces/workspaces.ts';
import { queryIssues } from '../../issues/issues.ts';
import { Issue } from '../../issues/model.ts';
import type { Core } from '../../platform/core.ts';
import type { Transaction } from '../../platform/db/connect.ts';
import type { IssueEditSnapshot, IssueSnapshot, PentestSnapshot } from '../../platform/domain-events.ts';
import { buildConsoleUrl, formatIssueLabel, formatPentestLabel } from '../../platform/links.ts';
import { getPentest, queryPentestApps } from '../../scans/pentests/pentests.ts';
import { queueMessage } from './deliveries.ts';
import { createMessage, type MessageIssue } from './message.ts';
import { NotificationChannel } from './model.ts';

const MESSAGE_COLUMNS = ['id', 'number', 'title', 'severity', 'status', 'closedDisposition'];
const RETEST_NOTES: Partial<Record<EventRetest['status'], string>> = {
  fixed: 'Fixed',
  'still-vulnerable': 'Still vulnerable',
};
const RUN_ENDINGS: Partial<Record<PentestSnapshot['status'], string>> = {
  failed: 'failed',
  cancelled: 'was cancelled',
};

/** The lock keeps a concurrent deletion of the channel from failing the caller's change. */
const querySubscribers = (trx: Transaction, workspaceId: string, events: EventName[]) =>
  NotificationChannel.forWorkspace(trx, workspaceId)
    .where({ enabled: true })
    .whereRaw('events && ?', [events])
    .forKeyShare();

const meetsMinSeverity = ({ minSeverity }: NotificationChannel, severity: Severity) =>
  isAtLeastSeverity(severity, minSeverity ?? 'low');

const compareSeverity = (a: Issue, b: Issue) =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) || a.number - b.number;

function toMessageIssue(core: Core, workspace: WorkspaceRef, issue: Issue, note: string): MessageIssue {
  const label = formatIssueLabel(issue.number);
  const url = buildConsoleUrl(core, workspace, `issues/${label}`);
  return { label, url, severity: issue.severity, note, title: issue.title };
}

interface IssueAnnouncement {
  event: EventName;
  issueIds: string[];
  /** Completes the title, as in "VULN-3 was retested". */
  action: string;
  getNote(issue: Issue): string;
  /** Defaults to the channel's `minSeverity`. */
  isRelevant?(channel: NotificationChannel, issue: Issue): boolean;
}

/** Queues one message for each subscribed channel, however many issues it is about. */
async function announceIssues(core: Core, trx: Transaction, workspaceId: string, announcement: IssueAnnouncement) {
  const { event, issueIds, action, getNote } = announcement;
  const { isRelevant = (channel, issue) => meetsMinSeverity(channel, issue.severity) } = announcement;
  const channels = issueIds.length > 0 ? await querySubscribers(trx, workspaceId, [event]) : [];
  if (channels.length === 0) return;
  const workspace = await getWorkspace(trx, workspaceId);
  const rows = await Issue.forWorkspace(trx, workspaceId).whereRaw('id = any(?)', [issueIds]).select(MESSAGE_COLUMNS);
  rows.sort(compareSeverity);
  for (const channel of channels) {
    const issues = rows
      .filter((issue) => isRelevant(channel, issue))
      .map((issue) => toMessageIssue(core, workspace, issue, getNote(issue)));
    if (!issues[0]) continue;
    const subject = issues.length === 1 ? issues[0].label : formatCount(issues.length, 'issue');
    const link = { label: 'Open issues', url: buildConsoleUrl(core, workspace, 'issues') };
    await queueMessage(core, trx, channel, event, createMessage({ title: `${subject} ${action}`, issues, link }));
  }
}

/** Announces manual findings. A run's new issues are announced together, by `announcePentest`. */
export const announceManualIssues = (core: Core, trx: Transaction, workspaceId: string, issues: IssueSnapshot[]) =>
  announceIssues(core, trx, workspaceId, {
    event: 'issue.created',
    issueIds: issues.filter(({ pentestId }) => pentestId === null).map(({ id }) => id),
    action: 'filed',
    getNote: () => 'New',
  });

export async function announceIssueEdits(
  core: Core,
  trx: Transaction,
  workspaceId: string,
  edits: IssueEditSnapshot[],
  _updatedIssuesById: unknown,
  cause: { pentestId?: string; retestId?: string } = {},
) {
  if (cause.pentestId) return;
  await announceIssues(core, trx, workspaceId, {
    event: 'issue.status_changed',
    issueIds: edits.filter(({ patch }) => patch.status).map(({ issue }) => issue.id),
    action: 'changed status',
    getNote: ({ status, closedDisposition }) => `Now ${status}${closedDisposition ? ` (${closedDisposition})` : ''}`,
    // The message about the retest already says so.
    isRelevant: (channel, { severity }) =>
      meetsMinSeverity(channel, severity) && !(cause.retestId && channel.events.includes('retest.completed')),
  });

  const previousSeverities = new Map(
    edits.filter(({ patch }) => patch.severity).map(({ issue }) => [issue.id, issue.severity]),
  );
  await announceIssues(core, trx, workspaceId, {
    event: 'issue.updated',
    issueIds: [...previousSeverities.keys()],
    action: 'changed severity',
    getNote: ({ id }) => `Was ${previousSeverities.get(id)}`,
    isRelevant: (channel, { id, severity }) =>
      meetsMinSeverity(channel, severity) || meetsMinSeverity(channel, previousSeverities.get(id) ?? severity),
  });
}

export function announceRetests(
  core: Core,
  trx: Transaction,
  workspaceId: string,
  results: { issueId: string; retest: EventRetest }[],
) {
  const notes = new Map(results.map(({ issueId, retest }) => [issueId, RETEST_NOTES[retest.status]]));
  return announceIssues(core, trx, workspaceId, {
    event: 'retest.completed',
    issueIds: [...notes.keys()],
    action: 'retested',
    getNote: ({ id }) => notes.get(id) ?? 'No verdict',
  });
}

/** Queues one message for each channel about an ended run, with the issues that the channel's events select. */
export async function announcePentest(core: Core, trx: Transaction, { id, workspaceId, startedAt }: PentestSnapshot) {
  const events: EventName[] = ['pentest.completed', 'issue.created', 'issue.status_changed'];
  const channels = startedAt ? await querySubscribers(trx, workspaceId, events) : [];
  if (!startedAt || channels.length === 0) return;
  const ref = { workspaceId, pentestId: id };
  const workspace = await getWorkspace(trx, workspaceId);
  const { number, status, coverage, errorMessage } = await getPentest(trx, ref);
  const apps = await queryPentestApps(trx, ref).orderBy('name').select('name');
  const unresolvedIssues = await queryIssues(trx, workspaceId, { scanId: id })
    .whereIn('status', UNRESOLVED_STATUSES)
    .select(...MESSAGE_COLUMNS, 'pentestId', 'regressedAt');
  const findings = unresolvedIssues.sort(compareSeverity).map((issue) => {
    if (issue.pentestId === id) return { issue, note: 'New', event: 'issue.created' as const };
    const isReopened = issue.regressedAt !== null && issue.regressedAt >= startedAt;
    return isReopened ? { issue, note: 'Reopened', event: 'issue.status_changed' as const } : { issue, note: 'Known' };
  });

  const label = formatPentestLabel(number);
  const isComplete = status === 'completed' && Boolean(coverage?.complete);
  const ending = RUN_ENDINGS[status] ?? (isComplete ? 'completed' : 'is incomplete');
  for (const channel of channels) {
    const reportsRuns = channel.events.includes('pentest.completed');
    const selected = findings.filter(
      ({ issue, event }) =>
        meetsMinSeverity(channel, issue.severity) && (reportsRuns || (event && channel.events.includes(event))),
    );
    if (selected.length === 0 && !(reportsRuns && (!isComplete || channel.minSeverity === null))) continue;
    const countText = formatCount(selected.length, reportsRuns ? 'unresolved issue' : 'new or reopened issue');
    const threshold = channel.minSeverity && channel.minSeverity !== 'low' ? ` at ${channel.minSeverity} or above` : '';
    const message = createMessage({
      title: `${label} ${ending}${selected.length > 0 || isComplete ? `: ${countText}${threshold}` : ''}`,
      lines: [
        apps.map(({ name }) => name).join(', '),
        coverage ? `Tested ${coverage.tested} of ${formatCount(coverage.total, 'endpoint')}.` : '',
        errorMessage ?? '',
      ],
      // New and reopened issues come first, so that a known backlog does not push them out of the message.
      issues: selected
        .toSorted((a, b) => Number(!a.event) - Number(!b.event))
        .map(({ issue, note }) => toMessageIssue(core, workspace, issue, note)),
      link: { label: `Open ${label}`, url: buildConsoleUrl(core, workspace, `pentests/${id}`) },
    });
    await queueMessage(
      core,
      trx,
      channel,
      reportsRuns ? 'pentest.completed' : (selected[0]?.event ?? 'issue.created'),
      message,
    );
  }
}
