import { changeIssue } from '../../../core/issues/change.ts';
import { expireRiskAcceptances } from '../../../core/issues/risk-acceptance.ts';
import { expectSuccess } from '../../support/service.ts';
import { EXPECTED_NULL_CLOSE_FIELDS } from '../support/closed.ts';
import { expectError, NONEXISTENT_ID } from '../support/fixture.ts';

const DAY_MS = 86_400_000;
const DEFAULT_POLICY = { critical: 7, high: 30, medium: 90, low: 180 };
const MANUAL_ISSUE = { name: 'Guessable reset token', severity: 'critical', description: 'It is a timestamp.' };
const RISK_ACCEPTANCE = { status: 'closed', closedDisposition: 'risk-accepted' };

const getDaysToFix = ({ dueAt, createdAt }) => dueAt && (Date.parse(dueAt) - Date.parse(createdAt)) / DAY_MS;

export function defineIssueTriageTests(fixture) {
  async function createWorkspaceWithIssues(issueCount: number) {
    const tenant = await fixture.createTenant();
    const { api } = tenant;
    return {
      ...tenant,
      ...(await tenant.createAppWithIssues(issueCount)),
      getIssue: (number) => expectSuccess(api.get(`/issues/VULN-${number}`)),
      patchIssue: (number, body) => expectSuccess(api.patch(`/issues/VULN-${number}`, body)),
      getLastChange: async (number) => (await expectSuccess(api.get(`/issues/VULN-${number}/history`))).entries[0],
    };
  }

  test('both lists filter by assignee and overdue, and removing a member unassigns their issues', async () => {
    const { api, createUser, patchIssue, getLastChange } = await createWorkspaceWithIssues(4);
    const [owner, member] = await Promise.all([createUser('owner'), createUser('member')]);
    await expectSuccess(api.post('/issues/bulk', { issueIds: ['VULN-1', 'VULN-2'], assigneeId: member.id }));
    expect((await getLastChange(1)).details).toEqual({
      assignee: member.email,
      changes: { assigneeId: { from: null, to: member.id } },
    });
    await patchIssue(2, { dueAt: '2020-02-01' });
    await patchIssue(3, { dueAt: '2020-03-01' });
    await patchIssue(4, { dueAt: '2020-01-01', status: 'closed' });
    async function expectMatches(query, expectedNumbers) {
      const expected = expectedNumbers.map((number) => ({ issueLabel: `VULN-${number}` }));
      expect(await expectSuccess(member.api.get(`/issues?${query}`))).toMatchObject(expected);
      expect((await expectSuccess(member.api.get(`/search/issues?sort=newest&${query}`))).issues).toMatchObject(
        expected,
      );
    }
    await expectMatches('assigneeId=me', [2, 1]);
    await expectMatches(`assigneeId=${member.id}&overdue=true`, [2]);
    await expectMatches('assigneeId=none', [4, 3]);
    await expectMatches('overdue=true', [3, 2]);
    await expectMatches('overdue=false', [4, 1]);
    const { issues: mostOverdueFirst } = await expectSuccess(api.get('/search/issues?overdue=true'));
    expect(mostOverdueFirst).toMatchObject([{ issueLabel: 'VULN-2' }, { issueLabel: 'VULN-3' }]);
    await expectError(api.get('/issues?assigneeId=me'), 400, 'signed-in user');

    await expectSuccess(owner.api.delete(`/members/${member.id}`));
    expect(await expectSuccess(api.get('/issues?assigneeId=none'))).toHaveLength(4);
    await expectError(api.patch('/issues/VULN-1', { assigneeId: member.id }), 404, 'assigneeId');
  });

  test('due dates follow the policy, except those set by a user and those of closed issues', async () => {
    const { api, getIssue, patchIssue } = await createWorkspaceWithIssues(3);
    expect(await expectSuccess(api.get('/remediation-policy'))).toEqual(DEFAULT_POLICY);
    expect(getDaysToFix(await getIssue(1))).toBe(30);
    await patchIssue(2, { dueAt: '2031-05-01T12:00:00+02:00' });
    await patchIssue(3, { status: 'closed' });

    const policy = { ...DEFAULT_POLICY, high: 10, low: null };
    expect(await expectSuccess(api.put('/remediation-policy', policy))).toEqual(policy);
    expect([getDaysToFix(await getIssue(1)), (await getIssue(2)).dueAt, getDaysToFix(await getIssue(3))]).toEqual([
      10,
      '2031-05-01T10:00:00.000Z',
      30,
    ]);
    expect(getDaysToFix(await patchIssue(2, { dueAt: null }))).toBe(10);
    expect(getDaysToFix(await patchIssue(3, { status: 'open' }))).toBe(10);
    expect((await patchIssue(1, { severity: 'low', severityReason: 'Read-only' })).dueAt).toBeNull();
    const { entries } = await expectSuccess(api.get('/audit-log?action=remediation-policy.updated'));
    expect(entries.map(({ details }) => details.changes)).toEqual([
      { high: { from: 30, to: 10 }, low: { from: 180, to: null } },
    ]);
  });

  test('a regression restarts the time to fix', async () => {
    const { run, issues, getIssue, patchIssue } = await createWorkspaceWithIssues(1);
    await fixture.core.db('issues').where({ id: issues[0].id }).update({ createdAt: '2020-01-01T00:00:00Z' });
    await patchIssue(1, { status: 'closed', dueAt: '2020-01-05' });
    await run.recordFinding('/e1');
    expect(Math.round((Date.parse((await getIssue(1)).dueAt) - Date.now()) / DAY_MS)).toBe(30);
  });

  test('a severity override survives a rescan, decides the CI gate, and can be removed', async () => {
    const workspace = await createWorkspaceWithIssues(1);
    const { api, actor, getIssue, patchIssue } = workspace;
    await workspace.run.end();
    const takeEvents = await workspace.subscribeToEvents();
    const override = { severity: 'low', severityReason: 'The table is public' };
    expect(await patchIssue(1, override)).toMatchObject({ ...override, detectedSeverity: 'high' });
    expect(await takeEvents()).toMatchObject([{ changed: ['severity'], issue: { severity: 'low' } }]);

    const rescan = await workspace.startRun(workspace);
    await rescan.recordFinding('/e1');
    await changeIssue(fixture.core, actor, 'VULN-1', { fields: { severity: 'critical' } });
    await rescan.end();
    expect(await getIssue(1)).toMatchObject({ ...override, detectedSeverity: 'critical' });
    const { issueCountsBySeverity } = await expectSuccess(api.get(`/ci/status/${rescan.id}`));
    expect(issueCountsBySeverity).toEqual({ critical: 0, high: 0, medium: 0, low: 1 });
    const restored = { severity: 'critical', detectedSeverity: null, severityReason: null };
    expect(await patchIssue(1, { severity: null })).toMatchObject(restored);
  });

  test('only an expired acceptance reopens, once, with an event and an audit entry', async () => {
    const { issues, getIssue, patchIssue, getLastChange, subscribeToEvents } = await createWorkspaceWithIssues(2);
    for (const number of [1, 2]) await patchIssue(number, { ...RISK_ACCEPTANCE, riskAcceptedUntil: '2999-01-01' });
    await fixture.core.db('issues').where({ id: issues[0].id }).update({ riskAcceptedUntil: '2020-01-01T00:00:00Z' });
    const takeEvents = await subscribeToEvents();
    await Promise.all([expireRiskAcceptances(fixture.core), expireRiskAcceptances(fixture.core)]);
    expect(await takeEvents()).toMatchObject([
      { previousStatus: 'closed', issue: { label: 'VULN-1', status: 'open', ...EXPECTED_NULL_CLOSE_FIELDS } },
    ]);
    expect(await getLastChange(1)).toMatchObject({
      actor: { kind: 'system' },
      details: { riskAcceptanceExpired: true },
    });
    expect(await getIssue(2)).toMatchObject({ status: 'closed', riskAcceptedUntil: '2999-01-01T23:59:59.999Z' });
  });

  test('a manual finding has a label, a due date, events and comments', async () => {
    const { api, app, createUser, subscribeToEvents } = await createWorkspaceWithIssues(1);
    const [member, takeEvents] = await Promise.all([createUser('member'), subscribeToEvents()]);
    const body = { ...MANUAL_ISSUE, applicationId: app.id, cwe: 'cwe-640', poc: 'curl /reset' };
    const issue = await expectSuccess(member.api.post('/issues', body));
    expect(issue).toMatchObject({ ...body, cwe: 'CWE-640', issueLabel: 'VULN-2', status: 'open', pentestId: null });
    expect(getDaysToFix(issue)).toBe(7);
    expect(await takeEvents()).toMatchObject([{ event: 'issue.created', issue: { application: { id: app.id } } }]);

    await expectSuccess(member.api.post('/issues/VULN-2/comments', { body: 'First\n  <b>line</b>' }));
    await expectSuccess(api.post('/issues/VULN-2/comments', { body: 'Second' }));
    expect(await expectSuccess(api.get('/issues/VULN-2/comments'))).toMatchObject([
      { body: 'First\n  <b>line</b>', author: { kind: 'user', id: member.id, name: member.email } },
      { body: 'Second', author: { kind: 'api-key' } },
    ]);
    expect(await expectSuccess(api.get('/issues/VULN-1/comments'))).toEqual([]);
    const { entries } = await expectSuccess(api.get('/issues/VULN-2/history'));
    expect(entries.map(({ action }) => action)).toEqual(['issue.commented', 'issue.commented', 'issue.created']);
    expect(await expectSuccess(api.get('/issues/VULN-2/logs'))).toMatchObject({ logs: [] });
  });

  test('invalid input names its cause, a viewer gets 403, and neither changes anything', async () => {
    const { api, app, createUser } = await createWorkspaceWithIssues(1);
    const viewer = await createUser('viewer');
    const auditLogBefore = await expectSuccess(api.get('/audit-log'));
    for (const [body, message] of [
      [{ severity: 'low' }, 'severityReason is required'],
      [{ severity: 'low', severityReason: ' ' }, 'severityReason: must not be empty'],
      [{ severityReason: 'Why' }, 'severityReason is only accepted'],
      [{ dueAt: '01/02/2030' }, 'dueAt: must be a date such as'],
      [{ dueAt: '2030-02-30' }, 'dueAt: must be a date such as'],
      [{ dueAt: '0000-01-01' }, 'dueAt: must be in the years'],
      [
        { status: 'closed', riskAcceptedUntil: '2999-01-01' },
        'only accepted when closedDisposition is "risk-accepted"',
      ],
      [{ ...RISK_ACCEPTANCE, riskAcceptedUntil: '2020-01-01' }, 'not in the future'],
    ])
      await expectError(api.patch('/issues/VULN-1', body), 400, message);
    await expectError(api.post('/issues/bulk', { issueIds: ['VULN-1'] }), 400, 'One of status');
    await expectError(api.post('/issues', { ...MANUAL_ISSUE, applicationId: NONEXISTENT_ID }), 404);
    await expectError(api.put('/remediation-policy', { ...DEFAULT_POLICY, high: 0 }), 400, 'high');

    for (const [method, path, body] of [
      ['PATCH', '/issues/VULN-1', { assigneeId: viewer.id }],
      ['POST', '/issues/bulk', { issueIds: ['VULN-1'], dueAt: '2030-01-01' }],
      ['POST', '/issues', MANUAL_ISSUE],
      ['POST', '/issues/VULN-1/comments', { body: 'A comment' }],
      ['POST', `/apps/${app.id}/retests`],
      ['PUT', '/remediation-policy', { ...DEFAULT_POLICY, high: 1 }],
    ])
      await expectError(viewer.api.call(method, path, body), 403, 'viewer');
    expect(await expectSuccess(api.get('/audit-log'))).toEqual(auditLogBefore);
  });
}
