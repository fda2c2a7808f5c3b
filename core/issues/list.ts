import { Readable } from 'node:stream';
import type { IssueQuery, IssueSummary } from '../../contracts/rest/issues.ts';
import type { Actor, Core } from '../platform/core.ts';
import { buildConsoleUrl, ISSUE_PREFIX } from '../platform/links.ts';
import { queryMatchingIssues } from './filter.ts';
import { SUMMARY_COLUMNS } from './views.ts';

const BATCH_SIZE = 2000;

/** For values whose characters need no escape: ids, numbers and members of a closed set. */
const quoteSqlParts = (parts: string) => `'"', ${parts}, '"'`;
const toNullableJsonSql = (value: string) => `coalesce(to_json(${value})::text, 'null')`;
const toTimestampJsonSql = (column: string) => `coalesce(to_char(${column} at time zone 'UTC', :iso), 'null')`;

/**
 * `toIssueSummary` in SQL, as the fragments of each value's JSON text. Building an object per row would block the event
 * loop while a long list is sent, and `row_to_json` is slower than concatenation.
 */
const SUMMARY_FIELD_SQL: Record<keyof IssueSummary, string> = {
  id: quoteSqlParts('id'),
  issueLabel: quoteSqlParts(`'${ISSUE_PREFIX}', number`),
  title: 'to_json(title)',
  severity: quoteSqlParts('severity'),
  status: quoteSqlParts('status'),
  location: toNullableJsonSql('location'),
  url: quoteSqlParts('cast(:link as text), number'),
  closedAt: toTimestampJsonSql('closed_at'),
  closedDisposition: toNullableJsonSql('closed_disposition'),
  duplicateOf: toNullableJsonSql('duplicate_of'),
  assigneeId: toNullableJsonSql('assignee_id'),
  dueAt: toTimestampJsonSql('due_at'),
};
// Neighbouring literals become one, since each argument of concat() costs a call per row.
const ITEM_SQL = `concat('{', ${Object.entries(SUMMARY_FIELD_SQL)
  .map(([field, value]) => `'"${field}":', ${value}`)
  .join(`, ',', `)}, '}')`.replaceAll(`', '`, '');
/** Includes the quotes of a JSON string. */
const ISO_TIMESTAMP_FORMAT = String.raw`\"YYYY-MM-DD"T"HH24:MI:SS.MS"Z"\"`;

/**
 * Streams all matching issues, newest first, as a JSON array. They are read in batches with no connection held in
 * between, so a long list uses little memory and a slow client blocks no other request.
 */
export async function streamIssueListJson(core: Core, actor: Actor, filter: IssueQuery): Promise<Readable> {
  const link = JSON.stringify(buildConsoleUrl(core, actor.workspace, `issues/${ISSUE_PREFIX}`)).slice(1, -1);
  async function fetchBatchBelow(number?: number) {
    const query = queryMatchingIssues(core.db, actor, filter)
      .select(SUMMARY_COLUMNS)
      .orderBy('number', 'desc')
      .limit(BATCH_SIZE);
    if (number) query.where('number', '<', number);
    const { rows } = await core.db.raw<{ rows: [{ items: string | null; count: number; last: number }] }>(
      `select string_agg(${ITEM_SQL}, ',' order by number desc) as items, count(*), min(number) as last
       from (:batch) batch`,
      { batch: query.toKnexQuery(), link, iso: ISO_TIMESTAMP_FORMAT },
    );
    return rows[0];
  }

  // The first batch is read before anything is sent, so that a failure still produces a normal error response.
  let batch = await fetchBatchBelow();
  async function* generateChunks() {
    yield `[${batch.items ?? ''}`;
    while (batch.count === BATCH_SIZE) {
      batch = await fetchBatchBelow(batch.last);
      if (batch.items) yield* [',', batch.items];
    }
    yield ']';
  }
  // Each batch goes to the socket as the string that it is: joining or buffering them would double the garbage.
  return Readable.from(generateChunks(), { highWaterMark: 1 });
}
