import type { Credential } from '../../contracts/credentials.ts';
import type { EngineSetup, HostApi, SignInResult } from '../../contracts/engine.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { isCreatedRecordPage } from '../../http/record-marker.ts';
import { tryParseJsonObject } from '../../lib/json.ts';
import type { Browser } from '../client/browser/index.ts';
import {
  type HttpRequest,
  type HttpResponse,
  RequestNotSentError,
  type SendOptions,
  type TargetClient,
} from '../client/client.ts';
import { parseCookieHeaders } from '../client/cookie-headers.ts';
import {
  type PasswordCredential,
  type SignInAttempt,
  SignInFailedError,
  SignInNotFoundError,
  waitForNextCode,
} from './attempt.ts';
import { createOAuth2SignIn } from './oauth2-session.ts';
import { openRecordedSession } from './recorded-session.ts';
import { createRoleSession } from './role-session.ts';
import { createHttpSession, type HttpSession } from './session.ts';
import { createPasswordSignIn } from './sign-in.ts';
import { hasPasswordInBody, isAuthenticationRequired, isSignInUrl } from './sign-in-detection.ts';

const MAX_TRACKED_PAGES = 500;

export interface AuthenticatingClient extends TargetClient {
  /** Signs every role in. `surface` may hold the sign-in route. */
  signIn(knownEndpoints: EndpointSpec[]): Promise<SignInResult[]>;
  /** Sets the endpoints in which a later sign-in searches for its route. */
  setKnownEndpoints(knownEndpoints: EndpointSpec[]): void;
  /** Makes the role's next request sign in again. Returns false if the role has a fixed token or headers. */
  discardSession(role: string): boolean;
  /** Returns the URL that the role's sign-in redirected to, which may not be linked from any page. */
  getLandingUrls(role: string): string[];
  /** Whether a value is a role's password, or holds a token or session cookie. */
  isSecret(value: string): boolean;
}

interface Dependencies {
  host: Pick<HostApi, 'send' | 'getAccessToken' | 'secrets' | 'log'>;
  setup: EngineSetup;
  /** A getter, because the browser is created after the client that it depends on. */
  browser?(): Pick<Browser, 'withSignInPage'>;
}

