import { logRoutes } from '../../contracts/rest/logs.ts';
import { getIssue } from '../../core/issues/issues.ts';
import { getTarget, readLog, searchLog } from '../../core/scans/logs/logs.ts';
import { getPentest } from '../../core/scans/pentests/pentests.ts';
import { getRetest } from '../../core/scans/retests/retests.ts';
import { implementRoutes } from '../implement-routes.ts';

export const logHandlers = implementRoutes('Logs', logRoutes, {
  async ofTarget({ db, workspaceId, params, query }) {
    const { id, originalTargetId } = await getTarget(db, workspaceId, params.targetId);
    return { targetId: id, ...(await readLog(db, { workspaceId, subjectId: originalTargetId ?? id }, query)) };
  },
  async searchTarget({ db, workspaceId, params, body }) {
    const { id, originalTargetId } = await getTarget(db, workspaceId, params.targetId);
    return { targetId: id, ...(await searchLog(db, { workspaceId, subjectId: originalTargetId ?? id }, body)) };
  },
  async ofIssue({ db, workspaceId, params, query }) {
    const { id, logSubjectId: subjectId } = await getIssue(db, workspaceId, params.issueId);
    return { issueId: id, ...(await readLog(db, { workspaceId, subjectId }, query)) };
  },
  async searchIssue({ db, workspaceId, params, body }) {
    const { id, logSubjectId: subjectId } = await getIssue(db, workspaceId, params.issueId);
    return { issueId: id, ...(await searchLog(db, { workspaceId, subjectId }, body)) };
  },
  async ofPentest({ db, workspaceId, params, query }) {
    const { id } = await getPentest(db, { workspaceId, ...params });
    return { pentestId: id, ...(await readLog(db, { workspaceId, runId: id }, query)) };
  },
  async searchPentest({ db, workspaceId, params, body }) {
    const { id } = await getPentest(db, { workspaceId, ...params });
    return { pentestId: id, ...(await searchLog(db, { workspaceId, runId: id }, body)) };
  },
  async ofRetest({ db, workspaceId, params, query }) {
    const { id } = await getRetest(db, { workspaceId, ...params });
    return { retestId: id, ...(await readLog(db, { workspaceId, runId: id }, query)) };
  },
});
