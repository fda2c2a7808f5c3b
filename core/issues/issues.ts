import type { Db } from '../platform/db/connect.ts';
import { requireFound } from '../platform/errors.ts';
import { Issue } from './model.ts';

const MAX_ISSUE_NUMBER = 2 ** 31 - 1;

/** Returns the UUID in `ref`, or the issue number if `ref` is a label such as `VULN-3`. */
export function parseIssueRef(ref: string): string | number {
  const digits = /^VULN-(\d+)$/i.exec(ref)?.[1];
  if (digits === undefined) return ref.toLowerCase();
  return Number(digits) > MAX_ISSUE_NUMBER ? 0 : Number(digits);
}

export function findIssueByRef(db: Db, workspaceId: string, ref: string) {
  const key = parseIssueRef(ref);
  return Issue.forWorkspace(db, workspaceId).findOne(typeof key === 'number' ? { number: key } : { id: key });
}

/** Each named issue once, in the order given; a 404 if any is missing. */
export async function getIssues(db: Db, workspaceId: string, refs: string[]): Promise<Issue[]> {
  const keys = refs.map(parseIssueRef);
  const { string: ids = [], number: numbers = [] } = Object.groupBy(keys, (key) => typeof key);
  const rows = await Issue.forWorkspace(db, workspaceId).whereRaw('(id = any(?) or number = any(?))', [ids, numbers]);
  const byKey = new Map<string | number, Issue>();
  for (const row of rows) byKey.set(row.id, row).set(row.number, row);
  const describeRef = (index: number) => (refs.length === 1 ? 'Issue' : `${refs[index]}: Issue`);
  return [...new Set(keys.map((key, index) => requireFound(byKey.get(key), describeRef(index))))];
}

export const getIssue = async (db: Db, workspaceId: string, ref: string) =>
  requireFound(await findIssueByRef(db, workspaceId, ref), 'Issue');

/** `scanId` selects the issues with an occurrence in that run, whichever run found them first. */
export function queryIssues(db: Db, workspaceId: string, { scanId }: { scanId?: string }) {
  const query = Issue.forWorkspace(db, workspaceId);
  return scanId ? query.whereIn('issues.id', db('sightings').where({ pentestId: scanId }).select('issueId')) : query;
}
