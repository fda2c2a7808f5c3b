import type { EngineSetup } from '../../contracts/engine.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { stripSelector } from '../../http/endpoint-key.ts';
import type { ParsedPage } from '../../http/html-parser.ts';
import { isWebSocketEndpoint } from '../../http/websocket.ts';
import { LOGIN_PASSWORD_NAME } from '../../policy/secret-names.ts';
import { GRAPHQL_PATHS, loadSchema, looksLikeSchema, SCHEMA_PATHS } from '../analysis/well-known.ts';
import type { Browser } from '../client/browser/index.ts';
import { RequestNotSentError, type TargetClient } from '../client/client.ts';
import { type LoginRoute, signInByRoute } from './api-login.ts';
import {
  followRedirects,
  type SignInAttempt,
  SignInFailedError,
  SignInNotFoundError,
  stripQueryAndFragment,
} from './attempt.ts';
import { signInByBrowser } from './browser-login.ts';
import { findInitialSignInForm, signInByForm } from './form-login.ts';
import { findGraphqlLoginRoutes, introspectLoginRoutes } from './graphql-login.ts';
import { isSignInUrl, SIGN_IN_WORDS, SIGN_UP_WORDS } from './sign-in-detection.ts';

const COMMON_PAGES = [
  '/login',
  '/signin',
  '/users/sign_in',
  '/accounts/login/',
  '/auth/login',
  '/login.php',
  '/user/login',
  '/api-auth/login/',
  '/admin/login/',
  '/wp-login.php',
];
const COMMON_ROUTES = [
  '/api/login',
  '/api/auth/login',
  '/auth/login',
  '/login',
  '/api/v1/login',
  '/api/v1/auth/login',
  '/api/users/login',
  '/api/auth/signin',
  '/api/session',
  '/api/sessions',
  '/api/token',
];

/** The URL and mechanism with which an application authenticates users. */
export type LoginStrategy = ({ kind: 'route' } & LoginRoute) | { kind: 'page' | 'browser'; url: string };

interface Dependencies {
  setup: EngineSetup;
  getScope: TargetClient['getScope'];
  browser(): Pick<Browser, 'withSignInPage'>;
  getKnownEndpoints(): EndpointSpec[];
}

const hasScripts = (page: ParsedPage) => page.scripts.length + page.code.length > 0;

const toRouteStrategy = (route: LoginRoute): LoginStrategy => ({ kind: 'route', ...route });

