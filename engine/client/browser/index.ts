import pLimit from 'p-limit';
import type { Browser as Chromium } from 'playwright-core';
import type { HeaderList } from '../../../contracts/common.ts';
import type { BrowserState, HttpRequest, HttpResponse, TargetClient } from '../client.ts';
import { parseCookieHeaders } from '../cookie-headers.ts';
import { launchChromium } from './chromium.ts';
import { type BrowserTab, interceptPage, type TabOptions } from './tab.ts';

export type { BrowserExchange, BrowserTab } from './tab.ts';

export const MAX_CONCURRENT_PAGES = 3;
/** A script that never yields must not hold a page's slot for the rest of the run. */
const PAGE_LIFETIME_MS = 120_000;

export interface PageOptions extends Pick<TabOptions, 'blankImages'> {
  role: string | null;
  targetId?: string;
  /** Intercepts each request of the page, to deny it or supply a response. `send` forwards it to the client. */
  intercept?(
    request: HttpRequest,
    send: (request: HttpRequest) => Promise<HttpResponse>,
    type: string,
  ): Promise<HttpResponse>;
}

export interface Browser {
  /** Runs `callback` on a new page that has the role's session, and closes the page afterwards. */
  withPage<T>(options: PageOptions, callback: (tab: BrowserTab) => Promise<T>): Promise<T>;
  /**
   * The same with a profile that has only `state`, and whose requests go to `send`. It bypasses the page limit, because
   * other pages may be waiting for this sign-in.
   */
  withSignInPage<T>(
    send: (request: HttpRequest) => Promise<HttpResponse>,
    callback: (tab: BrowserTab) => Promise<T>,
    state?: BrowserState,
  ): Promise<T>;
  close(): Promise<void>;
}

/** Chromium, started on first use. */
export function createBrowser(
  client: Pick<TargetClient, 'send' | 'getScope' | 'getBrowserState' | 'getSessionHeaders'>,
): Browser {
  const limit = pLimit(MAX_CONCURRENT_PAGES);
  let chromiumPromise: Promise<Chromium> | undefined;

  function getChromium() {
    chromiumPromise ??= launchChromium().then((started) =>
      started.once('disconnected', () => {
        chromiumPromise = undefined;
      }),
    );
    return chromiumPromise;
  }

  async function runInNewContext<T>(
    state: BrowserState,
    options: Omit<TabOptions, 'getScope'>,
    callback: (tab: BrowserTab) => Promise<T>,
  ) {
    const context = await (await getChromium()).newContext({ serviceWorkers: 'block', acceptDownloads: false });
    const watchdog = setTimeout(() => void context.close().catch(() => {}), PAGE_LIFETIME_MS);
    try {
      // Added separately, so that one cookie that Chromium rejects does not drop the others.
      await Promise.allSettled(state.cookies.map((cookie) => context.addCookies([cookie])));
      if (Object.keys(state.storage).length > 0) await context.addInitScript(buildStorageScript(state.storage));
      return await callback(await interceptPage(await context.newPage(), { ...options, getScope: client.getScope }));
    } finally {
      clearTimeout(watchdog);
      await context.close().catch(() => {});
    }
  }

  return {
    withPage: ({ role, targetId, intercept, blankImages }, callback) =>
      limit(async () => {
        const state = await client.getBrowserState(role);
        const send = async (request: HttpRequest) => {
          const session = role === null ? [] : await client.getSessionHeaders(role, request.url);
          const headers = removeSessionHeaders(request.headers ?? [], state, session);
          return client.send({ ...request, headers }, { role, targetId, purpose: 'browser' });
        };
        return runInNewContext(
          state,
          { send: intercept ? (request, type) => intercept(request, send, type) : send, blankImages },
          callback,
        );
      }),
    withSignInPage: (send, callback, state = { cookies: [], storage: {} }) =>
      runInNewContext(state, { send, blankImages: true }, callback),
    close: async () => (await chromiumPromise?.catch(() => undefined))?.close(),
  };
}

/** Removes the page's copy of the session, which may be stale. The client adds the current one. */
function removeSessionHeaders(headers: HeaderList, state: BrowserState, session: HeaderList): HeaderList {
  const cookie = parseCookieHeaders(headers)
    .filter(([name, value]) => !state.cookies.some((stored) => stored.name === name && stored.value === value))
    .map((pair) => pair.join('='))
    .join('; ');
  const otherHeaders = headers.filter(
    ([name]) => name.toLowerCase() !== 'cookie' && !session.some(([sessionName]) => sessionName === name),
  );
  return cookie ? [...otherHeaders, ['cookie', cookie]] : otherHeaders;
}

const buildStorageScript = (storage: BrowserState['storage']) => `{
  const saved = ${JSON.stringify(storage)}[location.origin];
  for (const [area, items] of saved ? [[localStorage, saved.local], [sessionStorage, saved.session]] : [])
    for (const [key, value] of Object.entries(items)) if (area.getItem(key) === null) area.setItem(key, value);
}`;
