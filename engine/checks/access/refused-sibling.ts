import type { ProofStep } from '../../../contracts/proof.ts';
import { isAccessGranted, isAccessRefused } from '../../analysis/access-control.ts';
import { RequestNotSentError } from '../../client/client.ts';
import { listSiblingEndpoints } from '../../proof/access-intent.ts';
import { buildBaselineStep } from '../../scanner/reference-pages.ts';
import type { Target } from '../../scanner/target.ts';

const MAX_SIBLINGS = 6;

/**
 * Returns a request to a sibling route of `target` that the application refuses to `roleName` and, if `grantedRoleName`
 * is given, grants to that role.
 */
export async function findRefusedSibling(
  target: Target,
  roleName: string | null,
  grantedRoleName?: string,
): Promise<ProofStep | undefined> {
  const fetchResponse = async (step: ProofStep) => (await target.replay([step]))[0]?.response;
  for (const sibling of listSiblingEndpoints(target.endpoint, roleName, target.surface).slice(0, MAX_SIBLINGS)) {
    const step = { ...buildBaselineStep(sibling, 'sibling route', grantedRoleName ?? null), role: roleName };
    try {
      const response = await fetchResponse(step);
      if (!response || !isAccessRefused(response, target)) continue;
      if (grantedRoleName === undefined) return step;
      const grantedResponse = await fetchResponse({ ...step, role: grantedRoleName });
      if (grantedResponse && isAccessGranted(grantedResponse, target)) return step;
    } catch (error) {
      // The policy that denies a sibling is reported for that endpoint, and leaves no gap in this one.
      if (!(error instanceof RequestNotSentError) || error.incomplete) throw error;
    }
  }
}
