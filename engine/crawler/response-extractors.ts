import { gunzipSync } from 'node:zlib';
import { Parser } from 'htmlparser2';
import { Cookie } from 'tough-cookie';
import type { Input } from '../../contracts/surface.ts';
import { getPathParameterNames, getUnusedName, matchTemplate } from '../../http/path-template.ts';
import { POSSIBLE_SESSION_COOKIE_NAME } from '../../policy/secret-names.ts';
import { isObject, listJsonLeaves } from '../analysis/json-paths.ts';
import type { AuthenticatingClient } from '../auth/authenticating-client.ts';
import type { HttpResponse } from '../client/client.ts';
import type { CrawlRequestSource, DiscoveryContext } from './context.ts';
import type { CrawlRoleName, DiscoveredEndpoint } from './endpoint-registry.ts';
import { inferResourceType } from './object-store.ts';

/** The limit that the sitemap protocol sets. */
const MAX_SITEMAP_BYTES = 50 * 2 ** 20;

/** Returns the resource type of the path parameter `name`: `order` in `/orders/{id}`. */
export const getParameterResourceType = (template: string, name: string) =>
  inferResourceType(template.slice(0, template.indexOf(`{${name}}`))) ?? '';

const buildPathContext = (template: string, values: Record<string, string>) =>
  new Map([
    ...Object.entries(values)
      .filter(([name]) => !/^(id|uuid|slug)\d*$/i.test(name))
      .map(([name, value]) => [`{${name}}`, value] as const),
    ...Object.entries(values).map(([name, value]) => [getParameterResourceType(template, name), value] as const),
  ]);

/** Records the object that a link identifies: `/orders/17` makes order 17 visible to the role, as a JSON list would. */
export function recordObjectFromUrl(
  { objectStore }: DiscoveryContext,
  { template }: DiscoveredEndpoint,
  path: string,
  roleName: CrawlRoleName,
) {
  const pathContext = template.includes('{')
    ? [...buildPathContext(template, matchTemplate(template, path) ?? {})]
    : [];
  const [resourceType, id] = pathContext.pop() ?? [];
  // A word in a URL is not what JSON responses call `id`.
  if (resourceType)
    objectStore.addJson(roleName, /\d/.test(id ?? '') ? { id } : { slug: id }, resourceType, new Map(pathContext));
}

/**
 * Records a JSON response's objects. For a list of objects with ids, also registers `<template>/{id}` as a guessed
 * endpoint.
 */
export function recordJsonObjects(
  { objectStore, endpointRegistry }: DiscoveryContext,
  endpoint: DiscoveredEndpoint,
  path: string,
  json: Record<string, unknown>,
  requestSource: CrawlRequestSource,
) {
  const { origin, template, graphql } = endpoint;
  if (!requestSource.reachedByRole) return;
  const pathContext = buildPathContext(template, matchTemplate(template, path) ?? {});
  objectStore.addJson(requestSource.roleName, json, graphql ? undefined : inferResourceType(template), pathContext);

  const list = Array.isArray(json) ? json : Object.values(json).find(Array.isArray);
  if (graphql || endpoint.source === 'declared' || !isObject(list?.[0]) || /\}\/?$|\.\w+$/.test(template)) return;
  const field = ['id', '_id', 'uuid', 'slug'].find((name) => name in list[0]);
  if (!field) return;
  const name = getUnusedName(field.replace('_', ''), getPathParameterNames(template));
  const itemTemplate = template.endsWith('/') ? `${template}{${name}}/` : `${template}/{${name}}`;
  const spec = {
    origin,
    method: 'GET',
    path: itemTemplate,
    type: 'api-endpoint',
    description: '',
    authRequired: null,
  } as const;
  endpointRegistry.declare({ ...spec, recipe: { inputs: [] } }, 'guessed');
}

export const extractJsonLinks = (json: unknown, base: string) =>
  listJsonLeaves(json).flatMap(([name, value]) => {
    const isLink =
      typeof value === 'string' &&
      (/^https?:\/\/\S+$/.test(value) ||
        (/^\/\w\S*$/.test(value) && /url|uri|href|link|path|self|next|route|endpoint/i.test(name)));
    return (isLink && !value.includes('{') && URL.parse(value, base)?.href) || [];
  });

/** Returns the URLs in a robots.txt, a sitemap or a sitemap index. */
export function extractSiteFileLinks({ url, text, bytes }: HttpResponse): string[] {
  const urls: string[] = [];
  if (new URL(url).pathname === '/robots.txt') {
    for (const line of text.split(/[\r\n]+/)) {
      const href = /^\s*(?:(?:dis)?allow|sitemap)\s*:\s*([^\s#]+)/i.exec(line)?.[1]?.replace(/\*?\$?$/, '');
      if (href && !href.includes('*')) urls.push(href);
    }
  } else {
    const xml =
      bytes[0] === 0x1f && /\.xml\.gz$/.test(url)
        ? gunzipSync(bytes, { maxOutputLength: MAX_SITEMAP_BYTES }).toString()
        : text;
    if (!/<(urlset|sitemapindex)\b/.test(xml.slice(0, 2000))) return [];
    let location = '';
    const handlers = {
      onopentag: () => {
        location = '';
      },
      ontext: (part: string) => {
        location += part;
      },
      onclosetag: (tag: string) => tag === 'loc' && urls.push(location.trim()),
    };
    new Parser(handlers, { xmlMode: true }).end(xml);
  }
  return urls.flatMap((href) => URL.parse(href, url)?.href ?? []);
}

/** Returns the preference cookies that a response sets as inputs. Session cookies are excluded. */
export const extractCookieInputs = (
  { headers }: HttpResponse,
  client: Pick<AuthenticatingClient, 'isSecret'>,
): Input[] =>
  headers.flatMap(([header, line]) => {
    const cookie = header === 'set-cookie' ? Cookie.parse(line) : undefined;
    const isSetting =
      cookie?.value &&
      cookie.TTL() > 0 &&
      !POSSIBLE_SESSION_COOKIE_NAME.test(cookie.key) &&
      !client.isSecret(cookie.value);
    return isSetting ? [{ position: 'cookie', name: cookie.key, value: cookie.value }] : [];
  });
