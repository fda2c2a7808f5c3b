import { generateMarker } from '../../analysis/marker.ts';
import { isSuccessResponse, tokenizeText } from '../../analysis/response-diff.ts';
import { CALLBACK_URL_PLACEHOLDER } from '../../proof/assertions/called-back.ts';
import { findRelayedWords, toUnresolvableUrl } from '../../proof/assertions/fetched.ts';
import type { StepResult } from '../../proof/replay.ts';
import type { InputCheck } from '../../scanner/check.ts';
import type { InsertionPoint } from '../../scanner/insertion-point.ts';
import { buildGetStep } from '../../scanner/origin-context.ts';
import type { Target } from '../../scanner/target.ts';

const URL_PARAMETER_PATTERN =
  /url|uri|link|src|source|feed|hook|callback|proxy|fetch|remote|endpoint|site|avatar|image/i;
const MAX_CANDIDATE_PAGES = 6;

/**
 * Returns a public page whose URL can be the payload. Assay has just requested it, so the policy allows it and it has
 * no side effects.
 */
async function findPublicPage({ origin, surface, send }: Target): Promise<StepResult | undefined> {
  const paths = surface
    .filter(
      (endpoint) =>
        endpoint.origin === origin &&
        endpoint.method === 'GET' &&
        !endpoint.authRequired &&
        !endpoint.path.includes('{'),
    )
    .filter(({ recipe }) => recipe.inputs.length === 0)
    .map(({ path }) => path);
  const pages: StepResult[] = [];
  for (const path of [...new Set(['/robots.txt', '/', ...paths])].slice(0, MAX_CANDIDATE_PAGES)) {
    const page = await send(buildGetStep('public page', null, origin + path)).catch(() => undefined);
    if (!page || !isSuccessResponse(page.response) || new Set(tokenizeText(page.response.text)).size < 3) continue;
    // A non-HTML page lacks the site's layout, so it is the easiest to recognize inside another response.
    if (!/html/.test(page.response.header('content-type') ?? '')) return page;
    pages.push(page);
  }
  return pages[0];
}

async function* detectByRelayedPage(insertionPoint: InsertionPoint) {
  const { target } = insertionPoint;
  // After a redirect it is the browser that fetches the URL, not the server.
  if (target.baseline.response.header('location') && !target.isWrite) return;
  const page = await target.memoizePerRun(`public page ${target.origin}`, () => findPublicPage(target));
  if (!page && !target.hasCallbackListener)
    target.recordGap('partly-tested', 'No public page was found whose URL could test for server-side request forgery');
  if (!page) return;
  const { url } = page.step;
  const probe = await insertionPoint.sendProbe(url);
  if (findRelayedWords(page, probe, await insertionPoint.sendProbe(toUnresolvableUrl(url))).length === 0) return;
  const steps = [
    page.step,
    insertionPoint.buildStep('public page URL', url),
    insertionPoint.buildStep('unresolvable URL', toUnresolvableUrl(url)),
  ];
  yield target.buildProof(steps, {
    kind: 'fetched',
    page: 'public page',
    probe: 'public page URL',
    control: 'unresolvable URL',
  });
}

async function* detectByCallback({ target, sendProbe, buildStep }: InsertionPoint) {
  if (!target.hasCallbackListener || !(await sendProbe(CALLBACK_URL_PLACEHOLDER)).callback) return;
  const unknownParameter = {
    input: { position: 'query', name: generateMarker() },
    value: CALLBACK_URL_PLACEHOLDER,
  } as const;
  yield target.buildProof(
    [target.buildStep('unknown parameter', [unknownParameter]), buildStep('callback URL', CALLBACK_URL_PLACEHOLDER)],
    {
      kind: 'called-back',
      via: 'address',
      probe: 'callback URL',
      control: 'unknown parameter',
    },
  );
}

export const serverSideRequestForgeryCheck: InputCheck = {
  id: 'server-side-request-forgery',
  title: 'Server-side request forgery',
  cwe: 'CWE-918',
  cvss: { score: 8.6, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:C/C:H/I:N/A:N' },
  description:
    'The server fetches a URL from the input. An attacker can use it to reach what only the server can, such as internal services.',
  method:
    'Given the URL of one of the application’s own public pages, the response contains that page. With a [callback listener](proofs.md#the-callback-listener), a fetch whose result is never shown is found too.',
  remediation:
    'Fetch only from an allowlist of hosts. Where any host must be allowed, resolve it first, reject IP addresses that are not public, connect to the same IP address that was validated, and follow no redirect.',
  budget: 20,
  scope: 'input',
  isApplicable: ({ name, value, position }) =>
    position !== 'header' &&
    typeof value === 'string' &&
    (URL_PARAMETER_PATTERN.test(name) || /^https?:\/\//i.test(value)),

  async *run(insertionPoint) {
    yield* detectByRelayedPage(insertionPoint);
    yield* detectByCallback(insertionPoint);
  },
};
