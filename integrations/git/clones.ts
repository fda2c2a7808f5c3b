import { mkdir, readdir, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { type GitRemote, RefNotFoundError, runRemoteGit } from './remote.ts';
import { ignoreGitError, runGit, startGit } from './run.ts';
import { openCommitFiles } from './tree.ts';

const MAX_DIFF_LENGTH = 200_000;
const MAX_IDLE_MS = 7 * 24 * 60 * 60 * 1000;

/** Operations on a full bare clone of one repository, which is fetched on demand. */
function openClone(directory: string, remote: GitRemote, signal?: AbortSignal) {
  const runLocalGit = (...args: string[]) => runGit(directory, args, { signal });
  const fetchRefs = (...args: string[]) => runRemoteGit(directory, remote, ['fetch', '--quiet', ...args], { signal });
  const resolveRevision = async (name: string) =>
    (
      await ignoreGitError(runLocalGit('rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`))
    )?.trim();
  /**
   * git prefers a branch or a tag to an abbreviated id of the same name, and anyone with push access can create one.
   */
  const findCommitById = (sha: string) => resolveRevision(sha).then((id) => (id?.startsWith(sha) ? id : undefined));
  let refreshPromise: Promise<unknown> | undefined;
  const refreshRefs = () =>
    (refreshPromise ??= fetchRefs('--prune', remote.url, '+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*'));

  return {
    openCommit: (commit: string) => openCommitFiles(directory, commit),

    async getBranchHead(branch: string): Promise<string | undefined> {
      await refreshRefs();
      return resolveRevision(`refs/heads/${branch}`);
    },

    /** Returns the full id of `sha`, fetching it if necessary. A pull request's commit may be on no branch. */
    async resolveCommit(sha: string): Promise<string | undefined> {
      const localId = (await findCommitById(sha)) ?? (await refreshRefs().then(() => findCommitById(sha)));
      if (localId || sha.length < 40) return localId;
      await fetchRefs(remote.url, sha).catch((error) => error instanceof RefNotFoundError || Promise.reject(error));
      return findCommitById(sha);
    },

    /** False once a force-push has removed the commit, although this copy and the host may still hold it. */
    async isOnAnyRef(sha: string): Promise<boolean> {
      await refreshRefs();
      return Boolean(
        (await resolveRevision(sha)) && (await runLocalGit('for-each-ref', '--count=1', `--contains=${sha}`)),
      );
    },

    findMergeBase: async (first: string, second: string) =>
      (await ignoreGitError(runLocalGit('merge-base', first, second)))?.trim(),

    /** Compares the two trees directly, so a rollback lists the files that it reverts. A rename lists both paths. */
    listChangedFiles: async (base: string, commit: string) =>
      (await runLocalGit('diff-tree', '-r', '-z', '--name-only', '--no-renames', base, commit))
        .split('\0')
        .filter(Boolean),

    async getDiff(base: string, commit: string, paths: string[]): Promise<string> {
      const options = ['-r', '-p', '--no-renames', '--no-ext-diff', '--no-textconv'];
      const { output, completion, stop } = startGit(
        directory,
        ['diff-tree', ...options, base, commit, '--', ...paths],
        {
          signal,
        },
      );
      let text = '';
      for await (const chunk of output.setEncoding('utf8')) {
        text += chunk;
        if (text.length <= MAX_DIFF_LENGTH) continue;
        stop();
        return `${text.slice(0, MAX_DIFF_LENGTH)}\n[The rest of the diff is omitted]\n`;
      }
      return completion.then(() => text);
    },
  };
}
export type GitClone = ReturnType<typeof openClone>;

export async function initClone(directory: string): Promise<void> {
  await mkdir(directory, { recursive: true, mode: 0o700 });
  await runGit(directory, ['init', '--quiet', '--bare', '--template=']);
}

/** One process's clones. They are a cache: any of them can be lost, and is then fetched again. */
export function createCloneCache(root: string) {
  const locks = new Map<string, Promise<unknown>>();

  /** Serializes calls for each clone `id`, because concurrent fetches would race on its refs. */
  function withLock<Result>(id: string, callback: () => Promise<Result>): Promise<Result> {
    const pending = (locks.get(id) ?? Promise.resolve()).then(callback, callback);
    locks.set(id, pending);
    return pending.finally(() => locks.get(id) === pending && locks.delete(id));
  }

  return {
    withClone<Result>(
      id: string,
      remote: GitRemote,
      callback: (clone: GitClone) => Promise<Result>,
      signal?: AbortSignal,
    ) {
      const directory = join(root, id);
      return withLock(id, async () => {
        await utimes(join(directory, 'HEAD'), new Date(), new Date()).catch(() => initClone(directory));
        return callback(openClone(directory, remote, signal));
      });
    },

    /** Removes the clones of disconnected repositories, and those that no run has used for a week. */
    async evictUnused(filterConnected: (ids: string[]) => Promise<string[]>): Promise<void> {
      const ids = await readdir(root).catch(() => []);
      const connectedIds = new Set(ids.length ? await filterConnected(ids) : []);
      for (const id of ids) {
        await withLock(id, async () => {
          const headStats = await stat(join(root, id, 'HEAD')).catch(() => undefined);
          if (connectedIds.has(id) && headStats && Date.now() - headStats.mtimeMs < MAX_IDLE_MS) return;
          await rm(join(root, id), { recursive: true, force: true });
        });
      }
    },
  };
}
export type CloneCache = ReturnType<typeof createCloneCache>;
