import { transcodeForm } from '../../http/charset.ts';
import { isWordLike } from '../../http/endpoint-key.ts';
import type { HtmlForm, ParsedPage } from '../../http/html-parser.ts';
import { getPathParameterNames } from '../../http/path-template.ts';
import { classifyRequest } from '../../policy/classify-request.ts';
import type { HttpRequest } from '../client/client.ts';
import type { CrawlRequestSource, DiscoveryContext } from './context.ts';
import { createCrawlSampler } from './crawl-sampler.ts';
import { type DiscoveredEndpoint, formatDiscoveredEndpoint } from './endpoint-registry.ts';
import { type CrawlJob, computeDigest } from './frontier.ts';
import {
  buildQueryString,
  createDeclaredHeaderInputs,
  createFormRequest,
  createLinkRequest,
  isUrlWithoutIds,
} from './observed-request.ts';
import { recordObjectFromUrl } from './response-extractors.ts';
import { createResponseProcessor } from './response-processor.ts';
import { STATIC_FILE } from './script-routes.ts';

const MAX_ENDPOINTS = 20_000;
const MAX_URLS = 500_000;
const MAX_URL_LENGTH = 2000;
/**
 * Visits to pages of one template: when they differ in an id, and when they differ in a word, which more often selects
 * different content.
 */
const VISIT_LIMIT_FOR_IDS = 3;
const VISIT_LIMIT_FOR_WORDS = 10;
/** A long URL list is added in batches, so that the first pages can establish a common template for the rest. */
const LINK_BATCH_SIZE = 200;
const DOWNLOAD = /\.(pdf|zip|tgz|tar\.gz|bz2|xz|7z|rar|tar|docx?|xlsx?|pptx?|exe|dmg|msi|iso|deb|rpm|jar|apk)$/i;
const LIMIT_REACHED_REASON = `Discovery stops at ${MAX_ENDPOINTS} endpoints or ${MAX_URLS} URLs`;

/** Detects the endless paths that relative links produce on a page served at every URL. */
const hasRepeatingSegments = (path: string) => /(\/[^/]+(?:\/[^/]+)?)\1\1\//.test(path.replace(/\/\d+(?=\/)/g, ''));

export const computeVisitId = (roleName: string, url: string) =>
  computeDigest(`${roleName} ${url.replace(/#.*/s, '')}`);

export type Crawler = ReturnType<typeof createCrawler>;

