import type { PullRequestRef } from '../../../contracts/repository.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import { parseTargetUrl } from '../domains/origin.ts';

/** Converts a branch name to a DNS label, as GitLab's CI_COMMIT_REF_SLUG and most hosting services do. */
const slugifyBranch = (branch: string) =>
  branch
    .toLowerCase()
    .replace(/[^a-z0-9]/g, '-')
    .slice(0, 63)
    .replace(/^-+|-+$/g, '') || 'branch';

/** Expands `template` to a pull request's preview origin. Any branch name stays within one DNS label. */
export function buildPreviewOrigin(
  template: string,
  pullRequest: Pick<PullRequestRef, 'number' | 'branch'>,
  sha: string,
): string {
  const values = new Map(
    Object.entries({
      number: `${pullRequest.number}`,
      branch: slugifyBranch(pullRequest.branch),
      sha,
      shortSha: sha.slice(0, 7),
    }),
  );
  const expandedUrl = template.replace(/\{([^{}]*)\}/g, (_match, name) => {
    const value = values.get(name);
    if (!value) throw createBadRequestError(`previewUrl: {${name}} is not one of {${[...values.keys()].join('}, {')}}`);
    return value;
  });
  const url = parseTargetUrl(expandedUrl);
  if (url.pathname !== '/' || url.search) throw createBadRequestError('previewUrl: must be an origin, with no path');
  return url.origin;
}
