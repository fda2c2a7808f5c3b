import type { CreatedResource } from '../../contracts/resources.ts';
import { hasRecordMarker } from '../../http/record-marker.ts';
import { classifyEndpoint } from '../../policy/classify-endpoint.ts';
import { findJsonRecord, getCreatedType, listIdFields } from '../../policy/created-record.ts';
import { findUrlReferences } from '../../policy/resource-type.ts';
import { buildRequestStep } from '../analysis/request-builder.ts';
import { getRedirectUrl } from '../auth/sign-in-detection.ts';
import type { HttpResponse, SendOptions } from '../client/client.ts';
import { fetchPage, parseResponsePage, type ResourceContext } from './context.ts';
import { findItemRoutes, toOverrides } from './item-routes.ts';

const MAX_ITEM_ROUTES = 2;
const MAX_NEW_LINKS = 3;
const MAX_NAMES = 2;

export interface LocateResult {
  resource: CreatedResource;
  /** Whether a page showed the marker, which proves that something was stored. */
  isListed: boolean;
  /** The list on which the resource was identified. */
  listUrl?: string;
}

/** The URLs at which the known GET routes would show a resource with these identifiers. */
export function listItemUrls({ client, getSurface }: ResourceContext, resource: CreatedResource, ids = resource.ids) {
  const username = client.roles.find(({ name }) => name === resource.role)?.username;
  return findItemRoutes(getSurface(), { ...resource, ids }, username)
    .filter(({ endpoint }) => endpoint.method === 'GET' && classifyEndpoint(endpoint).effect === 'read')
    .slice(0, MAX_ITEM_ROUTES)
    .map(({ endpoint, values }) => buildRequestStep(endpoint, 'item', null, toOverrides(endpoint, values)).url);
}

/**
 * Reads the pages that may show a pending resource until the gateway has identified it. `sent` has the values and the
 * response of the creating request, and the links that the lists had before it.
 */
export async function locateResource(
  context: ResourceContext,
  pending: CreatedResource,
  options: SendOptions,
  sent?: { values: string[]; response: HttpResponse; knownLinks: Set<string> },
): Promise<LocateResult> {
  const { marker } = pending;
  const { response, knownLinks } = sent ?? {};
  const type = getCreatedType(pending);
  const result: LocateResult = { resource: pending, isListed: false };
  const visitedUrls = new Set<string>();

  async function readBack(url: string, isList = false) {
    if (visitedUrls.has(url) || result.resource.status === 'created') return undefined;
    visitedUrls.add(url);
    const page = await fetchPage(context.client, url, { ...options, speculative: true, readsBack: pending.id });
    result.resource = page?.resource ?? result.resource;
    // A page may only repeat a marker that its own URL holds.
    if (isList && marker && page?.status === 200 && !page.url.includes(marker))
      result.isListed ||= page.text.toLowerCase().includes(marker);
    return page;
  }

  const record = findJsonRecord(response?.text ?? '', type, marker) ?? {};
  const ids = listIdFields(record, type).map((name) => String(record[name]));
  const location = response && getRedirectUrl(response);
  const pages = [location ? await readBack(location, true) : undefined];
  for (const url of listItemUrls(context, pending, ids)) await readBack(url);
  for (const url of pending.listUrls) {
    const page = await readBack(url, true);
    if (page && result.resource.status === 'created') result.listUrl = url;
    pages.push(page);
  }
  if (result.resource.status === 'created') return result;

  // A list shows no marker if a probe replaced the field that it displays, so its new links are opened.
  const isNewItem = (url: string) =>
    knownLinks?.has(url) === false && findUrlReferences(new URL(url)).at(-1)?.type === type;
  const newLinks = pages.flatMap((page) => parseResponsePage(page)?.links ?? []).filter(({ url }) => isNewItem(url));
  for (const { url } of newLinks.slice(0, MAX_NEW_LINKS)) await readBack(url);
  // A record may be addressed by its name.
  const names = marker ? [...(sent?.values ?? []).filter((value) => value.includes(marker)), marker] : [];
  for (const name of [...new Set(names)].slice(0, MAX_NAMES))
    for (const url of listItemUrls(context, pending, [name])) if (hasRecordMarker(url)) await readBack(url);
  return result;
}
