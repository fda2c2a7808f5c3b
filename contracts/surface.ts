import { z } from 'zod';
import { HttpMethod } from './common.ts';
import { Effect, FormStructure } from './effect.ts';
import { Capture, ProofStep } from './proof.ts';

export const EndpointType = z.enum([
  'api-endpoint',
  'web-endpoint',
  'auth-endpoint',
  'database',
  'file-storage',
  'asset',
]);
export type EndpointType = z.infer<typeof EndpointType>;

export const InputPosition = z.enum([
  'path',
  'query',
  'form',
  'json',
  'multipart',
  'header',
  'cookie',
  'graphql',
  'xml',
  'fragment',
]);
export type InputPosition = z.infer<typeof InputPosition>;

/** Names one input of an endpoint. A nested JSON field, GraphQL variable or XML element is a dotted path: `items.0.price`. */
export const InputRef = z.object({ position: InputPosition, name: z.string() });
export type InputRef = z.infer<typeof InputRef>;

/** One level of a nested value: the `field` of a document in the encoding `codec`. A wrapper's only field is ''. */
export const CodecLayer = z.object({ codec: z.string(), field: z.string() });
export type CodecLayer = z.infer<typeof CodecLayer>;

export const Input = InputRef.extend({
  /** A value that the endpoint is expected to accept. Never a credential or a session's token. */
  value: z.json(),
  /**
   * `anti-forgery` fields (CSRF tokens) are fetched for each request from `RequestTemplate.formPage`; `file` is an
   * upload; `fixed` is sent unchanged, because another endpoint at the same URL tests it.
   */
  kind: z.enum(['anti-forgery', 'file', 'submit', 'fixed']).optional(),
  /** A schema says that a request is valid without it. */
  optional: z.literal(true).optional(),
  /** The legacy charset in which a browser submits its form. */
  charset: ProofStep.shape.charset,
  /** What a schema requires of the value, as text for the model. */
  constraints: z.string().optional(),
  /** The form offers a fixed list of values for it. */
  choice: z.literal(true).optional(),
  /**
   * Where the response of `RequestTemplate.formPage` holds the current value, which is then fetched for each request.
   * For an `anti-forgery` input it defaults to the field of the same name.
   */
  source: Capture.omit({ name: true }).optional(),
  /** Set on an insertion point inside the template's input `name`. These are derived for each test and never stored. */
  within: z
    .object({
      name: z.string(),
      chain: z.array(CodecLayer).optional(),
      /** The index among the values of a repeated parameter. */
      index: z.int().optional(),
      part: z.enum(['name', 'file-name']).optional(),
    })
    .optional(),
});
export type Input = z.infer<typeof Input>;

/**
 * The text of a request as it was observed, where the default encoding of its inputs differs from it. The inputs decide
 * which values are sent; this decides everything else: order, escapes, whitespace, namespaces and the media type.
 */
export const ObservedEncoding = z.object({
  query: z.string().optional(),
  /** The position of the inputs that `body` and `mediaType` are for. */
  bodyPosition: InputPosition.optional(),
  body: z.string().optional(),
  /** Empty if the request had no `Content-Type`. */
  mediaType: z.string().optional(),
});
export type ObservedEncoding = z.infer<typeof ObservedEncoding>;

/** A request that precedes each request of a template, as the same role. Inputs name its captures by placeholder. */
export const PrerequisiteStep = ProofStep.pick({
  method: true,
  headers: true,
  body: true,
  label: true,
  captures: true,
}).extend({ /** Absolute, or a path on the endpoint's origin. */ url: z.string() });
export type PrerequisiteStep = z.infer<typeof PrerequisiteStep>;

const SingleRequestTemplate = z.object({
  inputs: z.array(Input),
  observed: ObservedEncoding.optional(),
  /** Sent in order, before the CSRF tokens are fetched from `formPage`. */
  prerequisites: z.array(PrerequisiteStep).max(8).optional(),
  /** Set if a model built the request, which worked as `role`. Discovery and imports leave such a template as it is. */
  registered: z.object({ role: z.string().nullable() }).optional(),
  /** The page that holds the form. */
  formPage: z.string().optional(),
  /** What the markup of the form shows about its effect. */
  form: FormStructure.optional(),
  /** Set once a write to the endpoint, classified as a creation, has changed existing data. */
  overwrites: z.literal(true).optional(),
  /** The text of the link or button that leads here, or the schema's summary. */
  label: z.string().optional(),
  /** The document, when this is one GraphQL operation. */
  graphql: z.string().optional(),
  /** Taint hints: the checks that source analysis suggests, each for the input called `name`. */
  suspects: z.array(z.object({ checkId: z.string(), name: z.string() })).optional(),
  /** The input values observed on each role's pages, the role's own objects first; the key '' is the anonymous user. */
  seenBy: z.record(z.string(), z.array(z.record(z.string(), z.string()))).optional(),
});

/** How to build a valid request. It is stored with the endpoint, so a later sandbox needs nothing else. */
export const RequestTemplate = SingleRequestTemplate.extend({
  /** The endpoint's other templates: sibling forms, links with other parameters, or further branches of a `oneOf`. */
  alternatives: z.array(SingleRequestTemplate).optional(),
  /** Inputs to set in the first template, to reach the branches and inputs that source analysis found. */
  sourceVariants: z.array(z.array(Input)).optional(),
});
export type RequestTemplate = z.infer<typeof RequestTemplate>;

/** An endpoint, identified by origin, method and path template. */
export const EndpointSpec = z.object({
  origin: z.string(),
  method: HttpMethod,
  /**
   * A template without a query: `/orders/{id}`. What follows a `#` is never sent; it distinguishes endpoints at one
   * URL: `/graphql#query.orders`, `/index.php#page=search`.
   */
  path: z.string(),
  type: EndpointType,
  description: z.string(),
  /** Null while unknown. */
  authRequired: z.boolean().nullable(),
  /** The effect that the owner set, which replaces Assay's own classification. */
  effect: Effect.nullish(),
  recipe: RequestTemplate,
});
export type EndpointSpec = z.infer<typeof EndpointSpec>;

/** One security test of one endpoint. */
export const Objective = z.object({ checkId: z.string(), text: z.string() });
export type Objective = z.infer<typeof Objective>;

export const EndpointTestPlan = z.object({ riskScore: z.number().min(0).max(10), objectives: z.array(Objective) });
export type EndpointTestPlan = z.infer<typeof EndpointTestPlan>;
