// Call these inside the transaction of a change, after making it: the event is a snapshot of what that transaction
// sees, and is sent only if it commits. With no subscriber, each costs one indexed query.
import type { EventData, EventIssue, EventName, EventRetest, TrackedField } from '../../../contracts/events.ts';
import type { IssueStatus } from '../../../contracts/rest/issues.ts';
import type { WorkspaceRef } from '../../../contracts/rest/workspaces.ts';
import type { Core } from '../../platform/core.ts';
import type { Transaction } from '../../platform/db/connect.ts';
import { buildDelivery, queueDeliveries } from '../webhooks/queue.ts';
import { loadEventIssues } from './issue-payload.ts';
import { loadEventPentest } from './pentest-payload.ts';

async function emitEvent<Name extends EventName>(
  core: Core,
  trx: Transaction,
  workspaceId: string,
  event: Name,
  buildPayloads: (workspace: WorkspaceRef) => Promise<EventData<Name>[]>,
): Promise<void> {
  // The lock keeps a concurrent deletion of the endpoint from failing the caller's change.
  const { rows: subscribers } = await trx.raw<{ rows: { id: string; name: string; slug: string }[] }>(
    `select e.id, w.name, w.slug from webhook_endpoints e join workspaces w on w.id = e.workspace_id
     where e.workspace_id = ? and e.enabled and ? = any(e.events) for key share of e`,
    [workspaceId, event],
  );
  if (!subscribers[0]) return;
  const workspace = { ...subscribers[0], id: workspaceId };
  const createdAt = new Date().toISOString();
  const deliveries = (await buildPayloads(workspace)).flatMap((data) =>
    subscribers.map(({ id }) => buildDelivery(id, { event, createdAt, workspace, data })),
  );
  await queueDeliveries(core, trx, deliveries);
}

/** Creates the emitter of an event whose payload is an issue plus the fields that `buildPayload` adds. */
const createIssueEventEmitter =
  <Name extends EventName, Item extends { issueId: string }>(
    event: Name,
    buildPayload: (item: Item, issue: EventIssue) => EventData<Name>,
  ) =>
  async (core: Core, trx: Transaction, workspaceId: string, items: Item[]): Promise<void> => {
    if (items.length === 0) return;
    await emitEvent(core, trx, workspaceId, event, async (workspace) => {
      const ids = items.map(({ issueId }) => issueId);
      const issues = await loadEventIssues(core, trx, workspace, ids);
      return items.flatMap((item) => {
        const issue = issues.get(item.issueId);
        return issue ? [buildPayload(item, issue)] : [];
      });
    });
  };

/** `emitIssueCreated(core, trx, workspaceId, [{ issueId }])` */
export const emitIssueCreated = createIssueEventEmitter('issue.created', (_: { issueId: string }, issue) => ({
  issue,
}));

/** `emitIssueUpdated(core, trx, workspaceId, [{ issueId, changed }])` */
export const emitIssueUpdated = createIssueEventEmitter(
  'issue.updated',
  ({ changed }: { issueId: string; changed: TrackedField[] }, issue) => ({ changed, issue }),
);

/** `emitStatusChanged(core, trx, workspaceId, [{ issueId, previousStatus }])` */
export const emitStatusChanged = createIssueEventEmitter(
  'issue.status_changed',
  ({ previousStatus }: { issueId: string; previousStatus: IssueStatus }, issue) => ({ previousStatus, issue }),
);

/** `emitRetestCompleted(core, trx, workspaceId, [{ issueId, retest }])`; a REST retest record will do. */
export const emitRetestCompleted = createIssueEventEmitter(
  'retest.completed',
  ({ retest }: { issueId: string; retest: EventRetest }, issue) => {
    const { id, status, confidence, stillExists, evidence, recommendation, error, startedAt, completedAt } = retest;
    return {
      retest: { id, status, confidence, stillExists, evidence, recommendation, error, startedAt, completedAt },
      issue,
    };
  },
);

export const emitPentestCompleted = (core: Core, trx: Transaction, workspaceId: string, pentestId: string) =>
  emitEvent(core, trx, workspaceId, 'pentest.completed', async (workspace) => [
    { pentest: await loadEventPentest(core, trx, workspace, pentestId) },
  ]);
