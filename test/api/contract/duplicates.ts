import { endRetest } from '../../../core/scans/retests/retests.ts';
import { expectSuccess } from '../../support/service.ts';
import { EXPECTED_NULL_CLOSE_FIELDS } from '../support/closed.ts';
import { expectError, NONEXISTENT_ID } from '../support/fixture.ts';

const buildDuplicatePatch = (duplicateOf) => ({ status: 'closed', closedDisposition: 'duplicate', duplicateOf });

export function defineDuplicateTests(fixture) {
  async function createWorkspaceWithIssues(issueCount) {
    const tenant = await fixture.createTenant();
    const ids = [null, ...(await tenant.createAppWithIssues(issueCount)).issues.map(({ id }) => id)];
    const patchIssue = (number, body) => tenant.api.patch(`/issues/VULN-${number}`, body);
    return {
      ...tenant,
      ids,
      patchIssue,
      closeAsDuplicate: (number, original) => patchIssue(number, buildDuplicatePatch(`VULN-${original}`)),
    };
  }

  test('rule 2: a duplicate needs an original and must end closed; another disposition or reopening clears it', async () => {
    const [{ ids, patchIssue, closeAsDuplicate }, other] = await Promise.all([
      createWorkspaceWithIssues(3),
      createWorkspaceWithIssues(1),
    ]);
    await expectError(patchIssue(1, buildDuplicatePatch(undefined)), 400, 'duplicateOf is required');
    await expectError(patchIssue(1, { ...buildDuplicatePatch(ids[2]), status: undefined }), 400, 'end closed');
    await expectError(
      patchIssue(1, { ...buildDuplicatePatch(ids[2]), closedDisposition: 'wont-fix' }),
      400,
      'only accepted',
    );
    await expectError(patchIssue(1, { status: 'closed', duplicateOf: ids[2] }), 400, 'only accepted');
    await expectError(patchIssue(1, buildDuplicatePatch('nonsense')), 400, 'UUID or a VULN');
    await expectError(closeAsDuplicate(1, 1), 400, 'itself');
    for (const missingRef of [NONEXISTENT_ID, other.ids[1], 'VULN-9'])
      await expectError(patchIssue(1, buildDuplicatePatch(missingRef)), 404);

    expect((await expectSuccess(closeAsDuplicate(1, 2))).duplicateOf).toBe(ids[2]);
    await expectError(closeAsDuplicate(3, 1), 400, 'VULN-1 is itself closed as a duplicate');
    expect((await expectSuccess(patchIssue(1, { duplicateOf: ids[3] }))).duplicateOf).toBe(ids[3]);
    expect(await expectSuccess(patchIssue(1, { closedDisposition: 'wont-fix' }))).toMatchObject({
      status: 'closed',
      duplicateOf: null,
    });
    await expectSuccess(closeAsDuplicate(1, 2));
    expect(await expectSuccess(patchIssue(1, { status: 'open' }))).toMatchObject(EXPECTED_NULL_CLOSE_FIELDS);
  });

  test('rules 3 and 5: the duplicates of a new duplicate move to its original, and none is removed', async () => {
    const { api, ids, closeAsDuplicate, subscribeToEvents } = await createWorkspaceWithIssues(4);
    await Promise.all([expectSuccess(closeAsDuplicate(1, 3)), expectSuccess(closeAsDuplicate(2, 3))]);
    const takeEvents = await subscribeToEvents();
    await expectSuccess(closeAsDuplicate(3, 4));
    expect(await takeEvents()).toMatchObject([
      { event: 'issue.status_changed', issue: { id: ids[3], duplicateOf: ids[4] } },
      { event: 'issue.updated', changed: ['duplicateOf'], issue: { id: ids[1], duplicateOf: ids[4] } },
      { event: 'issue.updated', changed: ['duplicateOf'], issue: { id: ids[2], duplicateOf: ids[4] } },
    ]);
    expect((await expectSuccess(api.get('/issues'))).map(({ duplicateOf }) => duplicateOf)).toEqual([
      null,
      ids[4],
      ids[4],
      ids[4],
    ]);
  });

  test('rule 4: an owner deletes an original, which reopens its duplicates', async () => {
    const { api, ids, closeAsDuplicate, subscribeToEvents, createUser } = await createWorkspaceWithIssues(2);
    await expectSuccess(closeAsDuplicate(1, 2));
    const [takeEvents, owner, member] = await Promise.all([
      subscribeToEvents(),
      createUser('owner'),
      createUser('member'),
    ]);
    for (const caller of [api, member.api]) await expectError(caller.delete('/issues/VULN-2'), 403, 'owner');
    expect(await expectSuccess(owner.api.delete('/issues/VULN-2'))).toEqual({ success: true, issueId: ids[2] });
    expect(await takeEvents()).toMatchObject([
      { previousStatus: 'closed', issue: { id: ids[1], status: 'open', ...EXPECTED_NULL_CLOSE_FIELDS } },
    ]);
    await expectError(api.get('/issues/VULN-2'), 404);
    expect((await expectSuccess(api.get('/audit-log?action=issue.deleted'))).entries).toMatchObject([
      { actor: { name: owner.email }, subject: { name: 'VULN-2' } },
    ]);
  });

  test.each([
    [{ status: 'closed' }, 'open'],
    [{ status: 'false-positive' }, 'open'],
    [{ status: 'closed', closedDisposition: 'risk-accepted' }, 'closed'],
    [{ status: 'open' }, 'closed'],
  ])('with its original at %j, a duplicate that a run or a retest proves again is %s', async (patch, status) => {
    const { api, workspace, createAppWithIssues } = await fixture.createTenant();
    const { run, issues } = await createAppWithIssues(3);
    await expectSuccess(api.post('/issues/bulk', { issueIds: ['VULN-2', 'VULN-3'], ...buildDuplicatePatch('VULN-1') }));
    expect(await expectSuccess(api.get(`/issues?duplicateOf=${issues[0].id}`))).toHaveLength(2);
    await expectSuccess(api.patch('/issues/VULN-1', patch));
    await run.recordFinding('/e2');
    const { sessionId } = await expectSuccess(api.post('/issues/VULN-3/retest'));
    const verdict = { stillExists: true, confidence: 'high', evidence: 'The proof passes', error: null };
    await endRetest(fixture.core, { workspaceId: workspace.id, retestId: sessionId }, verdict);
    expect(await expectSuccess(api.get('/issues'))).toMatchObject([{ status }, { status }, patch]);
  });

  test('a duplicate of a resolved issue fails the gate of a preview run, which reopens nothing', async () => {
    const { api, createAppWithIssues, startRun } = await fixture.createTenant();
    const appFixture = await createAppWithIssues(2);
    await appFixture.run.end();
    await expectSuccess(api.patch('/issues/VULN-2', buildDuplicatePatch('VULN-1')));
    await expectSuccess(api.patch('/issues/VULN-1', { status: 'closed' }));
    const preview = await startRun(appFixture);
    await fixture.core.db('pentests').where({ id: preview.id }).update({ previewUrl: 'https://pr-1.example.com' });
    await preview.recordFinding('/e2');
    expect((await expectSuccess(api.get(`/ci/status/${preview.id}`))).issues).toMatchObject([{ issueLabel: 'VULN-2' }]);
    expect(await expectSuccess(api.get('/issues?status=open'))).toEqual([]);
  });

  test('concurrent closes in a ring create neither a chain nor a cycle of duplicates', async () => {
    const { api, ids, closeAsDuplicate } = await createWorkspaceWithIssues(6);
    for (let round = 0; round < 3; round++) {
      await expectSuccess(api.post('/issues/bulk', { issueIds: ids.slice(1), status: 'open' }));
      const responses = [1, 2, 3, 4, 5, 6].flatMap((number) => [
        closeAsDuplicate(number, (number % 6) + 1),
        closeAsDuplicate((number % 6) + 1, number),
      ]);
      expect(new Set((await Promise.all(responses)).map(({ status }) => status))).toEqual(new Set([200, 400]));
      const issues = await expectSuccess(api.get('/issues'));
      const originals = issues.filter(({ id }) => issues.some(({ duplicateOf }) => duplicateOf === id));
      expect(originals).not.toEqual([]);
      expect(originals.filter(({ duplicateOf }) => duplicateOf)).toEqual([]);
    }
  });
}
