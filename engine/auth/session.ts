import { Cookie, CookieJar } from 'tough-cookie';
import type { HeaderList } from '../../contracts/common.ts';
import type { StorageState } from '../../contracts/credentials.ts';
import type { HostApi } from '../../contracts/engine.ts';
import type { GatewayResponse } from '../../contracts/gateway.ts';
import { decodeResponseBody, encodeRequestBody, transcodeForm } from '../../http/charset.ts';
import { isWebSocketRequest } from '../../http/websocket.ts';
import { isPreferenceCookie } from '../../policy/preference-cookie.ts';
import { POSSIBLE_SESSION_COOKIE_NAME } from '../../policy/secret-names.ts';
import {
  type BrowserState,
  type HttpRequest,
  type HttpResponse,
  type IssuedCookie,
  RequestNotSentError,
  type SendOptions,
} from '../client/client.ts';
import { parseCookieHeaders, toIssuedCookie } from '../client/cookie-headers.ts';
import { hasPasswordInBody } from './sign-in-detection.ts';
import { buildExchangeFields, findHeaderToken } from './websocket-session.ts';

/** Shorter cookie values are settings such as `lang=en`; masking them would garble every log. */
const MIN_SECRET_LENGTH = 12;

const MIN_SESSION_COOKIE_LENGTH = 6;

interface Dependencies {
  host: Pick<HostApi, 'send' | 'secrets'>;
  /** Every secret that any session has reported. */
  secrets: Set<string>;
  isVerified(url: string): boolean;
}

export type HttpSession = ReturnType<typeof createHttpSession>;

/** The cookies and session headers of one role or of the anonymous user, and a `send` that applies them. */
export function createHttpSession({ host, secrets, isVerified }: Dependencies) {
  const jar = new CookieJar(undefined, { looseMode: true, prefixSecurity: 'unsafe-disabled' });
  const headers = new Map<string, string>();
  const issuedCookies = new Map<string, IssuedCookie>();
  const storage: BrowserState['storage'] = {};

  async function reportSecrets(values: string[], minLength = MIN_SECRET_LENGTH) {
    const newSecrets = values.filter((value) => value.length >= minLength && !secrets.has(value));
    for (const value of newSecrets) secrets.add(value);
    if (newSecrets.length > 0) await host.secrets(newSecrets);
  }

  const getCookies = (url: string) =>
    new Map(
      jar
        .getCookiesSync(toCookieUrl(url))
        .map(({ key, value }) => [key, value] as const)
        .reverse(),
    );

  function buildHeaders(url: string, requestHeaders: HeaderList = []): HeaderList {
    const overriddenNames = new Set(requestHeaders.map(([name]) => name.toLowerCase()));
    const cookies = [...new Map([...[...getCookies(url)].reverse(), ...parseCookieHeaders(requestHeaders)])];
    const cookie = cookies.map(([name, value]) => (name ? `${name}=${value}` : value)).join('; ');
    return [
      // Session headers go to verified origins only, never to a CDN or an identity provider.
      ...(isVerified(url) ? [...headers].filter(([name]) => !overriddenNames.has(name)) : []),
      ...requestHeaders.filter(([name]) => name.toLowerCase() !== 'cookie'),
      ...(cookie ? [['cookie', cookie] satisfies [string, string]] : []),
    ];
  }

  /**
   * Whether a request's headers override a session header or cookie. Its response then does not reflect the session's
   * state.
   */
  function isOverridden({ url, headers: requestHeaders = [] }: HttpRequest) {
    if (requestHeaders.some(([name, value]) => (headers.get(name.toLowerCase()) ?? value) !== value)) return true;
    const pairs = parseCookieHeaders(requestHeaders);
    const cookies = pairs.length > 0 ? getCookies(url) : undefined;
    return pairs.some(([name, value]) => (cookies?.get(name) ?? value) !== value);
  }

  async function storeCookies(request: HttpRequest, response: HttpResponse, purpose: SendOptions['purpose']) {
    for (const [name, line] of response.headers) {
      const cookie = name === 'set-cookie' ? Cookie.parse(line, { loose: true }) : undefined;
      if (!cookie || (purpose !== 'sign-in' && isReflectedValue(cookie.value, request))) continue;
      jar.setCookieSync(cookie, toCookieUrl(request.url), { ignoreError: true });
      if ((cookie.expiryTime() ?? 0) <= Date.now()) continue;
      issuedCookies.set(cookie.key, toIssuedCookie(cookie));
      if (purpose !== 'sign-in' && isPreferenceCookie(cookie.key, cookie.value)) continue;
      await reportSecrets(
        [cookie.value],
        POSSIBLE_SESSION_COOKIE_NAME.test(cookie.key) ? MIN_SESSION_COOKIE_LENGTH : undefined,
      );
    }
  }

  return {
    storage,
    buildHeaders,
    isOverridden,
    reportSecrets,
    getIssuedCookies: (url: string) => [...getCookies(url).keys()].flatMap((name) => issuedCookies.get(name) ?? []),

    async setHeader(name: string, value: string) {
      headers.set(name.toLowerCase(), value);
      await reportSecrets(
        [value.replace(/^\w+ /, '')],
        POSSIBLE_SESSION_COOKIE_NAME.test(name) ? MIN_SESSION_COOKIE_LENGTH : undefined,
      );
    },

    async setCookie(name: string, value: string, url: string) {
      jar.setCookieSync(new Cookie({ key: name, value, path: '/' }), toCookieUrl(url), { ignoreError: true });
      await reportSecrets([value]);
    },

    /** A `domain` that starts with a dot includes its subdomains. */
    async importCookie({ name, value, domain, path, httpOnly, secure, sameSite }: StorageState['cookies'][number]) {
      const host = domain.replace(/^\./, '');
      const cookie = new Cookie({ key: name, value, domain: host === domain ? null : host, path, httpOnly, secure });
      issuedCookies.set(name, { name, httpOnly, secure, sameSite });
      jar.setCookieSync(cookie, `https://${host}/`, { ignoreError: true });
      await reportSecrets([value]);
    },

    listCookies: (): BrowserState['cookies'] =>
      (jar.serializeSync()?.cookies ?? [])
        .map((saved) => Cookie.fromJSON(saved))
        .filter((cookie): cookie is Cookie => cookie !== undefined && (cookie.expiryTime() ?? 0) > Date.now())
        .map(({ key, value, domain, hostOnly, path, httpOnly, secure }) => ({
          name: key,
          value,
          domain: `${hostOnly ? '' : '.'}${domain}`,
          path: path ?? '/',
          httpOnly,
          secure,
        })),

    async send(request: HttpRequest, options: SendOptions): Promise<HttpResponse> {
      if (!URL.canParse(request.url))
        throw new RequestNotSentError('invalid', `${request.url} is not a valid URL`, false);
      // The response to a probe of a sign-in or sign-up form may set another account's session cookie.
      const overridden = isOverridden(request) || hasPasswordInBody(request);
      const { url, body } = transcodeForm(request);
      const gatewayRequest = {
        role: options.role,
        purpose: options.purpose,
        targetId: options.targetId,
        listUrls: options.listUrls,
        readsBack: options.readsBack,
        restores: options.restores,
        method: request.method,
        url,
        label: request.label,
        headers: addDefaultAccept(buildHeaders(request.url, request.headers)),
        body: body === undefined ? undefined : encodeRequestBody({ ...request, body }).toString('base64'),
      };
      if (isWebSocketRequest(request)) {
        // A probe's own session header, such as a forged JWT, replaces the token too.
        const token = findHeaderToken(gatewayRequest.headers.filter(([name]) => headers.has(name)));
        Object.assign(gatewayRequest, buildExchangeFields(request, gatewayRequest.headers, token));
      }
      let result = await host.send(gatewayRequest);
      // After an error, some servers close a keep-alive connection, so the next request on it fails. Retry once on a
      // new connection.
      if (result.outcome === 'error' && result.code === 'unreachable')
        result = await host.send({ ...gatewayRequest, fresh: true });
      const response = toHttpResponse(request.url, result);
      if (!overridden || options.purpose === 'sign-in') await storeCookies(request, response, options.purpose);
      return response;
    },
  };
}

