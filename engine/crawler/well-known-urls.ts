import { GRAPHQL_PATHS, looksLikeSchema, SCHEMA_PATHS } from '../analysis/well-known.ts';
import { getRedirectUrl } from '../auth/sign-in-detection.ts';
import type { DiscoveryContext } from './context.ts';
import type { Crawler } from './crawler.ts';
import { extractSiteFileLinks } from './response-extractors.ts';

/** Enqueues `schemaUrls`, and the well-known paths of schemas, robots.txt, sitemaps and GraphQL on each origin. */
export function enqueueWellKnownUrls(
  { setup, frontier, send, activeRoles, gaps, client }: DiscoveryContext,
  crawler: Crawler,
  schemaUrls: string[],
) {
  const requestSource = { roleName: activeRoles[0] ?? '', speculative: true };
  async function fetchFile(url: string) {
    let response = await send({ method: 'GET', url }, requestSource);
    const target = getRedirectUrl(response);
    if (
      target &&
      client.getScope(target) === 'verified' &&
      !client.isAuthenticationRequired(response) &&
      /\.(json|ya?ml|xml)$|docs|schema/.test(target)
    ) {
      response = await send({ method: 'GET', url: target }, requestSource);
    }
    return response;
  }
  for (const url of schemaUrls) {
    frontier.add({
      item: url,
      async run() {
        const response = await fetchFile(new URL(url, setup.origins[0]?.origin).href).catch((error: Error) => error);
        if (response instanceof Error)
          gaps.add(url, 'schema-unreadable', `The schema could not be fetched: ${response.message}`);
        else if (response.status !== 200)
          gaps.add(url, 'schema-unreadable', `The schema could not be fetched: status ${response.status}`);
        else await crawler.addSchema(response);
      },
    });
  }
  for (const { origin } of setup.origins) {
    for (const path of [...SCHEMA_PATHS, '/robots.txt', '/sitemap.xml']) {
      frontier.add({
        item: '',
        async run() {
          const response = await fetchFile(origin + path);
          if (looksLikeSchema(response)) await crawler.addSchema(response);
          else if (response.status === 200) crawler.addLinksForAllRoles(extractSiteFileLinks(response));
        },
      });
    }
    for (const path of GRAPHQL_PATHS) crawler.enqueueIntrospection(origin + path, false);
  }
}
