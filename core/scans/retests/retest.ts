import type { RetestVerdict } from '../../../contracts/finding.ts';
import type { SourceAnalysis, SourceRef } from '../../../contracts/source.ts';
import { findTransitiveImporters } from '../../issues/source-mapping/affected.ts';
import { createInconclusiveVerdict } from './retests.ts';

/** Whether a finding that came from source alone is still there. `version` names the source that was read. */
export function evaluateSourceRetest(ref: SourceRef, analysis: SourceAnalysis, version: string): RetestVerdict {
  const { findings, unfinished, imports } = analysis;
  const entryPoints = new Set(ref.reaches.flatMap(({ route, input }) => (route ? JSON.stringify([route, input]) : [])));
  // Renaming a function or moving it to another file is not a fix.
  const remainingFinding = findings.find(
    ({ rule, place, symbol, reaches, mitigated, kind }) =>
      rule === ref.rule &&
      !mitigated &&
      ((symbol === ref.symbol && (place.file === ref.file || kind === 'secret')) ||
        reaches.some(({ route, input }) => entryPoints.has(JSON.stringify([route, input])))),
  );
  if (remainingFinding)
    return {
      stillExists: true,
      confidence: 'medium',
      evidence: `It is still in ${version}.\n${remainingFinding.evidence}`,
      error: null,
    };
  // A data flow is also missing if the handler that leads to it could not be analysed.
  const dependentFiles = findTransitiveImporters([ref.file], ref.kind === 'flow' ? imports : []);
  const unanalysedFile = unfinished.find((file) => dependentFiles.has(file));
  if (unanalysedFile) return createInconclusiveVerdict(`${unanalysedFile} could not be checked in ${version}`);
  const reminder = ref.kind === 'secret' ? ' The secret stays in the history, so it must also have been revoked.' : '';
  return {
    stillExists: false,
    confidence: 'medium',
    evidence: `The rule no longer finds it in ${version}.${reminder}`,
    error: null,
  };
}