/** Adds curl's default `accept` header, because some servers reject requests without one. */
const addDefaultAccept = (headers: HeaderList): HeaderList =>
  headers.some(([name]) => name.toLowerCase() === 'accept') ? headers : [...headers, ['accept', '*/*']];

/** The jar decodes the path that it is given, which a probe's stray `%` would break. */
function toCookieUrl(url: string) {
  const { origin, pathname } = new URL(url);
  return origin + pathname.replace(/%.*/, '');
}

/**
 * Whether a cookie value reflects the request's input. Storing it would add one probe's payload to every later request.
 */
function isReflectedValue(value: string, { url, body = '' }: HttpRequest) {
  const stripEncoding = (text: string) => text.replace(/%[\da-f]{2}|[^a-z\d]/gi, '');
  const needle = stripEncoding(value);
  return needle.length >= 4 && stripEncoding(new URL(url).search + body).includes(needle);
}

function toHttpResponse(url: string, result: GatewayResponse): HttpResponse {
  if (result.outcome === 'refused') throw new RequestNotSentError(result.rule, result.reason, result.incomplete);
  if (result.outcome === 'error') throw new RequestNotSentError(result.code, result.reason, true);
  const { status, headers, truncated, timeMs, certificate, remote, resource, messages } = result;
  const bytes = Buffer.from(result.body, 'base64');
  const getHeader = (name: string) => headers.find(([key]) => key === name)?.[1];
  return {
    url,
    status,
    headers,
    header: getHeader,
    bytes,
    ...decodeResponseBody(bytes, getHeader('content-type')),
    truncated,
    timeMs,
    certificate,
    remote,
    resource,
    messages,
  };
}
