import * as fc from 'fast-check';
import { coversPath, matchesGlob } from '../../lib/glob.ts';

test.each([
  ['/orders/*', '/Orders/3/', true, true],
  ['/orders/*', '/orders/3/items', false, true],
  ['/orders/*', '/orders', false, true],
  ['/orders', '/orders-archive', false, false],
  ['/orders/{id}/pay', '/orders/3/pay', true, true],
  ['/orders/:id', '/orders', false, false],
  ['/**/export*.csv', '/a/b/export-1.csv', true, true],
  ['/', '/orders', false, false],
])('%s against %s', (glob, path, matches, covers) => {
  expect([matchesGlob(glob, path), coversPath(glob, path)]).toEqual([matches, covers]);
});

test('wildcards agree with a regular expression, and a prohibition covers all that its glob matches', async () => {
  const arbitraryText = (letters: string) =>
    fc.string({ unit: fc.constantFrom(...letters), minLength: 1, maxLength: 7 });
  await fc.assert(
    fc.property(arbitraryText('ab*'), arbitraryText('ab'), (glob, segment) => {
      const expected = new RegExp(`^${glob.replaceAll('*', '.*')}$`).test(segment);
      return (
        matchesGlob(`/${glob}`, `/${segment}`) === expected && (!expected || coversPath(`/${glob}`, `/${segment}/x`))
      );
    }),
    { seed: 1, numRuns: 1000 },
  );
  expect(matchesGlob(`/${'*a'.repeat(40)}b`, `/${'a'.repeat(10_000)}`)).toBe(false);
});
