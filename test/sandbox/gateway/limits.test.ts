import { createAdaptiveBackoff, getHandlerKey } from '../../../sandbox/gateway/adaptive-backoff.ts';
import { normalizeRequest } from '../../../sandbox/gateway/normalized-request.ts';
import { createLocalReserve } from '../../../sandbox/gateway/rate-limiter.ts';
import { setUpGateway } from './harness.ts';

const repeatCall = <T>(count: number, create: () => T) => Array.from({ length: count }, create);

test('runs that share a domain send nothing before its slot', async () => {
  const reserveSlots = createLocalReserve(100);
  const setup = { requestsPerSecond: 100, overrides: { reserve: (_id, _rate, count) => reserveSlots(count) } };
  const start = performance.now();
  const arrivals = [];
  const handler = (_, response) => arrivals.push(performance.now() - start) && response.end();
  const runs = [await setUpGateway(setup, handler), await setUpGateway(setup, handler)];
  await Promise.all(runs.flatMap(({ send }) => repeatCall(15, () => send('GET /'))));
  // A lower bound, which a slow machine cannot break.
  expect(arrivals.filter((arrivedAt, index) => arrivedAt < index * 10 - 5)).toEqual([]);
  expect(arrivals).toHaveLength(30);
});

test('a lifted limit leases its slots in batches', async () => {
  const leases = [];
  const { send } = await setUpGateway({ overrides: { reserve: async (...args) => leases.push(args) && 0 } });
  await Promise.all(repeatCall(50, () => send('GET /')));
  expect(leases[0]).toEqual(['domain', 10_000, 50]);
  expect(leases.length).toBeLessThan(25);
});

test('requests stop at the cap and at the deadline', async () => {
  const capped = await setUpGateway({ maxRequests: 3 });
  const responses = await Promise.all(repeatCall(5, () => capped.send('GET /')));
  expect(responses.filter((response) => response.rule === 'budget' && response.incomplete)).toHaveLength(2);
  expect([capped.server.received.length, capped.gateway.getSentCount()]).toEqual([3, 3]);
  const hanging = await setUpGateway({ deadline: new Date(Date.now() + 200) }, () => {});
  expect(await hanging.send('GET /')).toMatchObject({ rule: 'budget' });
});

test('Retry-After holds back every later request', async () => {
  const { getDecision } = await setUpGateway({ deadline: new Date(Date.now() + 60_000) }, (_, response) =>
    response.writeHead(429, { 'retry-after': '120' }).end(),
  );
  expect([await getDecision('GET /a'), await getDecision('GET /b')]).toEqual(['sent', 'budget']);
});

test("a sign-in's limit on attempts ends its probes, and holds back nothing else", async () => {
  const setup = { environment: 'staging', deadline: new Date(Date.now() + 60_000) };
  const { getDecision } = await setUpGateway(setup, ({ method }, response) =>
    method === 'POST' ? response.writeHead(429, { 'retry-after': '900' }).end() : response.end(),
  );
  const attemptSignIn = () => getDecision('POST /api/sign-in', { email: 'assay@example.com', password: 'probe' });
  expect([await attemptSignIn(), await attemptSignIn(), await getDecision('GET /b')]).toEqual([
    'sent',
    'budget',
    'sent',
  ]);
});

test('closing ends the requests that are queued and those in flight', async () => {
  const arrived = Promise.withResolvers();
  const { send, gateway, server } = await setUpGateway({ requestsPerSecond: 0.01 }, arrived.resolve);
  const responses = Promise.all(repeatCall(3, () => send('GET /')));
  await arrived.promise;
  await gateway.close();
  expect((await responses).map(({ outcome }) => outcome)).toEqual(['error', 'refused', 'refused']);
  expect(server.received).toHaveLength(1);
});

test('oversized and overly complex requests are rejected with their cause', async () => {
  const { send, server } = await setUpGateway();
  const getDenialReason = async (...args) => (await send(...args)).reason;
  expect(await getDenialReason('POST /', 'x'.repeat(3 * 1024 ** 2))).toMatch(/2 MiB/);
  expect(await getDenialReason('POST /', '['.repeat(500) + ']'.repeat(500))).toMatch(/nested/);
  expect(await getDenialReason(`GET /%${'25'.repeat(1000)}41`)).toMatch(/encoded in too many ways/);
  expect(await getDenialReason('POST /', 'a=1&'.repeat(30_000))).toMatch(/20000 fields/);
  expect(await getDenialReason(`PUT ${'/1'.repeat(5000)}`)).toMatch(/200 segments/);
  expect(await getDenialReason('POST /', 'x', { headers: [['Content-Encoding', 'gzip']] })).toMatch(/compressed/);
  expect(server.received).toEqual([]);
});

describe('adaptive backoff', () => {
  /** Returns the interval between requests after these responses. */
  function getIntervalAfter(...responses: [status: number, timeMs: number, target?: string][]) {
    const backoff = createAdaptiveBackoff(1000);
    responses.forEach(([status, timeMs, target = '/'], now) => {
      const route = getHandlerKey(
        normalizeRequest({ method: 'GET', headers: [] }, 'https://shop.example', target, undefined),
      );
      backoff.observe({ status, timeMs, route, now, sentAt: now });
    });
    return backoff.getNextSendTime(0);
  }
  const createFastResponses = (count: number) => repeatCall(count, () => [200, 5]);

  test.each([429, 503])('%i increases the interval, and healthy responses reset it', (status) => {
    expect(getIntervalAfter([status, 5], [status, 5])).toBeGreaterThan(getIntervalAfter([status, 5]));
    expect(getIntervalAfter(...repeatCall(50, () => [status, 5]))).toBe(1000);
    expect(getIntervalAfter(...repeatCall(50, () => [status, 5]), ...createFastResponses(40))).toBe(0);
  });

  test('rising latency increases the interval', () => {
    expect(getIntervalAfter(...createFastResponses(20), ...repeatCall(20, () => [200, 900]))).toBeGreaterThan(100);
  });

  test('the first fast response decreases the interval', () => {
    const overloaded = [...createFastResponses(20), ...repeatCall(17, () => [200, 900])];
    expect(getIntervalAfter(...overloaded, ...createFastResponses(1))).toBeLessThan(getIntervalAfter(...overloaded));
  });

  test('errors, delay probes and a route that is always slow do not increase the interval', () => {
    expect(getIntervalAfter(...repeatCall(100, () => [500, 5]))).toBe(0);
    expect(
      getIntervalAfter(
        ...createFastResponses(20),
        ...repeatCall(20, () => [
          [200, 2000],
          [200, 1000],
          [200, 5],
        ]).flat(),
      ),
    ).toBe(0);
    expect(getIntervalAfter(...createFastResponses(20), ...repeatCall(40, () => [200, 900, '/report']))).toBe(0);
    expect(getIntervalAfter(...createFastResponses(20), ...repeatCall(40, () => [200, 900, '/?action=export']))).toBe(
      0,
    );
  });
});
