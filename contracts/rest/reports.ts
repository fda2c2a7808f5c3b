import { z } from 'zod';
import { Uuid } from '../common.ts';
import { defineRoutes, EndTime, queryBoolean, StartTime } from './route.ts';

export const PeriodReportFormat = z.enum(['html', 'pdf', 'md', 'json', 'csv']);
export type PeriodReportFormat = z.infer<typeof PeriodReportFormat>;

export const PeriodQuery = z.object({
  from: StartTime.optional().describe('A date in UTC, or a timestamp; 90 days before `to` if omitted'),
  to: EndTime.optional().describe('Inclusive; now if omitted'),
  applicationId: Uuid.optional(),
  includeIssues: queryBoolean.default(true).describe('False omits `issues` from the JSON format'),
  format: PeriodReportFormat.default('html'),
});
export type PeriodQuery = z.infer<typeof PeriodQuery>;

export const reportRoutes = defineRoutes({
  period: {
    method: 'get',
    path: '/reports/period',
    summary: 'Download a report of the runs, issues and time to fix in a period',
    scope: 'read',
    query: PeriodQuery,
    response: 'file',
  },
});
