// An issue row holds only its latest evidence and status. A snapshot keeps them as one run left them, for its report.
import type { ModelObject } from 'objection';
import type { EvidenceSource } from '../../contracts/report.ts';
import type { PentestRef } from '../../contracts/workflows.ts';
import type { Db, Transaction } from '../platform/db/connect.ts';
import { splitIntoBatches, TenantModel } from '../platform/db/model.ts';
import { Issue } from './model.ts';
import { shouldReopenOnRecurrence } from './recurrence.ts';
import { NOT_CLOSED } from './transitions.ts';

/** Rows hold proofs, so fewer fit in a batch than usual. */
const BATCH_SIZE = 200;

class StoredSnapshot extends TenantModel {
  static override tableName = 'issueSnapshots';
  static override idColumn = ['pentestId', 'issueId'];
  static override jsonAttributes = ['issue'];

  declare pentestId: string;
  declare issueId: string;
  declare evidenceSource: EvidenceSource;
  /** Set only by the migration that created the snapshots of earlier runs: `issue` has a close that came later. */
  declare closedAfterRun: boolean;
  declare issue: ModelObject<Issue>;
}

interface OccurrenceRow {
  issueId: string;
  carried: boolean;
  createdAt: string;
}

type SnapshotRow = Pick<StoredSnapshot, 'evidenceSource' | 'issue'>;

const querySnapshots = (db: Db, { workspaceId, pentestId }: PentestRef) =>
  StoredSnapshot.forWorkspace(db, workspaceId).where({ pentestId });

const upsertSnapshots = (trx: Transaction, { workspaceId, pentestId }: PentestRef, rows: SnapshotRow[]) =>
  StoredSnapshot.query(trx)
    .insert(rows.map((row) => ({ ...row, workspaceId, pentestId, issueId: row.issue.id })))
    .onConflict(['pentestId', 'issueId'])
    .merge();

function pickEvidence({ checkId, origin, input, evidence, observations, proof, poc }: ModelObject<Issue>) {
  return { checkId, origin, input, evidence, observations, proof, poc };
}

const toUnresolved = (issue: ModelObject<Issue>): ModelObject<Issue> => ({
  ...issue,
  ...NOT_CLOSED,
  status: issue.proof ? 'open' : 'in-review',
});

/** Stores the evidence of an occurrence at once, because a concurrent run may overwrite it in the issue's row. */
export const recordRunEvidence = (trx: Transaction, run: PentestRef, issue: ModelObject<Issue>) =>
  upsertSnapshots(trx, run, [{ evidenceSource: 'run', issue }]);

async function buildFinalSnapshot(
  db: Db,
  issue: Issue,
  occurrence: OccurrenceRow | undefined,
  evidence: ReturnType<typeof pickEvidence> | undefined,
): Promise<SnapshotRow> {
  // A backlog is carried into every CI run, so its recorded responses are not copied each time.
  if (!occurrence || occurrence.carried)
    return { evidenceSource: 'baseline', issue: { ...issue, observations: [], proof: null } };
  if (!evidence) return { evidenceSource: 'earlier-run', issue };
  // A run on a preview reopens no issue, but it has proven that the fix is absent there.
  const wasClosedBefore = issue.closedAt !== null && issue.closedAt < occurrence.createdAt;
  const isRegression = wasClosedBefore && (await shouldReopenOnRecurrence(db, issue));
  const snapshot = { ...issue, ...evidence };
  return { evidenceSource: 'run', issue: isRegression ? toUnresolved(snapshot) : snapshot };
}

/** Stores the present state of each of the run's issues, with the run's own evidence. Call it as the run ends. */
export async function finalizeIssueSnapshots(trx: Transaction, run: PentestRef): Promise<void> {
  const occurrences: OccurrenceRow[] = await trx('sightings')
    .where({ pentestId: run.pentestId })
    .select('issueId', 'carried', 'createdAt');
  const occurrencesById = new Map(occurrences.map((occurrence) => [occurrence.issueId, occurrence]));
  await querySnapshots(trx, run)
    .whereRaw('issue_id <> all(?)', [[...occurrencesById.keys()]])
    .delete();

  for (const ids of splitIntoBatches([...occurrencesById.keys()], BATCH_SIZE)) {
    const recorded = await querySnapshots(trx, run).whereIn('issueId', ids);
    const evidenceById = new Map(recorded.map(({ issueId, issue }) => [issueId, pickEvidence(issue)]));
    const rows: SnapshotRow[] = [];
    for (const issue of await Issue.forWorkspace(trx, run.workspaceId).whereIn('id', ids))
      rows.push(await buildFinalSnapshot(trx, issue, occurrencesById.get(issue.id), evidenceById.get(issue.id)));
    if (rows.length > 0) await upsertSnapshots(trx, run, rows);
  }
}

/** Returns the issues of an ended run as it left them, including those that have since been deleted. */
export async function listIssueSnapshots(db: Db, run: PentestRef) {
  return (await querySnapshots(db, run)).map(({ evidenceSource, closedAfterRun, issue }) => ({
    evidenceSource,
    issue: Issue.fromJson(closedAfterRun ? toUnresolved(issue) : issue),
  }));
}
