import type { EngineSetup, HostApi } from '../../contracts/engine.ts';
import type { CreatedResource } from '../../contracts/resources.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { findValidationMessages } from '../../http/html-entries.ts';
import { findRecordMarkers } from '../../http/record-marker.ts';
import { tryParseJsonObject } from '../../lib/json.ts';
import { isCreationUnderParent } from '../../policy/classify-endpoint.ts';
import { findEndpointForStep } from '../analysis/access-control.ts';
import { listJsonLeaves } from '../analysis/json-paths.ts';
import { getRedirectUrl } from '../auth/sign-in-detection.ts';
import { type HttpRequest, type HttpResponse, RequestNotSentError, type SendOptions } from '../client/client.ts';
import { createResourceCleaner } from './cleaner.ts';
import { fetchPage, parseResponsePage, type ResourceContext } from './context.ts';
import { findListUrls } from './list-pages.ts';
import { locateResource } from './locate.ts';
import { checkFirstWrite, showsStoredFields } from './overwrite-check.ts';

/** The records that one endpoint may leave behind before its testing stops. */
const MAX_UNREMOVABLE_RECORDS = 25;
/** An endpoint whose first writes left no trace is taken to store nothing. */
const MAX_CHECKED_WRITES = 3;

const describeOutcome = (response: HttpResponse) =>
  `${response.status} ${getRedirectUrl(response) ?? response.text.slice(0, 500)}`.replace(/\d+/g, (digits, index) =>
    index === 0 ? digits : '',
  );

function listBodyValues({ body = '' }: HttpRequest): string[] {
  const json = tryParseJsonObject(body);
  return json ? listJsonLeaves(json).map(([, value]) => String(value)) : [...new URLSearchParams(body).values()];
}

const isFormRedisplayed = (response: HttpResponse, marker: string | null) =>
  marker !== null &&
  !!parseResponsePage(response)?.forms.some(({ fields }) =>
    fields.some(({ type, value }) => type !== 'select' && value.includes(marker)),
  );

/** A validation error shows the form again, with the submitted values and a message. */
const isRejected = (response: HttpResponse, marker: string | null) =>
  isFormRedisplayed(response, marker) && findValidationMessages(response.text).length > 0;

/** What is known about one creating request of one role. */
interface Creator {
  listUrls: string[];
  /** The lists and the form page before the first write. Emptied once that write has been checked. */
  snapshots: HttpResponse[];
  checkedCount: number;
  knownLinks: Set<string>;
  /** Whether one of its records has been identified, and whether that took no marker. */
  identifiedBy?: 'marker' | 'response';
  /** How the application answered when it stored a record that had to be looked up. */
  successSignature?: string;
  stopReason?: string;
}

interface TrackerDependencies extends ResourceContext {
  host: Pick<HostApi, 'updateResource' | 'modification' | 'endpoints'>;
  setup: EngineSetup;
}

/**
 * Wraps the client so that, on staging, each record that a request creates is identified and later removed, and the
 * first write of each endpoint is checked for changes to existing data.
 */
