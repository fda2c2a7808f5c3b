import { parse } from 'csv-parse/sync';
import { Attestation, PeriodReport, Report } from '../../../contracts/report.ts';
import { startTarget } from '../../../core/scans/pentests/targets.ts';
import { endRetest } from '../../../core/scans/retests/retests.ts';
import { expectSuccess } from '../../support/service.ts';
import { expectError } from '../support/fixture.ts';

const ACCEPTANCE = { status: 'closed', closedDisposition: 'risk-accepted', closedReason: 'Behind the VPN' };

export function defineReportTests(fixture) {
  const getReport = ({ api }, run, query = 'format=json') =>
    expectSuccess(api.get(`/pentests/${run.id}/report?${query}`));
  const getPeriodReport = ({ api }, query) => expectSuccess(api.get(`/reports/period?${query}`));
  const omitCurrentState = ({ generatedAt, current, ...rest }) => rest;

  async function retestAsFixed({ api, workspace }, issueRef) {
    const { sessionId } = await expectSuccess(api.post(`/issues/${issueRef}/retest`));
    const verdict = { stillExists: false, confidence: 'high', evidence: 'No error', error: null };
    await endRetest(fixture.core, { workspaceId: workspace.id, retestId: sessionId }, verdict);
  }

  test("a rescan, triage, a retest and a deletion change only a report's current status", async () => {
    const tenant = await fixture.createTenant();
    const { run, issues, ...app } = await tenant.createAppWithIssues(4);
    await run.recordFinding('/e1', { observations: [{ step: 'attack', status: 500, excerpt: 'a\0b' }] });
    // This run overlaps the first, and overwrites the issue's evidence before the first ends.
    const secondRun = await tenant.startRun({ ...app, endpoints: app.endpoints.slice(0, 2) });
    await secondRun.recordFinding('/e1', { evidence: 'Seen by the second run' });
    await run.end();
    const before = Report.parse(await getReport(tenant, run));
    const sarifBefore = await getReport(tenant, run, 'format=sarif');
    expect(before.issues[0]).toMatchObject({ evidence: issues[0].evidence, observations: [{ excerpt: 'a\0b' }] });

    await expectSuccess(tenant.api.patch('/issues/VULN-1', { ...ACCEPTANCE, riskAcceptedUntil: '2099-01-31' }));
    await expectSuccess(tenant.api.patch('/issues/VULN-2', { severity: 'low', severityReason: 'Test data only' }));
    await retestAsFixed(tenant, 'VULN-3');
    await expectSuccess((await tenant.createUser()).api.delete('/issues/VULN-4'));
    await secondRun.end();

    const after = Report.parse(await getReport(tenant, run));
    expect(omitCurrentState(after)).toEqual(omitCurrentState(before));
    expect(await getReport(tenant, run, 'format=sarif')).toBe(sarifBefore);
    expect(after.current).toMatchObject({
      issues: [ACCEPTANCE, { severity: 'low' }, { closedMethod: 'retest' }],
      retests: [{ issueId: issues[2].id, status: 'fixed' }],
    });
    expect(await getReport(tenant, run, 'format=md')).toMatch(
      /4 findings need attention.*Risk accepted on.*Test data only.*confirmed by a retest.*Deleted.*2099-01-31 \| Behind the VPN/s,
    );
    expect(await getReport(tenant, secondRun, 'format=md')).toMatch(
      /1 accepted risk remains unfixed.*1 finding: 1 high.*Seen by the second run/s,
    );
  });

  test("a preview's report counts a fixed issue that it proves again, with the preview's evidence", async () => {
    const tenant = await fixture.createTenant();
    const { run, ...app } = await tenant.createAppWithIssues(1);
    await run.end();
    await expectSuccess(tenant.api.patch('/issues/VULN-1', { status: 'closed' }));
    const preview = await tenant.startRun(app);
    await fixture.core.db('pentests').where({ id: preview.id }).update({ previewUrl: 'https://pr-1.example.com' });
    await preview.recordFinding('/e1', { evidence: 'Seen on the preview' });
    await preview.end();
    expect(await getReport(tenant, preview)).toMatchObject({
      issues: [{ status: 'open', evidence: 'Seen on the preview' }],
      current: { issues: [{ status: 'closed' }] },
    });
  });

  test('a report lists the enabled checks of the tested targets', async () => {
    const tenant = await fixture.createTenant();
    const { run } = await tenant.createAppWithIssues(2);
    const { db } = fixture.core;
    const toObjectives = (...checkIds) => checkIds.map((checkId) => ({ checkId, text: '' }));
    await startTarget(db, run.targets[0], toObjectives('sql-injection', 'csrf', 'mass-assignment'));
    await startTarget(db, run.targets[1], toObjectives('sql-injection'));
    const setup = { origins: [], environment: 'staging', roles: [], disabledChecks: ['csrf'] };
    await db('pentestApps').where({ pentestId: run.id }).update({ setup });
    await run.end();
    expect((await getReport(tenant, run)).checks).toMatchObject([
      { id: 'mass-assignment', owaspTop10: 'A08:2025', owaspApiTop10: 'API3:2023', endpointCount: 1 },
      { id: 'sql-injection', owaspTop10: 'A05:2025', owaspApiTop10: null, endpointCount: 2 },
    ]);
  });

  test('an attestation has counts, and no details of the vulnerabilities', async () => {
    const tenant = await fixture.createTenant();
    const { run } = await tenant.createAppWithIssues(4);
    await run.end();
    await retestAsFixed(tenant, 'VULN-1');
    await expectSuccess(tenant.api.patch('/issues/VULN-2', { status: 'closed' }));
    await expectSuccess(tenant.api.patch('/issues/VULN-3', ACCEPTANCE));

    const attestation = await getReport(tenant, run, 'kind=attestation&format=json');
    expect(Attestation.parse(attestation)).toEqual(attestation);
    expect(attestation.findings.high).toEqual({
      found: 4,
      fixed: 2,
      fixedByRetest: 1,
      accepted: 1,
      dismissed: 0,
      unresolved: 1,
    });
    for (const format of ['html', 'md', 'json']) {
      const text = JSON.stringify(await getReport(tenant, run, `kind=attestation&format=${format}`));
      expect(text).toMatch(/automated/);
      expect(text).not.toMatch(/VULN-|SQL|CWE-89|\/e\d|database error|VPN|curl/);
    }
    expect(await getReport(tenant, run, 'kind=attestation')).toContain('limited to selected endpoints');
    await expectError(tenant.api.get(`/pentests/${run.id}/report?kind=attestation&format=sarif`), 400, 'sarif');
  });

  test('a period report counts runs, opened and fixed issues, and time to fix against the due dates', async () => {
    const tenant = await fixture.createTenant();
    const { db } = fixture.core;
    const { run, issues, app } = await tenant.createAppWithIssues(6);
    await run.end();
    await db('pentests').where({ id: run.id }).update({ completedAt: '2026-03-31T23:59:00Z' });
    const closeAsFixed = (closedAt) => ({ status: 'closed', closedDisposition: 'resolved', closedAt });
    const histories = [
      { createdAt: '2026-02-01', dueAt: '2026-03-03', ...closeAsFixed('2026-03-13') },
      { createdAt: '2026-03-01', dueAt: '2026-03-31', ...closeAsFixed('2026-03-05') },
      { createdAt: '2026-03-31T23:00', dueAt: '2026-04-30', name: '=HYPERLINK("x")', severity: 'critical' },
      { createdAt: '2026-01-01', dueAt: '2026-01-31', ...closeAsFixed('2026-02-28T23:59') },
      { createdAt: '2026-04-01', dueAt: '2026-05-01' },
      { createdAt: '2026-01-01', closedAt: '2026-01-02', ...ACCEPTANCE },
    ];
    await db.transaction(async (trx) => {
      await trx.raw("set local time zone 'UTC'");
      for (const [index, columns] of histories.entries())
        await trx('issues').where({ id: issues[index].id }).update(columns);
    });

    const march = 'from=2026-03-01&to=2026-03-31';
    const report = PeriodReport.parse(await getPeriodReport(tenant, `${march}&format=json`));
    expect(report.totals).toEqual({
      opened: 2,
      fixed: 2,
      fixedOnTime: 1,
      fixedLate: 1,
      medianDaysToFix: 22,
      unresolved: 1,
      overdue: 1,
    });
    expect(report.bySeverity.critical).toMatchObject({ opened: 1, fixed: 0, medianDaysToFix: null });
    expect(report.runs).toMatchObject([
      { label: 'PEN-1', applications: [app.name], tested: 6, total: 6, issuesCount: 6 },
    ]);
    expect(await getPeriodReport(tenant, march)).toMatch(
      /2 issues opened, 2 fixed.*testing was automated.*Behind the VPN/s,
    );
    expect(await getPeriodReport(tenant, `${march}&format=pdf`)).toMatch(/^%PDF-/);
    expect(parse(await getPeriodReport(tenant, `${march}&format=csv`), { columns: true, bom: true })).toMatchObject([
      { type: 'pentest', label: 'PEN-1', testing: 'automated', complete: 'true' },
      { label: 'VULN-3', name: `'=HYPERLINK("x")`, late: 'true' },
      { label: 'VULN-1', daysToFix: '40', policyDays: '30', late: 'true', openedInPeriod: 'false' },
      { label: 'VULN-2', daysToFix: '4', late: 'false' },
      { label: 'VULN-6', closedReason: 'Behind the VPN' },
    ]);

    const forApp = await getPeriodReport(tenant, `${march}&format=json&applicationId=${app.id}&includeIssues=false`);
    expect([forApp.totals, forApp.runs, forApp.issues]).toEqual([report.totals, report.runs, []]);
    const otherApp = (await tenant.createTestableApp()).app;
    expect(await getPeriodReport(tenant, `${march}&format=json&applicationId=${otherApp.id}`)).toMatchObject({
      runs: [],
      issues: [],
    });
    expect(await getPeriodReport(tenant, 'from=2026-02-01&to=2026-02-28')).toContain('No complete pentest ran');
  });

  test('a viewer reads the period report, and an invalid period is refused with its cause', async () => {
    const { api } = await (await fixture.createTenant()).createUser('viewer');
    expect((await getPeriodReport({ api }, 'format=json')).runs).toEqual([]);
    await expectError(api.get('/reports/period?from=2026-03-02&to=2026-03-01'), 400, 'must not be after');
    for (const date of ['03/01/2026', '2026-02-30'])
      await expectError(api.get(`/reports/period?from=${date}`), 400, 'such as 2030-01-31');
  });
}