function deriveStrategies(endpoints: EndpointSpec[]): LoginStrategy[] {
  return endpoints
    .filter(
      ({ method, path, recipe }) =>
        method === 'POST' && !/[{]/.test(path) && !recipe.graphql && !SIGN_UP_WORDS.test(path),
    )
    .filter((endpoint) => !isWebSocketEndpoint(endpoint))
    .filter(({ path }) => SIGN_IN_WORDS.test(path) || /(auth\w*|sessions?|token|jwt(\/create)?)\/?$/i.test(path))
    .filter(({ recipe }) => recipe.inputs.some(({ name }) => LOGIN_PASSWORD_NAME.test(name)))
    .sort(
      (a, b) =>
        Number(SIGN_IN_WORDS.test(b.path)) - Number(SIGN_IN_WORDS.test(a.path)) || a.path.length - b.path.length,
    )
    .map(({ origin, path, recipe: { formPage, inputs } }) =>
      formPage ? { kind: 'page', url: formPage } : { kind: 'route', url: origin + stripSelector(path), inputs },
    );
}

async function signInByBasic({ credential: { username, password }, session, send }: SignInAttempt, url: string) {
  await session.setHeader('authorization', `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`);
  const { response } = await followRedirects(send, { method: 'GET', url });
  if (response.status === 401)
    throw new SignInFailedError(`${stripQueryAndFragment(url)} did not accept the user name and password (status 401)`);
}

/** Signs in password roles, and caches the successful strategy for other roles and later sign-ins. */
export function createPasswordSignIn({ setup, getScope, browser, getKnownEndpoints }: Dependencies) {
  const origins = setup.origins.map(({ origin }) => origin);
  const cachedStrategies = new Map<string, LoginStrategy>();
  const signInPages = new Set<string>();

  /**
   * Yields candidate strategies, cheapest and most reliable first. Each is computed only after the earlier ones failed.
   */
  async function* generateStrategies(
    attempt: SignInAttempt,
    fetchPage: (url: string) => Promise<ParsedPage | undefined>,
  ): AsyncGenerator<LoginStrategy> {
    const { loginUrl, login } = attempt.credential;
    if (loginUrl) {
      const url = URL.parse(loginUrl, origins[0])?.href;
      if (!url || !getScope(url))
        throw new SignInFailedError('loginUrl is neither on a verified origin nor in supportOrigins');
      const declaredRoute = deriveStrategies(getKnownEndpoints()).find(
        (strategy) => strategy.kind === 'route' && strategy.url === url,
      );
      if (login?.method === 'browser') return yield { kind: 'browser', url };
      if (login?.method !== 'json') {
        // Tried even when a route is declared: source analysis and schemas seldom include a form's CSRF token.
        yield { kind: 'page', url };
        const page = await fetchPage(url);
        if (page && hasScripts(page) && !declaredRoute) yield { kind: 'browser', url };
      }
      if (login?.method === 'form') return;
      // An explicit `query` field is the owner's own GraphQL document.
      if (!declaredRoute && !login?.fields?.query) {
        yield* findGraphqlLoginRoutes(getKnownEndpoints())
          .filter((route) => route.url === url)
          .map(toRouteStrategy);
        if (/graph|gql|query/i.test(url)) yield* (await introspectLoginRoutes(attempt, url)).map(toRouteStrategy);
      }
      yield declaredRoute ?? { kind: 'route', url, inputs: [] };
      return;
    }
    const startUrls = [...new Set([...setup.startUrls, `${origins[0]}/`])];
    if (login?.method === 'browser') return yield* startUrls.map((url): LoginStrategy => ({ kind: 'browser', url }));
    const declaredStrategies = deriveStrategies(getKnownEndpoints());
    yield* declaredStrategies.filter(({ kind }) => kind === 'page' && login?.method !== 'json');

    const scriptedUrls: string[] = [];
    for (const url of login?.method === 'json' ? [] : startUrls) {
      yield { kind: 'page', url };
      const page = await fetchPage(url);
      const links = page?.links.filter((link) => isSignInUrl(link.url) || SIGN_IN_WORDS.test(link.label)) ?? [];
      for (const link of links.filter((candidate) => getScope(candidate.url)).slice(0, 3)) {
        yield { kind: 'page', url: link.url };
        const linked = await fetchPage(link.url);
        if (linked && hasScripts(linked)) scriptedUrls.push(link.url);
      }
      if (page && hasScripts(page) && (page.hasAppRoot || page.text.length < 300)) scriptedUrls.push(url);
    }
    // A browser sign-in also captures the web storage that a single-page app needs to render its authenticated pages.
    yield* scriptedUrls.map((url): LoginStrategy => ({ kind: 'browser', url }));
    for (const route of declaredStrategies.filter(({ kind }) => kind === 'route')) {
      if (login?.method !== 'json') yield { kind: 'page', url: route.url };
      yield route;
    }
    if (login?.method !== 'form') yield* findGraphqlLoginRoutes(getKnownEndpoints()).map(toRouteStrategy);
    for (const origin of origins) {
      for (const path of SCHEMA_PATHS) {
        const response = await attempt.send({ method: 'GET', url: origin + path }).catch(() => undefined);
        if (!response || !looksLikeSchema(response)) continue;
        yield* deriveStrategies((await loadSchema(response.bytes, origin).catch(() => undefined))?.endpoints ?? []);
        break;
      }
    }
    if (login?.method !== 'json')
      yield* COMMON_PAGES.map((path): LoginStrategy => ({ kind: 'page', url: origins[0] + path }));
    const graphqlUrls = new Set([
      ...getKnownEndpoints().flatMap(({ origin, path, recipe }) =>
        recipe.graphql ? [origin + stripSelector(path)] : [],
      ),
      ...startUrls.filter((url) => /graphql|gql/i.test(new URL(url).pathname)),
      ...origins.flatMap((origin) => GRAPHQL_PATHS.map((path) => origin + path)),
    ]);
    for (const url of login?.method === 'form' ? [] : graphqlUrls)
      yield* (await introspectLoginRoutes(attempt, url)).map(toRouteStrategy);
    // A second origin is most likely the API's.
    for (const origin of login?.method === 'form' ? [] : origins.toReversed()) {
      yield* COMMON_ROUTES.map(
        (path): LoginStrategy => ({ kind: 'route', url: origin + path, inputs: [], guessed: true }),
      );
    }
    if (scriptedUrls.length > 0) yield { kind: 'browser', url: `${origins[0]}/login` };
  }

  async function signIn(attempt: SignInAttempt): Promise<void> {
    const pages = new Map<string, ParsedPage | undefined>();
    const basicAuthUrls = new Set<string>();
    let scopeError: RequestNotSentError | undefined;
    const handleSendError = (error: unknown) => {
      if (!(error instanceof RequestNotSentError) || ['timeout', 'unreachable', 'tls', 'budget'].includes(error.code))
        throw error;
      if (error.code === 'scope') scopeError ??= error;
      return undefined;
    };
    async function fetchPage(url: string) {
      if (!pages.has(url)) {
        const navigation = await followRedirects(attempt.send, { method: 'GET', url: url.replace(/#.*/, '') }).catch(
          handleSendError,
        );
        if (/^basic\b/i.test(navigation?.response.header('www-authenticate') ?? '')) basicAuthUrls.add(url);
        pages.set(url, navigation?.response.status === 404 ? undefined : navigation?.page);
      }
      return pages.get(url);
    }

    async function tryStrategy(strategy: LoginStrategy): Promise<LoginStrategy | undefined> {
      if (strategy.kind === 'route') {
        const result = signInByRoute(attempt, strategy);
        return (await (strategy.guessed ? result.catch(handleSendError) : result)) ? strategy : undefined;
      }
      if (strategy.kind === 'page') {
        const page = await fetchPage(strategy.url);
        if (basicAuthUrls.has(strategy.url)) return signInByBasic(attempt, strategy.url).then(() => strategy);
        if (!page || !findInitialSignInForm(page)) return undefined;
        if (await signInByForm(attempt, page)) {
          // A URL that also serves authenticated pages, such as index.php, is not recorded as a sign-in page.
          const isOnlyForSignIn =
            attempt.landingUrl && stripQueryAndFragment(attempt.landingUrl) !== stripQueryAndFragment(page.url);
          if (isOnlyForSignIn && new URL(page.url).pathname !== '/') signInPages.add(stripQueryAndFragment(page.url));
          return strategy;
        }
      }
      const succeeded = await signInByBrowser(attempt, strategy.url, { browser: browser(), getScope });
      return succeeded ? { kind: 'browser', url: strategy.url } : undefined;
    }

    const key = JSON.stringify([attempt.credential.loginUrl, attempt.credential.login]);
    const cachedStrategy = cachedStrategies.get(key);
    if (cachedStrategy && (await tryStrategy(cachedStrategy))) return;
    for await (const strategy of generateStrategies(attempt, fetchPage)) {
      const successfulStrategy = await tryStrategy(strategy);
      if (successfulStrategy) return void cachedStrategies.set(key, successfulStrategy);
    }
    if (scopeError)
      throw new SignInFailedError(`the sign-in leads out of scope; list it in supportOrigins (${scopeError.message})`);
    const { loginUrl } = attempt.credential;
    throw new SignInNotFoundError(
      loginUrl
        ? `${stripQueryAndFragment(loginUrl)} offers no sign-in form`
        : 'no sign-in page or route was found; name it in loginUrl',
    );
  }

  return { signIn, isSignInPage: (url: string) => signInPages.has(stripQueryAndFragment(url)) };
}
