import type { Input } from '../../contracts/surface.ts';
import { generateFieldExample } from '../../http/field-values.ts';
import type { ParsedPage } from '../../http/html-parser.ts';
import { getPathParameterNames } from '../../http/path-template.ts';
import { SCRIPT_PASSWORD_NAME } from '../../policy/secret-names.ts';
import { looksLikeSignIn } from '../../policy/unsafe-actions.ts';
import type { CrawlRequestSource, DiscoveryContext } from './context.ts';
import { computeDigest } from './frontier.ts';
import { isUrlWithoutIds } from './observed-request.ts';
import { extractScriptRoutes, type ScriptRoute } from './script-parser.ts';

/** Third-party libraries contain no application routes, but many strings that resemble one. */
const LIBRARY =
  /(^|\/)(jquery|bootstrap|popper|lodash|underscore|moment|polyfills?|swagger-ui|redoc|react(-dom)?\.|vue\.|angular\.|d3\.|chart\.|codemirror|tinymce|ckeditor|highlight)[^/]*$/i;
export const STATIC_FILE =
  /\.(css|[cm]?js|map|png|jpe?g|gif|svg|ico|webp|avif|bmp|woff2?|[ot]tf|eot|mp[34]|webm|ogg|wav|wasm|webmanifest)$/i;

interface CrawlerCallbacks {
  addLink(url: string, requestSource: CrawlRequestSource): void;
  enqueueIntrospection(url: string, isReferenced: boolean): void;
}

/** Turns the routes in a page's scripts into links and endpoints. */
export function createScriptProcessor(
  { client, frontier, endpointRegistry, send, activeRoles, webSockets, scriptDigests }: DiscoveryContext,
  crawler: CrawlerCallbacks,
) {
  const fetchedUrls = new Set<string>();
  const processedDigests = new Set<string>();
  const bases = new Set<string>();

  function addRoute(
    { method, usage, fields, isForm }: ScriptRoute,
    routeUrl: string,
    requestSource: CrawlRequestSource,
    pageUrl: string,
    isInline: boolean,
  ) {
    const url = URL.parse(routeUrl, pageUrl);
    if (!url || client.getScope(url.href) !== 'verified' || STATIC_FILE.test(url.pathname)) return;
    if (/\/(graphql|gql)\/?$/i.test(url.pathname)) return crawler.enqueueIntrospection(url.origin + url.pathname, true);
    // A computed value appended directly to a path segment is a query or suffix that cannot be determined, so it is
    // dropped.
    const path = url.pathname.replace(/%7B(\w+)%7D/g, '{$1}').replace(/(?<=\w)\{\w+\}$/, '');
    if (/%7B/.test(path) || (path.includes('{') && !/\w/.test(path.replace(/\{\w+\}/g, '')))) return;
    if (method === 'GET' && !/\{|=$/.test(path + url.search)) {
      const reachedByRole = (isInline && requestSource.reachedByRole) || isUrlWithoutIds(path + url.search);
      const linkSource = {
        reachedByRole,
        speculative: usage !== 'page' || !isInline,
        isPageRoute: usage === 'page',
        label: '',
      };
      // An external script is processed only once, so its links are added for every role.
      for (const roleName of isInline ? [requestSource.roleName] : activeRoles)
        crawler.addLink(url.origin + path + url.search, { ...linkSource, roleName });
      return;
    }
    const generateExample = (name: string) =>
      generateFieldExample({ name, type: SCRIPT_PASSWORD_NAME.test(name) ? 'password' : 'text', attributes: {} });
    const inputs: Input[] = [
      ...getPathParameterNames(path).map((name): Input => ({ position: 'path', name, value: '1' })),
      ...[...url.searchParams]
        .filter(([name]) => !name.includes('{'))
        .map(
          ([name, value]): Input => ({
            position: 'query',
            name,
            value: /^$|\{/.test(value) ? generateExample(name) : value,
          }),
        ),
      ...fields.map(
        (name): Input => ({
          position: isForm ? 'form' : 'json',
          name,
          value: !isForm && generateExample(name) === '1' ? 1 : generateExample(name),
        }),
      ),
    ];
    const isSignInRoute = fields.some((name) => SCRIPT_PASSWORD_NAME.test(name)) && looksLikeSignIn(path);
    const type = isSignInRoute ? 'auth-endpoint' : usage === 'page' ? 'web-endpoint' : 'api-endpoint';
    // A write cannot be verified by sending it, so it is registered as `seen` on the evidence of the script alone.
    endpointRegistry.declare(
      { origin: url.origin, method, path, type, description: '', authRequired: null, recipe: { inputs } },
      method === 'GET' ? 'guessed' : 'seen',
    );
  }

  function addScript(source: string, requestSource: CrawlRequestSource, pageUrl: string, isInline: boolean) {
    if (/\bnew WebSocket\(/.test(source)) webSockets.expectSocket(pageUrl);
    const script = extractScriptRoutes(source);
    for (const base of script.bases)
      if (bases.size < 3 && client.getScope(new URL(base || '/', pageUrl).href) === 'verified') bases.add(base);
    for (const route of script.routes) {
      const { urlTemplate, usage, method, hasUnknownBase } = route;
      const isRelative = urlTemplate.startsWith('/') && ![...bases].some((base) => urlTemplate.startsWith(`${base}/`));
      const urlsWithBase =
        isRelative && (hasUnknownBase || usage === 'call') ? [...bases].map((base) => base + urlTemplate) : [];
      const routeUrls = method === 'GET' ? [...urlsWithBase, urlTemplate] : [urlsWithBase[0] ?? urlTemplate];
      for (const routeUrl of routeUrls) addRoute(route, routeUrl, requestSource, pageUrl, isInline);
    }
  }

  return (page: ParsedPage, requestSource: CrawlRequestSource) => {
    const inline = page.code.join(';\n');
    const digest = computeDigest(`${requestSource.roleName} ${new URL('.', page.url)} ${inline}`);
    if (!processedDigests.has(digest)) addScript(inline, requestSource, page.baseUrl, true);
    processedDigests.add(digest);
    const pageUrl = page.baseUrl;
    for (const url of page.scripts) {
      const scriptUrl = url.replace(/\?.*/, '');
      const scope = client.getScope(url);
      if (!scope || fetchedUrls.has(scriptUrl) || LIBRARY.test(scriptUrl)) continue;
      fetchedUrls.add(scriptUrl);
      frontier.add({
        item: scriptUrl,
        async run() {
          const request = { method: 'GET', url } as const;
          const response = await (scope === 'verified'
            ? send(request, requestSource)
            : client.send(request, { role: null, purpose: 'browser' }));
          scriptDigests.set(scriptUrl, computeDigest(response.text));
          if (response.status === 200) addScript(response.text, requestSource, pageUrl, false);
        },
      });
    }
  };
}
