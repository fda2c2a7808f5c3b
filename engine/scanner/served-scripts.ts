import type { ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { isHtmlResponse, isSuccessResponse } from '../analysis/response-diff.ts';
import type { HttpResponse } from '../client/client.ts';
import { ignoreDenial, parseResponsePage } from '../resources/context.ts';
import { buildGetStep, type OriginContext } from './origin-context.ts';
import { listReadablePages } from './readable-pages.ts';
import { buildBaselineStep, fetchHomePage } from './reference-pages.ts';

const MAX_SCRIPT_PAGES = 20;
const MAX_SCRIPTS = 100;
/** Each page and script may be requested twice, and then be replayed with its control. */
export const SERVED_SCRIPTS_BUDGET = 4 * (MAX_SCRIPT_PAGES + MAX_SCRIPTS);
/** A path in a script that a bundler's loader or `import` may request. */
const SCRIPT_REFERENCE = /["'`](?<path>(?:\.{0,2}\/|assets\/)[\w./@~-]{1,200}\.m?js)["'`]/g;

/** A script, or a page with its inline scripts. */
export interface ServedDocument {
  step: ProofStep;
  response: HttpResponse;
}

/** Takes pages from each section of the site in turn, since the sections may load different scripts. */
async function selectPages(originContext: OriginContext): Promise<EndpointSpec[]> {
  const pages = (await listReadablePages(originContext))
    .filter(({ method, type, path }) => method === 'GET' && type !== 'api-endpoint' && path !== '/')
    .toSorted((a, b) => a.path.length - b.path.length);
  const sections = Map.groupBy(
    pages,
    ({ path, authRequired }) => `${!!authRequired} ${/^\/[^/#]+\/(?=[^#])/.exec(path)}`,
  );
  return [...sections.values()]
    .flatMap((section) => section.map((page, index) => ({ page, index })))
    .toSorted((a, b) => a.index - b.index)
    .slice(0, MAX_SCRIPT_PAGES)
    .map(({ page }) => page);
}

async function collectDocuments(originContext: OriginContext) {
  const { origin, roles } = originContext;
  async function fetchDocument(step: ProofStep): Promise<ServedDocument | undefined> {
    const response = (await originContext.send(step).catch(ignoreDenial))?.response;
    return response && isSuccessResponse(response) ? { step, response } : undefined;
  }
  const pages: ServedDocument[] = [await fetchHomePage(originContext)];
  for (const page of await selectPages(originContext)) {
    const linkedRole = roles.find(({ name }) => page.recipe.seenBy?.[name]) ?? roles[0];
    const document = await fetchDocument(
      buildBaselineStep(page, 'page', page.authRequired ? (linkedRole?.name ?? null) : null),
    );
    if (document) pages.push(document);
  }

  // The map grows while it is iterated, with the chunks that each script names.
  const rolesByUrl = new Map<string, string | null>();
  const addScript = (url: string | undefined, role: string | null) =>
    url?.startsWith(`${origin}/`) && rolesByUrl.size < MAX_SCRIPTS && rolesByUrl.getOrInsert(url, role);
  for (const { step, response } of pages)
    for (const url of parseResponsePage(response)?.scripts ?? []) addScript(url, step.role);
  const scripts: ServedDocument[] = [];
  for (const [url, role] of rolesByUrl) {
    let script = await fetchDocument(buildGetStep('script', null, url));
    if (!script && role !== null) script = await fetchDocument(buildGetStep('script', role, url));
    if (!script || (isHtmlResponse(script.response) && /^\s*</.test(script.response.text))) continue;
    scripts.push(script);
    for (const { groups: { path = '' } = {} } of script.response.text.matchAll(SCRIPT_REFERENCE))
      addScript(URL.parse(path.replace(/^assets\//, '/assets/'), url)?.href, role);
  }
  return { pages: pages.filter(({ response }) => parseResponsePage(response)), scripts };
}

/** Requests a sample of the origin's pages and the scripts that they load from it, once for each run. */
export const fetchServedDocuments = (originContext: OriginContext) =>
  originContext.memoizePerRun(`served scripts ${originContext.origin}`, () => collectDocuments(originContext));

/** Returns the path of `url` without its version or content hash, so that a finding outlives a new build. */
export const toVersionlessPath = (url: string) =>
  new URL(url).pathname.replace(
    /(?<=[/.@-]v?)\d+(?:\.\d+)+|(?<=[/.-])(?=[a-f]*\d)[\da-f]{6,}(?=[/.-])|(?<=[.-])(?=[\w-]{0,7}[A-Z\d])[\w-]{8}(?=\.m?js$)/g,
    '{version}',
  );
