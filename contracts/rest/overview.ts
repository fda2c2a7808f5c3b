import { z } from 'zod';
import { Severity, Timestamp, Uuid } from '../common.ts';
import { RunStatus } from './pentests.ts';
import { createLimitSchema, defineRoutes } from './route.ts';

export const Overview = z.object({
  /** Issues that are `open` or `in-review`. */
  open: z.object({ total: z.int(), inReview: z.int(), bySeverity: z.record(Severity, z.int()) }),
  /** One entry for each UTC day, oldest first. `open` is the count at the day's end. */
  trend: z.array(z.object({ date: z.iso.date(), opened: z.int(), closed: z.int(), open: z.int() })),
  /** Time from first detection to close, for the issues resolved in the period. */
  timeToFix: z.object({
    fixed: z.int(),
    medianSeconds: z.number().nullable(),
    bySeverity: z.record(Severity, z.number().nullable()),
  }),
  /** Each app, with how much of it its latest finished pentest tested. */
  coverage: z.array(
    z.object({
      applicationId: Uuid,
      name: z.string(),
      endpoints: z.int(),
      openIssues: z.int(),
      lastPentest: z
        .object({
          id: Uuid,
          label: z.string(),
          status: RunStatus,
          completedAt: Timestamp,
          complete: z.boolean(),
          tested: z.int(),
          total: z.int(),
        })
        .nullable(),
    }),
  ),
});
export type Overview = z.infer<typeof Overview>;

export const overviewRoutes = defineRoutes({
  get: {
    method: 'get',
    path: '/overview',
    summary: 'Get open issues by severity, their trend, the time to fix and coverage',
    scope: 'read',
    query: z.object({ days: createLimitSchema(30, 366) }),
    response: Overview,
  },
});
