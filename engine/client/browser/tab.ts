import type { Page } from 'playwright-core';
import { type HeaderList, HttpMethod } from '../../../contracts/common.ts';
import { type HttpRequest, type HttpResponse, RequestNotSentError, type TargetClient } from '../client.ts';

const LOAD_TIMEOUT_MS = 30_000;
const IDLE_TIMEOUT_MS = 10_000;
/** Hop-by-hop headers, and those that describe an encoding which the gateway has already decoded. */
const DROPPED_HEADERS = new Set(['content-length', 'content-encoding', 'transfer-encoding', 'connection']);

const BLOCKED_RESOURCE_TYPES = ['Image', 'Media', 'Font', 'Manifest', 'Ping', 'CSPViolationReport'];
const BLANK_GIF = 'R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7';

export interface BrowserExchange {
  request: HttpRequest;
  /** Chromium's resource type: Document, Script, XHR, Fetch, Stylesheet and so on. */
  type: string;
  /** A `RequestNotSentError` when the request was denied or failed. */
  response: HttpResponse | RequestNotSentError;
}

/** A page whose every request goes through the client. */
export interface BrowserTab {
  page: Page;
  /**
   * Navigates with any method, headers and body, follows redirects, and waits until the page has loaded and the network
   * is idle. Returns the response to `request` itself. Throws `RequestNotSentError`.
   */
  navigate(request: HttpRequest): Promise<HttpResponse>;
  /** Waits until no request has been in flight for `idleMs`. */
  waitForNetworkIdle(idleMs?: number): Promise<void>;
  /** Counts `task` as a request in flight. */
  trackActivity<T>(task: Promise<T>): Promise<T>;
  /** The out-of-scope URLs to which the page or one of its frames tried to navigate. No request was sent to them. */
  blockedNavigations: string[];
  exchanges: BrowserExchange[];
}

export interface TabOptions {
  /** `type` is that of `BrowserExchange`. */
  send(request: HttpRequest, type: string): Promise<HttpResponse>;
  getScope: TargetClient['getScope'];
  /** Images are never fetched. They fail to load, unless this option replaces them with a blank GIF. */
  blankImages?: boolean;
}

