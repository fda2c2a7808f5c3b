import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { CoverageGap } from '../coverage.ts';
import { AppParams } from './apps.ts';
import { RunStatus } from './pentests.ts';
import { createPageQueryFields, defineRoutes, pageFields } from './route.ts';

export const DiscoveryView = z.object({
  id: Uuid,
  status: RunStatus,
  applicationId: Uuid.nullable(),
  endpointsFound: z.int(),
  notTested: z.array(CoverageGap),
  errorMessage: z.string().nullable(),
  startedAt: Timestamp.nullable(),
  completedAt: Timestamp.nullable(),
});
export type DiscoveryView = z.infer<typeof DiscoveryView>;

export const DiscoveryQuery = z.object({
  applicationId: Uuid.optional(),
  repositoryId: Uuid.optional(),
  ...createPageQueryFields(20),
});
export type DiscoveryQuery = z.infer<typeof DiscoveryQuery>;

export const discoveryRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/discoveries',
    summary: 'List discoveries, newest first',
    scope: 'read',
    query: DiscoveryQuery,
    response: z.object({ discoveries: z.array(DiscoveryView), ...pageFields }),
  },
  launch: {
    method: 'post',
    path: '/apps/:appId/discoveries',
    summary: "Discover an app's endpoints",
    scope: 'write',
    params: AppParams,
    status: 202,
    response: DiscoveryView,
  },
  get: {
    method: 'get',
    path: '/discoveries/:discoveryId',
    summary: 'Get a discovery',
    scope: 'read',
    params: z.object({ discoveryId: Uuid }),
    response: DiscoveryView,
  },
});