/** Follows links and GET forms as each role. It sends no write. */
export function createCrawler(context: DiscoveryContext) {
  const { client, frontier, endpointRegistry, pathTemplates, gaps, send, activeRoles } = context;
  const sampler = createCrawlSampler();
  /** The endpoints that a link or a form has led to in this run. */
  const linkedEndpoints = new Set<DiscoveredEndpoint>();
  const countLinkedEndpoints = () => linkedEndpoints.size;
  const responseProcessor = createResponseProcessor(context, {
    addLink,
    addLinksForAllRoles,
    addForm,
    countLinkedEndpoints,
  });
  /** By role and URL: the source of the request, or `'linked'` once the role's own pages have linked to it. */
  const seenUrls = new Map<string, CrawlRequestSource | 'linked'>();
  /** A URL once labelled as an unsafe action keeps that label when it is found again without one. */
  const unsafeLabelsByUrl = new Map<string, string>();
  const unvisited = new Set<DiscoveredEndpoint>();

  /** Menus repeat the same labels on every page. */
  const safeLabels = new Set<string>();

  function isUnsafeLabel(label: string) {
    if (safeLabels.has(label)) return false;
    if (classifyRequest({ method: 'GET', path: '/', query: [], body: [], label }).effect !== 'read') return true;
    if (safeLabels.size < 5000) safeLabels.add(structuredClone(label));
    return false;
  }

  function checkCapacity(item: string) {
    const isFull = seenUrls.size >= MAX_URLS || endpointRegistry.endpoints.size >= MAX_ENDPOINTS;
    if (isFull) gaps.add(item, 'limit-reached', LIMIT_REACHED_REASON);
    return !isFull;
  }

  function addLink(linkUrl: string, requestSource: CrawlRequestSource, tokenPage?: string) {
    const url = URL.parse(linkUrl.replace(/#.*/s, '').replace(/;jsessionid=[^/?]*/i, ''));
    if (!url || url.username || url.href.length > MAX_URL_LENGTH || STATIC_FILE.test(url.pathname)) return;
    const { href, origin, pathname } = url;
    const { roleName, label, headers } = requestSource;
    const isUnsafe = label !== undefined && isUnsafeLabel(label);
    if (isUnsafe) unsafeLabelsByUrl.set(href, structuredClone(label));
    // A "Cancel" or "Delete" link often has the URL of an ordinary page, which other links may still lead to.
    const key = `${roleName} ${href}${isUnsafe ? ' unsafe' : ''}${headers?.length ? ' scripted' : ''}`;
    const isVisibleToRole = requestSource.reachedByRole && !requestSource.speculative;
    const previousSource = seenUrls.get(key);
    if (previousSource === 'linked' || (previousSource && !isVisibleToRole) || client.getScope(href) !== 'verified')
      return;
    if (DOWNLOAD.test(pathname) && !url.search && !pathTemplates.resolveTemplate(origin, pathname).includes('{'))
      return;
    if (hasRepeatingSegments(pathname) || !checkCapacity(`GET ${pathname}`)) return;

    const observedRequest = createLinkRequest(url, label);
    observedRequest.inputs.push(...createDeclaredHeaderInputs(headers).filter(({ kind }) => kind !== 'anti-forgery'));
    const formPage = observedRequest.inputs.some(({ kind }) => kind === 'anti-forgery') ? tokenPage : undefined;
    const endpoint = endpointRegistry.recordRequest(
      { ...observedRequest, label, formPage },
      isVisibleToRole ? roleName : undefined,
      requestSource.speculative ? 'guessed' : 'seen',
    );
    if (!requestSource.speculative) linkedEndpoints.add(endpoint);
    const storedSource = structuredClone(requestSource);
    seenUrls.set(key, isVisibleToRole ? 'linked' : storedSource);
    if (isVisibleToRole) recordObjectFromUrl(context, endpoint, pathname, roleName);
    // A pending visit stops being speculative. A visit whose outcome was `missing` is repeated.
    if (previousSource) Object.assign(previousSource, { reachedByRole: true, speculative: false });
    if (!previousSource || endpoint.outcomes.get(roleName) === 'missing') enqueueVisit(endpoint, url, storedSource);
  }

  function addLinksForAllRoles(urls: string[], offset = 0) {
    for (const linkUrl of urls.slice(offset, offset + LINK_BATCH_SIZE)) {
      for (const roleName of activeRoles)
        addLink(linkUrl, { roleName, reachedByRole: isUrlWithoutIds(linkUrl), speculative: true, isPageRoute: true });
    }
    if (offset + LINK_BATCH_SIZE >= urls.length) return;
    frontier.add({
      item: 'The rest of a sitemap',
      run: async () => addLinksForAllRoles(urls, offset + LINK_BATCH_SIZE),
    });
  }

  function addForm(form: HtmlForm, page: ParsedPage, { roleName, reachedByRole }: CrawlRequestSource) {
    if (client.getScope(form.action) !== 'verified') return;
    const observedRequest = createFormRequest(form, page);
    const { method, origin, path, inputs, presetNames, label } = observedRequest;
    // A form that only a script can submit is found by running the script.
    if ((method === 'GET' && inputs.length === 0 && !form.attributes.action) || !checkCapacity(`${method} ${path}`))
      return;
    const endpoint = endpointRegistry.recordRequest(observedRequest, reachedByRole ? roleName : undefined);
    linkedEndpoints.add(endpoint);
    const url = new URL(
      transcodeForm({ url: origin + path + buildQueryString(inputs), charset: inputs[0]?.charset }).url,
    );
    if (method !== 'GET' || form.fields.some(({ type }) => type === 'password') || seenUrls.has(`${roleName} ${url}`))
      return;
    // An example value in a field such as `id` may identify another user's object.
    const requestSource = {
      roleName,
      reachedByRole: reachedByRole && inputs.every(({ name, value }) => presetNames.includes(name) || value !== '1'),
      label,
    };
    seenUrls.set(`${roleName} ${url}`, requestSource);
    enqueueVisit(endpoint, url, requestSource);
  }

  function enqueueVisit(
    endpoint: DiscoveredEndpoint,
    { href, origin, pathname, searchParams }: URL,
    requestSource: CrawlRequestSource,
  ) {
    const inputNames = [...searchParams.keys()].filter((name) => endpoint.inputs.has(`query ${name}`));
    const hasWords = [...searchParams].some(([name, value]) => !endpoint.selectors.includes(name) && isWordLike(value));
    if (endpoint.outcomes.size === 0) unvisited.add(endpoint);

    async function run() {
      // Resolved at run time, because pages crawled since the job was queued may have changed the template.
      const template = pathTemplates.resolveTemplate(origin, pathname, inputNames.length > 0);
      const bucketKey = `${origin}${template}#${endpoint.variant} ${isUnsafeLabel(requestSource.label ?? '')}`;
      const hasWordParameter =
        hasWords || getPathParameterNames(template).some((name) => /^(slug|username)/.test(name));
      const visitLimit = hasWordParameter ? VISIT_LIMIT_FOR_WORDS : VISIT_LIMIT_FOR_IDS;
      try {
        const candidate = {
          url: href,
          roleName: requestSource.roleName,
          inputNames,
          visitLimit,
          retry: () => frontier.add(job),
        };
        if (!sampler.admit(bucketKey, candidate)) return;
        const label =
          requestSource.label ||
          (requestSource.speculative || requestSource.label === '' ? unsafeLabelsByUrl.get(href) : undefined);
        if (label && !endpoint.successfulRequest) endpoint.label = label;
        const request = { method: 'GET', url: href, label, headers: requestSource.headers } as const;
        const { foundNewEndpoints } = await visitEndpoint(endpoint, request, requestSource);
        if (foundNewEndpoints) sampler.grantBonusVisits(bucketKey, requestSource.roleName);
      } finally {
        if (!frontier.isExpired()) unvisited.delete(endpoint);
      }
    }
    const job: CrawlJob = {
      item: requestSource.speculative ? '' : formatDiscoveredEndpoint(endpoint),

      id: computeVisitId(requestSource.roleName, href),
      link: { ...requestSource, url: href, label: requestSource.label || unsafeLabelsByUrl.get(href) },
      run,
    };
    frontier.add(job);
  }

  async function visitEndpoint(endpoint: DiscoveredEndpoint, request: HttpRequest, requestSource: CrawlRequestSource) {
    const key = `${requestSource.roleName} ${request.url}`;
    if (request.method === 'GET' && !seenUrls.has(key)) seenUrls.set(key, requestSource);
    return responseProcessor.processResponse(endpoint, request, await send(request, requestSource), requestSource);
  }

  return {
    ...responseProcessor,
    addLink,
    addLinksForAllRoles,
    visitEndpoint,
    retryDeferred: sampler.retryDeferred,
    /** Whether a link to `endpoint` was found but the timeout expired before it was followed. */
    isUnvisited: (endpoint: DiscoveredEndpoint) =>
      unvisited.has(endpoint) && endpoint.outcomes.size === 0 && endpoint.source !== 'declared',
  };
}
