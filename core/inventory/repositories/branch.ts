import type { Db } from '../../platform/db/connect.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import type { App } from '../apps/model.ts';
import type { Repository } from './model.ts';
import { queryRepositories } from './repositories.ts';

/** Throws unless `branch` is empty or is the target branch of every repository. */
export function requireTargetBranch(repositories: Repository[], branch: string | null | undefined): void {
  if (!branch) return;
  const targetBranches = [...new Set(repositories.flatMap(({ targetBranch }) => targetBranch ?? []))];
  if (!targetBranches.length)
    throw createBadRequestError("branch must be a connected repository's target branch, and there is none");
  if (targetBranches.some((target) => target !== branch)) {
    throw createBadRequestError(
      `branch must be the repository's configured target branch (${targetBranches.join(', ')}), or be left out`,
    );
  }
}

/** The branch that a run of these apps reads, where they agree on one. */
export async function resolveLaunchBranch(db: Db, workspaceId: string, apps: App[], branch?: string) {
  if (!branch && !apps.some((app) => app.repositoryId)) return null;
  const connected = await queryRepositories(db, workspaceId);
  const linked = connected.filter(({ id }) => apps.some((app) => app.repositoryId === id));
  requireTargetBranch(linked.length ? linked : connected, branch);
  const [target = null, ...others] = new Set(linked.flatMap(({ targetBranch }) => targetBranch ?? []));
  return branch ?? (others.length ? null : target);
}
