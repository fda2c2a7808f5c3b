import { existsSync, globSync, renameSync, statSync, utimesSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

/**
 * Matches the names of builds and their temporary directories. The cache also holds programs, and possibly files that
 * Assay did not create.
 */
const BUILD_NAME = /(^|-)[\da-f]{24}(\.|$)|^playwright-core-\d/;

/** Keeps a build from being pruned. False if it is not there. */
export function markCacheEntryUsed(path: string): boolean {
  try {
    utimesSync(path, new Date(), new Date());
    return true;
  } catch {
    // A cache may be read-only.
    return existsSync(path);
  }
}

/** Removes the builds in `cache` that were last used before `since`. */
export async function pruneBuilds(cache: string, since: Date): Promise<void> {
  for (const name of globSync(['{sandbox,workflows}/*', 'console-*'], { cwd: cache })) {
    const path = join(cache, name);
    const usedAt = statSync(path, { throwIfNoEntry: false })?.mtime;
    if (!usedAt || usedAt >= since || !BUILD_NAME.test(basename(name))) continue;
    // Renamed before removal, so that a crash cannot leave a partial build under its name.
    const trashPath = `${path}.old${process.pid}`;
    try {
      renameSync(path, trashPath);
    } catch {
      // Another worker removed it first, or the cache is not writable.
      continue;
    }
    await rm(trashPath, { recursive: true, force: true });
  }
}

/**
 * Calls `fill` on a temporary directory and renames it to `directory` atomically, so that no reader sees partial
 * content.
 */
export async function publishCacheDirectory(
  directory: string,
  fill: (directory: string) => Promise<void>,
): Promise<string> {
  if (markCacheEntryUsed(directory)) return directory;
  if (await mkdir(dirname(directory), { recursive: true })) await chmod(dirname(directory), 0o755);
  const tempDirectory = await mkdtemp(`${directory}.`);
  try {
    await fill(tempDirectory);
    const entries = await readdir(tempDirectory, { recursive: true });
    await Promise.all(['.', ...entries].map((entry) => chmod(join(tempDirectory, entry), 0o755)));
    await rename(tempDirectory, directory);
  } catch (error) {
    await rm(tempDirectory, { recursive: true, force: true });
    if (!existsSync(directory)) throw error;
  }
  return directory;
}
