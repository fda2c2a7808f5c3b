import { SEVERITIES } from '../../contracts/common.ts';
import type { IssueQuery } from '../../contracts/rest/issues.ts';
import { UNRESOLVED_STATUSES } from '../../policy/verdict.ts';
import type { Actor } from '../platform/core.ts';
import type { Db } from '../platform/db/connect.ts';
import { buildContainsPattern } from '../platform/db/search.ts';
import { createBadRequestError } from '../platform/errors.ts';
import { parseIssueRef, queryIssues } from './issues.ts';

// Both must match the expressions of their database indexes exactly.
export const SEVERITY_RANK_SQL = `array_position('{critical,high,medium,low}'::text[], severity)`;
const SEARCH_TEXT_SQL = `name || ' ' || title || ' ' || coalesce(path, '') || ' ' || coalesce(location, '') || ' ' || coalesce(cwe, '')`;

function resolveAssigneeId(actor: Actor, assigneeId: string): string | null {
  if (assigneeId !== 'me') return assigneeId === 'none' ? null : assigneeId;
  if (actor.kind !== 'user') throw createBadRequestError('assigneeId: "me" needs a signed-in user; pass a user id');
  return actor.id;
}

/** Queries the issues of the actor's workspace that match every field of `filter`. An empty list matches any value. */
export function queryMatchingIssues(db: Db, actor: Actor, filter: IssueQuery) {
  const { q = '', status, severity, scanId, assigneeId, overdue, ...columns } = filter;
  const query = queryIssues(db, actor.workspace.id, { scanId }).where(columns);
  const key = parseIssueRef(q);
  if (typeof key === 'number') query.where({ number: key });
  else if (q) query.whereRaw(`(${SEARCH_TEXT_SQL}) ilike ?`, [buildContainsPattern(q)]);
  if (status?.length) query.whereIn('status', status);
  if (severity?.length)
    query.whereRaw(`${SEVERITY_RANK_SQL} = any(?)`, [severity.map((level) => SEVERITIES.indexOf(level) + 1)]);
  if (assigneeId) query.where({ assigneeId: resolveAssigneeId(actor, assigneeId) });
  if (overdue) query.whereIn('status', UNRESOLVED_STATUSES).whereRaw('due_at < now()');
  if (overdue === false) query.whereRaw('(status = any(?) and due_at < now()) is not true', [UNRESOLVED_STATUSES]);
  return query;
}
