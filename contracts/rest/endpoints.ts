import { z } from 'zod';
import { HttpMethod, Timestamp, Uuid } from '../common.ts';
import { Effect } from '../effect.ts';
import { EndpointType, InputRef } from '../surface.ts';
import { AppParams } from './apps.ts';
import { createPageQueryFields, defineRoutes, LongText, pageFields } from './route.ts';

export const MAX_SCHEMA_BYTES = 50 * 1024 * 1024;

const LineNumber = z.int32().min(1);

/** What a user knows about an endpoint. */
export const EndpointAnnotations = z.strictObject({
  /** The handler's file. Source analysis does not overwrite it until it is set to null. */
  location: z.string().trim().min(1).max(2000).nullish(),
  startLineNumber: LineNumber.nullish(),
  endLineNumber: LineNumber.nullish(),
  /** Objectives for a model, in addition to those that a run generates. */
  objectives: z.array(z.string().trim().min(1).max(2000)).max(100).optional(),
  authRequired: z.boolean().optional(),
  /** `authRequired` with an explanation. Null means unknown. */
  authenticationRequired: z.strictObject({ required: z.boolean(), details: LongText.nullish() }).nullish(),
  businessLogic: LongText.nullish(),
  threatModel: LongText.nullish(),
  transport: z.literal('http', 'must be "http", since Assay tests no other transport').optional(),
});
export type EndpointAnnotations = z.infer<typeof EndpointAnnotations>;

export const NewEndpoint = z.strictObject({
  /** A path template, with an optional method and example query: `POST /orders/{id}?notify=0`. */
  endpoint: z.string().trim().min(1).max(2000),
  description: LongText.min(1),
  type: EndpointType.optional(),
  method: z.string().toUpperCase().pipe(HttpMethod).optional(),
  ...EndpointAnnotations.shape,
  excludedFromScan: z.boolean().optional(),
  exclusionReason: z.string().max(2000).nullable().optional(),
  effect: Effect.nullable().optional().describe("The owner's own answer; null returns to Assay's classification"),
});
export type NewEndpoint = z.infer<typeof NewEndpoint>;

export const EndpointPatch = NewEndpoint.partial().extend({
  /** Moves the endpoint and its issues to this app. */
  applicationId: Uuid.optional(),
  /** Null restores the default. */
  type: EndpointType.nullish(),
});
export type EndpointPatch = z.infer<typeof EndpointPatch>;

const RISK_SCORE_ERROR = 'must be a number from 0 to 10';

export const EndpointFilter = z.object({
  type: EndpointType.optional(),
  minRiskScore: z
    .preprocess(
      (text) => Number(text || Number.NaN),
      z.number(RISK_SCORE_ERROR).min(0, RISK_SCORE_ERROR).max(10, RISK_SCORE_ERROR),
    )
    .optional(),
});
export type EndpointFilter = z.infer<typeof EndpointFilter>;

export const EndpointView = z.object({
  id: Uuid,
  applicationId: Uuid,
  endpoint: z.string(),
  method: HttpMethod,
  /** Set when the endpoint is on one of the app's extra domains. */
  origin: z.string().nullable(),
  description: z.string(),
  type: EndpointType,
  transport: z.literal('http'),
  authRequired: z.boolean(),
  authenticationRequired: z.object({ required: z.boolean(), details: z.string().nullable() }).nullable(),
  businessLogic: z.string().nullable(),
  threatModel: z.string().nullable(),
  inputs: z.array(InputRef),
  effect: Effect,
  effectEvidence: z.string(),
  effectSetByOwner: z.boolean(),
  riskScore: z.number(),
  objectives: z.array(z.string()),
  objectivesCount: z.int(),
  location: z.string().nullable(),
  startLineNumber: z.int().nullable(),
  endLineNumber: z.int().nullable(),
  excludedFromScan: z.boolean(),
  exclusionReason: z.string().nullable(),
  createdAt: Timestamp,
  updatedAt: Timestamp,
});
export type EndpointView = z.infer<typeof EndpointView>;

/** What a pentest would send to each of an app's endpoints, with the current settings. */
export const WritePlan = z.object({
  endpoints: z.array(
    EndpointView.pick({
      id: true,
      method: true,
      endpoint: true,
      origin: true,
      effect: true,
      effectEvidence: true,
      effectSetByOwner: true,
    }).extend({ decision: z.enum(['send', 'own-resources-only', 'skip']), reason: z.string() }),
  ),
});
export type WritePlan = z.infer<typeof WritePlan>;

const appEndpointsRoute = { path: '/apps/:appId/endpoints', params: AppParams };
const singleEndpointRoute = { path: '/endpoints/:endpointId', params: z.object({ endpointId: Uuid }) };

export const endpointRoutes = defineRoutes({
  list: {
    ...appEndpointsRoute,
    method: 'get',
    summary: "List an app's endpoints",
    scope: 'read',
    query: EndpointFilter.extend(createPageQueryFields(100)),
    response: z.object({ endpoints: z.array(EndpointView), ...pageFields }),
  },
  create: {
    ...appEndpointsRoute,
    method: 'post',
    summary: 'Add an endpoint',
    scope: 'write',
    body: NewEndpoint,
    status: 201,
    response: EndpointView,
  },
  importSchema: {
    method: 'post',
    path: '/apps/:appId/schemas',
    summary: 'Import endpoints from OpenAPI, Postman, HAR, GraphQL SDL, WSDL or a sitemap',
    scope: 'write',
    params: AppParams,
    upload: { maxBytes: MAX_SCHEMA_BYTES },
    response: z.object({ imported: z.int(), skipped: z.array(z.object({ item: z.string(), reason: z.string() })) }),
  },
  writePlan: {
    method: 'get',
    path: '/apps/:appId/write-plan',
    summary: "Get each endpoint's effect, and whether a pentest would send it",
    scope: 'read',
    params: AppParams,
    response: WritePlan,
  },
  get: { ...singleEndpointRoute, method: 'get', summary: 'Get an endpoint', scope: 'read', response: EndpointView },
  update: {
    ...singleEndpointRoute,
    method: 'patch',
    summary: 'Update an endpoint, set its effect, or exclude it from scans',
    scope: 'write',
    body: EndpointPatch,
    response: EndpointView,
  },
  remove: {
    ...singleEndpointRoute,
    method: 'delete',
    summary: 'Delete an endpoint',
    scope: 'write',
    response: z.object({ success: z.boolean(), endpointId: Uuid }),
  },
});