export function createResourceTracker({ host, setup, ...context }: TrackerDependencies) {
  const { client, getSurface } = context;
  const cleaner = createResourceCleaner(context, host);
  const creators = new Map<string, Promise<Creator>>();
  const usedMarkers = new Set<string>();
  const lastPageByTarget = new Map<string | undefined, string>();
  const getEnvironment = (url: string) =>
    setup.origins.find(({ origin }) => URL.parse(url)?.origin === origin)?.environment ?? 'production';

  async function openCreator(request: HttpRequest, endpoint: EndpointSpec | undefined, options: SendOptions) {
    const formPage = endpoint?.recipe.formPage && new URL(endpoint.recipe.formPage, endpoint.origin).href;
    // The stored form page of a nested route belongs to an existing parent.
    const formUrl = formPage && endpoint?.path.includes('{') ? lastPageByTarget.get(options.targetId) : formPage;
    const url = new URL(request.url);
    const listUrls = endpoint?.recipe.graphql ? [] : findListUrls(url, formUrl, getSurface());
    const snapshotOptions = { ...options, purpose: 'snapshot', speculative: true } as const;
    const pages = await Array.fromAsync(listUrls, (listUrl) => fetchPage(client, listUrl, snapshotOptions));
    const snapshots = pages.filter(
      (page): page is HttpResponse => page?.status === 200 && !client.isAuthenticationRequired(page),
    );
    const creator: Creator = {
      listUrls: [...new Set(snapshots.map((page) => page.url))],
      snapshots,
      checkedCount: 0,
      knownLinks: new Set(snapshots.flatMap((page) => parseResponsePage(page)?.links.map((link) => link.url) ?? [])),
    };
    if (snapshots.some((page) => page.url === url.origin + url.pathname && showsStoredFields(page, request)))
      creator.stopReason = 'A GET of its URL shows stored values of the same fields, so it is an update';
    return creator;
  }

  async function identifyResource(
    creator: Creator,
    key: string,
    request: HttpRequest,
    pending: CreatedResource,
    response: HttpResponse,
    options: SendOptions,
  ) {
    if (pending.status === 'created') {
      creator.identifiedBy = response.status === 201 ? 'response' : 'marker';
      return { resource: pending, isStored: true };
    }
    const isChecked = creator.snapshots.length === 0 && creator.checkedCount > 0;
    const storesNothing = isChecked && !creator.identifiedBy && !cleaner.hasUnidentified(key);
    if (isChecked && (isFormRedisplayed(response, pending.marker) || (storesNothing && response.status !== 201)))
      return { resource: pending, isStored: false };

    const { resource, isListed, listUrl } = await locateResource(context, pending, options, {
      values: listBodyValues(request),
      response,
      knownLinks: creator.knownLinks,
    });
    const location = getRedirectUrl(response);
    if (resource.status === 'created') {
      creator.identifiedBy = resource.url === location ? 'response' : 'marker';
      creator.successSignature = describeOutcome(response);
      if (resource.url) creator.knownLinks.add(resource.url);
      if (listUrl) creator.listUrls = [...new Set([listUrl, ...creator.listUrls])];
    }
    // A list may show neither the marker nor a link, as when a probe replaced the one field that it displays.
    const isAssumed = creator.identifiedBy
      ? describeOutcome(response) === creator.successSignature
      : cleaner.hasUnidentified(key) && response.status < 400;
    return { resource, isStored: resource.status === 'created' || isListed || isAssumed || response.status === 201 };
  }

  async function sendCreation(request: HttpRequest, options: SendOptions, newMarkers: string[]) {
    const endpoint = findEndpointForStep({ name: 'write', role: options.role, headers: [], ...request }, getSurface());
    const key = `${options.role} ${request.method} ${request.url.replace(/\?.*/s, '').replace(newMarkers[0] ?? '', '')} ${endpoint?.path}`;
    const hasNewMarker = newMarkers.length > 0;
    // Without a marker, a request is a creation only if it is a probe of one.
    if (!hasNewMarker && !creators.has(key) && !(endpoint?.recipe.form && isCreationUnderParent(endpoint)))
      return client.send(request, options);
    const creator = await creators.getOrInsertComputed(key, () => openCreator(request, endpoint, options));
    if (creator.stopReason) throw new RequestNotSentError('write-policy', creator.stopReason, false);
    if (!hasNewMarker && creator.identifiedBy === 'marker')
      throw new RequestNotSentError(
        'unmarked',
        'A probe would replace the only text that identifies the new record',
        false,
      );
    if (cleaner.countUnremovable(key) >= MAX_UNREMOVABLE_RECORDS)
      throw new RequestNotSentError(
        'write-policy',
        `Assay found no way to remove the records that it creates here, and stopped at ${MAX_UNREMOVABLE_RECORDS}`,
        false,
      );

    const response = await client.send(request, { ...options, listUrls: creator.listUrls });
    if (!response.resource) return response;
    if (response.resource.status === 'pending' && isRejected(response, response.resource.marker)) {
      await host.updateResource({ id: response.resource.id, status: 'discarded' });
      return { ...response, resource: undefined };
    }
    const { resource, isStored } = await identifyResource(creator, key, request, response.resource, response, options);
    if ((isStored || response.status < 400) && resource.marker) {
      const firstWrite = {
        request,
        resourceId: resource.id,
        marker: resource.marker,
        isLocated: resource.status === 'created',
      };
      const modification = await checkFirstWrite(client, creator.snapshots, firstWrite, options);
      // A request that was silently rejected shows nothing, so the next one is checked too.
      if (++creator.checkedCount >= MAX_CHECKED_WRITES || isStored) creator.snapshots = [];
      if (modification) {
        creator.stopReason = 'Its first write changed existing data, so it is an update';
        await host.modification(modification);
        await host.updateResource({ id: resource.id, status: 'discarded' });
        if (endpoint) await host.endpoints([{ ...endpoint, recipe: { ...endpoint.recipe, overwrites: true } }]);
        throw new RequestNotSentError('write-policy', creator.stopReason, false);
      }
    }
    if (isStored) await cleaner.addResource(resource, key, options);
    else await host.updateResource({ id: resource.id, status: 'discarded' });
    return { ...response, resource: isStored ? resource : undefined };
  }

  async function send(request: HttpRequest, options: SendOptions): Promise<HttpResponse> {
    if (getEnvironment(request.url) !== 'staging') return client.send(request, options);
    if (request.method === 'GET') lastPageByTarget.set(options.targetId, request.url);
    if (request.method !== 'POST' && request.method !== 'PUT') return client.send(request, options);
    const newMarkers = findRecordMarkers(`${request.url} ${request.body}`).filter((marker) => !usedMarkers.has(marker));
    for (const marker of newMarkers) usedMarkers.add(marker);
    return sendCreation(request, options, newMarkers);
  }

  return { client: { ...client, send }, getEnvironment, allowedActions: setup.allowedActions ?? [], cleaner };
}

export type ResourceTracker = ReturnType<typeof createResourceTracker>;
