import type { Finding } from '../contracts/finding.ts';
import type { FileTree } from '../contracts/repository.ts';
import type { SourceLocation } from '../contracts/source.ts';
import type { PentestAppRef } from '../contracts/workflows.ts';
import { type Occurrence, recordOccurrence } from '../core/issues/occurrences.ts';
import { findAnalysis } from '../core/issues/source-mapping/analyses.ts';
import {
  computeSourceFingerprint,
  findIntroducingCommit,
  linkIssueToSource,
  toLocationFields,
} from '../core/issues/source-mapping/issues.ts';
import { createCookieTracker, createSourceLocator, type SourceMatch } from '../core/issues/source-mapping/locate.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { openSourceSnapshot } from './source-snapshot.ts';

/**
 * Returns the issue fields for `location`, with the commit that last changed it. If git blame fails, only
 * `findIntroducingCommit` is omitted.
 */
export async function getLocationFieldsWithBlame(
  { core }: ActivityDependencies,
  source: Promise<FileTree | null> | FileTree,
  location: SourceLocation,
  precision: SourceMatch['precision'],
) {
  try {
    return toLocationFields(
      location,
      findIntroducingCommit(
        (await (await source)?.blame(location.file, location.startLine, location.endLine)) ?? [],
        precision,
      ),
    );
  } catch (err) {
    core.log.warn({ err }, 'A finding could not be traced to its commit');
    return { ...toLocationFields(location, null), introducedBy: undefined };
  }
}

/**
 * Returns the hooks that map live findings to the run's source analysis. Without an analysis, findings are recorded
 * with no source location.
 */
export async function openSourceMap(deps: ActivityDependencies, ref: PentestAppRef) {
  const { core } = deps;
  const analysis = await findAnalysis(core.db, { ...ref, runId: ref.pentestId });
  if (!analysis)
    return { onRequest: undefined, recordFinding: (occurrence: Occurrence) => recordOccurrence(core, occurrence) };
  const locateFinding = createSourceLocator(analysis.result);
  const cookieTracker = createCookieTracker(analysis.result);
  let source: ReturnType<typeof openSourceSnapshot> | undefined;

  async function mapFindingToSource(finding: Finding) {
    const match = locateFinding(finding, cookieTracker.evaluateCondition);
    if (!match) return undefined;
    source ??= openSourceSnapshot(deps, ref);
    return {
      flow: match.flow,
      fields: await getLocationFieldsWithBlame(deps, source, match.location, match.precision),
    };
  }

  return {
    onRequest: ({ headers }: { headers: [string, string][] }) => cookieTracker.recordRequestHeaders(headers),
    async recordFinding(occurrence: Occurrence) {
      const { flow, fields } = (await mapFindingToSource(occurrence.finding)) ?? {};
      const issue = await recordOccurrence(core, {
        ...occurrence,
        source: fields,
        sourceFingerprint: flow && computeSourceFingerprint(analysis, flow),
      });
      if (issue && fields) await linkIssueToSource(core.db, analysis, issue, flow);
      return issue;
    },
  };
}
