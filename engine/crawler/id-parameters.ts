import { getPathParameterNames } from '../../http/path-template.ts';
import type { CrawlRoleName, DiscoveredEndpoint } from './endpoint-registry.ts';
import {
  inferResourceType,
  normalizeFieldName,
  type ObservedObject,
  type ObservedObjectStore,
  type ValueSource,
} from './object-store.ts';
import { getParameterResourceType } from './response-extractors.ts';

const OBJECT_ID_PARAMETER = /(^|[._-])(id|uuid|slug|sku)$|[a-z](Id|ID|Uuid|Slug)$|^(owner|user_?name)$/;
const GENERIC_NAME = /^(id|uuid|slug|name)\d*$/i;

/** An input whose value must identify an existing object. */
export interface IdParameter {
  name: string;
  resourceType: string;
  inPath: boolean;
  /** It names a resource that contains the endpoint's primary object. */
  isParent?: boolean;
}

/** The parameter that identifies the endpoint's primary object comes first. */
export function getIdParameters({ template, variant, graphql, inputs, method }: DiscoveredEndpoint): IdParameter[] {
  const resourceType = inferResourceType(graphql ? variant.replace(/^\w+\./, '') : template) ?? '';
  // In `/commits/{sha}.{format}`, the second parameter selects a representation.
  const path = template.replace(/(?<=\})\.\{[^}]*\}/g, '');
  const parentPath = path.replace(/(\/[^/]*\{[^/]*)+[^{]*$/, '');
  const idInputs = [...inputs.values()].filter(
    ({ name, kind, position, optional }) =>
      !kind &&
      position !== 'cookie' &&
      position !== 'header' &&
      OBJECT_ID_PARAMETER.test(name) &&
      // A write that names a real account could change it.
      (!/^(owner|user_?name)$/.test(name) || (method === 'GET' && !optional)),
  );
  return [
    ...getPathParameterNames(path)
      .reverse()
      .map((name) => ({
        name,
        resourceType: getParameterResourceType(template, name),
        inPath: true,
        isParent: parentPath.includes(`{${name}}`),
      })),
    ...idInputs.map(({ name }) => ({
      name,
      resourceType: /^id$/i.test(name.split('.').at(-1) ?? '') ? resourceType : '',
      inPath: false,
    })),
  ];
}

/** Returns values for the id parameters from each of the role's objects in `valueSource`, its own objects first. */
export function listParameterValues(
  objectStore: ObservedObjectStore,
  [firstParameter, ...otherParameters]: IdParameter[],
  roleName: CrawlRoleName,
  valueSource: ValueSource,
  /** Parents that are known to exist, for an object that does not name its own. */
  defaultParents: Record<string, string> = {},
): { values: Record<string, string>; owner?: CrawlRoleName }[] {
  function findRelatedValue(object: ObservedObject, parameter: IdParameter) {
    const { name, resourceType, isParent, inPath } = parameter;
    const ownValue = GENERIC_NAME.test(name) ? undefined : object.fields.get(normalizeFieldName(name));
    const sameNameValue = GENERIC_NAME.test(name) ? undefined : object.context.get(`{${name}}`);
    const relatedValue =
      (inPath && !isParent ? (ownValue ?? sameNameValue) : (sameNameValue ?? ownValue)) ??
      object.context.get(resourceType) ??
      object.fields.get(`${resourceType}id`) ??
      (isParent ? defaultParents[name] : undefined);
    if (relatedValue !== undefined) return relatedValue;
    const [source] = objectStore.findValueSources(name, resourceType);
    return source && objectStore.getObjects(roleName, source)[0]?.fields.get(source.field);
  }

  const objects = objectStore.getObjects(roleName, valueSource);
  // An object from a list below its parents belongs to them. For any other, the parents are a guess.
  const parents = otherParameters.filter(({ isParent }) => isParent);
  const [nestedObjects = objects] = [
    objects.filter(({ context }) => parents.every(({ name }) => context.has(`{${name}}`))),
    objects.filter(({ context }) => parents.every(({ resourceType }) => context.has(resourceType))),
  ].filter((candidates) => candidates.length > 0);
  return nestedObjects.map((object) => {
    const values = { [firstParameter?.name ?? '']: String(object.fields.get(valueSource.field)) };
    for (const parameter of otherParameters) {
      const value = findRelatedValue(object, parameter);
      if (value !== undefined) values[parameter.name] = String(value);
    }
    return { values, owner: object.owner };
  });
}
