import type { HeaderList } from '../../contracts/common.ts';
import type { HtmlForm, ParsedPage } from '../../http/html-parser.ts';
import type { HttpResponse } from '../client/client.ts';
import { buildQueryString, createFormRequest } from './observed-request.ts';
import { extractJsonLinks } from './response-extractors.ts';
import { extractScriptRoutes } from './script-parser.ts';

/** A response, parsed once for all extractors. A page that a browser rendered has no `response`. */
export interface ParsedResponse {
  response?: HttpResponse;
  page?: ParsedPage;
  json?: unknown;
}

export interface ExtractedLink {
  url: string;
  /** The text of its control, by which a command is recognised. */
  label?: string;
  /** The headers that the page's script adds. */
  headers?: HeaderList;
  /** The text only resembles a URL, so it may not exist. */
  speculative?: boolean;
}

export type ExtractedRequest = ExtractedLink | { form: HtmlForm };

type Extractor = (parsed: ParsedResponse) => ExtractedRequest[];

const isDeclaredGet = ({ declared, method }: HtmlForm) => declared !== undefined && method === 'GET';

/** A link with another method is also among the page's forms. */
const extractLinks: Extractor = ({ page }) =>
  page?.links.filter(({ method }) => !method).map(({ url, label }) => ({ url, label })) ?? [];

const extractRefresh: Extractor = ({ page }) => (page?.refresh ? [{ url: page.refresh }] : []);

const extractForms: Extractor = ({ page }) =>
  page?.forms.filter((form) => !isDeclaredGet(form)).map((form) => ({ form })) ?? [];

/** The GET requests of htmx and its relatives. Unlike a form, they keep the query of their URL. */
const extractDeclaredLinks: Extractor = ({ page }) =>
  page?.forms.filter(isDeclaredGet).map((form) => {
    const url = new URL(form.action);
    const inputs = createFormRequest(form, page).inputs.filter(({ kind }) => kind !== 'anti-forgery');
    for (const [name, value] of new URLSearchParams(buildQueryString(inputs))) url.searchParams.set(name, value);
    return { url: url.href, label: form.declared?.label, headers: form.declared?.headers };
  }) ?? [];

/** The constant URLs in event handlers. They carry their element's label, which the page's scripts as a whole lack. */
const extractHandlerLinks: Extractor = ({ page }) =>
  page?.handlers.flatMap(({ code, label }) =>
    extractScriptRoutes(code).routes.flatMap(({ method, urlTemplate, usage }) => {
      const url = URL.parse(urlTemplate, page.baseUrl)?.href;
      return url && method === 'GET' && !/\{|=$/.test(urlTemplate) ? { url, label, speculative: usage === 'text' } : [];
    }),
  ) ?? [];

const extractLinksInJson: Extractor = ({ response, json }) =>
  response && json ? extractJsonLinks(json, response.url).map((url) => ({ url, speculative: true })) : [];

/** The `Refresh` header, and the pagination and API relations of the `Link` header. */
const extractHeaderLinks: Extractor = ({ response }) =>
  [
    /url\s*=\s*['"]?([^'"]+)/i.exec(response?.header('refresh') ?? '')?.[1],
    /<([^<>]+)>\s*;\s*rel="?(?:next|service-desc)\b/.exec(response?.header('link') ?? '')?.[1],
  ].flatMap((href) => {
    const url = href && URL.parse(href, response?.url)?.href;
    return url ? { url, speculative: true } : [];
  });

/** ASP.NET and WCF serve the WSDL of a service at its own URL. */
const extractWsdlLinks: Extractor = ({ response }) => {
  const { path, extension } = /^(?<path>[^?]+\.(?<extension>asmx|svc))$/i.exec(response?.url ?? '')?.groups ?? {};
  return path ? [{ url: `${path}?${extension === 'svc' ? 'singleWsdl' : 'wsdl'}`, speculative: true }] : [];
};

const EXTRACTORS: Extractor[] = [
  extractLinks,
  extractHandlerLinks,
  extractDeclaredLinks,
  extractRefresh,
  extractForms,
  extractLinksInJson,
  extractHeaderLinks,
  extractWsdlLinks,
];

/** Returns the requests to which a response leads. It sends nothing and keeps no state. */
export const extractRequests = (parsed: ParsedResponse): ExtractedRequest[] =>
  EXTRACTORS.flatMap((extract) => extract(parsed));
