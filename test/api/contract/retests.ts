import { createInconclusiveVerdict, endRetest, startRetest } from '../../../core/scans/retests/retests.ts';
import { expectSuccess } from '../../support/service.ts';

const buildVerdict = (stillExists) => ({ stillExists, confidence: 'high', evidence: 'What was seen', error: null });

export function defineRetestTests(fixture) {
  let tenant;
  let takeEvents;
  beforeAll(async () => {
    tenant = await fixture.createTenant();
    await tenant.createAppWithIssues(2);
    takeEvents = await tenant.subscribeToEvents();
  });
  const listRetests = (label) => expectSuccess(tenant.api.get(`/issues/${label}/retests`));
  const queueRetest = async (label) => ({
    workspaceId: tenant.workspace.id,
    retestId: (await expectSuccess(tenant.api.post(`/issues/${label}/retest`))).sessionId,
  });

  test('status is derived from the record, the newest comes first, and a retest ends once', async () => {
    expect(await listRetests('VULN-1')).toEqual([]);
    const refs = [await queueRetest('VULN-1'), await queueRetest('VULN-1'), await queueRetest('VULN-1')];
    await startRetest(fixture.core, refs[1]);
    await endRetest(fixture.core, refs[0], createInconclusiveVerdict('It is down'));
    await endRetest(fixture.core, refs[0], buildVerdict(false));
    expect(await listRetests('VULN-1')).toMatchObject([
      { id: refs[2].retestId, status: 'queued', startedAt: null },
      { id: refs[1].retestId, status: 'in-progress', completedAt: null },
      { id: refs[0].retestId, status: 'error', stillExists: null, error: 'It is down' },
    ]);
    expect(await takeEvents()).toMatchObject([{ event: 'retest.completed', retest: { status: 'error' } }]);
  });

  test.each([
    [{ status: 'open' }, false, { status: 'closed', closedMethod: 'retest', closedDisposition: 'resolved' }],
    [{ status: 'in-review' }, false, { status: 'closed', closedMethod: 'retest' }],
    [{ status: 'closed' }, true, { status: 'open' }],
    [{ status: 'open' }, true, null],
    [{ status: 'false-positive' }, false, null],
    [{ status: 'closed', closedDisposition: 'risk-accepted' }, true, null],
  ])('from %j, stillExists %j changes the issue to %j', async (before, stillExists, after) => {
    await expectSuccess(tenant.api.patch('/issues/VULN-2', before));
    await takeEvents();
    await endRetest(fixture.core, await queueRetest('VULN-2'), buildVerdict(stillExists));
    expect(await takeEvents()).toMatchObject([
      ...(after ? [{ event: 'issue.status_changed', previousStatus: before.status, issue: after }] : []),
      {
        event: 'retest.completed',
        retest: { status: stillExists ? 'still-vulnerable' : 'fixed', ...buildVerdict(stillExists) },
        issue: after ?? before,
      },
    ]);
  });
}
