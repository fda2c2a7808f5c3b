import { createHash } from 'node:crypto';
import { globSync, readFileSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { markCacheEntryUsed } from '../lib/cache.ts';
import { getCacheDirectory } from '../lib/paths.ts';

const extension = extname(import.meta.url);
const root = fileURLToPath(new URL('..', import.meta.url));

/**
 * Returns the path of the workflow bundle. Bundling takes seconds, so the result is cached under a hash of all its
 * inputs.
 */
export async function buildWorkflowBundle(): Promise<string> {
  const digest = createHash('sha256').update(createRequire(import.meta.url)('@temporalio/worker/package.json').version);
  const sources = globSync([`workflows/**/*${extension}`, `{contracts,lib}/*${extension}`], { cwd: root });
  for (const file of sources.sort()) digest.update(file).update(readFileSync(join(root, file)));
  const path = join(getCacheDirectory(), 'workflows', `${digest.digest('hex').slice(0, 24)}.js`);
  if (markCacheEntryUsed(path)) return path;

  const workflowsPath = join(root, 'workflows', `index${extension}`);
  // The bundler's in-memory file system uses a deprecated constant, which is nothing that a user can act on.
  const { noDeprecation } = process;
  process.noDeprecation = true;
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  process.noDeprecation = noDeprecation;
  const tempPath = `${path}.${process.pid}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(tempPath, code);
  await rename(tempPath, path);
  return path;
}
