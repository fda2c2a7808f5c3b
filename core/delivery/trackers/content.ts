import type { WorkspaceRef } from '../../../contracts/rest/workspaces.ts';
import type { NewTicket, TicketBlock } from '../../../contracts/trackers.ts';
import { getIssue } from '../../issues/issues.ts';
import type { Issue } from '../../issues/model.ts';
import { toIssueDetail } from '../../issues/views.ts';
import type { Core } from '../../platform/core.ts';
import { formatIssueLabel } from '../../platform/links.ts';
import { Ticket } from './model.ts';

/** Five of these stay under Jira's 32,767 characters, even when every character needs an escape. */
const MAX_BLOCK_LENGTH = 2800;

function truncateText(text: string, length: number): string {
  const clean = text.replace(/[^\P{Cc}\n\t]/gu, '').trim();
  return clean.length > length ? `${clean.slice(0, length - 1).toWellFormed()}…` : clean;
}

function buildSection(heading: string | null, kind: 'text' | 'code', content: string | null): TicketBlock[] {
  const text = truncateText(content ?? '', MAX_BLOCK_LENGTH);
  if (!text) return [];
  return [...(heading ? [{ kind: 'heading', text: heading } as const] : []), { kind, text }];
}

export function buildTicket(core: Core, workspace: WorkspaceRef, issue: Issue, ref: string): NewTicket {
  const detail = toIssueDetail(core, workspace, issue);
  const { issueLabel: label, severity, location, lineRange } = detail;
  const locations = [
    [detail.method, `${detail.origin ?? ''}${detail.endpoint ?? ''}`].filter(Boolean).join(' '),
    location && [location, lineRange].filter(Boolean).join(':'),
  ];
  return {
    ref,
    severity,
    title: truncateText(`[${label}] ${issue.name.replace(/\s+/g, ' ')}`, 200),
    blocks: [
      { kind: 'link', text: `${label} in Assay`, url: detail.url },
      { kind: 'text', text: [`Severity: ${severity}`, detail.cwe].filter(Boolean).join(', ') },
      ...buildSection(null, 'text', detail.description),
      ...buildSection('Where', 'code', locations.filter(Boolean).join('\n')),
      ...buildSection('Evidence', 'code', detail.evidence),
      // A truncated command could do something unintended, so an oversized one is omitted.
      ...buildSection('Proof of concept', 'code', detail.poc.length > MAX_BLOCK_LENGTH ? null : detail.poc),
      ...buildSection('Remediation', 'text', detail.remediation),
    ],
  };
}

const DISPOSITION_LABELS = {
  resolved: 'resolved',
  duplicate: 'a duplicate',
  'wont-fix': "won't fix",
  'out-of-scope': 'out of scope',
  'risk-accepted': 'an accepted risk',
};

async function describeOriginalIssue(
  { db }: Core,
  { workspaceId, duplicateOf }: Issue,
  trackerId: string,
): Promise<string> {
  if (!duplicateOf) return '';
  const original = await getIssue(db, workspaceId, duplicateOf);
  const ticket = await Ticket.forWorkspace(db, workspaceId).findOne({ issueId: original.id, trackerId });
  return ` of ${formatIssueLabel(original.number)}${ticket?.key ? ` (${ticket.key})` : ''}`;
}

/** Builds the ticket comment that reports an issue's current status. */
export async function buildStatusComment(core: Core, issue: Issue, trackerId: string): Promise<TicketBlock[]> {
  const retestSuffix = issue.closedMethod === 'retest' ? ', after a retest confirmed the fix' : '';
  const statusPhrases = {
    open: 'is open again',
    'in-review': 'is in review',
    'false-positive': 'was marked as a false positive',
    closed: `was closed as ${DISPOSITION_LABELS[issue.closedDisposition ?? 'resolved']}${await describeOriginalIssue(core, issue, trackerId)}${retestSuffix}`,
  };
  const text = `Assay: ${formatIssueLabel(issue.number)} ${statusPhrases[issue.status]}.`;
  return [{ kind: 'text', text }, ...buildSection(null, 'text', issue.closedReason)];
}
