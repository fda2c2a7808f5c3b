import type { WebSocketRoute } from 'playwright-core';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { MAX_PRECEDING_MESSAGES, parseMessage } from '../../http/websocket.ts';
import { describeMessage } from '../../policy/websocket-message.ts';
import type { BrowserTab } from '../client/browser/index.ts';
import { RequestNotSentError } from '../client/client.ts';
import type { CrawlRequestSource, DiscoveryContext } from './context.ts';
import { buildExchangeHeaders, buildSocketEndpoint, type ObservedSocket } from './websocket-endpoints.ts';
import { createSocketTokens } from './websocket-tokens.ts';

const MAX_ENDPOINTS = 300;
/** Per page, because a page may reconnect or send without end. */
const MAX_EXCHANGES = 40;
const MAX_MESSAGE_LENGTH = 20_000;
const MAX_VALUES_PER_ROLE = 5;
const TOKEN_PROBLEM = "needs a token that is neither the role's bearer token nor in the response to a GET";

const formatGapItem = (route: WebSocketRoute) => `WebSocket ${route.url().replace(/\?.*/s, '')}`;

export interface WebSocketRecorder {
  /** Call it before the tab navigates. */
  interceptSockets(tab: BrowserTab, requestSource: CrawlRequestSource): Promise<void>;
  /** Notes that a script of the page can open a socket. */
  expectSocket(pageUrl: string): void;
  hasOpenedSocket(pageUrl: string): boolean;
  /** Records a gap for each socket that no role could open, and returns the endpoints. */
  finish(): EndpointSpec[];
}

/**
 * Records the sockets that pages open, and their messages, as endpoints. A page's socket is emulated: each read is one
 * exchange through the gateway, and any other message is recorded and never sent.
 */
