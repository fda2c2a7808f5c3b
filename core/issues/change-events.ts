import type { TrackedField } from '../../contracts/events.ts';
import type { Core } from '../platform/core.ts';
import type { Transaction } from '../platform/db/connect.ts';
import { publishEvent } from '../platform/domain-events.ts';
import type { Issue } from './model.ts';

/** The columns whose change is an `issue.updated`, with the names that the event gives them. */
const TRACKED_COLUMNS = {
  title: 'title',
  description: 'description',
  severity: 'severity',
  cvss: 'cvss',
  location: 'location',
  startLineNumber: 'startLine',
  endLineNumber: 'endLine',
  branch: 'branch',
  introducedBy: 'introducedBy',
  applicationId: 'application',
  endpointId: 'endpoint',
  duplicateOf: 'duplicateOf',
} satisfies Partial<Record<keyof Issue, TrackedField>>;
export type TrackedColumn = keyof typeof TRACKED_COLUMNS;

/** Sends the events of written changes. `issue` is the row before, and `patch` holds only what differs. */
export async function emitIssueChangeEvents(
  core: Core,
  trx: Transaction,
  workspaceId: string,
  changes: { issue: Issue; patch: Partial<Pick<Issue, TrackedColumn | 'status'>> }[],
) {
  const statusChanges = changes.filter(({ patch }) => patch.status);
  const updated = changes.flatMap(({ issue, patch }) => {
    const changed = Object.entries(TRACKED_COLUMNS)
      // With a change of status, `duplicateOf` is part of the close and not an update of its own.
      .filter(([column]) => column in patch && !(column === 'duplicateOf' && patch.status))
      .map(([, field]) => field);
    return changed.length ? [{ issueId: issue.id, changed }] : [];
  });
  await publishEvent(core, trx, 'issueFieldsChanged', workspaceId, updated);
  await publishEvent(
    core,
    trx,
    'issueStatusesChanged',
    workspaceId,
    statusChanges.map(({ issue }) => ({ issueId: issue.id, previousStatus: issue.status })),
  );
}
