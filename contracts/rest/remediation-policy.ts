import { z } from 'zod';
import { defineRoutes } from './route.ts';

const DaysToFix = z.int().min(1).max(3650).nullable().describe('Days to fix; null sets no due date');

export const RemediationPolicy = z.strictObject({
  critical: DaysToFix,
  high: DaysToFix,
  medium: DaysToFix,
  low: DaysToFix,
});
export type RemediationPolicy = z.infer<typeof RemediationPolicy>;

const policyRoute = { path: '/remediation-policy', response: RemediationPolicy };

export const remediationPolicyRoutes = defineRoutes({
  get: { ...policyRoute, method: 'get', summary: 'Get the days to fix, by severity', scope: 'read' },
  replace: {
    ...policyRoute,
    method: 'put',
    summary: 'Set the days to fix, and recompute the due dates of unresolved issues',
    scope: 'write',
    body: RemediationPolicy,
  },
});
