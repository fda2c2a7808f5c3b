import { scanNoisyEndpoints } from '../../bench/noise/index.ts';

test('secure endpoints with random content or status give no finding above low', async () => {
  // Pages 67 and 123 are cached by URL, and their first LDAP and NoSQL probes differ by chance.
  // Page 17 has a file parameter and other words for every value, which must not exhaust a check's budget.
  const { paths, testedPaths, falseFindings } = await scanNoisyEndpoints([0, 2, 4, 17, 67, 123], 1);
  expect(falseFindings.map(({ name }) => name)).toEqual([]);
  expect(testedPaths.toSorted()).toEqual(paths.toSorted());
}, 60_000);
