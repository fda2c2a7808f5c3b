import { lstat, readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type FileTree, SourceFailure } from '../../contracts/repository.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { runGit } from './run.ts';

async function* walkDirectory(root: string, directory = ''): AsyncGenerator<string> {
  for (const entry of await readdir(join(root, directory), { withFileTypes: true })) {
    if (entry.name === '.git' || entry.name === 'node_modules') continue;
    if (entry.isDirectory()) yield* walkDirectory(root, `${directory}${entry.name}/`);
    else yield directory + entry.name;
  }
}

/** In a git work tree, ignored files are excluded. */
async function listSourcePaths(root: string): Promise<string[]> {
  const listing = await runGit(root, ['ls-files', '-z', '--cached', '--others', '--exclude-standard']).catch(() => '');
  if (listing) return listing.split('\0').filter(Boolean);
  return Array.fromAsync(walkDirectory(root)).catch((error) => {
    throw new SourceFailure(`The source directory cannot be read: ${getErrorMessage(error)}`);
  });
}

async function readFileSizes(root: string) {
  const sizes = new Map<string, number>();
  for (const path of await listSourcePaths(root)) {
    const stats = await lstat(join(root, path)).catch(() => undefined);
    if (stats?.isFile()) sizes.set(path, stats.size);
  }
  return sizes;
}

/** Opens a local directory, including its uncommitted changes. */
export async function openSourceDirectory(root: string): Promise<FileTree> {
  const sizes = await readFileSizes(root);
  return {
    list: async () => Array.from(sizes, ([path, size]) => ({ path, size })),
    async *readMany(paths) {
      for (const path of paths) if (sizes.has(path)) yield { path, bytes: await readFile(join(root, path)) };
    },
    blame: async () => [],
  };
}
