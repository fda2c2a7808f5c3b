import { SourceFailure } from '../../contracts/repository.ts';
import { initClone } from './clones.ts';
import { type GitRemote, runRemoteGit, withTempDirectory } from './remote.ts';
import { ignoreGitError, runGit } from './run.ts';

const AUTHOR = { 'user.name': 'Assay', 'user.email': 'assay@noreply.invalid' };
const TRANSFER_OPTIONS = { timeoutMs: 120_000 };

export interface GitPatch {
  /** The base branch. */
  onto: string;
  /** The branch to create. */
  branch: string;
  diff: string;
  message: string;
}

/** Commits `diff` and pushes it, without a work tree or history. It never force-pushes. */
export function pushPatch(remote: GitRemote, { onto, branch, diff, message }: GitPatch): Promise<void> {
  return withTempDirectory(async (cwd) => {
    await initClone(cwd);
    await runRemoteGit(
      cwd,
      remote,
      ['fetch', '--quiet', '--depth=1', remote.url, `refs/heads/${onto}`],
      TRANSFER_OPTIONS,
    );
    await runGit(cwd, ['read-tree', 'FETCH_HEAD']);
    if (
      (await ignoreGitError(runGit(cwd, ['apply', '--cached', '--whitespace=nowarn'], { input: diff }))) === undefined
    ) {
      throw new SourceFailure(`The fix no longer applies to ${onto}; a new pentest generates one for the current code`);
    }
    const tree = (await runGit(cwd, ['write-tree'])).trim();
    const commit = (
      await runGit(cwd, ['commit-tree', '-p', 'FETCH_HEAD', tree], { input: message, config: AUTHOR })
    ).trim();
    await runRemoteGit(
      cwd,
      remote,
      ['push', '--quiet', remote.url, `${commit}:refs/heads/${branch}`],
      TRANSFER_OPTIONS,
    );
  });
}
