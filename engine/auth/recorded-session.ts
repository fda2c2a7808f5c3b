import type { Credential } from '../../contracts/credentials.ts';
import type { EngineSetup } from '../../contracts/engine.ts';
import { flattenStorageItems, listStoredTokens } from '../../policy/storage-state.ts';
import type { Browser } from '../client/browser/index.ts';
import { type HttpRequest, RequestNotSentError, type TargetClient } from '../client/client.ts';
import { findSessionToken } from './api-login.ts';
import { followRedirects, SignInFailedError, stripQueryAndFragment } from './attempt.ts';
import { listSessionHeaders } from './browser-login.ts';
import type { HttpSession } from './session.ts';

const NETWORK_IDLE_MS = 300;
const MAX_START_URLS = 3;

type SessionCredential = Extract<Credential, { type: 'session' }>;

interface Dependencies extends Pick<TargetClient, 'getScope' | 'isAuthenticationRequired'> {
  setup: EngineSetup;
  browser(): Pick<Browser, 'withSignInPage'>;
}

/** Copies the cookies and the local storage that belong to the app's origins into `session`. */
async function importStorageState({ storageState }: SessionCredential, session: HttpSession, setup: EngineSetup) {
  const verifiedOrigins = setup.origins.map(({ origin }) => origin);
  const matchesOrigin = (domain: string, origin: string) => {
    const { hostname } = new URL(origin);
    return domain.startsWith('.') ? `.${hostname}`.endsWith(domain) : hostname === domain;
  };
  const listCookies = (origins: string[]) =>
    storageState.cookies.filter(({ domain }) => origins.some((origin) => matchesOrigin(domain.toLowerCase(), origin)));
  const isLive = ({ expires }: { expires?: number | null }) => !expires || expires < 0 || expires * 1000 > Date.now();
  for (const cookie of listCookies([...verifiedOrigins, ...setup.supportOrigins]).filter(isLive))
    await session.importCookie(cookie);

  const storages = storageState.origins.filter(
    ({ origin, localStorage }) => verifiedOrigins.includes(origin) && localStorage.length > 0,
  );
  for (const { origin, localStorage } of storages) {
    const local = Object.fromEntries(localStorage.map(({ name, value }) => [name, value]));
    session.storage[origin] = { local, session: {} };
  }
  const cookies = listCookies(verifiedOrigins);
  if (storages.length === 0 && !cookies.some(isLive)) {
    throw new SignInFailedError(
      cookies.length > 0
        ? 'the cookies in storageState have expired; record the session again'
        : `storageState has no cookie and no localStorage item for ${verifiedOrigins.join(' or ')}`,
    );
  }
  return storages.flatMap(({ localStorage }) => localStorage);
}

/** Opens a role's session from Playwright's `storageState`. */
export async function openRecordedSession(
  credential: SessionCredential,
  session: HttpSession,
  { setup, browser, getScope, isAuthenticationRequired }: Dependencies,
): Promise<HttpSession> {
  async function send(request: HttpRequest) {
    if (!['GET', 'OPTIONS'].includes(request.method))
      throw new RequestNotSentError('write-policy', 'Opening a recorded session only reads', false);
    return session.send(request, { role: credential.role, purpose: 'browser' });
  }
  const startUrls = [...new Set([...setup.startUrls.slice(0, MAX_START_URLS), `${setup.origins[0]?.origin}/`])];
  const items = await importStorageState(credential, session, setup);
  const storedTokens = listStoredTokens(items);
  await session.reportSecrets(storedTokens);

  /** Returns the headers in which the page's scripts send the stored tokens. */
  function observeSessionHeaders(url: string) {
    const state = { cookies: session.listCookies(), storage: session.storage };
    return browser().withSignInPage(
      send,
      async (tab) => {
        await tab.navigate({ method: 'GET', url }).catch(ignoreUnsentRequest);
        await tab.waitForNetworkIdle(NETWORK_IDLE_MS);
        return listSessionHeaders(tab.exchanges, getScope, storedTokens);
      },
      state,
    );
  }

  async function adoptSessionHeaders() {
    for (const url of startUrls) {
      const headers = await observeSessionHeaders(url);
      for (const [name, value] of headers) await session.setHeader(name, value);
      if (headers.size > 0) return;
    }
    // No start page calls the API, so assume the usual header, unless a cookie may be the session.
    const token =
      !session.listCookies().some(({ httpOnly }) => httpOnly) && findSessionToken(flattenStorageItems(items));
    if (token) await session.setHeader('authorization', token.includes(' ') ? token : `Bearer ${token}`);
  }
  if (storedTokens.length > 0) await adoptSessionHeaders();

  for (const url of startUrls) {
    const navigation = await followRedirects(send, { method: 'GET', url }).catch(ignoreUnsentRequest);
    if (!navigation || !isAuthenticationRequired(navigation.response)) return session;
  }
  throw new SignInFailedError(
    `${stripQueryAndFragment(startUrls[0] ?? '')} asks for a sign-in with the session in storageState; record the session again`,
  );
}

function ignoreUnsentRequest(error: unknown): undefined {
  if (!(error instanceof RequestNotSentError)) throw error;
}
