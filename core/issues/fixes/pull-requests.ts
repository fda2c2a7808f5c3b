import type { PullRequestView } from '../../../contracts/rest/repositories.ts';
import { escapeMarkdownInline, escapeMarkdownParagraphs } from '../../../lib/markdown-text.ts';
import { getRepository } from '../../inventory/repositories/access.ts';
import type { Repository } from '../../inventory/repositories/model.ts';
import { recordAuditEntry } from '../../platform/audit.ts';
import type { Actor, Core } from '../../platform/core.ts';
import { createBadRequestError } from '../../platform/errors.ts';
import { buildConsoleUrl, formatIssueLabel } from '../../platform/links.ts';
import { changeIssues } from '../change.ts';
import { getIssue } from '../issues.ts';
import { toIssueAuditSubject } from '../write.ts';
import { getFix } from './fixes.ts';

export interface PullRequestProposal {
  repository: Repository;
  /** The branch on which the vulnerability was found, which may have been merged since. */
  foundOnBranch: string | null;
  branch: string;
  diff: string;
  title: string;
  body: string;
}

/** Pushes the branch and opens the pull request. */
export type PullRequestSubmitter = (proposal: PullRequestProposal) => Promise<{ number: number; url: string }>;

/** Opens a fix's pull request, and sets the issue's title to the pull request's title. Idempotent. */
export function openPullRequest(
  core: Core,
  actor: Actor,
  fixId: string,
  submitPullRequest: PullRequestSubmitter,
): Promise<PullRequestView> {
  const workspaceId = actor.workspace.id;
  return core.db.transaction(async (trx) => {
    // Not a row lock: a run that stores fixes must not wait for the host.
    await trx.raw('select pg_advisory_xact_lock(hashtextextended(?, 0))', [`pull request ${fixId}`]);
    const fix = await getFix(trx, workspaceId, fixId);
    const issue = await getIssue(trx, workspaceId, fix.issueId);
    const label = formatIssueLabel(issue.number);
    const title = `${fix.title
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .slice(0, 200)
      .toWellFormed()} (${label})`;
    if (fix.pullRequestUrl) return { fixId, title, number: fix.pullRequestNumber ?? 0, url: fix.pullRequestUrl };
    if (!fix.repositoryId)
      throw createBadRequestError('This fix was made for a local directory; apply its diff with git apply');

    const link = `[${label}](${buildConsoleUrl(core, actor.workspace, `issues/${label}`)})`;
    const { number, url } = await submitPullRequest({
      repository: await getRepository(trx, workspaceId, fix.repositoryId),
      foundOnBranch: issue.branch,
      branch: `assay/${label.toLowerCase()}-${fixId.slice(0, 8)}`,
      diff: fix.diff,
      title,
      // GitLab runs a line that starts with a slash as a command.
      body: `Fixes ${link}: ${escapeMarkdownInline(issue.name)}\n\n${escapeMarkdownParagraphs(fix.explanation).replace(/^\//gm, '\\/')}`,
    });

    await changeIssues(core, trx, actor, [issue.id], { fields: { title }, cause: { fixId } });
    await fix.$query(trx).patch({ pullRequestUrl: url, pullRequestNumber: number, title: fix.title, diff: fix.diff });
    await recordAuditEntry(trx, actor, 'issue.pull_request_opened', toIssueAuditSubject(issue), { fixId, url });
    return { fixId, title, number, url };
  });
}
