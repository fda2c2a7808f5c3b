import { runWebhookCrashTest } from '../../../../bench/webhooks/crashes.ts';
import { startWebhookFixture } from '../../../../bench/webhooks/fixture.ts';
import { registerChannelDeliveryTests } from '../channels/delivery.ts';
import { registerDeliveryTests } from './delivery.ts';
import { registerEventTests } from './events.ts';
import { startWebhookTestFixture } from './fixture.ts';
import { registerMaintenanceTests } from './maintenance.ts';
import { registerReceiverTests } from './receivers.ts';
import { registerRouteTests } from './routes.ts';

const fixture = {};
let crashEnvironment;
let crashResult;

beforeAll(async () => {
  const env = { SERVICE_WEBHOOK_RETRY_SECONDS: '0.05' };
  crashEnvironment = await startWebhookFixture(env);
  // Most of its time is spent waiting for Temporal to detect the killed processes, so it runs concurrently with the
  // other tests.
  crashResult = runWebhookCrashTest(crashEnvironment, { events: 40, kills: 2 });
  crashResult.catch(() => undefined);
  Object.assign(fixture, await startWebhookTestFixture(env));
  await fixture.startWorker();
}, 150_000);

afterAll(async () => {
  await crashResult.catch(() => undefined);
  await Promise.all([fixture.close(), crashEnvironment.close()]);
}, 150_000);

describe('routes', () => registerRouteTests(fixture));
describe('events', () => registerEventTests(fixture));
describe('delivery', () => registerDeliveryTests(fixture));
describe('maintenance', () => registerMaintenanceTests(fixture));
describe('notification channels', () => registerChannelDeliveryTests(fixture));
describe('receivers that misbehave', () => registerReceiverTests(fixture));

test('killing the API and the worker loses no event and changes no payload', async () => {
  expect(await crashResult).toMatchObject({ lost: 0, deliveryIds: 40, idsWithTwoPayloads: 0 });
}, 150_000);
