import type { IssueMatches, SuppressionMatcher } from '../../contracts/rest/knowledge.ts';
import type { Db } from '../platform/db/connect.ts';
import { formatIssueLabel } from '../platform/links.ts';
import { getIssue } from './issues.ts';
import { listActivePatterns } from './knowledge/knowledge.ts';
import { formatCandidateLocation, matchesCandidate, type SuppressionCandidate } from './knowledge/matcher.ts';
import { Issue } from './model.ts';

const MAX_PREVIEW_ISSUES = 20;
const CANDIDATE_COLUMNS = ['name', 'checkId', 'cwe', 'origin', 'method', 'path', 'location', 'foundAt'];

/** A run reports an issue where it was proven, even if a user has since moved it to another endpoint. */
const toCandidate = (issue: Issue): SuppressionCandidate => ({ ...issue, ...issue.getProofLocation() });

/** Returns the existing issues whose findings `matcher` would suppress, newest first. */
export async function findMatchingIssues(
  db: Db,
  workspaceId: string,
  matcher: SuppressionMatcher,
): Promise<IssueMatches> {
  const query = Issue.forWorkspace(db, workspaceId)
    .select('id', 'number', 'severity', 'status', ...CANDIDATE_COLUMNS)
    .orderBy('number', 'desc');
  if (matcher.name === null) query.whereRaw('(cwe = any(?) or check_id = any(?))', [matcher.cwes, matcher.checkIds]);
  else query.whereRaw('lower(trim(name)) = lower(?)', [matcher.name]);
  const matches = (await query).filter((issue) => matchesCandidate(matcher, toCandidate(issue)));
  return {
    total: matches.length,
    issues: matches.slice(0, MAX_PREVIEW_ISSUES).map((issue) => ({
      id: issue.id,
      issueLabel: formatIssueLabel(issue.number),
      name: issue.name,
      severity: issue.severity,
      status: issue.status,
      location: formatCandidateLocation(toCandidate(issue)),
    })),
  };
}

/** Returns the active false-positive patterns that suppress the issue's finding in later runs. */
export async function listPatternsForIssue(db: Db, workspaceId: string, issueRef: string) {
  const candidate = toCandidate(await getIssue(db, workspaceId, issueRef));
  return (await listActivePatterns(db, workspaceId, candidate.applicationId ?? null)).filter((entry) =>
    matchesCandidate(entry.getMatcher(), candidate),
  );
}
