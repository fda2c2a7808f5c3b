import pLimit from 'p-limit';
import { splitIntoBatches } from '../../core/platform/db/model.ts';
import { startAssay, type WebhookFixture, waitUntil } from './fixture.ts';

const ISSUES_PER_REQUEST = 5;
const TIMEOUT_MS = 300_000;

/** A process that can be killed outright and replaced. */
function createKillableProcess<Started extends { stop(signal: 'SIGKILL'): Promise<unknown> }>(
  start: () => Promise<Started>,
) {
  let running = start();
  const kill = async () => (await running).stop('SIGKILL');
  return {
    getCurrent: () => running,
    kill,
    replace() {
      running = kill().then(start);
      return running;
    },
  };
}

/**
 * Closes `events` issues over REST, in `kills` rounds. Each round kills the API in the middle of its requests, and the
 * worker in the middle of an attempt. The receiver also rejects every tenth request, so that retries are under way.
 */
export async function runWebhookCrashTest(
  fixture: WebhookFixture,
  { events, kills }: { events: number; kills: number },
) {
  const tenant = await fixture.createTenant();
  const issueIds = await fixture.seedIssues(tenant, events);
  const worker = createKillableProcess(fixture.startWorker);
  const api = createKillableProcess(async () => {
    const started = startAssay(['api'], fixture.env);
    return { stop: started.stop, origin: (await started.waitForOutput(/ready at (\S+)\s/))[1] };
  });

  const accepted = new Set<string>();
  let killWorker: (() => void) | undefined;
  const inbox = await fixture.subscribe(tenant, {
    handler(response, { event }) {
      if (killWorker) return killWorker();
      if (inbox.received.length % 10 === 0) return response.writeHead(503).end();
      if ('issue' in event.data) accepted.add(event.data.issue.id);
      response.end();
    },
  });

  // Closing a closed issue emits no event, so a request with an unknown outcome can be retried.
  const closeIssues = (ids: string[]) =>
    waitUntil(
      async () => {
        const response = await fetch(`${(await api.getCurrent()).origin}/api/v1/issues/bulk`, {
          method: 'POST',
          headers: { 'x-api-key': tenant.key },
          body: JSON.stringify({ issueIds: ids, status: 'closed' }),
        }).catch(() => undefined);
        return response?.ok;
      },
      'the API to accept a change',
      TIMEOUT_MS,
    );

  try {
    await Promise.all([api.getCurrent(), worker.getCurrent()]);
    for (const round of splitIntoBatches(issueIds, Math.ceil(events / kills))) {
      const requests = [...splitIntoBatches(round, ISSUES_PER_REQUEST)];
      const workerKilled = new Promise((resolve) => {
        const killOnNextDelivery = () => {
          killWorker = () => {
            killWorker = undefined;
            resolve(worker.replace());
          };
        };
        inbox.waitForRequest(inbox.received.length + Math.ceil(round.length / 4)).then(killOnNextDelivery);
      });
      let completedCount = 0;
      await pLimit(4).map(requests, async (ids) => {
        await closeIssues(ids);
        if (++completedCount === Math.ceil(requests.length / 2)) await api.replace();
      });
      await workerKilled;
    }
    const findPendingDelivery = () =>
      fixture.core.db('webhookDeliveries').where({ endpointId: inbox.id, state: 'pending' }).first('id');
    await waitUntil(async () => !(await findPendingDelivery()), 'every delivery to end', TIMEOUT_MS);
  } finally {
    await Promise.all([api.kill(), worker.kill()]);
  }

  const byId = Object.values(Object.groupBy(inbox.received, ({ headers }) => String(headers['x-service-delivery'])));
  return {
    events,
    lost: issueIds.filter((id) => !accepted.has(id)).length,
    deliveryIds: byId.length,
    idsWithTwoPayloads: byId.filter(
      (deliveries = []) => new Set(deliveries.map(({ body }) => body.toString())).size > 1,
    ).length,
    requests: inbox.received.length,
  };
}
