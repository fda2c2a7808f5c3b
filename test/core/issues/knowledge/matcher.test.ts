import * as fc from 'fast-check';
import { matchesCandidate, parseMatcher } from '../../../../core/issues/knowledge/matcher.ts';

const finding = {
  name: 'SQL injection in "id"',
  checkId: 'sql-injection',
  cwe: 'CWE-89',
  origin: 'https://shop.example.com',
  method: 'GET',
  path: '/orders/{id}',
};
const isSuppressedBy = (content, changes = {}, title = 'A note') =>
  matchesCandidate(parseMatcher({ title, content }), { ...finding, ...changes });

test.each([
  'CWE-89 on /orders/{id} is a test page.',
  '\uFEFFcwe 089\r\n\r\n- `/Orders/:orderId`\r\n',
  'Ignore SQL-Injection (GET /orders/*).',
  'https://shop.example.com/orders/17?tab=1: CWE-79 and CWE-89',
  'sql-injection anywhere under /**',
])('%j suppresses the finding', (content) => expect(isSuppressedBy(content)).toBe(true));

test.each([
  ['a class alone', 'CWE-89 and/or sql-injection / anything else'],
  ['a location alone', 'A false-positive on /orders/{id}'],
  ['another class', 'CWE-8 on /orders/{id}'],
  ['a class that is only part of the path', '/orders/** and /docs/cwe-89/sql-injection'],
  ['another location', 'CWE-89 on /orders'],
  ['another method', 'CWE-89 on POST /orders/{id}'],
  ['another origin', 'CWE-89 on https://staging.example.com/orders/{id}'],
])('%s suppresses nothing', (_, content) => expect(isSuppressedBy(content)).toBe(false));

test.each([
  'CWE-89 on /a is a false positive. The one on /b is real',
  'CWE-89 on /a is a false positive. CWE-89 on /b is still exploitable.',
  'CWE-89 on /a is a false positive, but the one on /b is not a false positive',
  'Ignore CWE-89 on /a; do not ignore CWE-89 on /b',
  'CWE-89 auf /a ist ein Fehlalarm. Der auf /b ist echt.',
])('%j suppresses only /a', (content) =>
  expect(['/a', '/b'].map((path) => isSuppressedBy(content, { path }))).toEqual([true, false]),
);

test('no glob suppresses a path that the entry excepts', async () => {
  const generatePath = (...segments) =>
    fc.array(fc.constantFrom(...segments), { minLength: 1, maxLength: 3 }).map((parts) => `/${parts.join('/')}`);
  await fc.assert(
    fc.property(generatePath('a', '*', '**', '{id}'), generatePath('a', 'b', '{id}'), (glob, path) => {
      expect(isSuppressedBy(`CWE-89 on ${glob} except ${path}`, { path })).toBe(false);
    }),
    { seed: 4 },
  );
});

test('a parameter never matches a fixed segment, nor the reverse', () => {
  expect(isSuppressedBy('CWE-89 on /orders/{id}', { path: '/orders/export' })).toBe(false);
  expect(isSuppressedBy('CWE-89 on /orders/export')).toBe(false);
});

test('a file is a location, and a site-wide finding matches the root path', () => {
  const inSource = { origin: null, method: null, path: null, location: 'src/legacy/db.js' };
  expect(
    ['src/legacy/**', 'src/legacy/db.js', 'src/*.js'].map((glob) => isSuppressedBy(`CWE-89 in ${glob}.`, inSource)),
  ).toEqual([true, true, false]);
  expect(isSuppressedBy('CWE-89 on https://shop.example.com', { method: null, path: null })).toBe(true);
});

test('an entry without both a location and a class suppresses only the finding whose name is its title', async () => {
  const text = fc.array(
    fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('/', '/**', 'GET', 'https://', '/{', '?')),
  );
  await fc.assert(
    fc.property(text, (words) => {
      expect([isSuppressedBy(words.join(' ')), isSuppressedBy(words.join(' '), {}, finding.name)]).toEqual([
        false,
        true,
      ]);
      expect(isSuppressedBy(`${words.join(' ')} . CWE-89 /orders/{id}`)).toBe(true);
    }),
    { seed: 3 },
  );
});
