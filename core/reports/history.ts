import type { AuditEntry } from '../../contracts/rest/audit.ts';
import type { PageRequest } from '../../contracts/rest/route.ts';
import { getIssue } from '../issues/issues.ts';
import { toIssueAuditSubject } from '../issues/write.ts';
import { readAuditLog } from '../platform/audit.ts';
import type { Db } from '../platform/db/connect.ts';
import { formatPentestLabel } from '../platform/links.ts';
import { Pentest } from '../scans/pentests/model.ts';

/**
 * Merges an issue's audit entries and later occurrences, newest first. An occurrence is not a change, so it has no
 * audit entry.
 */
export async function listIssueHistory(db: Db, workspaceId: string, ref: string, { limit, offset }: PageRequest) {
  const issue = await getIssue(db, workspaceId, ref);
  const end = offset + limit;
  const [{ entries: changes }, runs] = await Promise.all([
    readAuditLog(db, workspaceId, { subjectId: issue.id, limit: end + 1, offset: 0 }),
    Pentest.forWorkspace(db, workspaceId)
      .join('sightings', 'sightings.pentestId', 'pentests.id')
      .where({ issueId: issue.id })
      .whereNot('pentests.id', issue.pentestId)
      // A resumed run has copies of the earlier run's occurrences.
      .whereRaw(`(earlier_run_ids = '{}' or sightings.created_at >= pentests.created_at)`)
      .select('pentests.id', 'number', 'sightings.createdAt')
      .orderBy('sightings.createdAt', 'desc')
      .limit(end + 1),
  ]);
  const occurrences = runs.map(
    ({ id, number, createdAt }): AuditEntry => ({
      id,
      createdAt,
      actor: { kind: 'system', id: null, name: null },
      action: 'issue.sighted',
      subject: toIssueAuditSubject(issue),
      details: { pentestId: id, pentest: formatPentestLabel(number) },
    }),
  );
  const allEntries = [...changes, ...occurrences].sort((a, b) => b.createdAt.localeCompare(a.createdAt));
  return { entries: allEntries.slice(offset, end), hasMore: allEntries.length > end, limit, offset };
}
