import { unescape as percentDecode } from 'node:querystring';
import { Cookie } from 'tough-cookie';
import type { Input } from '../../contracts/surface.ts';
import { isHtmlResponse, type ParsedPage } from '../../http/html-parser.ts';
import { findScriptTokenPrefix } from '../../http/script-token.ts';
import { flattenJson, tryParseJsonObject } from '../../lib/json.ts';
import { isCsrfTokenName } from '../../policy/secret-names.ts';
import type { BrowserState, HttpResponse } from '../client/client.ts';

const MIN_TOKEN_LENGTH = 8;
const MAX_RECENT_RESPONSES = 60;

/** The request header in which each framework expects the token from a meta tag, a cookie or a hidden field. */
const HEADERS_BY_SOURCE: Record<string, string> = {
  // Rails, Laravel
  'field csrf-token': 'x-csrf-token',
  // Spring Security, which may name another header in the meta tag `_csrf_header`
  'field _csrf': 'x-csrf-token',
  // ASP.NET Core
  'field __requestverificationtoken': 'requestverificationtoken',
  // Angular, axios, Laravel, Spring Security
  'cookie xsrf-token': 'x-xsrf-token',
  // Django
  'cookie csrftoken': 'x-csrftoken',
  'field csrfmiddlewaretoken': 'x-csrftoken',
};
/** A header in a script's or an attribute's object literal, such as `hx-headers='{"X-CSRFToken": "…"}'`. */
const HEADER_LITERAL =
  /(?:["']|&quot;)(?<header>[\w-]{0,20}(?:csrf|xsrf|nonce)[\w-]{0,20})(?:["']|&quot;)\s*[:,]\s*(?:["']|&quot;)(?<token>[\w+/=:.-]{8,})/gi;
const SCRIPT_SETTING = /(?<setting>csrf_?token|nonce)["']?\s*[:=]\s*["'](?<token>[\w+/=:.-]{8,})["']/gi;

/** Where a fresh value comes from: `source` in the response to a GET of `url`. */
export interface TokenSource {
  url: string;
  source: NonNullable<Input['source']>;
}

/** A token that a page offers to its scripts, and the header that conventionally carries it. */
export interface PageToken extends TokenSource {
  header: string;
}

const listServedFields = ({ forms }: ParsedPage) =>
  forms.flatMap(({ fields }) => fields.filter(({ type, value }) => type === 'hidden' && value !== ''));