/** The `TargetClient`: adds each role's session to its requests. */
export function createAuthenticatingClient({
  host,
  setup,
  browser = throwBrowserRequired,
}: Dependencies): AuthenticatingClient {
  const verifiedOrigins = new Set(setup.origins.map(({ origin }) => origin));
  const getScope: TargetClient['getScope'] = (url) => {
    const origin = URL.parse(url)?.origin ?? '';
    return verifiedOrigins.has(origin) ? 'verified' : setup.supportOrigins.includes(origin) ? 'support' : null;
  };
  const secrets = new Set<string>();
  const createEmptySession = () =>
    createHttpSession({ host, secrets, isVerified: (url) => getScope(url) === 'verified' });
  let knownEndpoints: EndpointSpec[] = [];
  const landingUrls = new Map<string, string[]>();
  let anonymousSession = createEmptySession();
  const passwordSignIn = createPasswordSignIn({ setup, getScope, browser, getKnownEndpoints: () => knownEndpoints });
  const requiresAuthentication = (response: HttpResponse) =>
    isAuthenticationRequired(
      response,
      (url) => passwordSignIn.isSignInPage(url) || (getScope(url) === 'support' && /client_id=|SAMLRequest=/.test(url)),
    );

  async function openWithPassword(credential: PasswordCredential, isRetry = false): Promise<HttpSession> {
    const { role } = credential;
    const session = createEmptySession();
    const send = (request: HttpRequest) => session.send(request, { role, purpose: 'sign-in' });
    const attempt: SignInAttempt = { credential, session, send, codesSent: 0 };
    try {
      await passwordSignIn.signIn(attempt);
    } catch (error) {
      if (isRetry || attempt.codesSent !== 1 || !(error instanceof SignInFailedError)) throw error;
      await waitForNextCode(credential);
      return openWithPassword(credential, true);
    }
    if (attempt.landingUrl) landingUrls.set(role, [attempt.landingUrl]);
    return session;
  }

  const openOAuth2Session = createOAuth2SignIn(host);
  async function openSession(credential: Credential) {
    if (credential.type === 'password') return openWithPassword(credential);
    const session = createEmptySession();
    if (credential.type === 'oauth2') return openOAuth2Session(credential.role, session);
    if (credential.type === 'session') {
      const dependencies = { setup, browser, getScope, isAuthenticationRequired: requiresAuthentication };
      return openRecordedSession(credential, session, dependencies);
    }
    if (credential.type === 'bearer') {
      const token = credential.token.replace(/^bearer /i, '').trim();
      const { exp } = tryParseJsonObject(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()) ?? {};
      if (typeof exp === 'number' && exp > 0 && exp * 1000 < Date.now()) {
        throw new SignInFailedError(`its token expired at ${new Date(exp * 1000).toISOString()}`);
      }
      await session.setHeader('authorization', `Bearer ${token}`);
    } else {
      const headers = Object.entries(credential.headers);
      for (const [name, value] of headers) if (name.toLowerCase() !== 'cookie') await session.setHeader(name, value);
      for (const [name, value] of parseCookieHeaders(headers)) {
        for (const origin of verifiedOrigins) await session.setCookie(name, value, origin);
      }
    }
    return session;
  }

  const roles = new Map(
    setup.credentials.map((credential) => [
      credential.role,
      createRoleSession({
        role: credential.role,
        openSession: () => openSession(credential),
        renewable: credential.type === 'password' || credential.type === 'oauth2',
        isAuthenticationRequired: requiresAuthentication,
        sendAnonymously: (request) => anonymousSession.send(request, { role: null, purpose: 'discover' }),
        log: (message) => void host.log({ targetId: null, level: 'info', message }).catch(() => {}),
      }),
    ]),
  );

  function getRoleSession(name: string) {
    const role = roles.get(name);
    if (!role) throw new RequestNotSentError('sign-in', `There are no credentials for the role ${name}`, true);
    return role;
  }

  /**
   * Pages that denied an anonymous request or accepted a role. A page that did both can serve as that role's session
   * check.
   */
  const accessByUrl = new Map<string, { anonymousStatus?: number; authorizedRoles: Set<string> }>();
  function trackPageAccess(request: HttpRequest, role: string | null, response: HttpResponse) {
    if (request.method !== 'GET' || roles.size === 0 || isSignInUrl(request.url)) return;
    const isConclusive =
      role === null
        ? response.status === 403 || requiresAuthentication(response)
        : response.status === 200 &&
          !requiresAuthentication(response) &&
          !isCreatedRecordPage(request.url, response.text);
    if (!isConclusive || request.headers?.some(([name]) => name !== 'accept')) return;
    const page = accessByUrl.get(request.url) ?? { authorizedRoles: new Set() };
    if (accessByUrl.size === MAX_TRACKED_PAGES) accessByUrl.delete(accessByUrl.keys().next().value ?? '');
    accessByUrl.set(request.url, page);
    if (role === null) page.anonymousStatus = response.status;
    else page.authorizedRoles.add(role);
    for (const name of page.authorizedRoles)
      if (page.anonymousStatus) getRoleSession(name).proposeSessionCheck(request, page.anonymousStatus);
  }

  async function send(request: HttpRequest, options: SendOptions) {
    const response = await (options.role === null ? anonymousSession : getRoleSession(options.role)).send(
      request,
      options,
    );
    // A probe that signed in or registered must not leave the anonymous session authenticated.
    if (
      options.role === null &&
      hasPasswordInBody(request) &&
      response.status < 400 &&
      !requiresAuthentication(response)
    )
      anonymousSession = createEmptySession();
    trackPageAccess(request, options.role, response);
    return response;
  }

  const usernames = setup.credentials.map((credential) =>
    credential.type === 'password' ? credential.username : undefined,
  );
  const configuredSecrets = setup.credentials.flatMap((credential) =>
    credential.type === 'password' ? [credential.password, credential.totpSecret] : [],
  );

  return {
    roles: setup.credentials.map(({ role, privileged = false }, index) => ({
      name: role,
      privileged,
      username: usernames[index],
    })),
    getScope,
    send,
    hasCallbackListener: setup.listening === true,
    isAuthenticationRequired: requiresAuthentication,
    getSessionHeaders: async (role, url) => (await getRoleSession(role).getSession()).buildHeaders(url),
    getIssuedCookies: async (role, url) =>
      (role === null ? anonymousSession : await getRoleSession(role).getSession()).getIssuedCookies(url),
    async getBrowserState(role) {
      const session = role === null ? anonymousSession : await getRoleSession(role).getSession();
      return { cookies: session.listCookies(), storage: session.storage };
    },
    discardSession: (role) => getRoleSession(role).discardSession(),
    getLandingUrls: (role) => landingUrls.get(role) ?? [],
    setKnownEndpoints(endpoints) {
      knownEndpoints = endpoints;
    },
    isSecret: (value) =>
      (configuredSecrets.includes(value) && !usernames.includes(value)) ||
      [value, encodeURIComponent(value.toWellFormed()), ...value.split(/[?&=;/\s"]/)].some((part) => secrets.has(part)),
    async signIn(endpoints) {
      knownEndpoints = endpoints;
      const results: SignInResult[] = [];
      // Sequential, so that the other roles reuse the strategy that the first one finds.
      for (const [role, { getSession }] of roles) {
        const toFailureResult = ({ message, cause }: Error) => ({
          role,
          ok: false,
          reason: cause instanceof Error ? cause.message : message,
          ...(cause instanceof SignInNotFoundError && { notFound: true }),
        });
        results.push(await getSession().then(() => ({ role, ok: true }), toFailureResult));
      }
      return results;
    },
  };
}

function throwBrowserRequired(): never {
  throw new SignInFailedError('it needs a browser');
}
