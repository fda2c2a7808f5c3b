import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openEmbeddedStack } from '../cli/embedded/stack.ts';

/**
 * Starts PostgreSQL and Temporal in a temporary directory. The test helpers find them through the two environment
 * variables.
 */
export async function startTempStack() {
  await using resources = new AsyncDisposableStack();
  const dataDir = resources.adopt(mkdtempSync(join(tmpdir(), 'assay-bench-')), (path) =>
    rmSync(path, { recursive: true, force: true }),
  );
  const stack = resources.adopt(await openEmbeddedStack({ dataDir, autoRestart: true }), ({ close }) => close());
  Object.assign(process.env, { TEST_DATABASE_URL: stack.databaseUrl, TEST_TEMPORAL_ADDRESS: stack.temporalAddress });
  const ownedResources = resources.move();
  return { ...stack, dataDir, [Symbol.asyncDispose]: () => ownedResources.disposeAsync() };
}