/** Uses the DevTools Fetch domain, because Playwright's `route` does not intercept redirect hops. */
export async function interceptPage(page: Page, { send, getScope, blankImages }: TabOptions): Promise<BrowserTab> {
  const devtools = await page.context().newCDPSession(page);
  const blockedNavigations: string[] = [];
  const exchanges: BrowserExchange[] = [];
  let pendingNavigation:
    | { request: HttpRequest; onResponse(response: HttpResponse | RequestNotSentError): void }
    | undefined;
  let inFlightCount = 0;
  let lastActivityAt = 0;

  async function forwardRequest(request: HttpRequest, type: string): Promise<HttpResponse | RequestNotSentError> {
    try {
      if (getScope(request.url)) return await send(request, type);
      if (type === 'Document') blockedNavigations.push(request.url);
      return new RequestNotSentError('scope', `${new URL(request.url).origin} is not in scope`, false);
    } catch (error) {
      return error instanceof RequestNotSentError
        ? error
        : new RequestNotSentError('invalid', (error as Error).message, true);
    }
  }

  devtools.on('Fetch.requestPaused', async ({ requestId, request: pausedRequest, resourceType: type }) => {
    const method = HttpMethod.safeParse(pausedRequest.method).data;
    if (type === 'Image' && blankImages) {
      return void devtools
        .send('Fetch.fulfillRequest', { requestId, responseCode: 200, body: BLANK_GIF })
        .catch(() => {});
    }
    // These resources are not needed, and a failed image still fires its error handler.
    if (
      !method ||
      BLOCKED_RESOURCE_TYPES.includes(type) ||
      (type === 'Other' && /\.(ico|png|svg)(\?|$)/.test(pausedRequest.url))
    ) {
      return void devtools.send('Fetch.failRequest', { requestId, errorReason: 'Failed' }).catch(() => {});
    }
    const navigation = type === 'Document' ? pendingNavigation : undefined;
    if (navigation) pendingNavigation = undefined;
    const navigationHeaders = navigation?.request.headers ?? [];
    const headers: HeaderList = Object.entries(pausedRequest.headers)
      .map(([name, value]): [string, string] => [name.toLowerCase(), value])
      .filter(([name]) => name === 'cookie' || !navigationHeaders.some(([other]) => other.toLowerCase() === name));
    const request: HttpRequest = {
      method,
      body: pausedRequest.postData,
      ...navigation?.request,
      url: pausedRequest.url,
      headers: [...headers, ...navigationHeaders],
    };
    inFlightCount++;
    const response = await forwardRequest(request, type);
    exchanges.push({ request, type, response });
    const fulfillment =
      response instanceof RequestNotSentError
        ? devtools.send('Fetch.failRequest', { requestId, errorReason: 'Aborted' })
        : devtools.send('Fetch.fulfillRequest', {
            requestId,
            responseCode: response.status,
            responsePhrase: 'OK',
            responseHeaders: response.headers
              .filter(([name]) => !DROPPED_HEADERS.has(name))
              .map(([name, value]) => ({ name, value })),
            body: response.bytes.toString('base64'),
          });
    // The page may have navigated or closed in the meantime.
    await fulfillment.catch(() => {});
    inFlightCount--;
    lastActivityAt = Date.now();
    navigation?.onResponse(response);
  });
  // Dismissing "Leave this page?" would cancel the next navigation.
  page.on(
    'dialog',
    (dialog) => void (dialog.type() === 'beforeunload' ? dialog.accept() : dialog.dismiss()).catch(() => {}),
  );
  await devtools.send('Fetch.enable');

  async function waitForNetworkIdle(idleMs = 50) {
    const deadline = Date.now() + IDLE_TIMEOUT_MS;
    lastActivityAt = Date.now();
    while (Date.now() < deadline && !page.isClosed()) {
      await new Promise((resolve) => setTimeout(resolve, Math.min(idleMs, 25)));
      if (inFlightCount > 0 || Date.now() - lastActivityAt < idleMs) continue;
      // A busy renderer sends no requests either, so confirm that it responds and has finished loading.
      const previousExchangeCount = exchanges.length;
      await page
        .waitForFunction('document.readyState === "complete"', null, { timeout: 2000, polling: 20 })
        .catch(() => {});
      if (inFlightCount === 0 && exchanges.length === previousExchangeCount) return;
    }
  }

  async function navigate(request: HttpRequest) {
    // A change of fragment alone would load nothing.
    // The page may start a navigation of its own just then, which interrupts this one.
    const openBlankPage = () => page.goto('about:blank');
    if (page.url() !== 'about:blank') await openBlankPage().catch(openBlankPage);
    let response: HttpResponse | RequestNotSentError | undefined;
    const responseReceived = Promise.withResolvers<void>();
    pendingNavigation = {
      request,
      onResponse(result) {
        response = result;
        responseReceived.resolve();
      },
    };
    // `goto` rejects when a navigation ends out of scope or in a download, but its response is still returned.
    const failure = await page.goto(request.url, { timeout: LOAD_TIMEOUT_MS }).then(
      () => undefined,
      (error: Error) => error,
    );
    if (!pendingNavigation) await responseReceived.promise;
    pendingNavigation = undefined;
    if (!response)
      throw new RequestNotSentError('invalid', `The browser could not open ${request.url}: ${failure?.message}`, true);
    if (response instanceof RequestNotSentError) throw response;
    await waitForNetworkIdle();
    return response;
  }

  function trackActivity<T>(task: Promise<T>) {
    inFlightCount++;
    return task.finally(() => {
      inFlightCount--;
      lastActivityAt = Date.now();
    });
  }

  return { page, navigate, waitForNetworkIdle, trackActivity, blockedNavigations, exchanges };
}
