import type { ModelObject } from 'objection';
import type { Finding } from '../../contracts/finding.ts';
import type { PentestAppRef, PentestRef } from '../../contracts/workflows.ts';
import { renderCurl } from '../../http/curl.ts';
import type { Workspace } from '../identity/workspaces/model.ts';
import { createSystemActor, lockWorkspace } from '../identity/workspaces/workspaces.ts';
import { Endpoint } from '../inventory/endpoints/model.ts';
import type { Core } from '../platform/core.ts';
import type { Transaction } from '../platform/db/connect.ts';
import { changeIssues, type IssueChange } from './change.ts';
import { computeFindingEndpointKey, computeFindingFingerprint } from './fingerprint.ts';
import { insertIssueRow } from './insert.ts';
import { suppressIfFalsePositive } from './knowledge/suppression.ts';
import { Issue } from './model.ts';
import { getPreviewState } from './preview-occurrences.ts';
import { promoteSourceIssue } from './promote-issue.ts';
import { shouldReopenOnRecurrence } from './recurrence.ts';
import { recordRunEvidence } from './snapshots.ts';
import type { IssueFields } from './write.ts';

type Columns<RequiredColumn extends keyof ModelObject<Issue>> = Pick<Issue, RequiredColumn> &
  Partial<ModelObject<Issue>>;

/** A finding converted to issue columns, whether it was proven live or found in source. */
export interface IssueInsert {
  /** Written once, by the first occurrence. */
  first: Columns<'fingerprint' | 'flawClass' | 'name' | 'description' | 'remediation' | 'severity' | 'status'>;
  /** Written by every occurrence, without an event. */
  latest: Columns<'checkId' | 'evidence' | 'poc'>;
  /** Tracked fields that follow the latest occurrence, such as the line numbers. */
  current?: IssueFields;
}

/** One detection of a finding in one run. Occurrences are stored in the table `sightings`. */
export interface Occurrence extends PentestAppRef {
  primaryOrigin: string;
  targetId: string | null;
  finding: Finding;
  /** The source location, if it is already known. */
  source?: IssueFields;
  /** The data flow that it proves. */
  sourceFingerprint?: string;
}

/**
 * Records a proven finding as a new issue, or as an occurrence of an existing one. Returns `null` if it is suppressed.
 */
export function recordOccurrence(core: Core, occurrence: Occurrence): Promise<Issue | null> {
  const { workspaceId, pentestId, applicationId, primaryOrigin, targetId, finding, source } = occurrence;
  const { endpoint, status, name, description, remediation, severity, cwe, cvss, flawClass, ...evidenceFields } =
    finding;
  const fingerprint = computeFindingFingerprint(applicationId, primaryOrigin, finding);
  const endpointKey = computeFindingEndpointKey(finding, primaryOrigin);

  return core.db.transaction(async (trx) => {
    // Deleting an endpoint takes the same lock, so the endpoint found here cannot be deleted concurrently.
    const workspace = await lockWorkspace(trx, workspaceId);
    const storedEndpoint = endpointKey
      ? await Endpoint.forWorkspace(trx, workspaceId).findOne({ applicationId, shape: endpointKey }).select('id')
      : null;
    const issueInsert: IssueInsert = {
      first: { ...endpoint, fingerprint, status, name, description, remediation, severity, cwe, cvss, flawClass },
      latest: { ...evidenceFields, poc: renderCurl(finding.proof), logSubjectId: targetId ?? pentestId },
      current: { ...source, applicationId, endpointId: storedEndpoint?.id },
    };
    if (occurrence.sourceFingerprint)
      await promoteSourceIssue(core, trx, workspace, pentestId, occurrence.sourceFingerprint, issueInsert);
    return upsertIssue(core, trx, occurrence, issueInsert);
  });
}

/** Inserts or updates the issue for a live or source finding, in the caller's transaction. Idempotent. */
export async function upsertIssue(
  core: Core,
  trx: Transaction,
  run: PentestRef,
  issueInsert: IssueInsert,
): Promise<Issue | null> {
  const workspace = await lockWorkspace(trx, run.workspaceId);
  if (await suppressIfFalsePositive(trx, run, { ...issueInsert.first, ...issueInsert.latest, ...issueInsert.current }))
    return null;
  const existingIssue = await Issue.forWorkspace(trx, workspace.id).findOne({
    fingerprint: issueInsert.first.fingerprint,
  });
  const issue = existingIssue
    ? await updateRecurringIssue(core, trx, workspace, run, issueInsert, existingIssue)
    : await insertIssue(core, trx, workspace, run, issueInsert);
  await trx('sightings')
    .insert({ pentestId: run.pentestId, issueId: issue.id, carried: false })
    .onConflict(['pentestId', 'issueId'])
    .merge();
  await recordRunEvidence(trx, run, { ...issue, ...issueInsert.latest });
  return issue;
}

async function insertIssue(
  core: Core,
  trx: Transaction,
  workspace: Workspace,
  run: PentestRef,
  { first, latest, current }: IssueInsert,
) {
  const { workspaceId, pentestId } = run;
  const { branch } = await trx('pentests').where({ workspaceId, id: pentestId }).first('branch');
  const columns = { title: first.name, branch, ...first, ...latest, ...current, pentestId };
  return insertIssueRow(core, trx, createSystemActor(workspace), workspace, columns);
}

/**
 * Reopens the issue if the occurrence disproves its close. Manual triage is preserved: other close dispositions, a
 * severity override and a move to another endpoint.
 */
async function updateRecurringIssue(
  core: Core,
  trx: Transaction,
  workspace: Workspace,
  run: PentestRef,
  issueInsert: IssueInsert,
  existingIssue: Issue,
) {
  const { onPreview, knownFromApp } = await getPreviewState(trx, run, existingIssue.id);
  if (onPreview && knownFromApp) return existingIssue;
  await existingIssue.$query(trx).patch(issueInsert.latest);
  const { applicationId, endpointId, ...fields } = issueInsert.current ?? {};
  const change: IssueChange = {
    isRegression: !onPreview && (await shouldReopenOnRecurrence(trx, existingIssue)),
    fields: existingIssue.foundAt ? fields : { ...fields, applicationId, endpointId },
    cause: { pentestId: run.pentestId },
  };
  const { issues } = await changeIssues(core, trx, createSystemActor(workspace), [existingIssue.id], change);
  return issues[0] ?? existingIssue;
}
