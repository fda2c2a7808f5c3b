import { globSync, readFileSync } from 'node:fs';

// fast-check runs a property asynchronously, so one that is not awaited passes whatever it finds.
test('every property is awaited or returned', () => {
  const unawaitedAssertPattern = /(?<!(?:await|return|=>)\s+)\bfc\.assert\(/;
  expect(globSync('test/**/*.ts').filter((file) => unawaitedAssertPattern.test(readFileSync(file, 'utf8')))).toEqual(
    [],
  );
});
