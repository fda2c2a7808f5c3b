import type { HeaderList } from '../../contracts/common.ts';
import { formatEndpointPath, parseEndpointPath } from '../../http/endpoint-key.ts';
import { loadSchema } from '../analysis/well-known.ts';
import { type HttpRequest, type HttpResponse, RequestNotSentError } from '../client/client.ts';
import type { DiscoveryContext } from './context.ts';

export const JSON_HEADERS: HeaderList = [
  ['content-type', 'application/json'],
  ['accept', 'application/json'],
];

export const buildGraphqlRequest = (url: string, query: string, variables?: object): HttpRequest => ({
  method: 'POST',
  url,
  headers: JSON_HEADERS,
  body: JSON.stringify({ query, variables }),
});

const isGraphqlResponse = ({ text }: HttpResponse) => /^\s*\{\s*"(data|errors)"\s*:/.test(text);

/**
 * Returns a function that enqueues an introspection query to `url`. `isReferenced` is whether the application itself
 * referenced that URL.
 */
export function createIntrospector({ frontier, endpointRegistry, gaps, send, activeRoles, setup }: DiscoveryContext) {
  const queuedKeys = new Set<string>();

  /** Outside staging, a guessed URL is checked with GET and OPTIONS before it receives a POST. */
  async function isLikelyGraphqlUrl(url: string) {
    if (setup.origins.some(({ origin, environment }) => environment !== 'production' && url.startsWith(`${origin}/`)))
      return true;
    const requestSource = { roleName: activeRoles[0] ?? '', speculative: true };
    const response = await send(
      { method: 'GET', url: `${url}?query=%7B__typename%7D`, headers: JSON_HEADERS },
      requestSource,
    );
    if (isGraphqlResponse(response) || response.status === 400 || response.status === 405) return true;
    if (!/Cannot GET/.test(response.text)) return false;
    return /POST/.test((await send({ method: 'OPTIONS', url }, requestSource)).header('allow') ?? '');
  }

  async function introspectSchema(url: string) {
    const { getIntrospectionQuery } = await import('graphql');
    const { origin, pathname } = new URL(url);
    let isGraphqlServer = false;
    for (const roleName of activeRoles) {
      const response = await send(buildGraphqlRequest(url, getIntrospectionQuery({ descriptions: false })), {
        roleName,
        speculative: true,
      });
      isGraphqlServer ||= isGraphqlResponse(response) && response.status !== 404;
      if (!isGraphqlServer && response.status !== 401 && response.status !== 403) return;
      if (!/"__schema"\s*:\s*\{/.test(response.text.slice(0, 2000))) continue;
      const { endpoints, skipped } = await loadSchema(response.bytes, origin);
      for (const endpoint of endpoints)
        endpointRegistry.declare({
          ...endpoint,
          path: formatEndpointPath(pathname, parseEndpointPath(endpoint.path).selector),
        });
      for (const { item, reason } of skipped) gaps.add(item, 'schema-operation-skipped', reason);
      return;
    }
    const isKnown = [...endpointRegistry.endpoints.values()].some(
      ({ graphql, template, source }) => graphql && template === pathname && source === 'declared',
    );
    if (isGraphqlServer && !isKnown)
      gaps.add(`POST ${pathname}`, 'graphql-schema-missing', 'This GraphQL server does not give out its schema');
  }

  return (url: string, isReferenced: boolean) => {
    if (queuedKeys.has(`true ${url}`) || queuedKeys.has(`${isReferenced} ${url}`)) return;
    queuedKeys.add(`${isReferenced} ${url}`);
    frontier.add({
      item: isReferenced ? `POST ${new URL(url).pathname}` : '',
      async run() {
        if (!isReferenced && (!(await isLikelyGraphqlUrl(url)) || queuedKeys.has(`true ${url}`))) return;
        queuedKeys.add(`true ${url}`);
        await introspectSchema(url).catch((error) => {
          if (isReferenced || !(error instanceof RequestNotSentError)) throw error;
        });
      },
    });
  };
}
