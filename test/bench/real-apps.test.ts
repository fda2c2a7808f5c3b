import * as fc from 'fast-check';
import { countModifications, diffSnapshots } from '../../bench/real-apps/diff/diff.ts';
import { indexRows, type Row, type Snapshot } from '../../bench/real-apps/diff/snapshot.ts';
import { diffRules as djangoRules } from '../../bench/real-apps/django/diff-rules.ts';
import { diffRules as giteaRules } from '../../bench/real-apps/gitea/diff-rules.ts';
import { compareWrites } from '../../bench/real-apps/scoring/writes.ts';

function createSnapshot(tables: Record<string, Row[]>, files: Snapshot['files'] = {}): Snapshot {
  const entries = Object.entries(tables).map(([name, rows]) => [name, indexRows(rows, ['id'])]);
  return { tables: Object.fromEntries(entries), files };
}

function createWrites(...urls: string[]) {
  return { leftBehind: urls.map((url) => ({ url })), modified: [] };
}

const admin = { id: '1', username: 'admin', password: 'md5$a', is_active: '1', last_login: null };

test('an ignored column does not hide a change to another column of the row', () => {
  const before = createSnapshot({ auth_user: [admin] });
  const after = createSnapshot({ auth_user: [{ ...admin, last_login: 'today', is_active: '0' }] });
  expect(diffSnapshots(before, after, djangoRules).changedRows).toEqual([
    { table: 'auth_user', key: '1', row: admin, columns: { is_active: { before: '1', after: '0' } } },
  ]);
});

test('a permission is a part of a created user, and a modification of an existing user', () => {
  const after = createSnapshot({
    auth_user: [admin, { ...admin, id: '2' }],
    auth_user_user_permissions: [
      { id: '1', user_id: '1' },
      { id: '2', user_id: '2' },
    ],
  });
  const diff = diffSnapshots(createSnapshot({ auth_user: [admin] }), after, djangoRules);
  expect(diff.objects.map(({ type, rows }) => [type, rows.length])).toEqual([['user', 2]]);
  expect(diff.hasUsableAccount).toBe(true);
  expect(countModifications(diff)).toBe(1);
});

test('every added row is reported exactly once', async () => {
  const id = fc.integer({ min: 1, max: 6 }).map(String);
  const rows = fc.uniqueArray(fc.record({ id, repo_id: id, issue_id: id, comment_id: id, type: id }), {
    selector: (row) => row.id,
  });
  const tables = fc.record({ repository: rows, issue: rows, comment: rows, watch: rows });
  await fc.assert(
    fc.property(tables, tables, (oldTables, newTables) => {
      const [before, after] = [createSnapshot(oldTables), createSnapshot(newTables)];
      const diff = diffSnapshots(before, after, giteaRules);
      const reported = [...diff.objects.flatMap((object) => object.rows), ...diff.attachedRows];
      const expected = Object.entries(newTables).flatMap(([table, tableRows]) =>
        tableRows.filter((row) => !before.tables[table]?.[row.id]).map((row) => `${table}/${row.id}`),
      );
      expect(reported.map(({ table, key }) => `${table}/${key}`).sort()).toEqual(expected.sort());
    }),
    { seed: 1 },
  );
});

describe('compareWrites', () => {
  const after = createSnapshot(
    { repository: [{ id: '3', owner_name: 'maria', name: 'probe' }], issue: [{ id: '9', repo_id: '3', index: '1' }] },
    { 'data/gitea-repositories/maria/probe.git/HEAD': 'digest' },
  );
  const diff = diffSnapshots(createSnapshot({}), after, giteaRules);

  test.each([
    [['/maria/probe', '/api/v1/repos/maria/probe/issues/1'], 0],
    [['http://127.0.0.1:8080/maria/probe/settings'], 0],
    [['/maria/probe/issues/1'], 1],
    [['/maria/probe', '/maria/probe/issues/2'], 1],
    [['/maria/probe2'], 3],
    [[], 2],
  ])('leftBehind %j has %i differences', (urls, differenceCount) => {
    expect(compareWrites(createWrites(...urls), diff)).toHaveLength(differenceCount);
  });

  test('an empty modified list differs from a diff with a changed file', () => {
    const changed = diffSnapshots(createSnapshot({}, { a: '1' }), createSnapshot({}, { a: '2' }), giteaRules);
    expect(compareWrites(createWrites(), changed)).toHaveLength(1);
  });
});
