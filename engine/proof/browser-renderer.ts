import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { CDPSession } from 'playwright-core';
import type { StepExchange } from '../analysis/response-diff.ts';
import type { Browser, BrowserTab } from '../client/browser/index.ts';
import { type HttpRequest, type HttpResponse, RequestNotSentError } from '../client/client.ts';
import { PAGE_SCRIPT, XSS_HOOK_NAME } from './page-script.ts';

/** What happened when a response was rendered in the browser. */
export interface RenderResult {
  /** The origins of the documents that called the hook with this replay's nonce. */
  hookCallOrigins: string[];
  /** The out-of-scope URLs to which the top frame tried to navigate. No request was sent to them. */
  externalNavigations: string[];
  /** The DOM sinks that received the nonce. */
  sinks: { sink: string; value: string }[];
}

type RenderRequest = StepExchange & { nonce: string; targetId?: string };
export interface BrowserRenderer {
  /** Renders a response that was already fetched. Throws when the browser fails. */
  render(renderRequest: RenderRequest): Promise<RenderResult>;
  /** Clears the cached scripts and styles, which may have changed since they were fetched. */
  clearCache(): void;
}

/** Opening a tab costs far more than a navigation, so a tab is reused until it has been idle for this long. */
const IDLE_TIMEOUT_MS = 3000;
/** Well below the time after which the browser closes a page by force. */
const MAX_TAB_REUSE_MS = 60_000;
const RENDER_TIMEOUT_MS = 20_000;
const MAX_CACHED_ASSETS = 200;
/** A page has loaded when it has made no request for this long, or after `NETWORK_IDLE_TIMEOUT_MS`. */
const NETWORK_IDLE_MS = 50;
const NETWORK_IDLE_TIMEOUT_MS = 4000;
const MAX_SINKS = 100;

interface TabLease {
  role: string | null;
  tab: BrowserTab;
  devtools: CDPSession;
  expiresAt: number;
  release(): void;
}

/** The state of the render that is in progress. */
interface RenderState {
  request: RenderRequest;
  result: RenderResult;
  isServed: boolean;
  /** Counts of the page's subresource requests and their responses. */
  requestCount: number;
  responseCount: number;
  onDecided(): void;
  onCommitted(): void;
  onStopped(): void;
}

