import type { Proof, ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { isAccessGranted, selectAuthenticatedPages } from '../analysis/access-control.ts';
import { buildRequestStep } from '../analysis/request-builder.ts';
import type { HttpResponse } from '../client/client.ts';
import type { StepResult } from '../proof/replay.ts';
import type { ProofProposal } from './check.ts';
import { buildObservedOverrides } from './endpoint-inputs.ts';
import { buildGetStep, type OriginContext } from './origin-context.ts';
import { runIfPolicyAllows } from './resources.ts';

/** Builds the endpoint's baseline request, with the input values observed on the pages of `role`. */
export const buildBaselineStep = (endpoint: EndpointSpec, name: string, role: string | null): ProofStep =>
  buildRequestStep(endpoint, name, role, buildObservedOverrides(endpoint, endpoint.recipe.seenBy?.[role ?? '']?.[0]));

/** Requests up to four authenticated pages as `role`, and returns the first to which access is granted. */
export async function fetchAuthenticatedPage(
  originContext: OriginContext,
  role: string,
): Promise<StepResult | undefined> {
  for (const endpoint of selectAuthenticatedPages(originContext.surface, originContext.origin, 4)) {
    const result = await runIfPolicyAllows(originContext, () =>
      originContext.send(buildBaselineStep(endpoint, 'signed in', role)),
    );
    if (result && isAccessGranted(result.response, originContext)) return result;
  }
}

/** Requests `GET /` anonymously, once for each run, and follows up to three redirects within the origin. */
export const fetchHomePage = (originContext: OriginContext) =>
  originContext.memoizePerRun(`front page ${originContext.origin}`, () => followRootRedirects(originContext));

async function followRootRedirects(originContext: OriginContext): Promise<StepResult> {
  let result = await originContext.send(buildGetStep('home page', null, `${originContext.origin}/`));
  for (
    let redirectCount = 0;
    redirectCount < 3 && result.response.status >= 300 && result.response.status < 400;
    redirectCount++
  ) {
    const nextUrl = URL.parse(result.response.header('location') ?? '', result.step.url);
    // A long query may contain a one-time value, which must not be stored in a proof.
    if (nextUrl?.origin !== originContext.origin || nextUrl.search.length > 60) break;
    result = await originContext.send(buildGetStep('home page', null, nextUrl.href));
  }
  return result;
}

/**
 * Yields a site-wide proposal if `isVulnerable` accepts the home page's response. A repeated request is the control.
 */
export async function* proposeHomePageProof(
  originContext: OriginContext,
  isVulnerable: (response: HttpResponse) => boolean,
  assertion: Proof['assertion'],
): AsyncIterable<ProofProposal> {
  const { step, response } = await fetchHomePage(originContext);
  const steps = [step, { ...step, name: 'again' }];
  if (isVulnerable(response))
    yield { proof: { steps, assertion: { ...assertion, probe: step.name, control: 'again' } } };
}
