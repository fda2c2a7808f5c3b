import type { SuppressedFinding } from '../../../contracts/rest/pentests.ts';
import type { PentestRef } from '../../../contracts/workflows.ts';
import type { Db } from '../../platform/db/connect.ts';
import { TenantModel } from '../../platform/db/model.ts';
import { listActivePatterns } from './knowledge.ts';
import { formatCandidateLocation, matchesCandidate, type SuppressionCandidate } from './matcher.ts';

class Suppression extends TenantModel {
  static override tableName = 'suppressions';
  static override idColumn = ['pentestId', 'fingerprint'];
  static override jsonAttributes = ['finding'];

  declare pentestId: string;
  declare fingerprint: string;
  declare finding: SuppressedFinding;
}

type Suppressible = SuppressionCandidate & Pick<SuppressedFinding, 'severity' | 'evidence'> & { fingerprint: string };

/** If an active false-positive pattern matches `candidate`, records it as suppressed in the run and returns true. */
export async function suppressIfFalsePositive(db: Db, { workspaceId, pentestId }: PentestRef, candidate: Suppressible) {
  const patterns = await listActivePatterns(db, workspaceId, candidate.applicationId ?? null);
  const entry = patterns.find((pattern) => matchesCandidate(pattern.getMatcher(), candidate));
  if (!entry) return false;

  const { fingerprint, name, severity, cwe = null, checkId, evidence } = candidate;
  const suppressedBy = { knowledgeEntryId: entry.id, knowledgeEntryTitle: entry.title };
  const finding = {
    name,
    severity,
    cwe,
    checkId,
    place: formatCandidateLocation(candidate),
    evidence,
    ...suppressedBy,
  };
  await Suppression.query(db).insert({ workspaceId, pentestId, fingerprint, finding }).onConflict().ignore();
  return true;
}

export async function listSuppressedFindings(
  db: Db,
  { workspaceId, pentestId }: PentestRef,
): Promise<SuppressedFinding[]> {
  const rows = await Suppression.forWorkspace(db, workspaceId)
    .where({ pentestId })
    .orderBy(['createdAt', 'fingerprint']);
  return rows.map(({ finding }) => finding);
}
