import { type ParsedPage, parseHtmlPage } from '../../http/html-parser.ts';
import type { BrowserExchange, BrowserTab } from '../client/browser/index.ts';
import { type HttpRequest, type HttpResponse, RequestNotSentError } from '../client/client.ts';
import { isReadOnlyPost, recordBrowserRequest } from './browser-requests.ts';
import type { CrawlRequestSource, DiscoveryContext } from './context.ts';

import type { DiscoveredEndpoint } from './endpoint-registry.ts';

import { type ControlState, installInstrumentation } from './page-instrumentation.ts';
import { clickPageControls, takeSnapshots } from './page-interaction.ts';
import type { RenderResult, View } from './render-planner.ts';
import { STATIC_FILE } from './script-routes.ts';

const NETWORK_IDLE_MS = 200;
/** After this many layouts on which a control revealed nothing, it counts as part of the menu that all pages share. */
const MAX_UNPRODUCTIVE_CLICKS = 2;
const FRAGMENT_ROUTE = /#!?\/./;

const isScriptCall = ({ type }: BrowserExchange) => type === 'XHR' || type === 'Fetch';

export interface CrawlerCallbacks {
  addLink(url: string, requestSource: CrawlRequestSource): void;
  countLinkedEndpoints(): number;
  processPage(page: ParsedPage, requestSource: CrawlRequestSource): void;
  processResponse(
    endpoint: DiscoveredEndpoint,
    request: HttpRequest,
    response: HttpResponse,
    requestSource: CrawlRequestSource,
  ): Promise<unknown>;
  enqueueIntrospection(url: string, isReferenced: boolean): void;
}

/** Opens a view, operates its controls and records its requests. `isIdle`: it loaded, and led to no request. */
type ExploreView = (view: View) => Promise<RenderResult & { isIdle: boolean }>;

