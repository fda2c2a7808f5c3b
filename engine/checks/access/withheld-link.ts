import type { ProofStep } from '../../../contracts/proof.ts';
import type { EndpointSpec } from '../../../contracts/surface.ts';
import { hasLinkTo } from '../../analysis/edit-form.ts';
import { buildRequestStep, type InputOverride } from '../../analysis/request-builder.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import { ignoreDenial } from '../../resources/context.ts';
import { listReadablePages } from '../../scanner/readable-pages.ts';
import type { Target } from '../../scanner/target.ts';

const MAX_LINKING_PAGES = 5;

/**
 * Returns the requests of `ownerRole` and `readerRole` for a page that links the owner, and not the reader, to the
 * object that `overrides` select.
 */
export async function findWithheldLink(
  target: Target,
  overrides: InputOverride[],
  ownerRole: string,
  readerRole: string,
): Promise<[ownerStep: ProofStep, readerStep: ProofStep] | undefined> {
  const { endpoint } = target;
  const objectUrl = target.buildStep('read', overrides).url;
  const isAncestor = ({ path }: EndpointSpec) => endpoint.path.startsWith(path.replace(/\/?$/, '/'));
  const getRank = (page: EndpointSpec) => (isAncestor(page) ? page.path.length : 0);
  const pages = (await listReadablePages(target))
    .filter((page) => page.method === 'GET' && page.path !== endpoint.path)
    .filter((page) => isAncestor(page) || (page.recipe.inputs.length === 0 && page.recipe.seenBy?.[ownerRole]))
    .toSorted((a, b) => getRank(b) - getRank(a))
    .slice(0, MAX_LINKING_PAGES);
  const fetchPage = (step: ProofStep) =>
    target.memoizePerEndpoint(
      JSON.stringify(step),
      async () => (await target.replay([step]).catch(ignoreDenial))?.[0]?.response,
    );
  for (const page of pages) {
    const pathOverrides = overrides.filter(({ input }) => input.position === 'path');
    const ownerStep = buildRequestStep(page, 'page of the owner', ownerRole, pathOverrides);
    const ownerPage = !isWriteRequest(ownerStep) && (await fetchPage(ownerStep));
    if (!ownerPage || !hasLinkTo(ownerPage, objectUrl)) continue;
    const readerStep = { ...ownerStep, name: 'page of the other role', role: readerRole };
    const readerPage = await fetchPage(readerStep);
    return readerPage && !hasLinkTo(readerPage, objectUrl) ? [ownerStep, readerStep] : undefined;
  }
}
