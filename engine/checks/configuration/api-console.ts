import { stripSelector } from '../../../http/endpoint-key.ts';
import { getRedirectUrl } from '../../auth/sign-in-detection.ts';
import { EXPOSURES, type ExposureId, matchesExposure } from '../../proof/exposures.ts';
import type { SiteCheck } from '../../scanner/check.ts';
import { buildGetStep, buildNotFoundRequest, type OriginContext } from '../../scanner/origin-context.ts';
import { runIfPolicyAllows } from '../../scanner/resources.ts';

const CONSOLE_PATH_PATTERN = /swagger|graphi?ql|playground|altair|explorer|scalar|\b(?:docs?|ui|reference)\/?$/i;
const MAX_DISCOVERED_PATHS = 10;
const MAX_REDIRECTS = 2;
const CONSOLE_IDS = (Object.keys(EXPOSURES) as ExposureId[]).filter((id) => EXPOSURES[id].flawClass === 'api-console');

/** Requests `url` as a browser does, because a GraphQL route serves its console only to one. */
async function fetchDocument(originContext: OriginContext, url: string, visitedUrls: Set<string>, redirectCount = 0) {
  if (visitedUrls.has(url)) return undefined;
  visitedUrls.add(url);
  const step = buildGetStep('console', null, url);
  step.headers.push(['accept', 'text/html']);
  const result = await runIfPolicyAllows(originContext, () => originContext.send(step));
  const location = result && getRedirectUrl(result.response)?.replace(/[?#].*/s, '');
  if (!location?.startsWith(`${originContext.origin}/`) || redirectCount >= MAX_REDIRECTS) return result;
  return fetchDocument(originContext, location, visitedUrls, redirectCount + 1);
}

export const apiConsoleCheck: SiteCheck = {
  id: 'api-console',
  title: 'API console open to anonymous users',
  cwe: 'CWE-497',
  cvss: { score: 3.7, vector: 'CVSS:3.1/AV:N/AC:H/PR:N/UI:N/S:U/C:L/I:N/A:N' },
  description: 'Anyone can open a page that lists the API’s operations and sends requests to them.',
  method:
    'An anonymous request gets a page that loads Swagger UI, RapiDoc, Scalar, GraphiQL, GraphQL Playground, Apollo Sandbox or Altair, and a nonexistent URL does not.',
  remediation: 'Unless the API is public, turn the console off outside development or require a sign-in for it.',
  budget: 110,
  scope: 'site',

  async *run(originContext) {
    const { origin, surface } = originContext;
    const discoveredPaths = surface
      .filter((endpoint) => endpoint.origin === origin && endpoint.type !== 'asset')
      .filter(({ method, path, recipe }) => recipe.graphql || (method === 'GET' && CONSOLE_PATH_PATTERN.test(path)))
      .map(({ path }) => stripSelector(path))
      .filter((path) => !path.includes('{'));
    const paths = [
      ...[...new Set(discoveredPaths)].slice(0, MAX_DISCOVERED_PATHS),
      ...CONSOLE_IDS.flatMap((id) => EXPOSURES[id].paths),
    ];
    const visitedUrls = new Set<string>();
    const reportedPages = new Set<string>();
    for (const path of paths) {
      const result = await fetchDocument(originContext, origin + path, visitedUrls);
      const exposure = result && CONSOLE_IDS.find((id) => matchesExposure(result.response, id));
      if (!exposure || reportedPages.has(result.response.text)) continue;
      reportedPages.add(result.response.text);
      const { step } = result;
      // A console may serve every URL in its own directory.
      const absent = {
        ...buildNotFoundRequest('nonexistent URL', null, step.url.replace(/\/(?:index\.html)?$/, '')),
        headers: step.headers,
      };
      const assertion = { kind: 'known-content', exposure, probe: step.name, absent: absent.name };
      yield {
        endpoint: { method: 'GET', path: new URL(step.url).pathname },
        proof: { steps: [step, absent], assertion },
      };
    }
  },
};
