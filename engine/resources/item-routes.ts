import type { CreatedResource } from '../../contracts/resources.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { parseEndpointPath, stripSelector } from '../../http/endpoint-key.ts';
import { getPathParameterNames, matchTemplate } from '../../http/path-template.ts';
import { hasRecordMarker } from '../../http/record-marker.ts';
import { getCreatedType } from '../../policy/created-record.ts';
import { OWNER_PARAMETER } from '../../policy/keywords.ts';
import {
  findPathReferences,
  getResourceType,
  getRouteType,
  isPrimaryIdField,
  isResourceReference,
  type Parameter,
} from '../../policy/resource-type.ts';
import { looksLikeId, normalizeWords } from '../../policy/unsafe-actions.ts';

/** An input of an endpoint that names a resource. */
export interface EndpointReference {
  position: 'path' | 'query' | 'body';
  name: string;
  type: string;
}

const listQuery = ({ recipe }: EndpointSpec): Parameter[] =>
  recipe.inputs.filter(({ position }) => position === 'query').map(({ name, value }) => [name, String(value)]);

/** The kind of resource that the endpoint is about. */
export function getEndpointType(endpoint: EndpointSpec): string {
  const { pathTemplate, selector } = parseEndpointPath(endpoint.path);
  return endpoint.recipe.graphql ? getResourceType(selector) : getRouteType(pathTemplate, listQuery(endpoint));
}

/** Returns the inputs with which the endpoint addresses resources: its path parameters, then the others. */
export function listEndpointReferences(endpoint: EndpointSpec): EndpointReference[] {
  const { inputs, form, graphql } = endpoint.recipe;
  const template = stripSelector(endpoint.path);
  const pathReferences = findPathReferences(template);
  const inPath = getPathParameterNames(template).map((name): EndpointReference => {
    const precedingType = pathReferences.find(({ id }) => id.includes(`{${name}}`))?.type ?? '';
    // In `/repos/{owner}/{repo}` only the parameter's own name gives its type.
    return { position: 'path', name, type: precedingType.includes('{') ? getResourceType(name) : precedingType };
  });
  const others = inputs
    .filter(({ position, name, value, kind }) => {
      if (position === 'path' || kind === 'anti-forgery') return false;
      if (position === 'query') return isResourceReference(name, String(value)) && looksLikeId(String(value));
      if (form)
        return (
          form.state !== 'selection' && form.references.includes(name) && !OWNER_PARAMETER.test(normalizeWords(name))
        );
      return (
        isPrimaryIdField(name) ||
        (!!graphql && /id$/i.test(name) && !/^mutation\.(create|add)/.test(parseEndpointPath(endpoint.path).selector))
      );
    })
    .map(({ position, name }): EndpointReference => {
      const type = (!isPrimaryIdField(name) && getResourceType(name)) || getEndpointType(endpoint);
      return { position: position === 'query' ? 'query' : 'body', name, type };
    });
  return [...inPath, ...others];
}

/** Of the resource's identifiers, the one that a parameter of this name and example value most likely takes. */
export function chooseIdentifier(
  { ids }: Pick<CreatedResource, 'ids'>,
  name: string,
  example: unknown,
): string | undefined {
  const expectsName = !/(id|pk|number|index)\d*$/i.test(name) && !/^\d+$/.test(String(example));
  const isPrimary = /^id$/i.test(name) && ids.filter((id) => !hasRecordMarker(id)).length > 1;
  const candidates = ids.filter((id) => hasRecordMarker(id) === expectsName);
  // The first identifier is that of the resource's URL, and a later one is its `id` field.
  return (isPrimary ? candidates.at(-1) : candidates[0]) ?? ids[0];
}

/**
 * Returns the values with which the path parameters up to `name` address the resource. The earlier ones come from the
 * resource's URL or its creating request, counted back from its identifier. `owner` fills those that neither has.
 */
export function fillPathParameters(
  endpoint: EndpointSpec,
  name: string,
  resource: Pick<CreatedResource, 'ids' | 'url' | 'request'>,
  owner: string | undefined,
): Record<string, string> | undefined {
  const example = endpoint.recipe.inputs.find((input) => input.position === 'path' && input.name === name)?.value;
  const id = chooseIdentifier(resource, name, example);
  if (id === undefined) return undefined;
  const templateSegments = stripSelector(endpoint.path).split('/');
  const index = templateSegments.findIndex((segment) => segment.includes(`{${name}}`));
  const urlSegments = resource.url ? new URL(resource.url).pathname.split('/') : [];
  const idIndex = urlSegments.findLastIndex((segment) => resource.ids.includes(segment));
  const requestSegments = new URL(resource.request.replace(/^\w+ /, '')).pathname.split('/');
  const values = { [name]: id };
  for (const [at, segment] of templateSegments.slice(0, index).entries()) {
    if (!segment.includes('{')) continue;
    const isRequestAligned = matchTemplate(
      templateSegments.slice(0, at + 1).join('/'),
      requestSegments.slice(0, at + 1).join('/'),
    );
    const value =
      (idIndex >= 0 && urlSegments[idIndex - index + at]) || (isRequestAligned && requestSegments[at]) || owner;
    if (!value) return undefined;
    Object.assign(values, matchTemplate(segment, value));
  }
  return values;
}

/**
 * Returns the endpoints that address one resource of this kind and nothing below it, each with the input values that
 * direct it at `resource`. Those nearest to the creating request come first.
 */
export function findItemRoutes(
  surface: EndpointSpec[],
  resource: Pick<CreatedResource, 'ids' | 'url' | 'request'>,
  owner: string | undefined,
): { endpoint: EndpointSpec; values: Record<string, string> }[] {
  const type = getCreatedType(resource);
  const requestUrl = new URL(resource.request.replace(/^\w+ /, ''));
  const requestSegments = (resource.url ? new URL(resource.url) : requestUrl).pathname.split('/');
  const countShared = ({ path }: EndpointSpec) =>
    path.split('/').filter((part) => requestSegments.includes(part)).length;
  return surface
    .filter((endpoint) => endpoint.origin === requestUrl.origin && getEndpointType(endpoint) === type)
    .flatMap((endpoint) => {
      const subject = listEndpointReferences(endpoint).findLast((reference) => reference.type === type);
      const hasLaterParameter = getPathParameterNames(endpoint.path).at(-1) !== subject?.name;
      if (!subject || (subject.position === 'path' ? hasLaterParameter : endpoint.path.includes('{'))) return [];
      const id = chooseIdentifier(resource, subject.name, '1');
      const values =
        subject.position === 'path'
          ? fillPathParameters(endpoint, subject.name, resource, owner)
          : id && { [subject.name]: id };
      return values ? [{ endpoint, values }] : [];
    })
    .sort((a, b) => countShared(b.endpoint) - countShared(a.endpoint));
}

/** The overrides that give the endpoint's inputs of these names these values. */
export const toOverrides = ({ recipe, path }: EndpointSpec, values: Record<string, string>) =>
  Object.entries(values).map(([name, value]) => {
    const isInPath = path.includes(`{${name}}`);
    const input = recipe.inputs.find((other) => other.name === name && (other.position === 'path') === isInPath);
    const isNumber = typeof input?.value === 'number' && /^\d{1,15}$/.test(value);
    return { input: input ?? { position: 'path' as const, name }, value: isNumber ? Number(value) : value };
  });
