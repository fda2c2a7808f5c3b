import { knowledgeRoutes } from '../../contracts/rest/knowledge.ts';
import {
  createKnowledge,
  getKnowledge,
  listKnowledge,
  updateKnowledge,
} from '../../core/issues/knowledge/knowledge.ts';
import { findMatchingIssues, listPatternsForIssue } from '../../core/issues/pattern-matches.ts';
import { implementRoutes } from '../implement-routes.ts';

export const knowledgeHandlers = implementRoutes('Knowledge', knowledgeRoutes, {
  list: async ({ db, workspaceId, query }) => (await listKnowledge(db, workspaceId, query)).map((row) => row.toView()),
  create: async ({ core, actor, body }) => (await createKnowledge(core, actor, body)).toView(),
  previewMatcher: ({ db, workspaceId, body }) => findMatchingIssues(db, workspaceId, body.matcher),
  listForIssue: async ({ db, workspaceId, params }) =>
    (await listPatternsForIssue(db, workspaceId, params.issueId)).map((entry) => entry.toView()),
  get: async ({ db, workspaceId, params }) => (await getKnowledge(db, workspaceId, params.id)).toView(),
  update: async ({ core, actor, params, body }) => (await updateKnowledge(core, actor, params.id, body)).toView(),
  archive: async ({ core, actor, params }) =>
    (await updateKnowledge(core, actor, params.id, { status: 'archived' })).toView(),
});
