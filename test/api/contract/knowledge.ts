import { listKnowledgeForPentest } from '../../../core/issues/knowledge/knowledge.ts';
import { getPentest } from '../../../core/scans/pentests/pentests.ts';
import { expectSuccess } from '../../support/service.ts';
import { expectError, NONEXISTENT_ID } from '../support/fixture.ts';

const note = { title: 'Stack', content: 'Rails behind nginx', category: 'technology_context' };

export function defineKnowledgeTests(fixture) {
  async function createWorkspaceWithAuthor() {
    const tenant = await fixture.createTenant();
    const author = await tenant.createUser('member');
    return {
      ...tenant,
      author,
      createEntry: (fields = {}) => expectSuccess(author.api.post('/knowledge', { ...note, ...fields })),
    };
  }

  test('a named user writes, changes and archives; a key only reads', async () => {
    const { api, author, createEntry, createScopedClient } = await createWorkspaceWithAuthor();
    const entry = await createEntry({ tags: ['a', 'b', 'a'] });
    const path = `/knowledge/${entry.id}`;
    const expectedDefaults = {
      status: 'active',
      source: 'user',
      confidence: null,
      createdBy: author.id,
      tags: ['a', 'b'],
      matcher: null,
    };
    expect(entry).toMatchObject({ ...note, ...expectedDefaults });
    for (const response of [api.post('/knowledge', note), api.patch(path, { title: 'x' }), api.delete(path)]) {
      await expectError(response, 403, 'signed-in user');
    }
    expect(await expectSuccess((await createScopedClient('knowledge:read')).get(path))).toEqual(entry);

    for (const field of Object.keys(note))
      await expectError(author.api.post('/knowledge', { ...note, [field]: undefined }), 400, field);
    await expectError(author.api.post('/knowledge', { ...note, source: 'agent' }), 400, 'source');
    await expectError(author.api.patch(path, {}), 400, 'at least one');
    await expectError(author.api.patch(path, { status: 'gone' }), 400, 'status');
    await expectError(author.api.delete(`/knowledge/${NONEXISTENT_ID}`), 404);
    expect(await expectSuccess(author.api.patch(path, { tags: ['c'], status: 'stale' }))).toMatchObject({
      ...note,
      tags: ['c'],
      status: 'stale',
    });
    expect((await expectSuccess(author.api.delete(path))).status).toBe('archived');
    expect((await expectSuccess(api.get(path))).status).toBe('archived');
  });

  test('the list filters by category, status and every tag, and only active entries reach a run', async () => {
    const {
      api,
      author,
      createEntry,
      createTestableApp,
      workspace: { id: workspaceId },
    } = await createWorkspaceWithAuthor();
    const entries = [
      await createEntry({ tags: ['a', 'b'] }),
      await createEntry({ tags: ['a'], category: 'user_note' }),
      await createEntry(),
      await createEntry(),
    ];
    const [twoTagId, oneTagId, staleId, archivedId] = entries.map(({ id }) => id);
    await expectSuccess(author.api.patch(`/knowledge/${staleId}`, { status: 'stale' }));
    await expectSuccess(author.api.delete(`/knowledge/${archivedId}`));
    const listEntryIds = async (query) => (await expectSuccess(api.get(`/knowledge?${query}`))).map(({ id }) => id);
    expect(await listEntryIds('')).toEqual([archivedId, staleId, oneTagId, twoTagId]);
    expect(await listEntryIds('tags=a')).toEqual([oneTagId, twoTagId]);
    expect(await listEntryIds('tags=b, a')).toEqual([twoTagId]);
    expect(await listEntryIds('category=user_note')).toEqual([oneTagId]);
    expect(await listEntryIds('status=stale')).toEqual([staleId]);
    for (const name of ['category', 'status']) await expectError(api.get(`/knowledge?${name}=x`), 400, name);

    const endpointIds = [(await createTestableApp()).endpoints[0].id];
    for (const id of [staleId, archivedId])
      await expectError(api.post('/pentests', { knowledgeEntryIds: [twoTagId, id] }), 400, id);
    const launches = [{}, { knowledgeEntryIds: [twoTagId] }, { knowledgeEntryIds: [twoTagId], endpointIds }];
    const scanIds = await Promise.all(
      launches.map(async (body) => (await expectSuccess(api.post('/pentests', body))).scanId),
    );
    expect(new Set(scanIds).size).toBe(3);
    const pentest = await getPentest(fixture.core.db, { workspaceId, pentestId: scanIds[1] });
    expect((await listKnowledgeForPentest(fixture.core.db, pentest)).map(({ id }) => id)).toEqual([twoTagId, oneTagId]);
  });

  test('a false-positive pattern keeps a finding from becoming an issue, and the run and its report show it', async () => {
    const { api, author, createEntry, createTestableApp, startRun, subscribeToEvents } =
      await createWorkspaceWithAuthor();
    const pattern = await createEntry({
      category: 'false_positive_pattern',
      title: 'Query console',
      content: 'CWE-89 on /sql/*.',
    });
    expect(pattern.matcher).toEqual({ paths: ['/sql/*'], cwes: ['CWE-89'], checkIds: [], name: null });
    const appFixture = await createTestableApp({ endpoints: ['/sql/run', '/search'] });
    const [run, takeEvents] = await Promise.all([startRun(appFixture), subscribeToEvents()]);
    for (const path of ['/sql/run', '/sql/run', '/search']) await run.recordFinding(path);
    expect(await takeEvents()).toMatchObject([{ event: 'issue.created', issue: { endpoint: { url: '/search' } } }]);
    await run.end();
    expect(await expectSuccess(api.get(`/pentests/${run.id}`))).toMatchObject({
      issuesCount: 1,
      suppressed: [{ name: 'SQL injection at /sql/run', place: 'GET /sql/run', knowledgeEntryId: pattern.id }],
    });
    for (const format of ['html', 'md', 'json', 'sarif']) {
      expect(JSON.stringify(await expectSuccess(api.get(`/pentests/${run.id}/report?format=${format}`)))).toContain(
        'Query console',
      );
    }

    await expectSuccess(author.api.delete(`/knowledge/${pattern.id}`));
    await (await startRun(appFixture)).recordFinding('/sql/run');
    expect(await expectSuccess(api.get('/issues'))).toHaveLength(2);
  });

  test('a structured matcher overrides the text, can be previewed, and is shown on the issues that it matches', async () => {
    const { api, author, createEntry, createAppWithIssues, startRun } = await createWorkspaceWithAuthor();
    const appFixture = await createAppWithIssues(2);
    await appFixture.run.end();
    const matcher = { paths: ['GET /e1'], cwes: ['cwe 89'] };
    expect(await expectSuccess(api.post('/knowledge/matches/search', { matcher }))).toMatchObject({
      total: 1,
      issues: [{ issueLabel: 'VULN-1', location: 'GET /e1' }],
    });
    for (const invalid of [
      { paths: ['/e1'] },
      { cwes: ['89'] },
      { ...matcher, name: 'Both' },
      { ...matcher, paths: ['GTE /e1'] },
    ])
      await expectError(api.post('/knowledge/matches/search', { matcher: invalid }), 400, 'matcher');
    const fields = { title: 'Console', content: 'CWE-89 on /e2', category: 'false_positive_pattern', matcher };
    await expectError(author.api.post('/knowledge', { ...fields, category: 'user_note' }), 400, 'matcher');

    const pattern = await createEntry(fields);
    const listPatterns = () =>
      Promise.all(['VULN-1', 'VULN-2'].map((label) => expectSuccess(api.get(`/issues/${label}/suppressions`))));
    expect(await listPatterns()).toEqual([[pattern], []]);
    const run = await startRun(appFixture);
    for (const path of ['/e1', '/e2']) await run.recordFinding(path);
    expect((await expectSuccess(api.get(`/pentests/${run.id}`))).suppressed).toMatchObject([{ place: 'GET /e1' }]);
    const parsed = await expectSuccess(author.api.patch(`/knowledge/${pattern.id}`, { matcher: null }));
    expect(await listPatterns()).toEqual([[], [parsed]]);
  });
}
