import {
  type HtmlForm,
  isHtmlResponse,
  MAX_HTML_NESTING,
  type ParsedPage,
  parseHtmlPage,
} from '../../http/html-parser.ts';
import { tryParseJsonObject } from '../../lib/json.ts';
import { listJsonLeaves } from '../analysis/json-paths.ts';
import { isOutage } from '../analysis/waf.ts';
import { loadSchema, looksLikeSchema } from '../analysis/well-known.ts';
import { stripQueryAndFragment } from '../auth/attempt.ts';
import { getRedirectUrl } from '../auth/sign-in-detection.ts';
import type { HttpRequest, HttpResponse } from '../client/client.ts';
import type { CrawlRequestSource, DiscoveryContext } from './context.ts';
import {
  addInputs,
  type DiscoveredEndpoint,
  formatDiscoveredEndpoint,
  type ResponseOutcome,
  recordOutcome,
} from './endpoint-registry.ts';
import { createIntrospector } from './graphql-introspection.ts';
import { getRenderingMode } from './page-layout.ts';
import { createPageRenderer } from './page-renderer.ts';
import { extractRequests, type ParsedResponse } from './request-extractors.ts';
import { createResponseClassifier } from './response-classifier.ts';
import { extractCookieInputs, extractSiteFileLinks, recordJsonObjects } from './response-extractors.ts';
import { createScriptProcessor } from './script-routes.ts';

