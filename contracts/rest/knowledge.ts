import { z } from 'zod';
import { CHECK_IDS } from '../check-ids.ts';
import { HttpMethod, Severity, Timestamp, Uuid } from '../common.ts';
import { IssueParams, IssueStatus } from './issues.ts';
import { createQueryListSchema, DisplayName, defineRoutes, LongText } from './route.ts';

export const KnowledgeCategory = z.enum([
  'false_positive_pattern',
  'technology_context',
  'testing_history',
  'user_note',
  'agent_learning',
]);
export type KnowledgeCategory = z.infer<typeof KnowledgeCategory>;

export const KnowledgeStatus = z.enum(['active', 'stale', 'archived']);
export type KnowledgeStatus = z.infer<typeof KnowledgeStatus>;

const Tag = DisplayName.regex(/^[^,]*$/, 'must not contain a comma');

/**
 * What a false-positive pattern suppresses: a vulnerability class on given paths, or else findings with exactly this
 * `name`.
 */
export const SuppressionMatcher = z.object({
  /** Path globs, each with its method if the entry specifies one. */
  paths: z.array(z.string()),
  cwes: z.array(z.string()),
  checkIds: z.array(z.string()),
  /** Set when the entry does not specify both a path and a vulnerability class. */
  name: z.string().nullable(),
});
export type SuppressionMatcher = z.infer<typeof SuppressionMatcher>;

export const PathGlob = z
  .string()
  .trim()
  .max(500)
  .regex(
    new RegExp(`^(?:(?:${HttpMethod.options.join('|')}) )?(?:/[^\\s?]*|[^\\s?]*[/.*][^\\s?]*)$`),
    'must be a path, URL or file glob without a query, such as GET /orders/*',
  );
const CweId = z
  .string()
  .trim()
  .regex(/^(?:cwe[- ]?)?\d{1,5}$/i, 'must be a CWE id such as CWE-89')
  .transform((text) => `CWE-${Number(text.replace(/\D/g, ''))}`);

export const NewSuppressionMatcher = z
  .strictObject({
    paths: z.array(PathGlob).max(50).default([]),
    cwes: z.array(CweId).max(50).default([]),
    checkIds: z.array(z.enum(CHECK_IDS, 'must be the id of a check, such as sql-injection')).max(50).default([]),
    name: z.string().trim().min(1).max(500).nullable().default(null),
  })
  .refine(
    ({ paths, cwes, checkIds, name }) =>
      [paths, [...cwes, ...checkIds]].every((list) => list.length > 0 === (name === null)),
    'must have either a path and a CWE or check, or only the name of a finding',
  );

export const NewKnowledge = z.strictObject({
  title: z.string().trim().min(1).max(500),
  content: LongText.min(1),
  category: KnowledgeCategory,
  tags: z.array(Tag).max(50).optional(),
  matcher: NewSuppressionMatcher.nullish().describe(
    'What a false_positive_pattern suppresses. If it is omitted or null, it is parsed from the title and content',
  ),
});
export type NewKnowledge = z.infer<typeof NewKnowledge>;

export const KnowledgePatch = NewKnowledge.extend({ status: KnowledgeStatus })
  .partial()
  .refine(
    (patch) => Object.keys(patch).length > 0,
    'Provide at least one of title, content, category, status, tags and matcher',
  );
export type KnowledgePatch = z.infer<typeof KnowledgePatch>;

export const KnowledgeView = z.object({
  id: Uuid,
  title: z.string(),
  content: z.string(),
  category: KnowledgeCategory,
  status: KnowledgeStatus,
  source: z.string(),
  tags: z.array(z.string()),
  confidence: z.string().nullable(),
  /** Null unless the category is `false_positive_pattern`. */
  matcher: SuppressionMatcher.nullable(),
  expiresAt: Timestamp.nullable().describe('When a suppression from a config file stops applying'),
  createdBy: Uuid.nullable(),
  createdAt: Timestamp,
  updatedAt: Timestamp,
});
export type KnowledgeView = z.infer<typeof KnowledgeView>;

export const KnowledgeFilter = z.object({
  category: KnowledgeCategory.optional(),
  status: KnowledgeStatus.optional(),
  tags: createQueryListSchema(z.string()).optional(),
});
export type KnowledgeFilter = z.infer<typeof KnowledgeFilter>;

export const IssueMatches = z.object({
  total: z.int(),
  issues: z
    .array(
      z.object({
        id: Uuid,
        issueLabel: z.string(),
        name: z.string(),
        severity: Severity,
        status: IssueStatus,
        location: z.string(),
      }),
    )
    .describe('The newest 20'),
});
export type IssueMatches = z.infer<typeof IssueMatches>;

const singleEntryRoute = { path: '/knowledge/:id', params: z.object({ id: Uuid }), response: KnowledgeView };
const userWriteRoute = { scope: 'write', needs: 'user' } as const;

export const knowledgeRoutes = defineRoutes({
  list: {
    method: 'get',
    path: '/knowledge',
    summary: 'List knowledge entries, newest first',
    scope: 'knowledge:read',
    query: KnowledgeFilter,
    response: z.array(KnowledgeView),
  },
  create: {
    ...userWriteRoute,
    method: 'post',
    path: '/knowledge',
    summary: 'Create a knowledge entry',
    body: NewKnowledge,
    status: 201,
    response: KnowledgeView,
  },
  previewMatcher: {
    method: 'post',
    path: '/knowledge/matches/search',
    summary: 'List the existing issues that a false-positive pattern would match, without saving it',
    scope: 'read',
    body: z.strictObject({ matcher: NewSuppressionMatcher }),
    response: IssueMatches,
  },
  listForIssue: {
    method: 'get',
    path: '/issues/:issueId/suppressions',
    summary: "List the active false-positive patterns that suppress an issue's finding",
    scope: 'knowledge:read',
    params: IssueParams,
    response: z.array(KnowledgeView),
  },
  get: { ...singleEntryRoute, method: 'get', summary: 'Get a knowledge entry', scope: 'knowledge:read' },
  update: {
    ...singleEntryRoute,
    ...userWriteRoute,
    method: 'patch',
    summary: 'Update a knowledge entry',
    body: KnowledgePatch,
  },
  archive: { ...singleEntryRoute, ...userWriteRoute, method: 'delete', summary: 'Archive a knowledge entry' },
});
