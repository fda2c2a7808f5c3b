import { randomUUID } from 'node:crypto';
import type { CreatedResource, ResourceUpdate, WriteStore } from '../../contracts/resources.ts';
import { findEntryControls } from '../../http/html-entries.ts';
import { type HtmlLink, isHtmlResponse } from '../../http/html-parser.ts';
import { findRecordMarkers, hasRecordMarker } from '../../http/record-marker.ts';
import {
  findJsonRecord,
  findListedRecord,
  getCreatedType,
  isAboutMarker,
  listIdFields,
  listMarkedValues,
} from '../../policy/created-record.ts';
import { CREATE_VERB, NAME_FIELD, REMOVAL_VERB, SELF_LINK_FIELD } from '../../policy/keywords.ts';
import {
  findPathReferences,
  findUrlReferences,
  getResourceType,
  getRouteType,
  type ResourceReference,
  toParameterReference,
} from '../../policy/resource-type.ts';
import { isCsrfTokenName } from '../../policy/secret-names.ts';
import { looksLikeId, normalizeWords } from '../../policy/unsafe-actions.ts';
import type { NormalizedRequest } from './normalized-request.ts';

const MAX_SEEN_REFERENCES = 500_000;

export interface TextResponse {
  url: string;
  status: number;
  text: string;
  header(name: string): string | undefined;
}

/** What is known about a creating request while its sandbox lives. */
interface Creation {
  /** The size of `firstSeenAt` when it was sent. */
  sentAt: number;
  submittedValues: Set<string>;
  /** The URL to which its response redirected. */
  location?: string;
}

/**
 * Tracks the resources that the run created. A resource is the run's own once the application has shown it with the
 * run's marker, or has answered 201 for it, under an identifier that was absent before.
 */