function findInResponse(response: HttpResponse, value: string): TokenSource['source'] | undefined {
  const [header] = response.headers.find(([, text]) => text === value) ?? [];
  if (header) return { from: 'header', key: header };
  const json = tryParseJsonObject(response.text);
  const [path] = flattenJson(json, { maxDepth: 4, maxArrayLength: 0 }).find(([, leaf]) => leaf === value) ?? [];
  if (path) return { from: 'json', key: path };
  if (!isHtmlResponse(response)) return undefined;
  const escapedValue = RegExp.escape(value);
  const tag = new RegExp(`<(?:meta|input)\\b[^<>]{0,500}?${escapedValue}[^<>]*>`, 'i').exec(response.text)?.[0];
  const name = /\sname=["']?([^"'\s>]+)/i.exec(tag ?? '')?.[1];
  const key = name ?? findScriptTokenPrefix(response.text, value);
  return key ? { from: name ? 'field' : 'script', key } : undefined;
}

/** Returns the token that the page most likely sends with its scripts' writes. */
function findPageToken(response: HttpResponse, page: ParsedPage, cookieNames: string[]): PageToken | undefined {
  const { url, text } = response;
  const createToken = (from: TokenSource['source']['from'], key: string, fallback = 'x-csrf-token'): PageToken => ({
    url,
    source: { from, key },
    header:
      page.metas.get('_csrf_header')?.toLowerCase() ?? HEADERS_BY_SOURCE[`${from} ${key.toLowerCase()}`] ?? fallback,
  });
  // The page's own code may name the header.
  const namedHeader = /["'](x-[\w-]{0,20}(?:csrf|xsrf)[\w-]{0,20})["']/i.exec(page.code.join())?.[1]?.toLowerCase();
  const withNamedHeader = (token: PageToken) => ({ ...token, header: namedHeader ?? token.header });

  for (const { groups: { header = '', token = '' } = {} } of text.matchAll(HEADER_LITERAL)) {
    const key = /^x-/i.test(header) && /\d/.test(token) && findScriptTokenPrefix(text, token);
    if (key) return { ...createToken('script', key), header: header.toLowerCase() };
  }
  const [, token] = [...page.metas].find(([name]) => isCsrfTokenName(name) && !/param|header/.test(name)) ?? [];
  const metaSource = token && findInResponse(response, token);
  if (metaSource) return withNamedHeader(createToken(metaSource.from, metaSource.key));
  const [header] = response.headers.find(([name]) => isCsrfTokenName(name)) ?? [];
  if (header) return withNamedHeader(createToken('header', header, header));
  for (const { groups: { setting = '', token: value = '' } = {} } of page.code.join('\n').matchAll(SCRIPT_SETTING)) {
    const isRestNonce = /wp-json|rest_route|X-WP-Nonce/i.test(text);
    const key = (isRestNonce || namedHeader || /csrf/i.test(setting)) && findScriptTokenPrefix(text, value);
    if (key) return withNamedHeader(createToken('script', key, isRestNonce ? 'x-wp-nonce' : undefined));
  }
  const field = listServedFields(page).find(({ name }) => isCsrfTokenName(name));
  if (field) return withNamedHeader(createToken('field', field.name));
  const cookie = cookieNames.find(isCsrfTokenName);
  return cookie ? withNamedHeader(createToken('cookie', cookie)) : undefined;
}

export type TokenSourceIndex = ReturnType<typeof createTokenSourceIndex>;

/** Remembers which responses hold CSRF tokens, so that a request that sends one can fetch its own. */
export function createTokenSourceIndex() {
  const pages = new Map<string, { token?: PageToken; servedNames: string[]; cookieNames: string[] }>();
  const firstTokens = new Map<string, PageToken>();
  const recentResponses = new Set<HttpResponse>();
  /** By cookie name, the first URL that set it. */
  const cookieSetters = new Map<string, string>();

  function recordCookies({ url, headers }: HttpResponse): string[] {
    const names = headers.flatMap(([name, line]) => (name === 'set-cookie' && Cookie.parse(line)?.key) || []);
    for (const name of names) cookieSetters.getOrInsert(name, url);
    return names;
  }

  return {
    getPage: (url: string) => pages.get(url),
    getFirstToken: (origin: string) => firstTokens.get(origin),

    /** Records the successful response to a GET of a page. */
    recordPage(response: HttpResponse, page: ParsedPage) {
      const cookieNames = recordCookies(response);
      const token = findPageToken(response, page, [...cookieNames, ...cookieSetters.keys()]);
      // Cloned, because a substring of a page keeps the whole page in memory.
      const summary = structuredClone({
        token,
        servedNames: listServedFields(page).map(({ name }) => name),
        cookieNames: [...new Set([...cookieNames, ...(pages.get(response.url)?.cookieNames ?? [])])],
      });
      if (page.forms.length > 0 || token) pages.set(response.url, summary);
      if (summary.token) firstTokens.getOrInsert(new URL(response.url).origin, summary.token);
    },

    /** Records the response to a GET that the browser sent. */
    recordBrowserResponse(response: HttpResponse) {
      recordCookies(response);
      recentResponses.delete(response);
      recentResponses.add(response);
      for (const oldest of recentResponses)
        if (recentResponses.size > MAX_RECENT_RESPONSES) recentResponses.delete(oldest);
    },

    /** Returns where a script on the page at `pageUrl` got `value`. */
    findSource(value: string, pageUrl: string, cookies: BrowserState['cookies']): TokenSource | undefined {
      if (value.length < MIN_TOKEN_LENGTH) return undefined;
      const responses = [...recentResponses].sort((a, b) => Number(b.url === pageUrl) - Number(a.url === pageUrl));
      for (const response of responses) {
        const source = findInResponse(response, value);
        if (source) return structuredClone({ url: response.url, source });
      }
      const setCookies = responses.flatMap(({ headers }) =>
        headers.flatMap(([name, line]) => (name === 'set-cookie' && Cookie.parse(line)) || []),
      );
      const name = [...cookies, ...setCookies.map(({ key, value: text }) => ({ name: key, value: text }))].find(
        (cookie) => cookie.value === value || percentDecode(cookie.value) === value,
      )?.name;
      return name ? { url: cookieSetters.get(name) ?? pageUrl, source: { from: 'cookie', key: name } } : undefined;
    },
  };
}
