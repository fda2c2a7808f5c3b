import type { HeaderList } from '../contracts/common.ts';
import type { EndpointSpec, Input, InputPosition, ObservedEncoding, RequestTemplate } from '../contracts/surface.ts';
import type { Field } from './codecs/codec.ts';
import { formCodec } from './codecs/form.ts';
import { createGraphqlBody } from './codecs/graphql.ts';
import { getCodec } from './codecs/index.ts';
import { DEFAULT_BOUNDARY } from './codecs/multipart.ts';
import { getFileName } from './insertion-points.ts';

/** The default media type of each position in a body. If inputs are in several, the first one listed is sent. */
const BODY_MEDIA_TYPES = {
  graphql: 'application/json',
  json: 'application/json',
  xml: 'application/xml',
  multipart: `multipart/form-data; boundary=${DEFAULT_BOUNDARY}`,
  form: 'application/x-www-form-urlencoded',
} satisfies Partial<Record<InputPosition, string>>;
type BodyPosition = keyof typeof BODY_MEDIA_TYPES;
const BODY_POSITIONS = Object.keys(BODY_MEDIA_TYPES) as BodyPosition[];

export type TemplateField = Input & Field;

/** The most parameter sets of one URL that get a template each. */
export const MAX_TEMPLATES = 8;

export const splitTemplates = ({ alternatives = [], ...first }: RequestTemplate): RequestTemplate[] => [
  first,
  ...alternatives,
];

/** Returns the first template, with the others as its `alternatives`. */
export function combineTemplates(templates: RequestTemplate[]): RequestTemplate {
  const [first = { inputs: [] }, ...alternatives] = templates.flatMap(splitTemplates);
  return alternatives.length > 0 ? { ...first, alternatives } : first;
}

/** Returns the endpoint once for each of its request templates. */
export function listTemplates(endpoint: EndpointSpec): EndpointSpec[] {
  const { alternatives, overwrites, suspects } = endpoint.recipe;
  if (!alternatives) return [endpoint];
  return splitTemplates(endpoint.recipe).map((template) => ({
    ...endpoint,
    recipe: { ...template, overwrites, suspects },
  }));
}

/** Returns the endpoint without the templates that a model registered, or nothing if it has no others. */
export function omitRegisteredTemplates(endpoint: EndpointSpec): EndpointSpec[] {
  const templates = splitTemplates(endpoint.recipe).filter(({ registered }) => !registered);
  return templates.length > 0 ? [{ ...endpoint, recipe: combineTemplates(templates) }] : [];
}

/** Returns the share of the parameters of `a` and `b` that both have, from 0 to 1. */
export function computeInputOverlap(a: Input[], b: Input[]): number {
  const toKeys = (inputs: Input[]) =>
    new Set(
      inputs
        .filter(({ position, kind }) => !['path', 'header', 'cookie'].includes(position) && kind !== 'anti-forgery')
        .map(({ position, name }) => `${position} ${name}`),
    );
  const [aKeys, bKeys] = [toKeys(a), toKeys(b)];
  return aKeys.size + bKeys.size === 0 ? 1 : aKeys.intersection(bKeys).size / aKeys.union(bKeys).size;
}

/** Returns the inputs of all templates, each once. */
export function listAllInputs({ inputs, alternatives = [] }: RequestTemplate): Input[] {
  const all = [...inputs, ...alternatives.flatMap((template) => template.inputs)];
  return [...Map.groupBy(all, ({ position, name }) => `${position} ${name}`).values()].flatMap(
    ([first]) => first ?? [],
  );
}

const toInputs = (position: InputPosition, fields: Field[] = []): Input[] =>
  fields.map(({ name, value, fileName }) => ({
    position,
    name,
    value,
    ...(fileName !== undefined && { kind: 'file' }),
  }));

/** Parses by content, because scripts often send JSON and XML as `text/plain` or with a form's media type. */
function parseBody(body: string, mediaType: string): { position: BodyPosition; fields: Field[] } | undefined {
  for (const position of BODY_POSITIONS) {
    if (position === 'form' && !/urlencoded/i.test(mediaType) && !formCodec.detect?.(body)) continue;
    const fields = getCodec(position).parse(body);
    if (fields) return { position, fields };
  }
}

/** Parses a request's query and body into a template from which the same bytes are built again. */
export function parseRequestTemplate(request: { url: string; headers?: HeaderList; body?: string }) {
  const { url, headers = [], body } = request;
  const query = /^[^?#]*\?([^#]*)/.exec(url)?.[1];
  const mediaType = headers.find(([name]) => name.toLowerCase() === 'content-type')?.[1] ?? '';
  const parsedBody = body ? parseBody(body, mediaType) : undefined;
  const observed: ObservedEncoding = {
    ...(query && { query }),
    ...(parsedBody && { body, bodyPosition: parsedBody.position, mediaType }),
  };
  const bodyInputs = parsedBody ? toInputs(parsedBody.position, parsedBody.fields) : [];
  return { inputs: [...toInputs('query', formCodec.parse(query ?? '')), ...bodyInputs], observed };
}

export const toTemplateFields = (template: RequestTemplate): TemplateField[] =>
  template.inputs.map((input) =>
    input.kind === 'file' ? { ...input, fileName: getFileName(input, template) } : input,
  );

export const serializeQuery = (fields: TemplateField[], { observed }: RequestTemplate) =>
  formCodec.serialize(
    fields.filter(({ position }) => position === 'query'),
    observed?.query,
  );

export function serializeBody(fields: TemplateField[], { graphql, observed }: RequestTemplate) {
  const position = graphql
    ? 'graphql'
    : (BODY_POSITIONS.find((candidate) => fields.some((field) => field.position === candidate)) ??
      BODY_POSITIONS.find((candidate) => candidate === observed?.bodyPosition));
  if (!position) return undefined;
  const { body = graphql && createGraphqlBody(graphql), mediaType = BODY_MEDIA_TYPES[position] } =
    observed?.bodyPosition === position ? observed : {};
  const bodyFields = fields.filter((field) => field.position === position);
  return { position, mediaType, body: getCodec(position).serialize(bodyFields, body) };
}

/**
 * Returns `template` as it is stored: `observed` is rewritten to hold only the values of `inputs`, from which secrets
 * have been removed, and keeps only what differs from the default encoding.
 */
export function compactTemplate<Template extends RequestTemplate>(
  template: Template,
): Omit<Template, 'observed'> & RequestTemplate {
  const { observed: _, ...defaultTemplate } = template;
  if (!template.observed) return defaultTemplate;
  const [fields, defaultFields] = [toTemplateFields(template), toTemplateFields(defaultTemplate)];
  const [query, defaultQuery] = [serializeQuery(fields, template), serializeQuery(defaultFields, defaultTemplate)];
  const [built, defaultBuilt] = [serializeBody(fields, template), serializeBody(defaultFields, defaultTemplate)];
  const observed: ObservedEncoding = {
    ...(query !== defaultQuery && { query }),
    ...(built && built.body !== defaultBuilt?.body && { bodyPosition: built.position, body: built.body }),
    ...(built &&
      built.mediaType !== defaultBuilt?.mediaType && { bodyPosition: built.position, mediaType: built.mediaType }),
  };
  return Object.keys(observed).length > 0 ? { ...defaultTemplate, observed } : defaultTemplate;
}
