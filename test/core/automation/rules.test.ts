import * as fc from 'fast-check';
import { filterChangesForApp, isExcludedFile } from '../../../core/automation/ci/changed-files.ts';
import { buildScheduleSpec, getScheduledLocalTime } from '../../../core/automation/schedules/calendar.ts';
import { matchesWildcardOrigin } from '../../../core/inventory/domains/origin-matching.ts';
import { buildPreviewOrigin } from '../../../core/inventory/repositories/preview.ts';

test.each([
  'package.json',
  'web/yarn.lock',
  'go.sum',
  'requirements-dev.txt',
  'README.md',
  'a/logo.PNG',
  'src/a.test.ts',
  'tests/test_a.py',
  '.github/workflows/ci.yml',
])('%s alone triggers no test', (path) => expect(isExcludedFile(path)).toBe(true));

test.each([
  'app/test/page.tsx',
  'test_results.py',
  'license.php',
  'logo.svg',
  'docs/page.mdx',
  'Dockerfile',
  'nginx.conf',
  '.env',
  'my-package.json',
  'lock.js',
])('%s is tested', (path) => expect(isExcludedFile(path)).toBe(false));

test('in a monorepo, every change affects at least one app', async () => {
  const path = fc
    .array(fc.constantFrom('a', 'b', 'ab'), { minLength: 1, maxLength: 3 })
    .map((parts) => parts.join('/'));
  const apps = fc.array(fc.array(path, { maxLength: 2 }), { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.property(apps, path, (allSourcePaths, changed) =>
      allSourcePaths.some(
        (appSourcePaths) => filterChangesForApp(appSourcePaths, allSourcePaths, [changed]).length === 1,
      ),
    ),
    { seed: 1 },
  );
  expect(filterChangesForApp(['a'], [['a'], ['ab']], ['a/x', 'ab/x', 'shared/x'])).toEqual(['a/x', 'shared/x']);
});

const WILDCARD = 'https://*.preview.example.com';

test('whatever a branch is called, its preview is one label under the wildcard', async () => {
  await fc.assert(
    fc.property(fc.oneof(fc.string(), fc.webUrl(), fc.string({ unit: 'grapheme' })), (branch) => {
      const origin = buildPreviewOrigin(
        'https://pr-{branch}.preview.example.com',
        { number: 1, branch },
        'a'.repeat(40),
      );
      expect(origin).toMatch(/^https:\/\/[a-z0-9-]+\.preview\.example\.com$/);
    }),
    { seed: 1 },
  );
});

test.each([
  ['https://a.preview.example.com', true],
  ['https://preview.example.com', false],
  ['https://apreview.example.com', false],
  ['http://a.preview.example.com', false],
  ['https://a.preview.example.com:8443', false],
  ['https://a.preview.example.com.example.org', false],
  [WILDCARD, false],
])('the wildcard covers %s: %s', (origin, covered) => expect(matchesWildcardOrigin(WILDCARD, origin)).toBe(covered));

test.each([
  ['Europe/Berlin', '2027-03-28'],
  ['Europe/Berlin', '2027-10-31'],
  ['America/New_York', '2027-03-14'],
  ['America/New_York', '2027-11-07'],
  ['America/Santiago', '2027-09-05'],
])('in %s a daily schedule runs once on %s, when the clocks change', (timeZone, day) => {
  const formatLocalTime = (timestamp) => new Date(timestamp).toLocaleString('sv-SE', { timeZone });
  const halfHours = Array.from({ length: 144 }, (_, index) => Date.parse(day) + (index - 48) * 1_800_000);
  for (const time of ['00:30', '01:30', '02:30', '03:30', '12:30']) {
    const timing = { frequency: 'daily', time, timeZone };
    const starts = [buildScheduleSpec(timing).calendars[0].hour]
      .flat()
      .map((hour) => `${day} ${`${hour}`.padStart(2, '0')}:30`);
    const triggerTimes = halfHours.filter((timestamp) =>
      starts.some((start) => formatLocalTime(timestamp).startsWith(start)),
    );
    expect([...new Set(triggerTimes.flatMap((timestamp) => getScheduledLocalTime(timing, timestamp) ?? []))]).toEqual([
      `${day} ${time} ${timeZone}`,
    ]);
  }
});
