import type { LibraryAdvisories, LibraryVersion } from '../contracts/engine.ts';
import type { FileTree } from '../contracts/repository.ts';
import { getAdvisoryArchive } from '../core/issues/source-mapping/advisories.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { analyseSourceFiles } from './source-sandbox.ts';

const getLockfilePath = (index: number) => `library${index}/package-lock.json`;

/** Returns a file tree with one lockfile for each of `libraries`, which may hold several versions of one package. */
function createLockfileTree(libraries: LibraryVersion[]): FileTree {
  const files = libraries.map(({ name, version }, index) => ({
    path: getLockfilePath(index),
    bytes: Buffer.from(JSON.stringify({ lockfileVersion: 3, packages: { [`node_modules/${name}`]: { version } } })),
  }));
  return {
    list: async () => files.map(({ path, bytes }) => ({ path, size: bytes.length })),
    async *readMany(paths) {
      yield* files.filter(({ path }) => paths.includes(path));
    },
    blame: async () => [],
  };
}

/** Checks front-end libraries as a repository's dependencies are checked: offline, in a sandbox of their own. */
export async function findLibraryAdvisories(
  deps: ActivityDependencies,
  libraries: LibraryVersion[],
  options: { runId: string; signal: AbortSignal },
): Promise<LibraryAdvisories> {
  if (!(await getAdvisoryArchive(deps.core, 'npm', options.signal)))
    return { advisories: [], problem: 'There is no copy of the npm advisories' };
  const { findings, notTested } = await analyseSourceFiles(deps, createLockfileTree(libraries), {
    ...options,
    fixes: false,
    dependencies: true,
  });
  return {
    advisories: libraries.map(
      (_, index) => findings.find(({ place }) => place.file === getLockfilePath(index))?.evidence.split('\n') ?? [],
    ),
    problem: notTested[0]?.cause,
  };
}