const GRAPHQL_FAILURE = /"errors"\s*:\s*\[|"data"\s*:\s*(null|\{\s*"\w+"\s*:\s*null)/;

interface CrawlerCallbacks {
  /** `tokenPage` is the page from which a fresh CSRF token for the link can be fetched. */
  addLink(url: string, requestSource: CrawlRequestSource, tokenPage?: string): void;
  addLinksForAllRoles(urls: string[]): void;
  countLinkedEndpoints(): number;
  addForm(form: HtmlForm, page: ParsedPage, requestSource: CrawlRequestSource): void;
}

/** Processes a response of any content type, and passes the URLs in it to `crawler`. */
export function createResponseProcessor(context: DiscoveryContext, crawler: CrawlerCallbacks) {
  const { client, endpointRegistry, pathTemplates, gaps } = context;
  const classifyResponse = createResponseClassifier(context);
  const enqueueIntrospection = createIntrospector(context);
  const processScripts = createScriptProcessor(context, { addLink: crawler.addLink, enqueueIntrospection });
  const renderer = createPageRenderer(context, { ...crawler, processPage, processResponse, enqueueIntrospection });
  const importedSchemaUrls = new Set<string>();
  const acceptedPaths = new Map<DiscoveredEndpoint, Set<string>>();

  /** Records the response's outcome on `endpoint`, without extracting links or values. */
  async function recordResponse(
    endpoint: DiscoveredEndpoint,
    request: HttpRequest,
    response: HttpResponse,
    requestSource: CrawlRequestSource,
  ): Promise<ResponseOutcome> {
    let outcome = await classifyResponse(response, requestSource);
    if (endpoint.graphql && outcome === 'ok' && GRAPHQL_FAILURE.test(response.text)) outcome = 'failed';
    // A directory URL that only redirects to itself with a trailing slash is not a separate endpoint.
    if (getRedirectUrl(response) === `${request.url}/`) outcome = 'missing';
    recordOutcome(endpoint, requestSource.roleName, outcome);
    if (outcome === 'ok') acceptedPaths.getOrInsert(endpoint, new Set()).add(new URL(request.url).pathname);
    if ((outcome === 'ok' || outcome === 'redirected') && !endpoint.successfulRequest) {
      endpoint.successfulRequest = request;
      if (endpoint.source !== 'declared') endpoint.label = request.label;
      endpoint.examplePath = new URL(request.url).pathname;
    }
    return outcome;
  }

  async function processResponse(
    endpoint: DiscoveredEndpoint,
    request: HttpRequest,
    response: HttpResponse,
    requestSource: CrawlRequestSource,
  ) {
    const target = getRedirectUrl(response);
    const page =
      isHtmlResponse(response) && !target ? parseHtmlPage(response.text, request.url, response.charset) : undefined;
    // A single-page app returns the same HTML shell for all of its routes.
    const isShell = page !== undefined && getRenderingMode(page) === 'shell';
    const outcome = await recordResponse(
      endpoint,
      request,
      response,
      isShell && requestSource.isPageRoute ? { ...requestSource, speculative: false } : requestSource,
    );
    const { origin, pathname, search } = new URL(request.url);
    const { roleName, reachedByRole, speculative } = requestSource;
    const previousEndpointCount = endpointRegistry.endpoints.size;
    if (target && (outcome !== 'missing' || target === `${request.url}/`))
      crawler.addLink(target, { roleName, reachedByRole, speculative });
    if (target && pathname === '/' && !client.getScope(target) && !client.isAuthenticationRequired(response)) {
      const { origins, startUrls } = context.setup;
      const isOnlyEntryPoint =
        origin === origins[0]?.origin && startUrls.every((url) => URL.parse(url)?.pathname === '/');
      gaps.add(
        formatDiscoveredEndpoint(endpoint),
        isOnlyEntryPoint ? 'origin-required' : 'out-of-scope',
        `It leads to ${new URL(target).origin}, which is not verified`,
      );
    }
    if (outcome === 'missing' && speculative) return { outcome, foundNewEndpoints: false };
    if (response.status === 429 || isOutage(response)) {
      gaps.add(
        formatDiscoveredEndpoint(endpoint),
        response.status === 429 ? 'rate-limited' : 'application-unavailable',
        `The application returned ${response.status}, so this page's links are unknown`,
      );
    }
    if (response.truncated && (page || /json|xml|yaml/.test(response.header('content-type') ?? '')))
      gaps.add(
        formatDiscoveredEndpoint(endpoint),
        'response-truncated',
        'The links at the end of the response were not read',
      );
    if (page && outcome === 'ok') pathTemplates.recordPageTitle(origin, pathname, page.heading);
    if (page) processPage(page, requestSource);
    if (outcome !== 'ok')
      return { outcome, foundNewEndpoints: endpointRegistry.endpoints.size > previousEndpointCount };

    addInputs(endpoint, extractCookieInputs(response, client));
    const json = page ? undefined : tryParseJsonObject(response.text);
    addRequests({ response, json }, requestSource);
    if (page) {
      endpointRegistry.tokenSources.recordPage(response, page);
      if (!search) pathTemplates.recordPageStructure(origin, pathname, isShell ? undefined : page.structureHash);
      if (!endpoint.template.includes('{')) endpoint.description ||= structuredClone(page.heading.slice(0, 120));
      renderer.addPage(page, requestSource, endpoint.variant);
    } else if (looksLikeSchema(response)) await addSchema(response);
    else if (json) {
      endpoint.type ??= 'api-endpoint';
      const keys = new Set(
        listJsonLeaves(json).map(([path]) => path.split('.').slice(0, 2).join().replace(/\d+/g, '')),
      );
      const isList = Array.isArray(json) || Object.values(json).some((value) => Array.isArray(value) && keys.size < 5);
      if (!search && !isList) pathTemplates.recordPageStructure(origin, pathname, [...keys].sort().join(' '));
      recordJsonObjects(context, endpoint, pathname, json, requestSource);
    } else crawler.addLinksForAllRoles(extractSiteFileLinks(response));
    return { outcome, foundNewEndpoints: endpointRegistry.endpoints.size > previousEndpointCount };
  }

  function addRequests(parsed: ParsedResponse, { roleName, reachedByRole }: CrawlRequestSource) {
    for (const request of extractRequests(parsed)) {
      if ('url' in request) {
        const { url, ...details } = request;
        crawler.addLink(url, { roleName, reachedByRole, ...details }, parsed.page?.url);
      } else if (parsed.page) crawler.addForm(request.form, parsed.page, { roleName, reachedByRole });
    }
  }

  function processPage(page: ParsedPage, { roleName, reachedByRole }: CrawlRequestSource) {
    if (page.isTruncated)
      gaps.add(
        stripQueryAndFragment(page.url),
        'limit-reached',
        `Its elements are nested over ${MAX_HTML_NESTING} deep`,
      );
    if (page.hasUnreadControls)
      gaps.add(stripQueryAndFragment(page.url), 'limit-reached', 'It declares too many requests in attributes');
    addRequests({ page }, { roleName, reachedByRole });
    processScripts(page, { roleName, reachedByRole });
  }

  async function addSchema(response: HttpResponse) {
    const { origin, pathname, search } = new URL(response.url);
    if (importedSchemaUrls.has(origin + pathname + search)) return;
    importedSchemaUrls.add(origin + pathname + search);
    try {
      const { endpoints, skipped } = await loadSchema(response.bytes, origin);
      for (const endpoint of endpoints) endpointRegistry.declare(endpoint);
      for (const { item, reason } of skipped) gaps.add(item, 'schema-operation-skipped', reason);
    } catch (error) {
      gaps.add(origin + pathname, 'schema-unreadable', (error as Error).message);
    }
  }

  const listAcceptedPaths = (endpoint: DiscoveredEndpoint) => acceptedPaths.get(endpoint) ?? [];

  return { listAcceptedPaths, processResponse, recordResponse, enqueueIntrospection, addSchema, renderer };
}
