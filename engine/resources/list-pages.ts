import type { EndpointSpec } from '../../contracts/surface.ts';
import { classifyEndpoint } from '../../policy/classify-endpoint.ts';
import { CREATE_VERB, PAGE_PARAMETER } from '../../policy/keywords.ts';
import { getResourceType, getRouteType } from '../../policy/resource-type.ts';
import { normalizeWords } from '../../policy/unsafe-actions.ts';
import { buildRequestStep } from '../analysis/request-builder.ts';
import { getEndpointType, listEndpointReferences } from './item-routes.ts';

const MAX_RELATED_LISTS = 2;

/** Returns the pages that may list what a request to `url` creates: its collection, related lists and its form page. */
export function findListUrls(url: URL, formUrl: string | undefined, surface: EndpointSpec[]): string[] {
  const isCreateVerb = (segment: string) => CREATE_VERB.test(normalizeWords(segment)) && !getResourceType(segment);
  const collectionPath = url.pathname.replace(/\/([^/]+)(\/?)$/, (all, last, slash) =>
    isCreateVerb(last) ? slash : all,
  );
  const type = getRouteType(url.pathname, [...url.searchParams]);
  const isList = (endpoint: EndpointSpec) =>
    endpoint.method === 'GET' &&
    endpoint.origin === url.origin &&
    getEndpointType(endpoint) === type &&
    !CREATE_VERB.test(normalizeWords(endpoint.path.split(/[/#]/).findLast(Boolean) ?? '').replace(/\bpost\b/, '')) &&
    listEndpointReferences(endpoint).length === 0 &&
    classifyEndpoint(endpoint).effect === 'read';
  const countShared = ({ path }: EndpointSpec) =>
    path.split('/').filter((part) => url.pathname.split('/').includes(part)).length;
  const relatedUrls = (type ? surface.filter(isList) : [])
    .sort((a, b) => countShared(b) - countShared(a) || a.path.length - b.path.length)
    .slice(0, MAX_RELATED_LISTS)
    .map((endpoint) => {
      // A search or a filter could hide the new record.
      const inputs = endpoint.recipe.inputs.filter(({ name, kind }) => kind === 'fixed' || PAGE_PARAMETER.test(name));
      const isSelector = inputs.filter(({ position, value }) => position === 'query' && !/^\d+$/.test(String(value)));
      return buildRequestStep({ ...endpoint, recipe: { inputs: isSelector } }, 'list', null, []).url;
    });
  // A handler such as `save.php` may act on a GET too, so only a path without a script's name is read unasked.
  const collectionUrls = /\.\w+$/.test(collectionPath) ? [] : [url.origin + (collectionPath || '/')];
  return [...new Set([...collectionUrls, ...relatedUrls, ...(formUrl ? [formUrl] : [])])];
}
