import type { ProofStep } from '../../contracts/proof.ts';
import type { PentestAppRef } from '../../contracts/workflows.ts';
import { matchTemplate } from '../../http/path-template.ts';
import { createSystemActor, lockWorkspace } from '../identity/workspaces/workspaces.ts';
import type { Core } from '../platform/core.ts';
import type { Db } from '../platform/db/connect.ts';
import { formatIssueLabel } from '../platform/links.ts';
import { changeIssues } from './change.ts';
import { insertCommentIfNew, listComments } from './comments.ts';
import { queryIssues } from './issues.ts';
import type { Issue } from './model.ts';
import { getPreviewState } from './preview-occurrences.ts';

const COMMENT_PREFIX = 'The model disputes this finding. Its explanation is unproven:';

export interface Dispute {
  label: string;
  explanation: string;
  /** The requests that the engine sent, each with its response's status and the start of its body. */
  replay: { step: ProofStep; status: number; excerpt: string }[];
}

/** The issues that the run has proven live on the app. */
export const queryProvenIssues = (db: Db, { workspaceId, pentestId, applicationId }: PentestAppRef) =>
  queryIssues(db, workspaceId, { scanId: pentestId }).where({ applicationId }).whereNotNull('proof').orderBy('number');

export async function findProvenIssue(db: Db, ref: PentestAppRef, label: string): Promise<Issue | undefined> {
  const number = Number(/\d{1,9}$/.exec(label)?.[0] ?? 0);
  return label === formatIssueLabel(number) ? queryProvenIssues(db, ref).findOne({ number }) : undefined;
}

function isRequestTo(issue: Issue, step: ProofStep): boolean {
  const { method, path } = issue.getProofLocation();
  const url = URL.parse(step.url);
  return url?.origin === issue.origin && (!path || (step.method === method && !!matchTemplate(path, url.pathname)));
}

function formatComment({ explanation, replay }: Dispute): string {
  const exchanges = replay.map(({ step: { method, url, role, body }, status, excerpt }) =>
    [`${method} ${url} as ${role ?? 'anonymous'}`, body, `-> ${status} ${excerpt}`].filter(Boolean).join('\n'),
  );
  return [`${COMMENT_PREFIX} ${explanation}`, ...exchanges].join('\n\n');
}

/**
 * Moves an open issue to `in-review`, with the dispute as a comment. It stays unresolved, so that a model which a page
 * has misled cannot hide it. Returns why nothing was changed, or undefined.
 */
export function disputeIssue(core: Core, ref: PentestAppRef, dispute: Dispute): Promise<string | undefined> {
  const { label, replay } = dispute;
  return core.db.transaction(async (trx) => {
    const actor = createSystemActor(await lockWorkspace(trx, ref.workspaceId));
    const issue = await findProvenIssue(trx, ref, label);
    if (!issue) return `This run has not proven an issue ${label}`;
    if (issue.status !== 'open') return `${label} is ${issue.status}, and only an open issue can be disputed`;
    if (!replay.some(({ step }) => isRequestTo(issue, step))) return `No step is a request to the endpoint of ${label}`;
    if ((await getPreviewState(trx, ref, issue.id)).knownFromApp)
      return `${label} was also proven on the app itself, which a replay on a preview cannot dispute`;
    const comments = await listComments(trx, ref.workspaceId, issue.id);
    if (comments.some(({ author, body }) => author.kind === 'system' && body.startsWith(COMMENT_PREFIX)))
      return `${label} was disputed before, and has been reopened since`;
    await changeIssues(core, trx, actor, [issue.id], {
      status: 'in-review',
      cause: { disputedByModel: true, pentestId: ref.pentestId },
    });
    await insertCommentIfNew(trx, actor, issue, formatComment(dispute));
    return undefined;
  });
}