/** Returns a function that opens a tab as a role, in which its callback explores views one after another. */
export function createViewExplorer(
  { browser, client, frontier, endpointRegistry, gaps, webSockets }: DiscoveryContext,
  crawler: CrawlerCallbacks,
  addRoute: (url: string, view: View) => void,
) {
  const responseCache = new Map<string, Promise<HttpResponse>>();
  const clickedControls = new Set<string>();
  const unproductiveClickCounts = new Map<string, number>();
  /** The endpoints that a page has called. */
  const calledEndpoints = new Set<DiscoveredEndpoint>();
  /**
   * Forms already parsed from markup, which unlike a submission shows which fields are CSRF tokens and which page
   * supplies them.
   */
  const parsedForms = new Set<string>();
  const processedResponses = new WeakSet<HttpResponse>();

  /** Read requests are sent once and then served from `responseCache`. Write requests are recorded and never sent. */
  function createInterceptor({ roleName }: CrawlRequestSource, blocksNavigation: () => boolean) {
    return (request: HttpRequest, send: (request: HttpRequest) => Promise<HttpResponse>, type: string) => {
      if (frontier.isExpired()) throw new RequestNotSentError('budget', 'The time for discovery is up', false);
      // The page stays open for its other controls, and the crawler follows the URL without a browser.
      if (type === 'Document' && blocksNavigation())
        throw new RequestNotSentError('scope', 'The crawler follows it', false);
      if (client.getScope(request.url) === 'support' || request.method === 'OPTIONS') return send(request);
      if (request.method !== 'GET' && !isReadOnlyPost(request))
        throw new RequestNotSentError('write-policy', 'Discovery only reads', false);
      const isShared = /\.(m?js|css)(\?|$)/.test(request.url);
      const key = JSON.stringify([isShared || roleName, request.url, request.body]);
      const response = responseCache.get(key) ?? send(request);
      if (responseCache.size < 1000 && !/refresh|token/i.test(request.url)) responseCache.set(key, response);
      return response;
    };
  }

  /** Returns how many endpoints `addRequests` was the first to link to. */
  function countNewLinks(addRequests: () => void) {
    const previousCount = crawler.countLinkedEndpoints();
    addRequests();
    return crawler.countLinkedEndpoints() - previousCount;
  }

  /** Passes the links and forms of each changed frame to the crawler. */
  async function processSnapshots(tab: BrowserTab, view: View) {
    const pages = (await takeSnapshots(tab))
      .filter(({ url }) => client.getScope(url) === 'verified')
      .map(({ html, url }) => parseHtmlPage(html, url));
    let newCount = 0;
    for (const page of pages) {
      // A form without an action is submitted by a script; that request is observed when its button is clicked.
      const forms = page.forms.filter(({ attributes }) => attributes.action);
      for (const { method, action } of view.renderingMode === 'shell' ? forms : page.forms)
        parsedForms.add(`${method} ${action}`);
      newCount += countNewLinks(() => crawler.processPage({ ...page, code: [], forms }, view.requestSource));
      for (const url of [page.url, ...page.links.map((link) => link.url)])
        if (FRAGMENT_ROUTE.test(url) && client.getScope(url) === 'verified') addRoute(url, view);
    }
    return { newCount, text: pages[0]?.text };
  }

  function recordBlockedRequests({ exchanges }: BrowserTab, { renderingMode }: View, isBroken: boolean) {
    // The links and forms of a server-rendered page are known without its scripts.
    const scopeGapCode = isBroken && renderingMode !== 'enhanced' ? 'origin-required' : 'out-of-scope';
    for (const { request, type, response } of exchanges) {
      if (!(response instanceof RequestNotSentError) || (type === 'Script' && !isBroken)) continue;
      const { origin, pathname } = new URL(request.url);
      if (type === 'Script' && response.code === 'scope') {
        gaps.add(origin + pathname, scopeGapCode, 'A page needs this script, and its origin is not in supportOrigins');
      } else if (response.code === 'scope' && (type === 'XHR' || type === 'Fetch')) {
        gaps.add(origin, scopeGapCode, 'A page calls this origin, which is not verified');
      } else if (response.incomplete && type !== 'Stylesheet')
        gaps.add(`${request.method} ${pathname}`, response.gapCode, response.message);
    }
  }

  /** Records the calls and navigations of a page. Returns the number of endpoints that no page had revealed before. */
  async function processExchanges(
    exchanges: BrowserExchange[],
    requestSource: CrawlRequestSource,
    control?: ControlState,
  ) {
    let newCount = 0;
    for (const { request, type, response } of exchanges) {
      if (request.method === 'GET' && type !== 'Script' && !(response instanceof RequestNotSentError))
        endpointRegistry.tokenSources.recordBrowserResponse(response);
      if (type === 'Document' && request.method === 'GET')
        newCount += countNewLinks(() => crawler.addLink(request.url, requestSource));
      const isNewForm = request.method !== 'GET' && !parsedForms.has(`${request.method} ${request.url}`);
      const isCall = type === 'XHR' || type === 'Fetch' || (type === 'Document' && isNewForm);
      if (!isCall || request.method === 'OPTIONS' || client.getScope(request.url) !== 'verified') continue;

      const url = new URL(request.url);
      if (STATIC_FILE.test(url.pathname)) continue;
      const endpoint = await recordBrowserRequest({ endpointRegistry, client }, request, requestSource);
      if (endpoint && calledEndpoints.size < calledEndpoints.add(endpoint).size) newCount++;
      if (endpoint && request.method === 'POST' && !endpoint.graphql && control?.isFormPrefilled)
        endpoint.form ??= { state: 'prefilled', references: [] };
      if (endpoint?.graphql) crawler.enqueueIntrospection(url.origin + url.pathname, true);
      if (!endpoint || response instanceof RequestNotSentError || processedResponses.has(response)) continue;
      processedResponses.add(response);
      await crawler.processResponse(
        endpoint,
        { ...request, headers: request.headers?.filter(([name]) => name === 'content-type') },
        response,
        requestSource,
      );
    }
    return newCount;
  }

  async function exploreView(tab: BrowserTab, view: View): ReturnType<ExploreView> {
    const { url, requestSource, renderingMode, layoutId } = view;
    let hasReferenceError = false;
    tab.page.removeAllListeners('pageerror').on('pageerror', ({ name }) => {
      hasReferenceError ||= name === 'ReferenceError';
    });
    await tab.navigate({ method: 'GET', url });
    await tab.waitForNetworkIdle(NETWORK_IDLE_MS);

    // Swagger UI has a route for each operation, and none of them adds anything to the schema that it loaded.
    await tab.page.locator('.swagger-ui:has(.information-container, .opblock)').evaluateAll((elements) => {
      for (const element of elements) element.remove();
    });
    const pageUrl = tab.page.url();
    let { newCount, text } = await processSnapshots(tab, view);
    recordBlockedRequests(tab, view, hasReferenceError || (renderingMode === 'shell' && text === view.text));
    const calls = tab.exchanges.filter(isScriptCall);
    const hasFailure = tab.exchanges.some(({ response }) =>
      response instanceof RequestNotSentError ? response.incomplete : response.status >= 429,
    );
    newCount += await processExchanges(tab.exchanges.splice(0), requestSource);
    // Another page of a server-rendered layout gives its controls other data.
    const clickScope = `${requestSource.roleName} ${layoutId} ${renderingMode === 'shell' ? '' : view.getRoute()}`;
    await clickPageControls(tab, {
      isAdmissible: (signature) =>
        !frontier.isExpired() &&
        (renderingMode === 'shell' || (unproductiveClickCounts.get(signature) ?? 0) < MAX_UNPRODUCTIVE_CLICKS) &&
        !clickedControls.has(`${clickScope} ${signature}`),
      async afterClick(control, signature, hasRevealedControls) {
        clickedControls.add(`${clickScope} ${signature}`);
        // A typed example value may identify another user's object.
        const hasTypedInput = control.isInForm || control.isField;
        const reachedByRole = requestSource.reachedByRole && !hasTypedInput;
        const exchanges = tab.exchanges.splice(0);
        calls.push(...exchanges.filter(isScriptCall));
        let clickCount = await processExchanges(
          exchanges,
          { ...requestSource, label: control.label, reachedByRole },
          control,
        );
        if (!hasTypedInput) clickCount += (await processSnapshots(tab, view)).newCount;
        if (clickCount === 0 && exchanges.length === 0 && !hasRevealedControls)
          unproductiveClickCounts.set(signature, (unproductiveClickCounts.get(signature) ?? 0) + 1);
        newCount += clickCount;
        const currentUrl = tab.page.url();
        if (currentUrl !== pageUrl && client.getScope(currentUrl) === 'verified') addRoute(currentUrl, view);
      },
    });
    const isIdle =
      newCount === 0 && calls.length === 0 && !hasReferenceError && !hasFailure && !webSockets.hasOpenedSocket(pageUrl);
    const hasDeniedCall = calls.some(
      ({ response }) =>
        !(response instanceof RequestNotSentError) &&
        (response.status === 403 || client.isAuthenticationRequired(response)),
    );
    return { newEndpointCount: newCount, hasDeniedCall, isIdle };
  }

  return (requestSource: View['requestSource'], callback: (explore: ExploreView) => Promise<void>) => {
    let blocksNavigation = false;
    const intercept = createInterceptor(requestSource, () => blocksNavigation);
    return browser.withPage({ role: requestSource.roleName || null, intercept, blankImages: true }, async (tab) => {
      await tab.page.addInitScript(installInstrumentation);
      await tab.page.emulateMedia({ reducedMotion: 'reduce' });
      await webSockets.interceptSockets(tab, requestSource);
      await callback((view) => {
        const navigate: BrowserTab['navigate'] = async (request) => {
          blocksNavigation = false;
          const response = await tab.navigate(request);
          // A single-page app may renew its session in a frame.
          blocksNavigation = view.renderingMode !== 'shell';
          return response;
        };
        return exploreView({ ...tab, navigate }, view);
      });
    });
  };
}
