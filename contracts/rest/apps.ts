import { z } from 'zod';
import { CHECK_IDS } from '../check-ids.ts';
import { Timestamp, Uuid } from '../common.ts';
import { ActionRule } from '../scope.ts';
import { createPageQueryFields, DisplayName, defineRoutes, LongText, pageFields } from './route.ts';

export const AppType = z.enum([
  'ui',
  'api-service',
  'web-application',
  'full-stack',
  'domain',
  'subdomain',
  'database',
  'cloud-resource',
  'storage',
]);
export type AppType = z.infer<typeof AppType>;

const HttpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' }).max(2000);
const Path = z
  .string()
  .max(2000)
  .regex(/^\/(?![/\\])/, 'must be a path that starts with /');

const SourcePath = z
  .string()
  .trim()
  .min(1)
  .max(500)
  .transform(
    (path) =>
      path
        .replace(/[\\/]\*\*?$/, '')
        .split(/[\\/]/)
        .filter((segment) => segment && segment !== '.')
        .join('/') || '.',
  )
  .pipe(z.string().refine((path) => !/\*|(^|\/)\.\.(\/|$)/.test(path), 'must be a directory or file, with no .. or *'));

export const createCheckIdSchema = (checkIds: string[]) =>
  z.enum(checkIds, {
    error: ({ input }) =>
      `${typeof input === 'string' ? `"${input.slice(0, 60)}" is not` : 'must be'} a check id, such as sql-injection`,
  });

export const DEFAULT_DURATION_SECONDS = 4 * 3600;
export const MAX_DURATION_SECONDS = 7 * 24 * 3600;

export const NewApp = z.strictObject({
  name: DisplayName,
  description: LongText.min(1),
  /** Null selects the default. */
  type: AppType.nullable()
    .transform((type) => type ?? 'web-application')
    .pipe(AppType)
    .optional(),
  framework: z.string().max(200).nullable().optional(),
  domainId: Uuid.nullable().optional(),
  disallowedActions: LongText.nullable().optional(),
  extraDomainIds: z.array(Uuid).max(20).optional(),
  supportOrigins: z
    .array(HttpUrl.transform((url) => new URL(url).origin).pipe(z.string()))
    .max(20)
    .optional(),
  allowedActions: z
    .array(
      z
        .string()
        .max(500)
        .regex(/^(?:[A-Za-z]+|\*) +\/\S*$/, 'must be "METHOD /path", such as "POST /cart/*"'),
    )
    .max(200)
    .optional(),
  /** Crawl seed paths, in addition to the root. */
  startPaths: z.array(Path).max(100).optional(),
  /** Schemas that each discovery reads from the app itself. */
  schemaUrls: z
    .array(z.union([Path, HttpUrl]))
    .max(20)
    .optional(),
  repositoryId: Uuid.nullable().optional(),
  /** The app's directories and files in a monorepo, including shared code. Empty means the whole repository. */
  sourcePaths: z.array(SourcePath).max(100).optional(),
  disabledChecks: z
    .array(createCheckIdSchema(CHECK_IDS))
    .max(200)
    .overwrite((checkIds) => [...new Set(checkIds)].sort())
    .describe('Checks that are not run. Each is listed in coverage')
    .optional(),
  maxDurationSeconds: z
    .int()
    .min(1)
    .max(MAX_DURATION_SECONDS)
    .nullable()
    .describe('How long after its start a run stops testing this app; 4 hours by default')
    .optional(),
  versionUrl: Path.nullable()
    .describe('A path whose response holds the deployed commit. A CI run waits for its commit there')
    .optional(),
});
export type NewApp = z.infer<typeof NewApp>;

export const AppView = z.object({
  id: Uuid,
  name: z.string(),
  description: z.string(),
  type: AppType,
  framework: z.string().nullable(),
  domainId: Uuid.nullable(),
  disallowedActions: z.string().nullable(),
  enforcedRules: z.array(ActionRule),
  readOnly: z.boolean(),
  /** The sentence of `disallowedActions` that could not be turned into a rule. */
  readOnlyBecause: z.string().nullable(),
  extraDomainIds: z.array(Uuid),
  supportOrigins: z.array(z.string()),
  allowedActions: z.array(z.string()),
  startPaths: z.array(z.string()),
  schemaUrls: z.array(z.string()),
  repositoryId: Uuid.nullable(),
  sourcePaths: z.array(z.string()),
  disabledChecks: z.array(z.string()),
  maxDurationSeconds: z.int().nullable(),
  versionUrl: z.string().nullable(),
  createdAt: Timestamp,
  updatedAt: Timestamp,
});
export type AppView = z.infer<typeof AppView>;

export const AppParams = z.object({ appId: Uuid });
const singleAppRoute = { path: '/apps/:appId', params: AppParams };

export const appRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/apps',
    summary: 'List apps',
    scope: 'read',
    query: z.object(createPageQueryFields(100)),
    response: z.object({ apps: z.array(AppView), ...pageFields }),
  },
  create: {
    method: 'post',
    path: '/apps',
    summary: 'Create an app',
    scope: 'write',
    body: NewApp,
    status: 201,
    response: AppView,
  },
  get: { ...singleAppRoute, method: 'get', summary: 'Get an app', scope: 'read', response: AppView },
  update: {
    ...singleAppRoute,
    method: 'patch',
    summary: 'Update an app',
    scope: 'write',
    body: NewApp.partial(),
    response: AppView,
  },
  remove: {
    ...singleAppRoute,
    method: 'delete',
    summary: 'Delete an app and its endpoints; its findings are kept',
    scope: 'write',
    response: z.object({ success: z.boolean(), appId: Uuid }),
  },
});
