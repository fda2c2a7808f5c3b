import { changeIssue } from '../../../core/issues/change.ts';
import { expectSuccess } from '../../support/service.ts';
import { expectError, NONEXISTENT_ID } from '../support/fixture.ts';

const getIssueNumbers = (summaries) => summaries.map(({ issueLabel }) => Number(issueLabel.slice('VULN-'.length)));

export function defineIssueTests(fixture) {
  describe('reading', () => {
    let tenant;
    let appFixture;
    let rescan;
    beforeAll(async () => {
      tenant = await fixture.createTenant();
      appFixture = await tenant.createAppWithIssues(4);
      await appFixture.run.end();
      rescan = await tenant.startRun(appFixture);
      await rescan.recordFinding('/e2');
      const applyChange = (ref, changes) => changeIssue(fixture.core, tenant.actor, ref, changes);
      await applyChange('VULN-1', { fields: { severity: 'critical', branch: 'main', location: 'src/100%_off.js' } });
      await applyChange('VULN-2', { status: 'in-review' });
      await applyChange('VULN-3', { status: 'closed' });
      await applyChange('VULN-4', { fields: { severity: 'low' } });
    });

    test('the list is newest first, and filters by scan, status, severity and branch', async () => {
      const listIssueNumbers = async (query) =>
        getIssueNumbers(await expectSuccess(tenant.api.get(`/issues?${query}`)));
      expect(await listIssueNumbers('')).toEqual([4, 3, 2, 1]);
      expect(await listIssueNumbers(`scanId=${rescan.id}`)).toEqual([2]);
      expect(await listIssueNumbers(`scanId=${NONEXISTENT_ID}`)).toEqual([]);
      expect(await listIssueNumbers('status=open')).toEqual([4, 1]);
      expect(await listIssueNumbers('severity=high&status=closed')).toEqual([3]);
      expect(await listIssueNumbers('branch=main')).toEqual([1]);
      for (const name of ['status', 'severity', 'scanId'])
        await expectError(tenant.api.get(`/issues?${name}=x`), 400, name);
    });

    test('each list item matches the issue detail', async () => {
      const summaries = await expectSuccess(tenant.api.get('/issues'));
      expect(
        await Promise.all(summaries.map(({ id }) => expectSuccess(tenant.api.get(`/issues/${id}`)))),
      ).toMatchObject(summaries);
    });

    test('an issue is read by its id or its label, in any letter case and with leading zeros', async () => {
      const { id } = appFixture.issues[1];
      const issue = await expectSuccess(tenant.api.get(`/issues/${id}`));
      expect(issue).toMatchObject({
        issueLabel: 'VULN-2',
        name: 'SQL injection at /e2',
        cwe: 'CWE-89',
        endpoint: '/e2',
        parameter: 'q',
        poc: expect.stringContaining('curl'),
        startLineNumber: null,
        pentestId: appFixture.run.id,
        url: `${fixture.origin}/w/${tenant.workspace.slug}/issues/VULN-2`,
      });
      for (const ref of ['VULN-2', 'vuln-002', id.toUpperCase()]) {
        expect(await expectSuccess(tenant.api.get(`/issues/${ref}`))).toEqual(issue);
      }
    });

    test('the paginated list sorts, filters and searches', async () => {
      const searchIssues = (query) => expectSuccess(tenant.api.get(`/search/issues?${query}`));
      const listIssueNumbers = async (query) => getIssueNumbers((await searchIssues(query)).issues);
      expect(await listIssueNumbers('')).toEqual([1, 3, 2, 4]);
      expect(await listIssueNumbers('sort=newest&status=open,in-review')).toEqual([4, 2, 1]);
      expect(await listIssueNumbers('status=open,in-review&severity=high,low')).toEqual([2, 4]);
      expect(await listIssueNumbers(`scanId=${rescan.id}&status=in-review`)).toEqual([2]);
      expect(await listIssueNumbers('q=AT /E3')).toEqual([3]);
      expect(await listIssueNumbers('q=vuln-4')).toEqual([4]);
      expect(await listIssueNumbers('q=%25_')).toEqual([1]);
      expect(await listIssueNumbers('q=%3F&status=open')).toEqual([]);
      expect(await searchIssues('status=open,closed&limit=1&offset=1')).toMatchObject({
        issues: [{ issueLabel: 'VULN-3', applicationName: 'App', endpoint: '/e3' }],
        hasMore: true,
      });
    });

    test('the history has the first occurrence, each change with its actor, and later occurrences', async () => {
      const { entries } = await expectSuccess(tenant.api.get('/issues/VULN-2/history'));
      expect(entries).toMatchObject([
        { action: 'issue.status_changed', details: { changes: { status: { from: 'open', to: 'in-review' } } } },
        { action: 'issue.sighted', details: { pentest: 'PEN-2' } },
        { action: 'issue.created', actor: { kind: 'system' }, details: { pentestId: appFixture.run.id } },
      ]);
      expect(await expectSuccess(tenant.api.get('/issues/VULN-2/history?limit=1&offset=1'))).toMatchObject({
        entries: [entries[1]],
        hasMore: true,
      });
    });

    test('the overview counts open issues, and returns their daily trend, time to fix and coverage', async () => {
      const getPastTimestamp = (days) => new Date(Date.now() - days * 86_400_000).toISOString();
      const backdateIssue = (index, dates) =>
        fixture.core.db('issues').where({ id: appFixture.issues[index].id }).update(dates);
      await backdateIssue(0, { createdAt: getPastTimestamp(40) });
      await backdateIssue(2, { createdAt: getPastTimestamp(4), closedAt: getPastTimestamp(2) });
      const { open, trend, timeToFix, coverage } = await expectSuccess(tenant.api.get('/overview?days=6'));
      expect(open).toEqual({ total: 3, inReview: 1, bySeverity: { critical: 1, high: 1, medium: 0, low: 1 } });
      expect([0, 1, 3, 5].map((day) => trend[day].open)).toEqual([1, 2, 1, 3]);
      expect(timeToFix).toMatchObject({
        fixed: 1,
        medianSeconds: expect.closeTo(172_800, -3),
        bySeverity: { low: null },
      });
      expect(coverage).toMatchObject([
        { endpoints: 4, openIssues: 3, lastPentest: { label: 'PEN-1', complete: true, tested: 4, total: 4 } },
      ]);
    });
  });

  test('the list is not paginated, however long', async () => {
    const tenant = await fixture.createTenant();
    await fixture.core.db.raw(
      `insert into issues (workspace_id, number, fingerprint, check_id, flaw_class, name, title, description,
         remediation, severity, status, evidence, poc)
       select ?, n, n, '', '', '', '', '', '', 'low', 'open', '', '' from generate_series(1, 6000) n`,
      [tenant.workspace.id],
    );
    expect(getIssueNumbers(await expectSuccess(tenant.api.get('/issues')))).toEqual(
      Array.from({ length: 6000 }, (_, index) => 6000 - index),
    );
  });

  test('endpointId moves an issue with its app, null clears both, and a finding with the same name and endpoint in the same pentest is 409', async () => {
    const [tenant, other] = await Promise.all([fixture.createTenant(), fixture.createTenant()]);
    const { endpoints, run } = await tenant.createAppWithIssues(2);
    await run.recordFinding('/e2', { name: 'SQL injection at /e1', flawClass: 'another' });
    const secondApp = await tenant.createTestableApp({ endpoints: ['POST /elsewhere'] });
    const takeEvents = await tenant.subscribeToEvents();
    const moveToEndpoint = (endpointId) => tenant.api.patch('/issues/VULN-1', { endpointId });

    await expectError(moveToEndpoint('nonsense'), 400, 'endpointId');
    await expectError(moveToEndpoint(NONEXISTENT_ID), 404, 'Endpoint not found');
    await expectError(moveToEndpoint((await other.createTestableApp()).endpoints[0].id), 404);
    await expectError(
      tenant.api.patch('/issues/VULN-1', { endpointId: endpoints[1].id, status: 'closed' }),
      409,
      'VULN-3',
    );
    expect(await takeEvents()).toEqual([]);

    const moved = { endpointId: secondApp.endpoints[0].id, applicationId: secondApp.app.id, endpoint: '/elsewhere' };
    expect(await expectSuccess(moveToEndpoint(moved.endpointId))).toMatchObject({
      ...moved,
      status: 'open',
      success: true,
      issue: moved,
    });
    expect(await takeEvents()).toMatchObject([{ event: 'issue.updated', changed: ['application', 'endpoint'] }]);
    expect(await expectSuccess(tenant.api.patch('/issues/VULN-1', { status: 'in-review' }))).toMatchObject(moved);
    expect(await expectSuccess(moveToEndpoint(null))).toMatchObject({
      endpointId: null,
      applicationId: null,
      endpoint: null,
    });
  });

  test('source mapping is one issue.updated that names the tracked fields', async () => {
    const tenant = await fixture.createTenant();
    await tenant.createAppWithIssues(1);
    const takeEvents = await tenant.subscribeToEvents();
    const introducedBy = { commit: 'a'.repeat(40), author: null, email: null, confidence: 'high', at: null };
    const fields = { title: 'Bind q', location: 'app.js', startLineNumber: 3, endLineNumber: 5, introducedBy };
    for (const _ of [1, 2]) await changeIssue(fixture.core, tenant.actor, 'VULN-1', { fields });
    expect(await takeEvents()).toMatchObject([
      { changed: ['title', 'location', 'startLine', 'endLine', 'introducedBy'], issue: { introducedBy } },
    ]);
    expect(await expectSuccess(tenant.api.get('/issues/VULN-1'))).toMatchObject({
      ...fields,
      name: 'SQL injection at /e1',
      lineRange: '3-5',
    });
  });
}
