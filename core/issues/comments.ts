import type { CommentView } from '../../contracts/rest/comments.ts';
import { lockWorkspace } from '../identity/workspaces/workspaces.ts';
import { recordAuditEntry } from '../platform/audit.ts';
import type { Actor, Core } from '../platform/core.ts';
import type { Db, Transaction } from '../platform/db/connect.ts';
import { TenantModel } from '../platform/db/model.ts';
import { getIssue } from './issues.ts';
import type { Issue } from './model.ts';
import { toIssueAuditSubject } from './write.ts';

class IssueComment extends TenantModel {
  static override tableName = 'issueComments';

  declare issueId: string;
  declare authorKind: Actor['kind'];
  declare authorId: string | null;
  declare authorName: string | null;
  declare body: string;

  toView(): CommentView {
    const { id, issueId, body, createdAt } = this;
    return {
      id,
      issueId,
      author: { kind: this.authorKind, id: this.authorId, name: this.authorName },
      body,
      createdAt,
    };
  }
}

const queryComments = (db: Db, { id, workspaceId }: Issue) =>
  IssueComment.forWorkspace(db, workspaceId).where({ issueId: id });

export async function listComments(db: Db, workspaceId: string, issueRef: string): Promise<CommentView[]> {
  const comments = await queryComments(db, await getIssue(db, workspaceId, issueRef)).orderBy('position');
  return comments.map((comment) => comment.toView());
}

async function insertComment(trx: Transaction, actor: Actor, issue: Issue, body: string): Promise<CommentView> {
  const author = { authorKind: actor.kind, authorId: actor.id, authorName: actor.name };
  const comment = await IssueComment.query(trx)
    .insert({ workspaceId: issue.workspaceId, issueId: issue.id, ...author, body })
    .returning('*');
  await recordAuditEntry(trx, actor, 'issue.commented', toIssueAuditSubject(issue), { commentId: comment.id });
  return comment.toView();
}

/** Idempotent: does nothing if the issue already has a comment with this `body`. */
export async function insertCommentIfNew(trx: Transaction, actor: Actor, issue: Issue, body: string): Promise<void> {
  if (!(await queryComments(trx, issue).findOne({ body }))) await insertComment(trx, actor, issue, body);
}

export const addComment = ({ db }: Core, actor: Actor, issueRef: string, body: string) =>
  db.transaction(async (trx) => {
    // Deleting an issue takes the same lock.
    await lockWorkspace(trx, actor.workspace.id);
    return insertComment(trx, actor, await getIssue(trx, actor.workspace.id, issueRef), body);
  });
