import { changeIssues } from '../../../core/issues/change.ts';
import { expectSuccess } from '../../support/service.ts';
import { EXPECTED_NULL_CLOSE_FIELDS } from '../support/closed.ts';
import { expectError } from '../support/fixture.ts';

const RISK_ACCEPTANCE = { status: 'closed', closedDisposition: 'risk-accepted', closedReason: 'VPN only' };

export function defineIssueStateTests(fixture) {
  let tenant;
  let takeEvents;
  const patchIssue = (body) => tenant.api.patch('/issues/VULN-1', body);
  const updateInBulk = (body) => tenant.api.post('/issues/bulk', body);
  const buildStatusChangeEvents = (previousStatus, issue) => [{ event: 'issue.status_changed', previousStatus, issue }];

  beforeAll(async () => {
    tenant = await fixture.createTenant();
    await tenant.createAppWithIssues(3);
    takeEvents = await tenant.subscribeToEvents();
  });
  beforeEach(async () => {
    await expectSuccess(updateInBulk({ issueIds: ['VULN-1', 'VULN-2', 'VULN-3'], status: 'open' }));
    await takeEvents();
  });

  test('open to closed sets the close record, and reopening clears it', async () => {
    const closeFields = {
      status: 'closed',
      closedDisposition: 'wont-fix',
      closedReason: 'Why',
      closedComments: 'More',
    };
    const closed = { ...closeFields, closedAt: expect.any(String), closedMethod: 'api', duplicateOf: null };
    expect(await expectSuccess(patchIssue(closeFields))).toMatchObject(closed);
    expect(await takeEvents()).toMatchObject(buildStatusChangeEvents('open', closed));
    expect(await expectSuccess(patchIssue({ status: 'open' }))).toMatchObject({
      status: 'open',
      ...EXPECTED_NULL_CLOSE_FIELDS,
    });
    expect(await takeEvents()).toMatchObject(buildStatusChangeEvents('closed', EXPECTED_NULL_CLOSE_FIELDS));
  });

  test('a close without a disposition is resolved, and one by a user is manual', async () => {
    const { api, id } = await tenant.createUser('member');
    const closed = await expectSuccess(api.patch('/issues/VULN-1', { status: 'closed' }));
    expect(closed).toMatchObject({ closedDisposition: 'resolved', closedMethod: 'manual' });
    expect((await expectSuccess(api.get('/issues/VULN-1/history'))).entries[0].actor).toMatchObject({
      kind: 'user',
      id,
    });
  });

  test.each([
    [{ status: 'false-positive', closedReason: 'A test page' }, 'api'],
    [{ userFlaggedFalsePositive: true, userFlaggedFalsePositiveReason: 'A test page' }, 'user-flagged-false-positive'],
    [{ status: 'closed', userFlaggedFalsePositive: true, closedReason: 'A test page' }, 'user-flagged-false-positive'],
  ])('%j makes a false positive with no disposition', async (body, eventClosedMethod) => {
    const flagged = { status: 'false-positive', closedDisposition: null, closedReason: 'A test page' };
    expect(await expectSuccess(patchIssue(body))).toMatchObject({ ...flagged, closedMethod: 'api' });
    expect(await takeEvents()).toMatchObject(
      buildStatusChangeEvents('open', { ...flagged, closedMethod: eventClosedMethod }),
    );
    expect(await expectSuccess(patchIssue({ userFlaggedFalsePositive: false }))).toMatchObject({
      status: 'open',
      ...EXPECTED_NULL_CLOSE_FIELDS,
    });
  });

  test.each(['open', 'closed', 'false-positive'])('%s goes to in-review', async (status) => {
    await expectSuccess(patchIssue({ status }));
    await takeEvents();
    expect(await expectSuccess(patchIssue({ status: 'in-review' }))).toMatchObject({
      status: 'in-review',
      ...EXPECTED_NULL_CLOSE_FIELDS,
    });
    expect(await takeEvents()).toMatchObject(buildStatusChangeEvents(status, { status: 'in-review' }));
  });

  test.each([
    ...['other', null, 'false-positive'].map((closedDisposition) => [
      { status: 'closed', closedDisposition },
      'resolved, duplicate, wont-fix, out-of-scope, risk-accepted',
    ]),
    [{ status: 'done' }, 'status'],
    [{ name: 'Renamed' }, 'name'],
    [{ closedDisposition: 'wont-fix' }, 'end closed'],
    [{ status: 'false-positive', closedDisposition: 'wont-fix' }, 'end closed'],
    [{ status: 'open', userFlaggedFalsePositive: true }, 'contradicts'],
  ])('%j is 400', async (body, message) => {
    await expectError(patchIssue(body), 400, message);
    expect(await takeEvents()).toEqual([]);
  });

  test('a PATCH that changes nothing emits nothing and leaves updatedAt', async () => {
    const closed = await expectSuccess(patchIssue({ status: 'closed' }));
    await takeEvents();
    for (const body of [
      {},
      { status: 'closed' },
      { closedDisposition: 'resolved' },
      { endpointId: closed.endpointId },
    ]) {
      expect(await expectSuccess(patchIssue(body))).toEqual(closed);
    }
    expect(await takeEvents()).toEqual([]);
  });

  test('concurrent changes form one chain of events when ordered by updatedAt, even if the clock steps back', async () => {
    const futureTimestamp = new Date(Date.now() + 3_600_000).toISOString();
    await fixture.core
      .db('issues')
      .where({ workspaceId: tenant.workspace.id, number: 1 })
      .update({ updatedAt: futureTimestamp });
    const statuses = ['closed', 'in-review', 'false-positive', 'open'];
    await Promise.all([...statuses, ...statuses, ...statuses].map((status) => expectSuccess(patchIssue({ status }))));
    const chain = (await takeEvents()).sort((a, b) => a.issue.updatedAt.localeCompare(b.issue.updatedAt));
    expect(new Set([futureTimestamp, ...chain.map(({ issue }) => issue.updatedAt)]).size).toBe(chain.length + 1);
    const { status } = await expectSuccess(tenant.api.get('/issues/VULN-1'));
    expect([...chain.map((event) => event.previousStatus), status]).toEqual([
      'open',
      ...chain.map(({ issue }) => issue.status),
    ]);
  });

  test('a change that is rolled back leaves no event and no audit row', async () => {
    const auditLogBefore = await expectSuccess(tenant.api.get('/audit-log'));
    const transaction = fixture.core.db.transaction(async (trx) => {
      await changeIssues(fixture.core, trx, tenant.actor, ['VULN-1'], { status: 'closed' });
      throw new Error('A later step failed');
    });
    await expect(transaction).rejects.toThrow('A later step failed');
    expect([await takeEvents(), await expectSuccess(tenant.api.get('/audit-log'))]).toEqual([[], auditLogBefore]);
  });

  test('close text with in-review is stored once, as a comment', async () => {
    for (const _ of [1, 2]) {
      const issue = await expectSuccess(patchIssue({ status: 'in-review', closedComments: 'Fix in PR 7' }));
      expect(issue).toMatchObject({ status: 'in-review', ...EXPECTED_NULL_CLOSE_FIELDS });
    }
    expect(await expectSuccess(tenant.api.get('/issues/VULN-1/comments'))).toMatchObject([{ body: 'Fix in PR 7' }]);
  });

  test.each([{ status: 'closed', closedDisposition: 'resolved' }, { status: 'false-positive' }])(
    'the bulk change %j skips a closed issue',
    async (body) => {
      const { issue: accepted } = await expectSuccess(patchIssue(RISK_ACCEPTANCE));
      expect(await expectSuccess(updateInBulk({ issueIds: ['VULN-1', 'VULN-2'], ...body }))).toMatchObject({
        updated: 1,
        issues: [{ closedDisposition: 'risk-accepted' }, body],
      });
      expect(await expectSuccess(tenant.api.get('/issues/VULN-1'))).toEqual(accepted);
    },
  );

  test('another disposition replaces the whole close record', async () => {
    await expectSuccess(patchIssue({ ...RISK_ACCEPTANCE, riskAcceptedUntil: '2999-01-01' }));
    expect(await expectSuccess(patchIssue({ closedDisposition: 'resolved' }))).toMatchObject({
      closedReason: null,
      riskAcceptedUntil: null,
    });
  });

  test('an edit whose unmodifiedSince precedes a change is 409, and changes nothing', async () => {
    const { updatedAt } = await expectSuccess(tenant.api.get('/issues/VULN-1'));
    await expectSuccess(patchIssue({ ...RISK_ACCEPTANCE, unmodifiedSince: updatedAt }));
    await takeEvents();
    const staleEdit = { status: 'closed', closedDisposition: 'resolved', unmodifiedSince: updatedAt };
    await expectError(patchIssue(staleEdit), 409, /VULN-1 was changed.*risk-accepted/);
    await expectError(updateInBulk({ ...staleEdit, issueIds: ['VULN-1', 'VULN-2'] }), 409, 'VULN-1');
    expect(await takeEvents()).toEqual([]);
  });

  test('a bulk change is atomic, with one event for each issue whose status changed', async () => {
    await expectError(updateInBulk({ issueIds: ['VULN-2', 'VULN-99'], status: 'closed' }), 404, 'VULN-99');
    await expectSuccess(patchIssue({ status: 'closed' }));
    expect(await takeEvents()).toHaveLength(1);
    const result = await expectSuccess(
      updateInBulk({ issueIds: ['VULN-1', 'VULN-2', 'vuln-02', 'VULN-3'], status: 'closed' }),
    );
    expect(result).toMatchObject({ updated: 2, issues: Array(3).fill({ status: 'closed' }) });
    expect((await takeEvents()).map(({ issue }) => issue.label)).toEqual(['VULN-2', 'VULN-3']);
  });
}