export function createWebSocketRecorder({
  client,
  gaps,
  frontier,
}: Pick<DiscoveryContext, 'client' | 'gaps' | 'frontier'>): WebSocketRecorder {
  const endpoints = new Map<string, EndpointSpec>();
  /** Why a socket could not be opened, by gap item. An entry is null once some role has opened it. */
  const failures = new Map<string, string | null>();

  /** The paths of the pages whose scripts can open a socket, and of those that did. */
  const pagePaths = { expected: new Set<string>(), observed: new Set<string>() };

  function recordEndpoint(spec: EndpointSpec, { roleName, reachedByRole }: CrawlRequestSource) {
    const key = `${spec.origin}${spec.path}`;
    if (!endpoints.has(key) && endpoints.size >= MAX_ENDPOINTS)
      return gaps.add('WebSocket messages', 'limit-reached', `Only the first ${MAX_ENDPOINTS} kinds are recorded`);
    const { recipe } = endpoints.getOrInsert(key, spec);
    // Only a role's template has the token and the messages that authenticate.
    if (roleName !== '' && Object.keys(recipe.seenBy ?? {}).every((name) => name === ''))
      Object.assign(recipe, spec.recipe);
    for (const input of spec.recipe.inputs)
      if (input.position === 'json' && !recipe.inputs.some(({ name }) => name === input.name))
        recipe.inputs.push(input);
    const values = Object.fromEntries(
      spec.recipe.inputs.flatMap(({ name, value, kind }) =>
        !kind && (typeof value === 'string' || typeof value === 'number') ? [[name, String(value)]] : [],
      ),
    );
    const seenValues = recipe.seenBy?.[roleName] ?? [];
    if (reachedByRole && seenValues.length < MAX_VALUES_PER_ROLE)
      recipe.seenBy = { ...recipe.seenBy, [roleName]: [...seenValues, values] };
  }

  async function openSocket(route: WebSocketRoute, tab: BrowserTab, requestSource: CrawlRequestSource) {
    const { roleName } = requestSource;
    const pageUrl = tab.page.url();
    const pageSocketUrl = route.url().replace(/^ws/, 'http');
    const item = formatGapItem(route);
    pagePaths.observed.add(new URL(pageUrl).pathname);
    function recordFailure(cause: string): undefined {
      if (!failures.has(item)) failures.set(item, cause);
      void route.close({ code: 1008 }).catch(() => {});
    }
    if (client.getScope(pageSocketUrl) !== 'verified') return recordFailure('Its origin is not verified');

    const role = roleName || null;
    const tokens = await createSocketTokens(client, role, pageSocketUrl);
    // The explorer empties `tab.exchanges` as it goes.
    const earlierExchanges = [...tab.exchanges];
    const removeTokens = (text: string, fields: [string, string][]) =>
      tokens.removeTokens(text, fields, [...tab.exchanges, ...earlierExchanges]);
    const { pathname, searchParams } = new URL(pageSocketUrl);
    const listUnnamed = (values: string[]) => values.map((value): [string, string] => ['', value]);
    const url = removeTokens(pageSocketUrl, [...searchParams, ...listUnnamed(pathname.split('/'))]);
    const protocols = removeTokens(route.protocols().join(', '), listUnnamed(route.protocols()));
    if (url === undefined || protocols === undefined) return recordFailure(`Its handshake ${TOKEN_PROBLEM}`);
    const socket: ObservedSocket = {
      url: new URL(url),
      protocols,
      pageOrigin: new URL(pageUrl).origin,
      precedingMessages: [],
    };
    const recordExchange = (message?: string) =>
      recordEndpoint(buildSocketEndpoint(socket, tokens.listPrerequisites(), message), requestSource);

    /** Passes the replies to the page. */
    async function exchange(message?: string) {
      if (frontier.isExpired()) return new Error('The time for discovery is up');
      const headers = buildExchangeHeaders(socket, message);
      if (message !== undefined) headers.push(['content-type', 'application/json']);
      const body = message === undefined ? undefined : JSON.stringify(parseMessage(message).payload);
      const request = { method: body ? 'POST' : 'GET', url: socket.url.href, headers, body } as const;
      const response = await tokens
        .insertTokens(request)
        .then((filled) => client.send(filled, { role, purpose: 'discover', speculative: true }))
        .catch((error) => {
          if (error instanceof RequestNotSentError) return error;
          throw error;
        });
      if (!(response instanceof Error)) for (const reply of response.messages ?? []) route.send(reply);
      return response;
    }

    const handshake = await exchange();
    if (handshake instanceof Error) return recordFailure(handshake.message);
    if (handshake.status >= 300) return recordFailure(`Its handshake was refused (${handshake.status})`);
    failures.set(item, null);
    recordExchange();

    let isAuthenticationLost = false;
    return async function handleMessage(data: string | Buffer) {
      const recordGap = (cause: string) => gaps.add(item, 'websocket-not-tested', cause);
      if (isAuthenticationLost) return;
      if (typeof data !== 'string') return recordGap('Binary messages are not tested');
      if (data.length > MAX_MESSAGE_LENGTH)
        return recordGap(`Messages over ${MAX_MESSAGE_LENGTH} characters are not tested`);
      const { operation, isSetup, fields, selectorPaths } = describeMessage(data);
      const message = removeTokens(data, fields);
      if (message === undefined) {
        isAuthenticationLost = isSetup;
        return recordGap(`A message ${TOKEN_PROBLEM}`);
      }
      // The previous subscription of the same kind is replaced.
      socket.precedingMessages = socket.precedingMessages.filter(
        (other) => describeMessage(other).operation !== operation,
      );
      const isProtocolMessage =
        /^query\.(connect|ping|pong|heartbeat)$/.test(operation) || (isSetup && fields.length === selectorPaths.length);
      if (!isProtocolMessage) recordExchange(message);
      const response = operation.startsWith('query.') && (isSetup || !isProtocolMessage) && (await exchange(message));
      if (response && !isSetup && 'status' in response && response.status === 204)
        gaps.add(`${item} ${operation}`, 'partly-tested', 'The message got no reply, so only errors can be observed');
      if (isSetup && socket.precedingMessages.length < MAX_PRECEDING_MESSAGES) socket.precedingMessages.push(message);
    };
  }

  return {
    async interceptSockets(tab, requestSource) {
      let exchangeCount = 0;
      await tab.page.routeWebSocket(/^/, (route) => {
        const recordError = (error: Error): undefined => void gaps.add(formatGapItem(route), 'error', error.message);
        if (++exchangeCount > MAX_EXCHANGES) return;
        const opened = tab.trackActivity(openSocket(route, tab, requestSource).catch(recordError));
        let latestTask: Promise<unknown> = opened;
        route.onMessage((data) => {
          if (++exchangeCount > MAX_EXCHANGES)
            return gaps.add(
              formatGapItem(route),
              'websocket-not-tested',
              `Only the first ${MAX_EXCHANGES} messages of a page are read`,
            );
          latestTask = tab.trackActivity(latestTask.then(async () => (await opened)?.(data)).catch(recordError));
        });
      });
    },

    expectSocket: (pageUrl) => void pagePaths.expected.add(new URL(pageUrl).pathname),

    hasOpenedSocket: (pageUrl) => pagePaths.observed.has(new URL(pageUrl).pathname),

    finish() {
      // A script that several pages share may open its socket on only one of them.
      for (const path of pagePaths.observed.size < pagePaths.expected.size
        ? pagePaths.expected.difference(pagePaths.observed)
        : [])
        gaps.add(
          `WebSocket of ${path}`,
          'websocket-not-tested',
          "The page's script has a WebSocket that the crawl did not open",
        );
      for (const [item, cause] of failures) if (cause) gaps.add(item, 'websocket-not-tested', cause);
      return [...endpoints.values()];
    },
  };
}
