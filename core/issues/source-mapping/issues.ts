import { hash } from 'node:crypto';
import type { Blame } from '../../../contracts/repository.ts';
import type { IntroducedBy } from '../../../contracts/rest/issues.ts';
import type { SourceFinding, SourceLocation } from '../../../contracts/source.ts';
import type { PentestAppRef } from '../../../contracts/workflows.ts';
import { isUnresolved } from '../../../policy/verdict.ts';
import { createSystemActor, lockWorkspace } from '../../identity/workspaces/workspaces.ts';
import type { Endpoint } from '../../inventory/endpoints/model.ts';
import type { Core } from '../../platform/core.ts';
import type { Db, Transaction } from '../../platform/db/connect.ts';
import { changeIssues } from '../change.ts';
import { saveFix } from '../fixes/fixes.ts';
import { Issue } from '../model.ts';
import { upsertIssue } from '../occurrences.ts';
import type { IssueFields } from '../write.ts';
import type { StoredAnalysis } from './analyses.ts';
import type { SourceMatch } from './locate.ts';

/** Hashes the repository, rule, file and enclosing symbol, so that the fingerprint is stable when lines move. */
export const computeSourceFingerprint = ({ repositoryId }: StoredAnalysis, { rule, place, symbol }: SourceFinding) =>
  hash('sha256', JSON.stringify([repositoryId, rule, place.file, symbol]), 'base64url');

/**
 * Returns the latest commit that changed `lines`. Confidence is `high` only if they are the vulnerable lines and that
 * commit wrote the first of them.
 */
export function findIntroducingCommit(lines: Blame[], precision: SourceMatch['precision']): IntroducedBy | null {
  const latest = lines.toSorted((a, b) => Date.parse(b.at) - Date.parse(a.at))[0];
  if (!latest) return null;
  const { commit, author, email, at } = latest;
  const confidence =
    precision === 'handler' ? 'low' : precision === 'flow' && lines[0]?.commit === commit ? 'high' : 'medium';
  return { commit, author, email, confidence, at };
}

/** A source location as issue columns. */
export interface IssueSourceMapping {
  fields: IssueFields;
  flow?: SourceFinding;
}

export const toLocationFields = (
  { file, startLine, endLine }: SourceLocation,
  introducingCommit: IntroducedBy | null,
): IssueFields => ({
  location: file,
  startLineNumber: startLine,
  endLineNumber: endLine,
  introducedBy: introducingCommit,
});

/** Links an issue to its source finding, and stores that finding's fix. */
export async function linkIssueToSource(
  db: Db,
  analysis: StoredAnalysis,
  issue: Issue,
  finding: SourceFinding | undefined,
): Promise<void> {
  const { repositoryId, commitSha } = analysis;
  const sourceRef = finding && {
    kind: finding.kind,
    rule: finding.rule,
    file: finding.place.file,
    symbol: finding.symbol,
    reaches: finding.reaches,
  };
  await issue
    .$query(db)
    .patch({ repositoryId, sourceRef, sourceFingerprint: finding && computeSourceFingerprint(analysis, finding) });
  if (finding?.fix) await saveFix(db, issue, { ...finding.fix, origin: 'rule', repositoryId, commitSha });
}

/** Sets the source location of an issue that was found without source, which emits `issue.updated`. */
export function locateIssue(
  core: Core,
  analysis: StoredAnalysis,
  issue: Issue,
  { fields, flow }: IssueSourceMapping,
): Promise<void> {
  return core.db.transaction(async (trx) => {
    const actor = createSystemActor(await lockWorkspace(trx, issue.workspaceId));
    const current = await Issue.forWorkspace(trx, issue.workspaceId).findById(issue.id);
    if (!current) return;
    await linkIssueToSource(trx, analysis, current, flow);
    await changeIssues(core, trx, actor, [issue.id], {
      fields: { ...fields, branch: current.branch ?? analysis.branch },
      cause: { commitSha: analysis.commitSha },
    });
  });
}

async function recordLiveOccurrences(trx: Transaction, pentestId: string, liveIssues: Issue[]): Promise<void> {
  const rows = liveIssues.filter(isUnresolved).map(({ id }) => ({ pentestId, issueId: id, carried: false }));
  if (rows.length) await trx('sightings').insert(rows).onConflict(['pentestId', 'issueId']).merge();
}

/** Records a source-only finding as an `in-review` issue. A data flow that was proven live keeps its existing issue. */
export function recordSourceFinding(
  core: Core,
  run: PentestAppRef,
  analysis: StoredAnalysis,
  { finding, fields, endpoint }: { finding: SourceFinding; fields: IssueFields; endpoint?: Endpoint },
): Promise<void> {
  const { rule, name, description, remediation, severity, cwe, evidence, place, reaches } = finding;
  const fingerprint = computeSourceFingerprint(analysis, finding);
  return core.db.transaction(async (trx) => {
    await lockWorkspace(trx, run.workspaceId);
    const liveIssues = await Issue.forWorkspace(trx, run.workspaceId)
      .where({ sourceFingerprint: fingerprint })
      .whereNotNull('proof');
    if (liveIssues.length)
      return recordLiveOccurrences(
        trx,
        run.pentestId,
        liveIssues.filter(({ applicationId }) => applicationId === run.applicationId),
      );

    const route = endpoint ? { method: endpoint.method, path: endpoint.path } : reaches[0]?.route;
    const issue = await upsertIssue(core, trx, run, {
      first: {
        ...route,
        fingerprint,
        flawClass: rule,
        status: 'in-review',
        name,
        description,
        remediation,
        severity,
        cwe,
      },
      latest: {
        ...{
          checkId: rule,
          evidence,
          input: reaches[0]?.input ?? null,
          logSubjectId: run.pentestId,
          repositoryId: analysis.repositoryId,
        },
        poc: `# Found by reading the source, so there is no request to replay. See line ${place.startLine} of the file.`,
      },
      current: { ...fields, applicationId: run.applicationId, endpointId: endpoint?.id },
    });
    if (issue) await linkIssueToSource(trx, analysis, issue, finding);
  });
}
