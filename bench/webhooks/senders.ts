import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { DELIVERY_TASK_TIMEOUT_MS } from '../../contracts/workflows.ts';
import { changeIssues } from '../../core/issues/change.ts';
import { RECEIVER_HOST, type WebhookFixture } from './fixture.ts';
import type { InboxHandler, ReceiverInbox } from './receiver.ts';

/** Sends POST requests to an inbox. */
export interface WebhookSender {
  inbox: ReceiverInbox;
  /** Triggers `count` deliveries, and returns the time from which their delay is measured. */
  send(count: number): Promise<number>;
}

/** A workspace whose events are real status changes. Their delay counts from the commit. */
export async function createAssaySender(fixture: WebhookFixture, issueCount: number, handler?: InboxHandler) {
  const { core } = fixture;
  const tenant = await fixture.createTenant();
  const ids = await fixture.seedIssues(tenant, issueCount);
  const closed = new Set<string>();

  async function send(count: number) {
    const chosen = ids.slice(0, count);
    const byStatus = Map.groupBy(chosen, (id) => (closed.has(id) ? 'open' : 'closed'));
    await core.db.transaction(async (trx) => {
      for (const [status, issueIds] of byStatus) await changeIssues(core, trx, tenant.actor, issueIds, { status });
    });
    for (const id of chosen) if (!closed.delete(id)) closed.add(id);
    return performance.now();
  }
  return { tenant, inbox: await fixture.subscribe(tenant, { handler }), send };
}

/** Bare workflows that POST `body`, started as the outbox starts them. Their delay counts from the start call. */
export function createBareSenders({ core, env, receiver }: WebhookFixture, body: string) {
  const taskQueue = `bare-${randomUUID()}`;
  const inbox = receiver.inbox(RECEIVER_HOST);
  const args = [core.config.temporalAddress, taskQueue, inbox.url, body];
  const worker = fork(new URL('bare-worker.ts', import.meta.url), args, {
    env: { ...process.env, ...env },
    execArgv: ['--no-deprecation'],
  });

  const createSender = (workflowType: string): WebhookSender => ({
    inbox,
    async send(count) {
      const startedAt = performance.now();
      await pLimit(10).map(
        Array.from({ length: count }, () => randomUUID()),
        (workflowId) =>
          core.temporal.workflow.start(workflowType, {
            workflowId,
            taskQueue,
            args: [workflowId],
            workflowTaskTimeout: DELIVERY_TASK_TIMEOUT_MS,
            workflowIdConflictPolicy: 'USE_EXISTING',
            workflowIdReusePolicy: 'REJECT_DUPLICATE',
          }),
      );
      return startedAt;
    },
  });
  return {
    local: createSender('bareLocal'),
    ordinary: createSender('bareOrdinary'),
    close: () => worker.kill('SIGKILL'),
  };
}
