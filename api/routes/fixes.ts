import { fixRoutes } from '../../contracts/rest/fixes.ts';
import { getFix, listFixes } from '../../core/issues/fixes/fixes.ts';
import { implementRoutes } from '../implement-routes.ts';

export const fixHandlers = implementRoutes('Fixes', fixRoutes, {
  list: async ({ db, workspaceId, params }) =>
    (await listFixes(db, workspaceId, params.issueId)).map((fix) => fix.toView()),
  get: async ({ db, workspaceId, params }) => (await getFix(db, workspaceId, params.fixId)).toView(),
});
