import { Readable } from 'node:stream';
import type { IssueQuery } from '../../contracts/rest/issues.ts';
import { formatCsvRows } from '../../lib/csv.ts';
import type { Actor, Core } from '../platform/core.ts';
import { buildConsoleUrl, formatIssueLabel } from '../platform/links.ts';
import { queryMatchingIssues } from './filter.ts';

/** Small enough that formatting one batch does not delay other requests. */
const BATCH_SIZE = 500;

/** The SQL of each column between `issueLabel` and `url`, by its header. */
const COLUMN_SQL = {
  name: 'name',
  title: 'title',
  severity: 'severity',
  status: 'status',
  application: '(select name from apps where id = issues.application_id)',
  method: 'method',
  endpoint: 'path',
  parameter: `input ->> 'name'`,
  location: 'location',
  cwe: 'cwe',
  cvss: `cvss -> 'score'`,
  assignee: '(select email from users where id = issues.assignee_id)',
  createdAt: 'created_at',
  dueAt: 'due_at',
  closedAt: 'closed_at',
  closedDisposition: 'closed_disposition',
  closedReason: 'closed_reason',
  riskAcceptedUntil: 'risk_accepted_until',
  duplicateOf: '(select number from issues original where original.id = issues.duplicate_of)',
  detectedSeverity: 'detected_severity',
  severityReason: 'severity_reason',
  description: 'description',
  id: 'id',
};
const HEADERS = ['issueLabel', ...Object.keys(COLUMN_SQL), 'url'];

type CsvSourceRow = Record<string, string | number | null> & { number: number; duplicateOf: number | null };

/** Streams all matching issues, newest first, in batches with no connection held in between. */
export async function streamIssueListCsv(core: Core, actor: Actor, filter: IssueQuery): Promise<Readable> {
  const columns = Object.entries(COLUMN_SQL).map(([header, sql]) => core.db.raw(`${sql} as ??`, [header]));
  function fetchBatchBelow(number?: number): PromiseLike<CsvSourceRow[]> {
    const query = queryMatchingIssues(core.db, actor, filter)
      .select('number', ...columns)
      .orderBy('number', 'desc')
      .limit(BATCH_SIZE);
    return (number ? query.where('number', '<', number) : query).toKnexQuery();
  }
  function toCells(row: CsvSourceRow) {
    const issueLabel = formatIssueLabel(row.number);
    const cells: Record<string, string | number | null> = {
      ...row,
      issueLabel,
      duplicateOf: row.duplicateOf && formatIssueLabel(row.duplicateOf),
      url: buildConsoleUrl(core, actor.workspace, `issues/${issueLabel}`),
    };
    return HEADERS.map((header) => cells[header] ?? null);
  }

  // The first batch is read before anything is sent, so that a failure still produces a normal error response.
  let batch = await fetchBatchBelow();
  async function* generateChunks() {
    yield formatCsvRows([HEADERS, ...batch.map(toCells)], { bom: true });
    while (batch.length === BATCH_SIZE) {
      batch = await fetchBatchBelow(batch.at(-1)?.number);
      yield formatCsvRows(batch.map(toCells), { bom: false });
    }
  }
  return Readable.from(generateChunks(), { highWaterMark: 1 });
}
