import type { EndpointSpec } from '../../contracts/surface.ts';
import { stripSelector } from '../../http/endpoint-key.ts';
import { getPathParameterNames, stripParameterNames } from '../../http/path-template.ts';
import { isCreationUnderParent } from '../../policy/classify-endpoint.ts';
import { type EndpointReference, getEndpointType, listEndpointReferences } from '../resources/item-routes.ts';

const MAX_CREATORS = 4;

const splitTemplate = (path: string) => stripParameterNames(stripSelector(path)).split('/');

/** Returns the endpoints that may create the resource which `reference` names, those nearest to `endpoint` first. */
export function findCreators(
  surface: EndpointSpec[],
  endpoint: EndpointSpec,
  reference: EndpointReference,
): EndpointSpec[] {
  const template = stripSelector(endpoint.path);
  const prefix = reference.position === 'path' ? template.slice(0, template.indexOf(`{${reference.name}}`)) : template;
  const prefixSegments = splitTemplate(prefix);
  const countShared = ({ path }: EndpointSpec) => {
    const index = splitTemplate(path).findIndex((segment, at) => segment !== prefixSegments[at]);
    return index < 0 ? splitTemplate(path).length : index;
  };
  const countParameters = ({ path }: EndpointSpec) => getPathParameterNames(path).length;
  const types = reference.position === 'path' ? [reference.type] : [reference.type, getEndpointType(endpoint)];
  return (
    surface
      .filter(
        (creator) => creator.origin === endpoint.origin && creator.method === 'POST' && creator.path !== endpoint.path,
      )
      .filter((creator) => reference.type !== '' && types.includes(getEndpointType(creator)))
      // A creator below another parent makes a resource that this endpoint cannot address.
      .filter(
        (creator) =>
          countParameters(creator) === 0 || countShared(creator) > splitTemplate(creator.path).lastIndexOf('{}'),
      )
      .filter(isCreationUnderParent)
      .sort((a, b) => countShared(b) - countShared(a) || countParameters(a) - countParameters(b))
      .slice(0, MAX_CREATORS)
  );
}

/**
 * In `/{owner}/{name}/issues` no word gives a parameter's type. For such a parameter, returns its segment index and the
 * forms that might create a resource whose URL has its name there.
 */
export function findUntypedCreators(surface: EndpointSpec[], endpoint: EndpointSpec, { name }: EndpointReference) {
  const segments = stripSelector(endpoint.path).split('/');
  const index = segments.indexOf(`{${name}}`);
  const isUntyped = index >= 2 && segments.slice(1, index).every((segment) => segment.startsWith('{'));
  const isTopLevelForm = (creator: EndpointSpec) =>
    creator.origin === endpoint.origin &&
    creator.recipe.form !== undefined &&
    listEndpointReferences(creator).length === 0 &&
    isCreationUnderParent(creator);
  return { index, creators: isUntyped ? surface.filter(isTopLevelForm) : [] };
}
