import { describeBlock, isBlockPage } from '../../analysis/waf.ts';
import { EXPOSURES, type ExposureId, INSPECTED_BYTES, matchesExposure } from '../../proof/exposures.ts';
import type { ProofProposal } from '../../scanner/check.ts';
import { buildGetStep, buildNotFoundRequest, type OriginContext } from '../../scanner/origin-context.ts';
import { runIfPolicyAllows } from '../../scanner/resources.ts';

/** Anonymously requests the well-known paths of each exposure whose class is `flawClass`. */
export async function* detectExposures(flawClass: string, originContext: OriginContext): AsyncIterable<ProofProposal> {
  for (const id of Object.keys(EXPOSURES) as ExposureId[]) {
    if (EXPOSURES[id].flawClass !== flawClass) continue;
    for (const path of EXPOSURES[id].paths) {
      const probe = buildGetStep('exposed URL', null, originContext.origin + path);
      probe.headers.push(['range', `bytes=0-${INSPECTED_BYTES - 1}`]);
      const response = (await runIfPolicyAllows(originContext, () => originContext.send(probe)))?.response;
      if (response && isBlockPage(response)) originContext.recordGap(...describeBlock(response, 'probes'));
      if (!response || !matchesExposure(response, id)) continue;
      const steps = [probe, buildNotFoundRequest('nonexistent URL', null, probe.url)];
      const assertion = { kind: 'known-content', exposure: id, probe: probe.name, absent: 'nonexistent URL' };
      yield { endpoint: { method: 'GET', path }, proof: { steps, assertion } };
      break;
    }
  }
}
