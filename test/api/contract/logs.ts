import { expectSuccess } from '../../support/service.ts';
import { expectError } from '../support/fixture.ts';

const getMessages = (entries) => entries.map(({ message }) => message);

export function defineLogTests(fixture) {
  let api;
  let run;
  beforeAll(async () => {
    const tenant = await fixture.createTenant();
    ({ api } = tenant);
    ({ run } = await tenant.createAppWithIssues(2));
    await run.log([
      { subjectId: run.targets[1].id, message: 'A needle of another target' },
      ...Array.from({ length: 600 }, (_, index) => ({
        message: index % 200 === 1 ? `line ${index}: NEEDLE 100%?` : `line ${index}`,
        level: index % 200 === 1 ? 'warn' : 'info',
        role: index % 2 ? 'tool-call' : 'assistant',
      })),
    ]);
  });

  describe.each([
    ['an issue', () => '/issues/VULN-1/logs'],
    ['a target', () => `/targets/${run.targets[0].id}/logs`],
  ])('of %s', (_, getLogPath) => {
    const readLog = (query) => api.get(`${getLogPath()}?${query}`);
    const searchLog = (body) => api.post(`${getLogPath()}/search`, body);

    test('lines come oldest first, filtered by level and role, 100 by default and 500 at most', async () => {
      expect(await expectSuccess(readLog(''))).toMatchObject({ totalLogs: 600, returnedLogs: 100 });
      expect((await expectSuccess(readLog('limit=9999'))).returnedLogs).toBe(500);
      expect(getMessages((await expectSuccess(readLog('role=assistant&limit=2'))).logs)).toEqual(['line 0', 'line 2']);
      expect(await expectSuccess(readLog('level=warn&role=tool-call'))).toMatchObject({
        totalLogs: 3,
        returnedLogs: 3,
      });
      for (const query of ['level=loud', 'role=unknown', 'limit=0', 'limit=1.5'])
        await expectError(readLog(query), 400);
    });

    test('a search returns each match with three lines of context', async () => {
      const { totalMatches, matches } = await expectSuccess(searchLog({ query: 'needle' }));
      expect([totalMatches, matches.map(({ matchIndex }) => matchIndex)]).toEqual([3, [1, 201, 401]]);
      expect(matches[0].entries.map(({ isMatch }) => isMatch)).toEqual([false, true, false, false, false]);
      expect(getMessages(matches[1].entries)).toMatchObject({ length: 7, 0: 'line 198', 6: 'line 204' });
      await expectError(searchLog({}), 400, 'query');
      await expectError(searchLog({ query: 'x', contextLines: -1 }), 400, 'contextLines');
    });

    test('a search matches its query literally, filters first, and paginates', async () => {
      expect((await expectSuccess(searchLog({ query: '%?' }))).totalMatches).toBe(3);
      expect(await expectSuccess(searchLog({ query: 'l_ne' }))).toMatchObject({ totalMatches: 0, matches: [] });
      const [match] = (await expectSuccess(searchLog({ query: 'line 201', role: 'tool-call', contextLines: 1 })))
        .matches;
      expect(getMessages(match.entries)).toEqual(['line 199', 'line 201: NEEDLE 100%?', 'line 203']);
      expect(await expectSuccess(searchLog({ query: 'line', contextLines: 0, limit: 1, offset: 5 }))).toMatchObject({
        totalMatches: 600,
        matches: [{ entries: [{ message: 'line 5' }] }],
      });
    });
  });

  test("a run's log includes all its targets, and can be searched and followed", async () => {
    const path = `/pentests/${run.id}/logs`;
    expect((await expectSuccess(api.post(`${path}/search`, { query: 'needle' }))).totalMatches).toBe(4);
    const { logs, cursor } = await expectSuccess(api.get(`${path}?tail=true&limit=2`));
    expect(getMessages(logs)).toEqual(['line 598', 'line 599']);
    expect(await expectSuccess(api.get(`${path}?after=${cursor}`))).toMatchObject({ logs: [], cursor });
    await run.log([{ subjectId: run.id, message: 'Later' }]);
    expect(getMessages((await expectSuccess(api.get(`${path}?after=${cursor}`))).logs)).toEqual(['Later']);
  });
}
