import { z } from 'zod';
import { workspaceScopedRoutes } from '../../../api/routes/index.ts';
import { accountRoutes } from '../../../contracts/rest/account.ts';
import { NONEXISTENT_ID } from '../support/fixture.ts';

const FIXTURES_PATH = 'test/api/all-routes/fixtures.ts';

export const formatRouteName = ({ method, path }) => `${method.toUpperCase()} ${path}`;

const { changePassword, ...otherAccountRoutes } = accountRoutes;

/**
 * All routes. Deletions come last, child resources before their parents, so that each route finds its resource.
 * `changePassword` is last because it revokes the session that the others use.
 */
export const ALL_ROUTES = [
  ...Object.values(otherAccountRoutes),
  ...workspaceScopedRoutes.filter(({ method }) => method !== 'delete'),
  ...workspaceScopedRoutes.filter(({ method }) => method === 'delete').reverse(),
  changePassword,
].map((route) => ({ ...route, title: formatRouteName(route) }));

const toJsonSchema = (schema) => z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });

/** Returns the field names of a body or query schema, across all variants of a union. */
export function getSchemaFieldNames(schema): string[] {
  const json = schema ? toJsonSchema(schema) : {};
  return [...new Set((json.oneOf ?? json.anyOf ?? [json]).flatMap((variant) => Object.keys(variant.properties ?? {})))];
}

function buildExample(json) {
  const firstVariant = json.oneOf?.[0] ?? json.anyOf?.[0];
  if (firstVariant) return buildExample(firstVariant);
  if ('const' in json || json.enum) return json.const ?? json.enum[0];
  if (json.type === 'object')
    return Object.fromEntries((json.required ?? []).map((name) => [name, buildExample(json.properties[name])]));
  if (json.type === 'array') return json.minItems ? [buildExample(json.items)] : [];
  if (json.type === 'boolean') return true;
  return json.type === 'string' ? 'sample' : Math.max(1, json.minimum ?? 1);
}

const SAMPLE_STRINGS = ['sample@example.com', 'https://sample.example.com/', 'a'.repeat(40), '1'];

/** The smallest value that the schema accepts: its required fields, or else any one field. */
function buildValidInput(schema, route, ids) {
  const json = toJsonSchema(schema);
  const required = buildExample(json);
  const hasFieldError = (value, field) => schema.safeParse(value).error?.issues.some(({ path }) => path[0] === field);
  for (const field of Object.keys(required).filter((name) => hasFieldError(required, name))) {
    const candidates = [ids[field.replace(/Ids?$/, 's')] ?? NONEXISTENT_ID, ...SAMPLE_STRINGS];
    required[field] = candidates
      .flatMap((text) => [text, [text]])
      .find((value) => !hasFieldError({ ...required, [field]: value }, field));
  }
  const withOptionalField = Object.entries(json.properties ?? {}).map(([field, fieldSchema]) => ({
    ...required,
    [field]: buildExample(fieldSchema),
  }));
  const accepted = [required, ...withOptionalField].find((value) => schema.safeParse(value).success);
  if (!accepted)
    throw new Error(`No valid input is known for ${formatRouteName(route)}: add a body to BODIES in ${FIXTURES_PATH}`);
  return accepted;
}

/** Builds a request that passes the route's schemas and refers to the resources in `ids`. */
export function buildValidRequest(route, { ids, bodies }) {
  const params = {};
  for (const [, resource, name] of route.path.matchAll(/([\w-]+)\/:(\w+)/g)) {
    params[name] = ids[resource];
    if (!params[name])
      throw new Error(`${formatRouteName(route)} needs one of "${resource}": add it to the ids in ${FIXTURES_PATH}`);
  }
  const body = route.upload
    ? 'a file'
    : route.body && (bodies[formatRouteName(route)] ?? buildValidInput(route.body, route, ids));
  return { params, query: route.query ? buildValidInput(route.query, route, ids) : {}, body };
}

const encodeValue = (value) =>
  encodeURIComponent((typeof value === 'string' ? value : JSON.stringify(value)).toWellFormed());

export function sendRouteRequest(api, route, { params, query, body }) {
  const path = route.path.replace(/:(\w+)/g, (_, name) => encodeValue(params[name]));
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value].flat().map((item) => `${name}=${encodeValue(item)}`),
  );
  return api.call(route.method.toUpperCase(), `${path}?${pairs.join('&')}`, body);
}

export const setRequestField = (request, part, field, value) => ({
  ...request,
  [part]: { ...request[part], [field]: value },
});
