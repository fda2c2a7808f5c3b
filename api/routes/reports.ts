import { reportRoutes } from '../../contracts/rest/reports.ts';
import { loadPeriodReport } from '../../core/reports/period.ts';
import { renderPeriodFile } from '../../core/reports/report.ts';
import { implementRoutes } from '../implement-routes.ts';

export const reportHandlers = implementRoutes('Reports', reportRoutes, {
  period: async ({ core, db, workspaceId, query }) =>
    renderPeriodFile(core, workspaceId, await loadPeriodReport(db, workspaceId, query), query.format),
});
