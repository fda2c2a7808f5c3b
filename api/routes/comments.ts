import { commentRoutes } from '../../contracts/rest/comments.ts';
import { addComment, listComments } from '../../core/issues/comments.ts';
import { implementRoutes } from '../implement-routes.ts';

export const commentHandlers = implementRoutes('Comments', commentRoutes, {
  list: ({ db, workspaceId, params }) => listComments(db, workspaceId, params.issueId),
  create: ({ core, actor, params, body }) => addComment(core, actor, params.issueId, body.body),
});
