import { createGap } from '../../../contracts/gap-codes.ts';
import { finishTarget } from '../../../core/scans/pentests/targets.ts';
import { expectSuccess } from '../../support/service.ts';
import { expectError, NONEXISTENT_ID } from '../support/fixture.ts';

const GROUP_NAMES = ['new', 'persisting', 'absent', 'notRetested'];

export function defineComparisonTests(fixture) {
  async function compareRuns(api, run, query = '') {
    const comparison = await expectSuccess(api.get(`/pentests/${run.id}/comparison${query}`));
    const groups = GROUP_NAMES.map((name) => [name, comparison[name].map(({ endpoint }) => endpoint).sort()]);
    return { baseId: comparison.baseId, ...Object.fromEntries(groups) };
  }

  test('an issue is absent only if its check finished on its endpoint, and absence closes nothing', async () => {
    const { api, createTestableApp, startRun } = await fixture.createTenant();
    const basePaths = ['/again', '/fixed', '/other-gap', '/failed', '/own-gap', '/unselected', '/carried'];
    const appFixture = await createTestableApp({ endpoints: [...basePaths, '/new'] });
    const base = await startRun(appFixture);
    for (const path of basePaths) await base.recordFinding(path);
    await base.recordFinding(null);
    await base.end();
    expect(await compareRuns(api, base)).toMatchObject({ baseId: null, new: [...basePaths, null].sort() });

    const endpoints = appFixture.endpoints.filter(({ endpoint }) => !['/unselected', '/carried'].includes(endpoint));
    const run = await startRun({ ...appFixture, endpoints });
    for (const path of ['/again', '/new']) await run.recordFinding(path);
    const [{ id: issueId }] = await expectSuccess(api.get('/issues?q=/carried'));
    await fixture.core.db('sightings').insert({ pentestId: run.id, issueId, carried: true });
    for (const [path, tested, checkIds] of [
      ['/failed', false],
      ['/own-gap', true, ['cors', 'sql-injection']],
      ['/other-gap', true, ['cors']],
    ]) {
      const target = run.targets.find((candidate) => candidate.path === path);
      await finishTarget(fixture.core.db, target, {
        tested,
        notTested: [{ ...createGap(path, 'error', 'It failed'), checkIds }],
      });
    }
    await run.end();

    const expected = {
      baseId: base.id,
      new: ['/new'],
      persisting: ['/again'],
      absent: ['/fixed', '/other-gap'],
      notRetested: ['/carried', '/failed', '/own-gap', '/unselected', null],
    };
    expect(await compareRuns(api, run, `?baseId=${base.id}`)).toEqual(expected);
    expect(await compareRuns(api, run)).toEqual(expected);
    await fixture.core.db('pentestApps').where({ pentestId: run.id }).update({ siteGaps: '[]' });
    expect((await compareRuns(api, run)).absent).toEqual([...expected.absent, null]);
    const setup = { origins: [], environment: 'production', roles: [], disabledChecks: ['sql-injection'] };
    await fixture.core.db('pentestApps').where({ pentestId: run.id }).update({ setup });
    expect((await compareRuns(api, run)).absent).toEqual([]);
    expect(await expectSuccess(api.get('/issues?status=open'))).toHaveLength(9);
    await expectError(api.get(`/pentests/${run.id}/comparison?baseId=${NONEXISTENT_ID}`), 404);
  });

  test('a suppressed finding persists, and one whose role the run lacked is not retested', async () => {
    const { api, createAppWithIssues, startRun, createUser } = await fixture.createTenant();
    const appFixture = await createAppWithIssues(2);
    const { proof } = appFixture.issues[1];
    await appFixture.run.recordFinding('/e2', { proof: { ...proof, steps: [{ ...proof.steps[0], role: 'admin' }] } });
    await appFixture.run.end();
    const pattern = { title: 'Known', content: 'CWE-89 on /e1', category: 'false_positive_pattern' };
    await expectSuccess((await createUser('member')).api.post('/knowledge', pattern));
    const run = await startRun(appFixture);
    expect(await run.recordFinding('/e1')).toBeNull();
    await run.end();
    expect(await compareRuns(api, run)).toMatchObject({ persisting: ['/e1'], absent: [], notRetested: ['/e2'] });
  });

  test('a source-only issue is absent only after a run that analysed its file at full scope', async () => {
    const { api, createAppWithIssues, startRun } = await fixture.createTenant();
    const { db } = fixture.core;
    const appFixture = await createAppWithIssues(1);
    await appFixture.run.end();
    const sourceRef = { kind: 'flow', rule: 'sql-injection', file: 'app.js', symbol: 'search', reaches: [] };
    await db('issues').where({ id: appFixture.issues[0].id }).update({ proof: null, sourceRef });
    const run = await startRun(appFixture);
    await run.end();
    expect((await compareRuns(api, run)).notRetested).toEqual(['/e1']);
    await db('pentests').where({ id: run.id }).update({ scanType: 'whitebox', fixedScope: false });
    expect((await compareRuns(api, run)).absent).toEqual(['/e1']);
    const sourceGaps = JSON.stringify([createGap('app.js', 'source-not-analysed', 'It is not UTF-8 text')]);
    await db('pentestApps').where({ pentestId: run.id }).update({ sourceGaps });
    expect((await compareRuns(api, run)).notRetested).toEqual(['/e1']);
  });

  test("one call retests each of an app's unresolved issues once, and names those that it skips", async () => {
    const { api, createAppWithIssues } = await fixture.createTenant();
    const { app, issues } = await createAppWithIssues(4);
    await expectSuccess(api.patch('/issues/VULN-2', { status: 'in-review' }));
    await expectSuccess(api.patch('/issues/VULN-3', { status: 'closed' }));
    await expectSuccess(api.patch('/issues/VULN-4', { endpointId: null }));
    const manualIssue = { name: 'Manual', severity: 'low', description: 'By hand', applicationId: app.id };
    const manual = await expectSuccess(api.post('/issues', manualIssue));

    const { retests, skipped } = await expectSuccess(api.post(`/apps/${app.id}/retests`));
    expect(retests).toMatchObject([{ issueId: issues[0].id }, { issueId: issues[1].id }]);
    expect(skipped).toEqual([{ issueId: manual.id, reason: 'It has no recorded proof to replay' }]);
    expect(await expectSuccess(api.post(`/apps/${app.id}/retests`))).toMatchObject({ retests: [] });
    expect(await expectSuccess(api.get('/issues/VULN-2/retests'))).toMatchObject([
      { id: retests[1].sessionId, status: 'queued' },
    ]);
  });
}
