import { z } from 'zod';
import { Timestamp, Uuid } from '../common.ts';
import { AppType, AppView } from './apps.ts';
import { EndpointFilter, EndpointView } from './endpoints.ts';
import { IssueQuery, IssueSummary } from './issues.ts';
import { createPageQueryFields, defineRoutes, pageFields, queryBoolean, SearchText } from './route.ts';

export const AppSearch = z.object({ q: SearchText, type: AppType.optional(), ...createPageQueryFields(50) });
export type AppSearch = z.infer<typeof AppSearch>;

export const EndpointSearch = z.object({
  q: SearchText,
  applicationId: Uuid.optional(),
  ...EndpointFilter.shape,
  authRequired: queryBoolean.optional(),
  ...createPageQueryFields(50),
});
export type EndpointSearch = z.infer<typeof EndpointSearch>;

export const IssueSearch = IssueQuery.extend({
  sort: z.enum(['severity', 'newest', 'due']).optional().describe('Defaults to `due` with `overdue`, else `severity`'),
  ...createPageQueryFields(50),
});
export type IssueSearch = z.infer<typeof IssueSearch>;

export const IssueRow = IssueSummary.extend({
  name: z.string(),
  checkId: z.string(),
  cwe: z.string().nullable(),
  method: z.string().nullable(),
  endpoint: z.string().nullable(),
  applicationId: Uuid.nullable(),
  applicationName: z.string().nullable(),
  createdAt: Timestamp,
  updatedAt: Timestamp,
});
export type IssueRow = z.infer<typeof IssueRow>;

const searchRoute = { method: 'get', scope: 'read' } as const;
const searchResultFields = { query: z.string(), ...pageFields };

export const searchRoutes = defineRoutes({
  apps: {
    ...searchRoute,
    path: '/search/apps',
    summary: 'Find apps by part of their name, description or framework',
    query: AppSearch,
    response: z.object({ apps: z.array(AppView), ...searchResultFields }),
  },
  endpoints: {
    ...searchRoute,
    path: '/search/endpoints',
    summary: 'Find endpoints by part of their method, path or description',
    query: EndpointSearch,
    response: z.object({ endpoints: z.array(EndpointView), ...searchResultFields }),
  },
  issues: {
    ...searchRoute,
    path: '/search/issues',
    summary: 'List issues with pagination, filters and text search',
    query: IssueSearch,
    response: z.object({ issues: z.array(IssueRow), ...searchResultFields }),
  },
});
