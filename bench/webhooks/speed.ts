import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { computeMedian } from '../median.ts';
import { type WebhookFixture, waitUntil } from './fixture.ts';
import { createAssaySender, createBareSenders, type WebhookSender } from './senders.ts';

export interface WebhookBenchSize {
  rounds: number;
  burst: number;
  singles: number;
}

const HANGING_RECEIVERS = 50;
/** Lets a workflow close before the next one is timed. */
const PAUSE_MS = 40;

async function measureDelay({ inbox, send }: WebhookSender) {
  const arrival = inbox.waitForRequest(inbox.received.length + 1);
  const startedAt = await send(1);
  const { at } = await arrival;
  await sleep(PAUSE_MS);
  return at - startedAt;
}

const waitForWorkflows = ({ core }: WebhookFixture) =>
  waitUntil(
    async () => {
      const query = `ExecutionStatus = 'Running' and WorkflowType in ('webhookDelivery', 'bareLocal', 'bareOrdinary')`;
      return (await core.temporal.workflow.count(query)).count === 0;
    },
    'the workflows to close',
    120_000,
  );

/** Returns deliveries per second, from before the first write to the last arrival. */
async function measureRate(fixture: WebhookFixture, { inbox, send }: WebhookSender, count: number) {
  const last = inbox.waitForRequest(inbox.received.length + count);
  const startedAt = performance.now();
  await send(count);
  const { at } = await last;
  await waitForWorkflows(fixture);
  return count / ((at - startedAt) / 1000);
}

/** Returns each sender's median. The senders alternate, so that machine load affects all equally. */
async function measureAlternately(
  senders: WebhookSender[],
  iterations: number,
  measure: (sender: WebhookSender) => Promise<number>,
) {
  const samples = senders.map((): number[] => []);
  for (let iteration = 0; iteration < iterations; iteration++) {
    for (const [index, sender] of senders.entries()) samples[index]?.push(await measure(sender));
  }
  return samples.map(computeMedian);
}

export async function compareWithBare(fixture: WebhookFixture, { rounds, burst, singles }: WebhookBenchSize) {
  const assay = await createAssaySender(fixture, burst);
  await measureDelay(assay);
  const bare = createBareSenders(fixture, String(assay.inbox.received[0]?.body));
  try {
    const senders = [assay, bare.local, bare.ordinary];
    await measureAlternately(senders, 1, (sender) => measureRate(fixture, sender, Math.min(burst, 100)));
    const rate = await measureAlternately(senders, rounds, (sender) => measureRate(fixture, sender, burst));
    const delay = await measureAlternately(senders, singles, measureDelay);
    await waitForWorkflows(fixture);
    return { rate, delay };
  } finally {
    bare.close();
  }
}

/** Measures a healthy workspace's delivery delay and a pentest's start delay, with and without hanging receivers. */
export async function compareWithHanging(fixture: WebhookFixture, { rounds, singles }: WebhookBenchSize) {
  const healthy = await createAssaySender(fixture, 1);
  const target = createServer((_request, response) => response.end('Hello'));
  await once(target.listen(0, '127.0.0.1'), 'listening');
  const tester = await fixture.createTenant();
  await tester.createTestableApp({ url: `http://127.0.0.1:${(target.address() as AddressInfo).port}` });

  const pendingResponses = new Set<ServerResponse>();
  let isHanging = false;
  function handler(response: ServerResponse) {
    if (!isHanging) return response.end();
    pendingResponses.add(response.once('close', () => pendingResponses.delete(response)));
  }
  const hangingSender = await createAssaySender(fixture, 1, handler);
  for (let count = 1; count < HANGING_RECEIVERS; count++) await fixture.subscribe(hangingSender.tenant, { handler });

  // Receivers that have timed out are tried again at once, so all of them hang as each measurement begins.
  async function waitForHangingReceivers() {
    if (!isHanging) return;
    await waitUntil(() => pendingResponses.size >= HANGING_RECEIVERS, 'the receivers to hang');
  }
  const createSamples = () => ({ delay: [] as number[], start: [] as number[] });
  const [withHanging, withoutHanging] = [createSamples(), createSamples()];
  try {
    await measureAlternately([healthy], singles, measureDelay);
    for (let round = 0; round < 2 * rounds; round++) {
      isHanging = round % 2 === 1;
      if (isHanging) await hangingSender.send(1);
      const samples = isHanging ? withHanging : withoutHanging;
      for (let count = 0; count < singles / rounds; count++)
        samples.delay.push(await waitForHangingReceivers().then(() => measureDelay(healthy)));
      const { createdAt, startedAt } = await waitForHangingReceivers().then(() => tester.runPentest());
      samples.start.push(Date.parse(startedAt) - Date.parse(createdAt));
      isHanging = false;
      for (const response of pendingResponses) response.end();
      await waitForWorkflows(fixture);
    }
  } finally {
    target.close();
  }
  return {
    delay: [withHanging.delay, withoutHanging.delay].map(computeMedian),
    start: [withHanging.start, withoutHanging.start].map(computeMedian),
  };
}
