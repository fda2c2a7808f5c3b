import { type FileTree, isWithinSourcePaths, type Snapshot, SourceFailure } from '../contracts/repository.ts';
import { getApp } from '../core/inventory/apps/apps.ts';
import { getHostAccess, getRepository } from '../core/inventory/repositories/access.ts';
import { Archive, type Repository } from '../core/inventory/repositories/model.ts';
import { findPentestApp, getPentest } from '../core/scans/pentests/pentests.ts';
import type { GitClone } from '../integrations/git/clones.ts';
import { openSourceDirectory } from '../integrations/git/directory.ts';
import { createGitRemote } from '../integrations/hosts/remote.ts';
import { openZip } from '../integrations/zip/archive.ts';
import type { ActivityDependencies } from './dependencies.ts';

export interface SnapshotRef {
  workspaceId: string;
  applicationId: string;
  /** Without a run, as in a discovery or a retest, the source is the current one. */
  pentestId?: string;
}

export const withClone = <Result>(
  { core, clones }: ActivityDependencies,
  repository: Repository,
  work: (clone: GitClone) => Promise<Result>,
  signal?: AbortSignal,
) => clones.withClone(repository.id, createGitRemote(getHostAccess(core, repository)), work, signal);

/** Resolves `sha`, or the head of the target branch if `sha` is empty. */
export async function requireCommit(clone: GitClone, { name, targetBranch }: Repository, sha?: string | null) {
  const commit = await (sha ? clone.resolveCommit(sha) : clone.getBranchHead(targetBranch ?? ''));
  if (commit) return commit;
  throw new SourceFailure(`${name} has no ${sha ? `commit ${sha}` : `branch ${targetBranch}`}`);
}

async function openRepositoryFiles(
  deps: ActivityDependencies,
  repository: Repository,
  revision?: string | null,
  signal?: AbortSignal,
) {
  if (repository.folder)
    return { kind: 'folder' as const, revision: null, files: await openSourceDirectory(repository.folder) };
  if (repository.source === 'Zip') {
    const archives = Archive.forWorkspace(deps.core.db, repository.workspaceId);
    const archive = await archives.findById(revision ?? repository.archiveId ?? '');
    if (!archive) throw new SourceFailure(`The zip of ${repository.name} has been replaced or has expired`, !revision);
    return { kind: 'zip' as const, revision: archive.id, files: await openZip(archive.bytes) };
  }
  const openCommit = async (clone: GitClone) => {
    const commit = await requireCommit(clone, repository, revision);
    return { kind: 'git' as const, revision: commit, files: clone.openCommit(commit) };
  };
  return withClone(deps, repository, openCommit, signal);
}

function restrictToSourcePaths(sourcePaths: string[], files: FileTree, name: string) {
  return {
    ...files,
    async list() {
      const includedFiles = (await files.list()).filter(({ path }) => isWithinSourcePaths(sourcePaths, path));
      if (includedFiles.length || !sourcePaths.length) return includedFiles;
      throw new SourceFailure(`${name} has no file under the sourcePaths ${sourcePaths.join(', ')}`);
    },
    read: async (path: string) => (await Array.fromAsync(files.readMany([path])))[0]?.bytes,
  };
}

/**
 * Returns an app's source, or `null` if it has none. The first call in a run pins the commit or upload for the rest of
 * the run. A first fetch can take minutes, so the caller must heartbeat. Throws `SourceFailure`.
 */
export async function openSourceSnapshot(
  deps: ActivityDependencies,
  ref: SnapshotRef,
  signal?: AbortSignal,
): Promise<Snapshot | null> {
  const { db } = deps.core;
  const { workspaceId, applicationId, pentestId } = ref;
  const { repositoryId, sourcePaths } = await getApp(db, workspaceId, applicationId);
  if (!repositoryId) return null;
  const repository = await getRepository(db, workspaceId, repositoryId);

  const run = pentestId ? { workspaceId, applicationId, pentestId } : undefined;
  const [pentest, pentestApp] = run ? await Promise.all([getPentest(db, run), findPentestApp(db, run)]) : [];
  const repositoryPentest = pentest?.repositoryId === repositoryId && repository.source !== 'Zip' ? pentest : undefined;
  const { kind, revision, files } = await openRepositoryFiles(
    deps,
    repository,
    pentestApp?.revision ?? repositoryPentest?.commitSha,
    signal,
  );
  if (run && revision && !pentestApp?.revision) await findPentestApp(db, run).patch({ revision });

  return {
    kind,
    repositoryId,
    commit: kind === 'git' ? revision : null,
    branch: repositoryPentest?.branch ?? repository.targetBranch,
    ...restrictToSourcePaths(sourcePaths, files, repository.name),
  };
}
