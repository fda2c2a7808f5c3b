import { RECEIVER_HOST } from '../../../../bench/webhooks/fixture.ts';
import { expectSuccess } from '../../../support/service.ts';
import { waitUntil } from '../../../support/wait.ts';

function respondEndlessly(response) {
  response.writeHead(200);
  const timer = setInterval(() => response.write('.'), 200);
  response.once('close', () => clearInterval(timer));
}

export function registerReceiverTests(fixture) {
  async function getFirstAttempt(options) {
    const endpoint = await fixture.createEndpoint(options);
    await endpoint.sendTestEvent();
    const record = await endpoint.waitForLogRecord(({ attempt, status }) => attempt === 1 && status !== 'pending');
    await expectSuccess(endpoint.api.delete(endpoint.path));
    return record;
  }
  const buildFailureMatcher = (error: RegExp) => ({
    status: 'failed',
    responseCode: null,
    error: expect.stringMatching(error),
  });

  test.concurrent.each([
    ['hangs', { handler: () => {} }, buildFailureMatcher(/within 10 seconds/)],
    ['sends its body endlessly', { handler: respondEndlessly }, buildFailureMatcher(/within 10 seconds/)],
    ['resets', { handler: (response) => response.socket.destroy() }, buildFailureMatcher(/closed|reset/i)],
    [
      'has a certificate for another name',
      { host: 'other.example.com' },
      buildFailureMatcher(/not for this host name/),
    ],
    [
      'responds with megabytes',
      { handler: (response) => response.end('x'.repeat(8_000_000)) },
      { status: 'success', responseBody: 'x'.repeat(2048) },
    ],
    [
      'responds with binary',
      { handler: (response) => response.writeHead(500).end(Buffer.alloc(5000, Buffer.from([0, 0xff, 0xc3]))) },
      { status: 'failed', responseCode: 500, responseBody: '\uFFFD'.repeat(682) },
    ],
  ])('a receiver that %s', async (_, options, expected) => {
    expect(await getFirstAttempt(options)).toMatchObject(expected);
  });

  test.concurrent('a receiver that redirects is not followed', async () => {
    const redirectTarget = fixture.receiver.inbox(RECEIVER_HOST);
    const handler = (response) => response.writeHead(307, { location: redirectTarget.url }).end();
    expect(await getFirstAttempt({ handler })).toMatchObject({ ...buildFailureMatcher(/redirect/), responseCode: 307 });
    expect(redirectTarget.received).toEqual([]);
  });

  test.concurrent('a burst to a slow receiver waits for slots, delays no other endpoint, and uses no attempt', async () => {
    const heldResponses = [];
    const slow = await fixture.createEndpoint({ handler: (response) => heldResponses.push(response) });
    const [healthy, issueIds] = await Promise.all([fixture.createEndpoint(), fixture.seedIssues(slow.tenant, 36)]);
    await expectSuccess(slow.api.post('/issues/bulk', { issueIds, status: 'closed' }));
    await slow.waitForRequest(32);
    expect(await fixture.waitForWorkflowResult(await healthy.sendTestEvent())).toBe('success');
    expect(heldResponses.filter((response) => !response.closed).length).toBeLessThanOrEqual(32);

    await waitUntil(async () => {
      const waiting = (await slow.getLog()).filter(({ id }) => !slow.received.some(({ event }) => event.id === id));
      const history =
        waiting[0] &&
        (await fixture
          .getWorkflowHandle(waiting[0].id)
          .fetchHistory()
          .catch(() => undefined));
      return !waiting[0] || history?.events.some((event) => event.timerStartedEventAttributes);
    }, 'a delivery to be deferred');

    slow.handler = (response) => response.end();
    for (const response of heldResponses) response.end();
    const log = await waitUntil(async () => {
      const records = await slow.getLog('limit=200');
      // On a machine so loaded that the held requests time out, the endpoint is disabled instead.
      return (
        records.filter(({ status, deadLettered }) => status === 'success' || deadLettered).length === 36 && records
      );
    }, 'every delivery to end');
    expect(log.filter(({ durationMs }) => durationMs !== null)).toHaveLength(slow.received.length);
  });
}