export function createResourceRegistry(store: WriteStore) {
  const resources = new Map(store.resources.map((resource) => [resource.id, resource]));
  const markers = new Set(store.resources.map(({ marker }) => marker));
  const resourcesByKey = new Map<string, CreatedResource>();
  const creations = new Map<string, Creation>();
  /** For each reference that the application has shown, the number of references seen before it. */
  const firstSeenAt = new Map<string, number>();
  /** Requests that are known to create a new record each time. */
  const provenRequests = new Set<string>();
  const toOwnershipKey = (origin: string, { key }: ResourceReference) => `${origin} ${key}`;

  function indexResource(resource: CreatedResource) {
    for (const key of resource.ownershipKeys) {
      resourcesByKey.set(key, resource);
      // A database may give a deleted record's identifier to the next one.
      firstSeenAt.set(key, Number.POSITIVE_INFINITY);
    }
  }
  for (const resource of store.resources) indexResource(resource);

  function isNew(resource: CreatedResource, origin: string, reference: ResourceReference): boolean {
    const key = toOwnershipKey(origin, reference);
    if ((resourcesByKey.get(key) ?? resource) !== resource || reference.id.length > 200) return false;
    if (hasRecordMarker(reference.id)) return findRecordMarkers(reference.id).includes(resource.marker ?? '');
    const seenAt = firstSeenAt.get(key) ?? Number.POSITIVE_INFINITY;
    return seenAt >= (creations.get(resource.id)?.sentAt ?? 0);
  }

  async function claimResource(
    resource: CreatedResource,
    origin: string,
    references: ResourceReference[],
    url?: string,
  ) {
    if (references.length === 0 || !references.every((reference) => isNew(resource, origin, reference))) return;
    const keys = references.map((reference) => toOwnershipKey(origin, reference));
    resource.status = 'created';
    resource.reason = undefined;
    resource.url ??= url ?? null;
    resource.ids = [...new Set([...resource.ids, ...references.map(({ id }) => id)])];
    resource.ownershipKeys = [...new Set([...resource.ownershipKeys, ...keys])];
    indexResource(resource);
    await store.saveResource(resource);
  }

  /** The innermost identifier of a URL, unless that is an existing resource's or there is none. */
  function findOwnReferences(resource: CreatedResource, url: URL): ResourceReference[] {
    const references = findUrlReferences(url).filter(({ id }) => looksLikeId(id));
    const last = references.at(-1);
    if (!last || !isNew(resource, url.origin, last)) return [];
    // `term.php?tag_ID=5` and `comment.php?c=5` may also be addressed by the type of their route.
    const isInQuery = findPathReferences(url.pathname).at(-1)?.key !== last.key;
    return isInQuery
      ? [last, toParameterReference(['id', last.id], getRouteType(url.pathname, [...url.searchParams]))]
      : [last];
  }

  /** Claims the identifiers of `record`, which the collection at `path` returned. */
  async function claimRecord(
    resource: CreatedResource,
    path: string,
    record: Record<string, unknown>,
    response: TextResponse,
  ) {
    const { origin } = new URL(response.url);
    const type = getCreatedType(resource);
    const markedValues = resource.marker ? listMarkedValues(record, resource.marker) : [];
    const links = Object.entries(record).filter(([name]) => SELF_LINK_FIELD.test(name));
    const selfUrl = [response.header('location'), ...links.map(([, value]) => value)]
      .map((link) => (typeof link === 'string' ? URL.parse(link, response.url) : null))
      .find((url) => url?.origin === origin && findOwnReferences(resource, url).length > 0);
    const segments = path.split('/').filter(Boolean);
    if (CREATE_VERB.test(normalizeWords(segments.at(-1) ?? '')) && !getResourceType(segments.at(-1) ?? ''))
      segments.pop();
    const toReference = (id: string) =>
      resource.request.includes('#')
        ? toParameterReference(['id', id], type)
        : (findPathReferences([...segments, encodeURIComponent(id)].join('/'), [...segments, '{id}'].join('/')).at(
            -1,
          ) as ResourceReference);
    const ids = [
      ...listIdFields(record, type).map((name) => String(record[name])),
      ...markedValues.filter(([name]) => NAME_FIELD.test(name)).map(([, value]) => value),
    ].filter((id) => /^[^/]+$/.test(id) && !/^\.+$/.test(id));
    const references = [...(selfUrl ? findOwnReferences(resource, selfUrl) : []), ...ids.map(toReference)];
    await claimResource(resource, origin, references, selfUrl?.href);
  }

  /** Claims the one new resource that the links and forms of a list's entry with the marker address. */
  async function claimListEntry(resource: CreatedResource, marker: string, response: TextResponse) {
    const url = new URL(response.url);
    if (!isHtmlResponse(response)) {
      const record = findListedRecord(response.text, marker);
      return record && claimRecord(resource, url.pathname, record, response);
    }
    const type = getCreatedType(resource);
    const submittedValues = creations.get(resource.id)?.submittedValues;
    const getReferences = (link: HtmlLink) => findOwnReferences(resource, new URL(link.url));
    const isRemoval = (link: HtmlLink) => REMOVAL_VERB.test(normalizeWords(`${link.url} ${link.label}`));
    // An entry also links to other resources, such as its author and its category.
    const isAboutEntry = (link: HtmlLink) =>
      link.url.startsWith(`${url.origin}/`) &&
      getReferences(link).some(
        (reference) =>
          link.label.toLowerCase().includes(marker) ||
          ((reference.type === type || isRemoval(link)) &&
            !(submittedValues?.has(reference.id) && reference.type !== type)),
      );
    for (const controls of findEntryControls(response.text, response.url, marker, isAboutEntry)) {
      const references = controls.flatMap(getReferences);
      if (new Set(references.map(({ id }) => id)).size !== 1) continue;
      const page = controls.find((link) => !link.isForm && !link.method && !isRemoval(link));
      resource.listUrls = [...new Set([response.url, ...resource.listUrls])];
      return claimResource(resource, url.origin, references, page?.url);
    }
  }

  async function claimFromResponse(resource: CreatedResource, path: string, response: TextResponse) {
    const { marker } = resource;
    const record = findJsonRecord(response.text, getCreatedType(resource), marker) ?? {};
    const url = new URL(response.url);
    // A PUT names its new resource itself.
    if (marker && path.includes(marker) && response.status < 300)
      await claimResource(resource, url.origin, findOwnReferences(resource, url), url.href);
    else if (response.status === 201 || (marker && listMarkedValues(record, marker).length > 0))
      await claimRecord(resource, path, record, response);
    else if (marker && response.text.includes(marker)) await claimListEntry(resource, marker, response);
  }

  async function discardResource(resource: CreatedResource) {
    forgetResource(resource);
    await store.discardResource(resource.id);
  }

  function releaseIdentifiers(resource: CreatedResource) {
    for (const key of resource.ownershipKeys) if (resourcesByKey.get(key) === resource) resourcesByKey.delete(key);
  }

  function forgetResource(resource: CreatedResource) {
    releaseIdentifiers(resource);
    resources.delete(resource.id);
    creations.delete(resource.id);
  }

  return {
    releaseIdentifiers,
    listResources: () => [...resources.values()],

    findResource: (origin: string, reference: ResourceReference) =>
      resourcesByKey.get(toOwnershipKey(origin, reference)),

    /** Returns the marker in the request that no earlier request has carried. */
    findNewMarker: ({ fields, paths }: NormalizedRequest) =>
      [['path', paths[0]] as const, ...fields]
        .filter(([name]) => !isCsrfTokenName(name))
        .flatMap(([, value]) => findRecordMarkers(value))
        .find((marker) => !markers.has(marker)),

    /** Records references to resources that exist, so that none of them can later pass for a created one. */
    recordExisting(origin: string, references: ResourceReference[]) {
      for (const reference of references)
        if (firstSeenAt.size < MAX_SEEN_REFERENCES)
          firstSeenAt.getOrInsert(toOwnershipKey(origin, reference), firstSeenAt.size);
    },

    /** Whether the request repeats the creating request of a pending resource, in order to undo it. */
    isRestoration({ request, origin, paths }: NormalizedRequest): boolean {
      const resource = resources.get(request.restores ?? '');
      return resource?.request.replace(/[?#].*/s, '') === `${request.method} ${origin}${paths[0]}`;
    },

    /** Starts to track a creating request. With `isDurable` it is stored before it is sent, so no crash can hide it. */
    async beginCreation(
      normalized: NormalizedRequest,
      marker: string | null,
      parentId: string | null,
      isDurable: boolean,
    ) {
      const { request, origin, paths, query, graphql } = normalized;
      const operation = graphql?.mutates ? `#${graphql.operations[0]}` : '';
      const resource: CreatedResource = {
        id: randomUUID(),
        request: `${request.method} ${origin}${paths[0]}${query && !operation ? `?${query}` : ''}${operation}`,
        role: request.role,
        status: 'pending',
        marker,
        url: null,
        ids: [],
        ownershipKeys: [],
        parentId,
        listUrls: request.listUrls ?? [],
      };
      resources.set(resource.id, resource);
      markers.add(marker);
      const submittedValues = new Set(normalized.fields.map(([, value]) => value));
      creations.set(resource.id, { sentAt: firstSeenAt.size, submittedValues });
      if (isDurable) await store.saveResource(resource);
      return resource;
    },

    /** Returns the resource, unless the response shows that nothing was created. */
    async finishCreation(
      resource: CreatedResource,
      normalized: NormalizedRequest,
      response: TextResponse,
      isDurable: boolean,
    ) {
      const creation = creations.get(resource.id);
      if (response.status < 400 && creation) {
        creation.location = URL.parse(response.header('location') ?? '', response.url)?.href;
        await claimFromResponse(resource, normalized.paths[0], response);
      }
      // A request may fail with a 5xx after it has stored its record.
      const isRejected = response.status >= 400 && response.status < 500;
      if (resource.status === 'created' || (isDurable && !isRejected)) return resource;
      if (isDurable) await discardResource(resource);
      else forgetResource(resource);
      return undefined;
    },

    /** Claims the URL for the resource if `response` shows that resource. Returns the resource either way. */
    async recordReadBack(resourceId: string, response: TextResponse) {
      const resource = resources.get(resourceId);
      if (!resource || response.status !== 200) return resource;
      const url = new URL(response.url);
      const references = findOwnReferences(resource, url);
      const [reference] = references;
      if (!reference && resource.marker && response.text.toLowerCase().includes(resource.marker))
        await claimListEntry(resource, resource.marker, response);
      if (!reference) return resource;
      const creation = creations.get(resource.id);
      const { marker, request } = resource;
      const type = getCreatedType(resource);
      // A number in a list's query, as in `?e=1`, is no identifier if the marker's entry links to another one.
      const isInQuery = references.length > 1;
      if (marker && isInQuery && resource.status === 'pending' && !isAboutMarker(response, type, marker)) {
        await claimListEntry(resource, marker, response);
        if (resource.ids.length > 0 && !resource.ids.includes(reference.id)) return resource;
      }
      // A page of another resource, such as the category that the request named, may list the new record.
      const showsMarker =
        marker !== null &&
        response.text.toLowerCase().includes(marker) &&
        (hasRecordMarker(reference.id) ||
          isAboutMarker(response, type, marker) ||
          (references.some((candidate) => candidate.type === type) &&
            creation?.submittedValues.has(reference.id) === false));
      const proofKey = `${request} ${reference.type}`;
      // A probe may have replaced the only text field, and with it the marker.
      const isNamedByProvenRequest = !marker && creation?.location === url.href && provenRequests.has(proofKey);
      if (showsMarker || isNamedByProvenRequest) await claimResource(resource, url.origin, references, url.href);
      if (showsMarker && resource.status === 'created') provenRequests.add(proofKey);
      return resource;
    },

    async updateResource({ id, status, reason }: ResourceUpdate) {
      const resource = resources.get(id);
      if (!resource) return;
      if (status === 'discarded') return discardResource(resource);
      Object.assign(resource, { status, reason });
      if (status === 'removed') forgetResource(resource);
      await store.saveResource(resource);
    },
  };
}

export type CreatedResourceRegistry = ReturnType<typeof createResourceRegistry>;
