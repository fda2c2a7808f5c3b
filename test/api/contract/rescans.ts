import { expectSuccess } from '../../support/service.ts';

export function defineRescanTests(fixture) {
  test('a rescan creates no duplicate issues, closes nothing, and reopens only what was closed as resolved', async () => {
    const { api, createAppWithIssues, startRun, subscribeToEvents } = await fixture.createTenant();
    const takeEvents = await subscribeToEvents();
    const appFixture = await createAppWithIssues(7);
    expect((await takeEvents()).map(({ event }) => event)).toEqual(Array(7).fill('issue.created'));
    await appFixture.run.end();
    const triagePatches = [
      { status: 'closed' },
      { status: 'closed', closedDisposition: 'risk-accepted' },
      { status: 'closed', closedDisposition: 'duplicate', duplicateOf: 'VULN-6' },
      { status: 'false-positive' },
      { status: 'in-review' },
    ];
    for (const [index, body] of triagePatches.entries())
      await expectSuccess(api.patch(`/issues/VULN-${index + 1}`, body));
    await takeEvents();

    const preview = await startRun(appFixture);
    await fixture.core.db('pentests').where({ id: preview.id }).update({ previewUrl: 'https://pr-1.example.com' });
    await preview.recordFinding('/e1');
    expect(await takeEvents()).toEqual([]);
    await preview.end();
    await takeEvents();

    const rescan = await startRun(appFixture);
    await Promise.all(
      [1, 1, 2, 3, 4, 5, 6].map((number) => rescan.recordFinding(`/e${number}`, { evidence: 'Seen again' })),
    );
    expect(await takeEvents()).toMatchObject([
      { previousStatus: 'closed', issue: { label: 'VULN-1', closedAt: null } },
    ]);
    const statuses = (await expectSuccess(api.get('/issues'))).map(({ status }) => status).reverse();
    expect(statuses).toEqual(['open', 'closed', 'closed', 'false-positive', 'in-review', 'open', 'open']);
    expect((await expectSuccess(api.get(`/pentests/${rescan.id}`))).issuesCount).toBe(6);
    expect(await expectSuccess(api.get('/issues/VULN-6'))).toMatchObject({
      pentestId: appFixture.run.id,
      evidence: 'Seen again',
    });
  });

  test('a re-detected issue relinks to its recreated endpoint, unless a user has moved it', async () => {
    const { api, createAppWithIssues, subscribeToEvents } = await fixture.createTenant();
    const { app, endpoints, run } = await createAppWithIssues(3);
    await expectSuccess(api.patch('/issues/VULN-2', { endpointId: endpoints[2].id }));
    const takeEvents = await subscribeToEvents();
    await expectSuccess(api.delete(`/endpoints/${endpoints[0].id}`));
    expect(await takeEvents()).toMatchObject([{ changed: ['endpoint'], issue: { endpoint: null } }]);

    const { id } = await expectSuccess(
      api.post(`/apps/${app.id}/endpoints`, { endpoint: '/e1', description: 'Again' }),
    );
    await Promise.all([run.recordFinding('/e1'), run.recordFinding('/e2')]);
    expect(await takeEvents()).toMatchObject([{ changed: ['endpoint'], issue: { label: 'VULN-1', endpoint: { id } } }]);
  });
}
