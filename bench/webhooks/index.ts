// npm run bench -- webhooks [--quick] [--only rate|hanging|crashes] [--burst N]
import { parseArgs } from 'node:util';
import { startTempStack } from '../stack.ts';
import { runWebhookCrashTest } from './crashes.ts';
import { startWebhookFixture, type WebhookFixture } from './fixture.ts';
import { compareWithBare, compareWithHanging, type WebhookBenchSize } from './speed.ts';

const FULL = { rounds: 3, burst: 400, singles: 60, events: 1000, kills: 5 };
const QUICK = { rounds: 2, burst: 100, singles: 20, events: 100, kills: 2 };

function printComparison(label: string, [measured = 0, baseline = 0]: (number | undefined)[], target = '') {
  console.log(
    `| ${label} | ${measured.toFixed(1)} | ${baseline.toFixed(1)} | ${(measured / baseline).toFixed(2)} | ${target} |`,
  );
}

async function benchmarkSpeed(fixture: WebhookFixture, size: WebhookBenchSize, isSelected: (part: string) => boolean) {
  const worker = await fixture.startWorker();
  console.log('| Measure | Assay | Compared with | Ratio | Target |\n| --- | --- | --- | --- | --- |');
  if (isSelected('rate')) {
    const { rate, delay } = await compareWithBare(fixture, size);
    printComparison('Deliveries a second, against bare workflows', rate, 'at least 0.8');
    printComparison('Median ms from commit to receiver, against bare workflows', delay, 'at most 1.5');
    printComparison('Deliveries a second, against an ordinary activity', [rate[0], rate[2]]);
    printComparison('Median ms, against an ordinary activity', [delay[0], delay[2]]);
  }
  if (isSelected('hanging')) {
    const { delay, start } = await compareWithHanging(fixture, size);
    printComparison('Median ms beside 50 hanging receivers, against none', delay, 'at most 2');
    printComparison("Median ms to a pentest's start beside them, against none", start);
  }
  await worker.stop('SIGTERM');
}

export async function runBenchmark(args: string[]) {
  const { values } = parseArgs({
    args,
    options: { quick: { type: 'boolean' }, only: { type: 'string' }, burst: { type: 'string' } },
  });
  const size = { ...(values.quick ? QUICK : FULL), ...(values.burst && { burst: Number(values.burst) }) };
  if (!['rate', 'hanging', 'crashes'].includes(values.only ?? 'rate')) {
    throw new Error('--only takes rate, hanging or crashes');
  }
  if (!Number.isInteger(size.burst) || size.burst < 1) throw new Error('--burst takes a positive whole number');
  const isSelected = (part: string) => !values.only || values.only === part;

  await using resources = new AsyncDisposableStack();
  resources.use(await startTempStack());
  const fixture = resources.adopt(
    await startWebhookFixture({ SERVICE_WEBHOOK_RETRY_SECONDS: '0.5' }),
    (startedFixture) => startedFixture.close(),
  );

  if (values.only !== 'crashes') await benchmarkSpeed(fixture, size, isSelected);
  if (isSelected('crashes')) {
    const { events, lost, deliveryIds, idsWithTwoPayloads, requests } = await runWebhookCrashTest(fixture, size);
    console.log(
      `\n${events} events, API and worker each killed ${size.kills} times: ${lost} lost, ${deliveryIds} delivery ids, ` +
        `${idsWithTwoPayloads} with two payloads, ${requests} requests`,
    );
    if (lost > 0 || idsWithTwoPayloads > 0 || deliveryIds !== events) process.exitCode = 1;
  }
}
