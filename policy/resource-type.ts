import { unescape as percentDecode } from 'node:querystring';
import pluralize from 'pluralize';
import { hasRecordMarker } from '../http/record-marker.ts';
import { memoize } from '../lib/memoize.ts';
import {
  CURRENT_USER_WORD,
  NON_REFERENCE_PARAMETER,
  NON_RESOURCE_WORD,
  PAGE_PARAMETER,
  REFERENCE_PARAMETER,
} from './keywords.ts';
import { isCsrfTokenName } from './secret-names.ts';
import { looksLikeId, normalizeWords } from './unsafe-actions.ts';

export type Parameter = [name: string, value: string];

/** A part of a request that names one resource. */
export interface ResourceReference {
  /** Equal for two references to the same resource: `/api/notes/5`, `note.php?id=5` and `noteId=5` give `note 5`. */
  key: string;
  id: string;
  /** The kind of resource, or empty if the request does not say. */
  type: string;
}

/** The kind of resource that a segment, parameter or operation is about: `add_note.php` and `createNotes` give `note`. */
export const getResourceType = memoize((name: string): string => {
  const words = normalizeWords(name.slice(-200).replace(/\.(php|aspx?|jspx?|html?|json|cgi|do)$/i, '')).split(' ');
  const noun = words.findLast((word) => word !== '' && !NON_RESOURCE_WORD.test(word));
  return noun ? pluralize.singular(noun) : '';
});

const splitPath = (path: string) =>
  path
    .split('/')
    .filter(Boolean)
    .map((segment) => percentDecode(segment));

/** The kind of resource that a route is about: that of its page selector, or else of its last named segment. */
export function getRouteType(path: string, query: Parameter[] = []): string {
  const names = [
    ...splitPath(path).filter((segment) => !looksLikeId(segment)),
    ...query.filter(([name]) => PAGE_PARAMETER.test(name)).map(([, value]) => value),
  ];
  return names.map(getResourceType).findLast(Boolean) ?? '';
}

/** A name that holds a record marker is unique, so it needs no type. */
const buildKey = (scope: string[], id: string) =>
  hasRecordMarker(id) ? id.toLowerCase() : [...scope, id].filter(Boolean).join(' ');

/**
 * Returns the identifiers in `path`, outermost first. The key of each holds what precedes it, so that issue 1 of one
 * repository is not issue 1 of another. `template` tells which other segments are parameters.
 */
export function findPathReferences(path: string, template = ''): ResourceReference[] {
  const templateSegments = template.split('/').filter(Boolean);
  const references: ResourceReference[] = [];
  let scope: string[] = [];
  for (const [index, segment] of splitPath(path).entries()) {
    const id = segment.replace(/\.(json|xml|html?)$/, '');
    if (looksLikeId(id) || templateSegments[index]?.includes('{')) {
      references.push({ key: buildKey(scope, id), id, type: scope.at(-1) ?? '' });
      scope = hasRecordMarker(id) ? [id.toLowerCase()] : [...scope, id];
    } else {
      const type = getResourceType(segment);
      // `/my/notes` and `/user/notes` hold the same records as `/notes`.
      if (type) scope = [...scope.filter((part, at) => at < scope.length - 1 || !CURRENT_USER_WORD.test(part)), type];
    }
  }
  return references;
}

/** Whether a parameter that the page chose names an existing resource. `0` and `-1` stand for none. */
export function isResourceReference(name: string, value: string): boolean {
  const words = normalizeWords(name.slice(-200));
  if (/^(0|-1)?$/.test(value) || isCsrfTokenName(name) || NON_REFERENCE_PARAMETER.test(words)) return false;
  if (REFERENCE_PARAMETER.test(words)) return true;
  return looksLikeId(value) && /^\d{1,12}$|-/.test(value) && !/token|nonce|session/.test(words);
}

/**
 * Whether a parameter that is encoded inside a query value counts for the classification. Such values often preserve a
 * list's sorting and filters, so a number is a reference there only under the name of one.
 */
export const isSignificantNestedParameter = ([name, value]: Parameter): boolean =>
  !isResourceReference(name, value) || REFERENCE_PARAMETER.test(normalizeWords(name.slice(-200)));

/** Whether a body field is the identifier of the resource that the request is about: `id`, `note.id`, `input.uuid`. */
export const isPrimaryIdField = (name: string): boolean => /^(\w+\.)?(_?ids?(\.\d+)?|uuid|pk)$/i.test(name);

/** `routeType` is the type of a parameter whose name gives none, such as `id`. */
export function toParameterReference([name, id]: Parameter, routeType: string): ResourceReference {
  const type = (!isPrimaryIdField(name) && getResourceType(name)) || routeType;
  return { key: buildKey([type], id), id, type };
}

/** Returns the resources that a URL names, in its path and then in its query. */
export function findUrlReferences({ pathname, searchParams }: URL, template?: string): ResourceReference[] {
  const query = [...searchParams];
  const routeType = getRouteType(pathname, query);
  return [
    ...findPathReferences(pathname, template),
    ...query
      .filter(([name, value]) => isResourceReference(name, value))
      .map((parameter) => toParameterReference(parameter, routeType)),
  ];
}
