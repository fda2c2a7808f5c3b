import type { CreatedResource, WriteStore } from '../../contracts/resources.ts';
import type { Scope, VerifiedOrigin } from '../../contracts/scope.ts';
import { isHtmlResponse, parseHtmlPage } from '../../http/html-parser.ts';
import { flattenJson, tryParseJsonObject } from '../../lib/json.ts';
import type { RawHttpResponse } from '../../net/client.ts';
import { getCreatedType } from '../../policy/created-record.ts';
import { findPathReferences, findUrlReferences, getRouteType } from '../../policy/resource-type.ts';
import { classifyAllInterpretations } from './classification.ts';
import { createResourceRegistry, type TextResponse } from './created-resources.ts';
import { createFormRegistry } from './forms.ts';
import type { NormalizedRequest } from './normalized-request.ts';
import { findAddressedResource } from './ownership.ts';
import type { AssessedRequest } from './policy.ts';
import { findTemplate } from './scope-rules.ts';

const JSON_LIMITS = { maxDepth: 4, maxArrayLength: 10_000 };

export interface TrackedRequest extends AssessedRequest {
  /** The created resource that the request addresses. */
  owner: CreatedResource | undefined;
  /** Whether it is a DELETE of that resource itself, and not of a part or a relation of it. */
  deletesOwner: boolean;
}

const toTextResponse = (url: string, { status, body, headers }: RawHttpResponse): TextResponse => ({
  url,
  status,
  text: body.toString(),
  header: (name) => headers.find(([key]) => key === name)?.[1],
});

/** Learns from the traffic what the write policy needs: the forms, the existing resources and the run's own. */
export function createWriteTracker(store: WriteStore) {
  const forms = createFormRegistry();
  const registry = createResourceRegistry(store);

  function recordNextSteps(normalized: NormalizedRequest, response: TextResponse) {
    if (response.status !== 200 || !isHtmlResponse(response) || !/<form\b/i.test(response.text)) return;
    for (const form of parseHtmlPage(response.text, normalized.request.url).forms)
      if (forms.isNextStep(form, normalized)) forms.recordForm(form, normalized.request.url);
  }

  /** Only responses to a GET count: the response to a POST may show a form that is filled with the submitted values. */
  function recordPage({ origin, request }: NormalizedRequest, response: TextResponse) {
    const url = new URL(request.url);
    registry.recordExisting(origin, findUrlReferences(url));
    const isSnapshot = request.purpose === 'snapshot';
    if (isHtmlResponse(response)) {
      if (!isSnapshot && !/<form\b|-(post|method)\b/i.test(response.text)) return;
      const page = parseHtmlPage(response.text, request.url);
      for (const form of page.forms) forms.recordForm(form, request.url);
      if (isSnapshot)
        for (const link of page.links) registry.recordExisting(origin, findUrlReferences(new URL(link.url)));
    } else if (isSnapshot) {
      for (const [path, id] of flattenJson(tryParseJsonObject(response.text), JSON_LIMITS))
        if (/(^|\.)(_?id|uuid|pk)$/i.test(path))
          registry.recordExisting(origin, findPathReferences(`${url.pathname}/${encodeURIComponent(String(id))}`));
    }
  }

  return {
    listResources: registry.listResources,
    updateResource: registry.updateResource,

    assessRequest(normalized: NormalizedRequest, scope: Scope, isSignIn: boolean): TrackedRequest {
      const form = forms.findForm(normalized);
      const classified = classifyAllInterpretations(normalized, scope, form);
      const owner =
        classified.effect === 'read'
          ? undefined
          : findAddressedResource(normalized, {
              form,
              findResource: (reference) => registry.findResource(normalized.origin, reference),
              findTemplate: (path) => findTemplate(scope, normalized.origin, path),
            });
      const [path] = normalized.paths;
      const deletesOwner =
        normalized.request.method === 'DELETE' &&
        !!owner?.ids.includes(path.split('/').findLast(Boolean) ?? '') &&
        getRouteType(findTemplate(scope, normalized.origin, path) ?? path) === getCreatedType(owner);
      return {
        normalized,
        classified,
        isSignIn,
        owner,
        deletesOwner,
        isOwned: !!owner || registry.isRestoration(normalized),
      };
    },

    /** Calls `transmit`, and returns its response with the resource that the request created or read back. */
    async trackExchange(
      { normalized, classified: { effect }, isSignIn, owner, deletesOwner }: TrackedRequest,
      { environment }: VerifiedOrigin,
      transmit: () => Promise<RawHttpResponse | null>,
    ): Promise<{ response: RawHttpResponse | null; resource?: CreatedResource }> {
      const { request } = normalized;
      const isStaging = environment === 'staging';
      const isWrite = !isSignIn && effect !== 'read' && effect !== 'login';
      const marker = isWrite ? registry.findNewMarker(normalized) : undefined;
      const mayCreate = isWrite && !request.restores && (effect === 'create' || (marker && effect !== 'delete'));
      const pending =
        mayCreate && (await registry.beginCreation(normalized, marker ?? null, owner?.id ?? null, isStaging));

      const response = await transmit();
      if (isWrite && response && response.status < 400) store.countAcceptedWrite();
      if (isStaging && isWrite && response) recordNextSteps(normalized, toTextResponse(request.url, response));
      // Without a response the request may still have been processed, so its resource stays pending.
      if (pending && response) {
        const text = toTextResponse(request.url, response);
        return { response, resource: await registry.finishCreation(pending, normalized, text, isStaging) };
      }
      if (owner && deletesOwner && response && response.status < 300) {
        // The application may give the identifier to another record. On staging, the engine reads the removal back.
        if (isStaging) registry.releaseIdentifiers(owner);
        else await registry.updateResource({ id: owner.id, status: 'removed' });
      }
      if (!response || !isStaging || request.method !== 'GET' || response.status !== 200) return { response };
      const text = toTextResponse(request.url, response);
      const resource = request.readsBack ? await registry.recordReadBack(request.readsBack, text) : undefined;
      recordPage(normalized, text);
      return { response, resource };
    },
  };
}
