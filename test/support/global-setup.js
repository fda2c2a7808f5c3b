import { existsSync, globSync, mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { openEmbeddedStack } from '../../cli/embedded/stack.ts';
import tearDown from './global-teardown.js';

/** One PostgreSQL and one Temporal server for the whole run, unless no chosen test can use them. */
export default async function setUp({ rootDir, testPathPatterns, findRelatedTests }) {
  const testMatcher = testPathPatterns.toExecutor({ rootDir });
  const tests = globSync('test/**/*.test.ts', { cwd: rootDir }).map((file) => join(rootDir, file));
  if (
    !needsStack(findRelatedTests ? tests : tests.filter((file) => testMatcher.isMatch(file)), join(rootDir, 'test'))
  ) {
    return;
  }

  const dataDir = mkdtempSync(join(tmpdir(), 'assay-test-'));
  const stack = await openEmbeddedStack({ dataDir });
  process.env.SERVICE_ADVISORIES_URL = 'off';
  process.env.TEST_DATABASE_URL = stack.databaseUrl;
  process.env.TEST_TEMPORAL_ADDRESS = stack.temporalAddress;
  globalThis.testStack = { dataDir, close: stack.close };
  // jest runs no teardown after Ctrl-C.
  process.once('SIGINT', () => tearDown().finally(() => process.exit(130)));
}

/** Whether `tests`, or the test helpers that they import, use TEST_DATABASE_URL or TEST_TEMPORAL_ADDRESS. */
function needsStack(tests, testDirectory) {
  const files = new Set(tests);
  for (const file of files) {
    const source = readFileSync(file, 'utf8');
    if (/TEST_(DATABASE_URL|TEMPORAL_ADDRESS)/.test(source)) return true;
    for (const [, path] of source.matchAll(/'(\.\.?\/[^']+\.[jt]s)'/g)) {
      const imported = resolve(dirname(file), path);
      if (imported.startsWith(testDirectory) && existsSync(imported)) files.add(imported);
    }
  }
  return false;
}
