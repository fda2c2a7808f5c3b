import { EventName } from '../../../contracts/events.ts';
import { endPentest } from '../../../core/scans/pentests/lifecycle.ts';
import { endRetest } from '../../../core/scans/retests/retests.ts';
import { expectSuccess } from '../../support/service.ts';
import { expectError } from '../support/fixture.ts';

const SECRET = 'T0000/B0000/zQ81mXkLw04PfJd7';
const SLACK = { type: 'slack', url: `https://chat.example.com/services/${SECRET}` };
const SMTP = {
  ...{ type: 'smtp', host: 'chat.example.com', username: 'assay', password: SECRET },
  ...{ from: 'assay@example.com', to: ['security@example.com'] },
};

export function defineNotificationChannelTests(fixture) {
  beforeAll(() => {
    for (const host of ['chat.example.com', 'other.example.com']) fixture.dns.a.set(host, ['127.0.0.1']);
  });

  /** Adds a channel. Each call of the returned function returns the messages queued since the previous call. */
  async function subscribe({ api }, settings) {
    const { id } = await expectSuccess(api.post('/notification-channels', { ...SLACK, ...settings }));
    let seenCount = 0;
    return async () => {
      const rows = await fixture.core
        .db('channelDeliveries')
        .where({ channelId: id })
        .orderBy('createdAt')
        .offset(seenCount);
      seenCount += rows.length;
      return rows.map(({ message }) => [message.title, ...message.issues.map(({ label, note }) => `${label} ${note}`)]);
    };
  }

  test('secrets are sealed and write-only, and the audit log holds only what changed', async () => {
    const { api, workspace } = await fixture.createTenant();
    const slack = await expectSuccess(api.post('/notification-channels', SLACK));
    const email = await expectSuccess(api.post('/notification-channels', SMTP));
    expect(slack).toMatchObject({ name: 'Slack', host: 'chat.example.com', minSeverity: null, enabled: true });
    expect(email).toMatchObject({ port: 587, security: 'starttls', username: 'assay', to: SMTP.to });
    await expectSuccess(api.patch(`/notification-channels/${slack.id}`, { url: `${SLACK.url}2`, name: 'Slack' }));
    await expectSuccess(api.patch(`/notification-channels/${email.id}`, { host: SMTP.host, minSeverity: 'high' }));

    const { entries } = await expectSuccess(api.get('/audit-log'));
    expect(entries.slice(0, 2).map(({ details }) => details)).toEqual([
      { changes: { minSeverity: { from: null, to: 'high' } } },
      { changes: { replacedSecret: { from: null, to: 'url' } } },
    ]);
    const rows = await fixture.core.db('notificationChannels').where({ workspaceId: workspace.id });
    expect(rows.map(({ sealedSecret }) => sealedSecret)).toEqual(Array(2).fill(expect.stringMatching(/^v1\./)));
    const responses = [slack, email, entries, await expectSuccess(api.get('/notification-channels'))];
    expect(JSON.stringify([responses, rows])).not.toContain('zQ81mXkLw04PfJd7');
  });

  test('invalid settings are refused with their cause', async () => {
    const { api } = await fixture.createTenant();
    for (const [body, expectedMessage] of [
      [{ type: 'pager' }, /slack, teams, smtp/],
      [{ ...SLACK, url: 'http://chat.example.com/a' }, /HTTPS/],
      [{ ...SLACK, url: 'https://missing.example.com/a' }, /no address in DNS/],
      [{ ...SMTP, host: 'smtp://chat.example.com:587' }, /no scheme or port/],
      [{ ...SMTP, host: 'localhost', port: Number(new URL(fixture.origin).port) }, /Assay's own/],
      [{ ...SMTP, to: ['a@example.com\r\nBcc: b@example.com'] }, /email address/],
      [{ ...SMTP, security: 'none' }, /unencrypted/],
      [{ ...SMTP, password: undefined }, /set together/],
    ])
      await expectError(api.post('/notification-channels', body), 400, expectedMessage);
    expect((await expectSuccess(api.get('/notification-channels'))).channels).toEqual([]);
  });

  test('a stored password is not sent to another server, and a viewer changes nothing', async () => {
    const tenant = await fixture.createTenant();
    const { api } = tenant;
    const path = `/notification-channels/${(await expectSuccess(api.post('/notification-channels', SMTP))).id}`;
    for (const patch of [{ host: 'other.example.com' }, { port: 2525 }])
      await expectError(api.patch(path, patch), 400, /password must be entered again/);
    await expectError(api.patch(path, { security: 'none' }), 400, /unencrypted/);
    await expectError(api.patch(path, { url: SLACK.url }), 400, /not a setting/);
    await expectSuccess(api.patch(path, { host: 'other.example.com', username: null }));

    const { api: viewer } = await tenant.createUser('viewer');
    await expectSuccess(viewer.get(path));
    await expectError(viewer.post('/notification-channels', SLACK), 403);
    await expectError(viewer.patch(path, { enabled: false }), 403);
    await expectError(viewer.post(`${path}/test`), 403);
    await expectError(viewer.delete(path), 403);
  });

  test("a run's findings come as one message, selected by each channel's events and minimum severity", async () => {
    const tenant = await fixture.createTenant();
    const readers = [];
    for (const settings of [
      { events: EventName.options },
      { events: ['issue.created'] },
      { events: ['pentest.completed'], minSeverity: 'critical' },
      { enabled: false },
    ])
      readers.push(await subscribe(tenant, settings));
    const readMessages = () => Promise.all(readers.map((read) => read()));

    const { run, issues, ...app } = await tenant.createAppWithIssues(2);
    expect(await readMessages()).toEqual([[], [], [], []]);
    await run.end();
    expect(await readMessages()).toEqual([
      [['PEN-1 completed: 2 unresolved issues', 'VULN-1 New', 'VULN-2 New']],
      [['PEN-1 completed: 2 new or reopened issues', 'VULN-1 New', 'VULN-2 New']],
      [],
      [],
    ]);

    await expectSuccess(tenant.api.patch(`/issues/${issues[1].id}`, { status: 'closed' }));
    expect(await readMessages()).toEqual([[['VULN-2 changed status', 'VULN-2 Now closed (resolved)']], [], [], []]);

    const secondRun = await tenant.startRun(app);
    for (const path of ['/e1', '/e2']) await secondRun.recordFinding(path);
    await secondRun.recordFinding('/e3', { severity: 'critical' });
    await secondRun.end();
    expect(await readMessages()).toEqual([
      [['PEN-2 completed: 3 unresolved issues', 'VULN-3 New', 'VULN-2 Reopened', 'VULN-1 Known']],
      [['PEN-2 completed: 1 new or reopened issue', 'VULN-3 New']],
      [['PEN-2 completed: 1 unresolved issue at critical or above', 'VULN-3 New']],
      [],
    ]);

    const failedRun = await tenant.startRun(app);
    const ref = { workspaceId: tenant.workspace.id, pentestId: failedRun.id };
    await endPentest(fixture.core, ref, { status: 'failed', error: 'The origin is unreachable' });
    expect(await readMessages()).toEqual([[['PEN-3 failed']], [], [['PEN-3 failed']], []]);
  });

  test('a manual finding, a severity change and a retest each send one message', async () => {
    const tenant = await fixture.createTenant();
    const { api, workspace } = tenant;
    await tenant.createAppWithIssues(1);
    const readMessages = await subscribe(tenant, { events: EventName.options, minSeverity: 'high' });
    for (const severity of ['high', 'low'])
      await expectSuccess(api.post('/issues', { name: 'Shared account', severity, description: 'Found by hand.' }));
    await expectSuccess(api.patch('/issues/VULN-2', { severity: 'low', severityReason: 'Internal only' }));
    const { sessionId } = await expectSuccess(api.post('/issues/VULN-1/retest'));
    const verdict = { stillExists: false, confidence: 'high', evidence: 'No error', error: null };
    await endRetest(fixture.core, { workspaceId: workspace.id, retestId: sessionId }, verdict);
    expect(await readMessages()).toEqual([
      ['VULN-2 filed', 'VULN-2 New'],
      ['VULN-2 changed severity', 'VULN-2 Was high'],
      ['VULN-1 retested', 'VULN-1 Fixed'],
    ]);
  });
}
