import type { EndpointSpec } from '../../contracts/surface.ts';
import { parseEndpointPath } from '../../http/endpoint-key.ts';
import { matchTemplate } from '../../http/path-template.ts';
import { normalizeWords } from '../../policy/unsafe-actions.ts';
import { isAdminPath, isReadEndpoint } from '../analysis/access-control.ts';
import type { TargetRole } from '../client/client.ts';

/** Paths that are usually public, whatever the routes beside them require. */
export const PUBLIC_PATH_PATTERN =
  /\b(?:health\w*|ping|status|version|ready\w*|live\w*|docs|openapi|swagger|log ?(?:in|out)|sign ?(?:in|up)|register|public)\b/;

const getPathTemplate = ({ path }: EndpointSpec) => parseEndpointPath(path).pathTemplate;
const isLinkedFor = ({ recipe }: EndpointSpec, roleName: string) => Object.hasOwn(recipe.seenBy ?? {}, roleName);

/** Whether the pages of `roleName` or the public pages lead to the route of `endpoint`, with any method or selector. */
export function isOfferedToRole(endpoint: EndpointSpec, roleName: string, surface: EndpointSpec[]): boolean {
  const isSameRoute = (other: EndpointSpec) =>
    endpoint.recipe.graphql
      ? other.path === endpoint.path
      : // A template such as /{slug} matches /admin, but does not serve it.
        matchTemplate(other.path, getPathTemplate(endpoint)) &&
        isAdminPath(getPathTemplate(other)) === isAdminPath(getPathTemplate(endpoint));
  return surface.some(
    (other) =>
      other.origin === endpoint.origin &&
      (isLinkedFor(other, roleName) || isLinkedFor(other, '')) &&
      isSameRoute(other),
  );
}

/** Whether the application links `endpoint` for a privileged role, and withholds it from the pages of `roleName`. */
export const isWithheldFromRole = (
  endpoint: EndpointSpec,
  roleName: string,
  { roles, surface }: { roles: TargetRole[]; surface: EndpointSpec[] },
) =>
  roles.some(({ name, privileged }) => privileged && isLinkedFor(endpoint, name)) &&
  // A role whose pages were never crawled, such as an API token, has no links at all.
  surface.some((other) => other.origin === endpoint.origin && isLinkedFor(other, roleName)) &&
  !isOfferedToRole(endpoint, roleName, surface);

/**
 * Returns the key that `endpoint` shares with its sibling routes: the path up to an administrative segment, or else
 * the collection that the path addresses.
 */
function getRouteGroup(endpoint: EndpointSpec): string {
  const pathTemplate = getPathTemplate(endpoint);
  const segments = pathTemplate.split('/');
  const adminIndex = segments.findIndex(isAdminPath);
  if (adminIndex >= 0) return segments.slice(0, adminIndex + 1).join('/');
  if (endpoint.recipe.graphql) return isAdminPath(endpoint.path) ? `${pathTemplate}#admin` : endpoint.path;
  return pathTemplate.replace(/(?:\/\{[^/]*\})?\/?$/, '');
}

/**
 * Returns the read endpoints whose refusal of `roleName` (null if anonymous) shows that `endpoint` is not meant for it
 * either, those with the fewest inputs first. There are none if the role's pages lead to any of them, because the
 * application then grants its routes one by one.
 */
export function listSiblingEndpoints(endpoint: EndpointSpec, roleName: string | null, surface: EndpointSpec[]) {
  const routeGroup = getRouteGroup(endpoint);
  const members = surface.filter(
    (other) =>
      other.origin === endpoint.origin &&
      other.type !== 'auth-endpoint' &&
      other.type !== 'asset' &&
      getRouteGroup(other) === routeGroup &&
      !PUBLIC_PATH_PATTERN.test(normalizeWords(other.path)),
  );
  if (members.some((member) => isLinkedFor(member, roleName ?? ''))) return [];
  return members
    .filter((member) => isReadEndpoint(member) && (member.path !== endpoint.path || member.method !== endpoint.method))
    .filter(({ recipe }) => !recipe.inputs.some(({ kind }) => kind === 'anti-forgery'))
    .toSorted((a, b) => a.recipe.inputs.length - b.recipe.inputs.length);
}