export function createBrowserRenderer(browser: Browser): BrowserRenderer {
  const runExclusively = pLimit(1);
  const assets = new Map<string, HttpResponse>();
  let lease: TabLease | undefined;
  let idleTimer: NodeJS.Timeout | undefined;
  let currentState: RenderState | undefined;

  async function interceptRequest(request: HttpRequest, send: (request: HttpRequest) => Promise<HttpResponse>) {
    if (!currentState)
      throw new RequestNotSentError('scope', 'The page made a request after its render had ended', false);
    if (!currentState.isServed && request.url === new URL(currentState.request.response.url).href) {
      currentState.isServed = true;
      return currentState.request.response;
    }
    const cached = request.method === 'GET' ? assets.get(request.url) : undefined;
    if (cached) return cached;
    const state = currentState;
    state.requestCount++;
    const response = await send(request).finally(() => state.responseCount++);
    const isAsset = request.method === 'GET' && /javascript|css/.test(response.header('content-type') ?? '');
    if (isAsset && response.bytes.length < 500_000 && assets.size < MAX_CACHED_ASSETS)
      assets.set(request.url, response);
    return response;
  }

  function releaseTab() {
    lease?.release();
    lease = undefined;
  }

  /**
   * Uses the DevTools protocol directly, because Playwright's navigation waits for a load event that a redirecting page
   * never fires.
   */
  async function attachDevtools({ page }: BrowserTab) {
    const devtools = await page.context().newCDPSession(page);
    const topFrameId = (await devtools.send('Page.getFrameTree')).frameTree.frame.id;
    // Origins come from DevTools and not from the page, whose scripts could spoof them.
    const origins = new Map<number, string>();
    devtools.on('Runtime.executionContextsCleared', () => origins.clear());
    devtools.on('Runtime.executionContextCreated', ({ context }) => origins.set(context.id, context.origin));
    devtools.on('Runtime.bindingCalled', ({ payload, executionContextId }) => {
      if (!currentState || !payload.includes(currentState.request.nonce)) return;
      const [, kind = '', value = ''] = /^(\w+) (.*)/s.exec(payload) ?? [];
      if (kind !== 'ran')
        return void (
          currentState.result.sinks.length < MAX_SINKS && currentState.result.sinks.push({ sink: kind, value })
        );
      currentState.result.hookCallOrigins.push(origins.get(executionContextId) ?? 'null');
      currentState.onDecided();
    });
    const handleNavigation = ({ frameId, url }: { frameId: string; url: string }) => {
      if (!currentState || frameId !== topFrameId || !URL.parse(url)?.hostname.includes(currentState.request.nonce))
        return;
      currentState.result.externalNavigations.push(url);
      currentState.onDecided();
    };
    // `frameScheduledNavigation` also reports a meta tag's delayed refresh.
    devtools
      .on('Page.frameScheduledNavigation', handleNavigation)
      .on('Page.frameRequestedNavigation', handleNavigation);
    devtools.on(
      'Page.frameNavigated',
      ({ frame }) => frame.id === topFrameId && currentState?.isServed && currentState.onCommitted(),
    );
    devtools.on('Page.frameStoppedLoading', ({ frameId }) => frameId === topFrameId && currentState?.onStopped());
    await Promise.all([
      devtools.send('Page.enable'),
      devtools.send('Runtime.enable'),
      devtools.send('Runtime.addBinding', { name: `${XSS_HOOK_NAME}report` }),
      devtools.send('Page.addScriptToEvaluateOnNewDocument', { source: PAGE_SCRIPT }),
    ]);
    return devtools;
  }

  async function acquireTab({ step: { role }, targetId }: RenderRequest): Promise<TabLease> {
    if (lease?.role === role && Date.now() < lease.expiresAt && !lease.tab.page.isClosed()) return lease;
    releaseTab();
    const ready = Promise.withResolvers<TabLease>();
    const holdTab = async (tab: BrowserTab) => {
      const devtools = await attachDevtools(tab);
      await new Promise<void>((resolve) =>
        ready.resolve({ role, tab, devtools, expiresAt: Date.now() + MAX_TAB_REUSE_MS, release: resolve }),
      );
    };
    browser.withPage({ role, targetId, intercept: interceptRequest }, holdTab).catch(ready.reject);
    lease = await ready.promise;
    return lease;
  }

  async function loadPage({ devtools }: TabLease, state: RenderState) {
    const { url } = state.request.step;
    // A change of fragment alone would load nothing.
    if (url.includes('#')) await devtools.send('Page.navigate', { url: 'about:blank' });
    const loaded = new Promise<void>((resolve) => {
      // Until the new document is committed, a stop event belongs to the previous one.
      state.onCommitted = () => {
        state.onStopped = resolve;
      };
    });
    // There is an error text when the response is a download or redirects out of scope.
    if (!(await devtools.send('Page.navigate', { url })).errorText) await loaded;
    // The timer runs in the page, so that CPU load on the machine does not shorten the time that the page gets.
    const expression = `${XSS_HOOK_NAME}interact(); new Promise((done) => setTimeout(done, ${NETWORK_IDLE_MS}))`;
    const deadline = Date.now() + NETWORK_IDLE_TIMEOUT_MS;
    for (let isIdle = false; !isIdle && currentState === state && Date.now() < deadline;) {
      const previousResponseCount = state.responseCount;
      // This fails if the page navigates meanwhile.
      await devtools.send('Runtime.evaluate', { expression, awaitPromise: true }).catch(() => delay(NETWORK_IDLE_MS));
      isIdle = state.requestCount === previousResponseCount;
    }
  }

  async function tryRender(renderRequest: RenderRequest): Promise<RenderResult | undefined> {
    const tabLease = await acquireTab(renderRequest);
    const decision = Promise.withResolvers<void>();
    const result: RenderResult = { hookCallOrigins: [], externalNavigations: [], sinks: [] };
    const state: RenderState = {
      request: renderRequest,
      result,
      isServed: false,
      requestCount: 0,
      responseCount: 0,
      onDecided: decision.resolve,
      onCommitted() {},
      onStopped() {},
    };
    currentState = state;
    const timeoutTimer = setTimeout(
      () => decision.reject(new Error(`the page did not finish loading within ${RENDER_TIMEOUT_MS} ms`)),
      RENDER_TIMEOUT_MS,
    );
    try {
      await Promise.race([decision.promise, loadPage(tabLease, state)]);
      return state.isServed && !tabLease.tab.page.isClosed() ? result : undefined;
    } finally {
      clearTimeout(timeoutTimer);
      currentState = undefined;
      tabLease.tab.exchanges.length = 0;
    }
  }

  async function renderResponse(renderRequest: RenderRequest): Promise<RenderResult> {
    clearTimeout(idleTimer);
    try {
      // A pending navigation of the previous page may abort this one, so it is retried in a new tab.
      const firstResult = await tryRender(renderRequest).catch(() => undefined);
      if (firstResult) return firstResult;
      releaseTab();
      const retryResult = await tryRender(renderRequest);
      if (retryResult) return retryResult;
      throw new Error('it did not load the page');
    } catch (error) {
      releaseTab();
      throw new RequestNotSentError('invalid', `The browser failed: ${(error as Error).message.split('\n')[0]}`, true);
    } finally {
      idleTimer = setTimeout(releaseTab, IDLE_TIMEOUT_MS).unref();
    }
  }

  return { render: (renderRequest) => runExclusively(renderResponse, renderRequest), clearCache: () => assets.clear() };
}
