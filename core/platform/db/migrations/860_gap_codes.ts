import type { Knex } from 'knex';

interface StoredGap {
  reason: string;
}

const BATCH_SIZE = 200;

/** Earlier releases ended a reason with the ids of the checks that it applies to, in parentheses. */
function convertGap(gap: StoredGap) {
  const checkIds = /\((?<ids>[a-z-]+(?:, [a-z-]+)*)\)$/.exec(gap.reason)?.groups?.ids?.split(', ');
  const isCheckList = checkIds?.every((id) => id.includes('-') || ['cors', 'csrf', 'cleartext'].includes(id));
  return { code: 'unclassified', cause: gap.reason, ...(isCheckList && { checkIds }), ...gap };
}

const convertGaps = (gaps: StoredGap[]) => gaps.map(convertGap);

/** Converts in JavaScript, because PostgreSQL's JSON functions reject an escaped NUL. */
async function convertColumn<Value>(db: Knex, table: string, column: string, convert: (value: Value) => unknown) {
  await db.raw(
    `declare stored_rows cursor for select ctid::text as row_id, ??::text as text from ?? where ??::text <> '[]'`,
    [column, table, column],
  );
  for (;;) {
    const { rows } = await db.raw<{ rows: Record<string, string>[] }>(`fetch ${BATCH_SIZE} from stored_rows`);
    if (rows.length === 0) break;
    const values = rows.map(({ text = '' }) => JSON.stringify(convert(JSON.parse(text))));
    await db.raw(
      'update ?? t set ?? = v.text::json from unnest(?::tid[], ?::text[]) v (row_id, text) where t.ctid = v.row_id',
      [table, column, rows.map((row) => Object.values(row)[0] ?? ''), values],
    );
  }
  await db.raw('close stored_rows');
}

export async function up(db: Knex) {
  for (const table of ['pentests', 'targets', 'discoveries']) await convertColumn(db, table, 'not_tested', convertGaps);
  for (const column of ['source_gaps', 'discovery_gaps', 'site_gaps'])
    await convertColumn(db, 'pentest_apps', column, convertGaps);
  await convertColumn(db, 'discoveries', 'source_gaps', convertGaps);
  await convertColumn(db, 'source_analyses', 'result', (result: { notTested: StoredGap[] }) => ({
    ...result,
    notTested: convertGaps(result.notTested),
  }));
  await convertColumn(db, 'pentests', 'coverage', (coverage: { total: number; notTested: StoredGap[] }) => ({
    known: coverage.total,
    ...coverage,
    notTested: convertGaps(coverage.notTested),
  }));
}
