import { SEVERITIES, type Severity } from '../../contracts/common.ts';
import type { Overview } from '../../contracts/rest/overview.ts';
import { UNRESOLVED_STATUSES } from '../../policy/verdict.ts';
import type { Db } from '../platform/db/connect.ts';
import { formatPentestLabel } from '../platform/links.ts';
import { measureCoverage } from '../scans/pentests/coverage.ts';
import { getPentest } from '../scans/pentests/pentests.ts';

const DAY_MS = 86_400_000;

const mapSeverities = <Value>(getValue: (severity: Severity) => Value) =>
  Object.fromEntries(SEVERITIES.map((severity) => [severity, getValue(severity)])) as Record<Severity, Value>;

const sumCounts = (rows: { count: number }[]) => rows.reduce((total, { count }) => total + count, 0);

const runQuery = async <Row>(db: Db, sql: string, values: Record<string, string | string[]>) =>
  (await db.raw<{ rows: Row[] }>(sql, values)).rows;

/** Covers the last `days` UTC days, including today. A reopened issue counts as open since its first occurrence. */
export async function getOverview(db: Db, workspaceId: string, days: number): Promise<Overview> {
  const dates = Array.from({ length: days }, (_, index) =>
    new Date(Date.now() - (days - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
  const values = { workspaceId, since: `${dates[0]}T00:00:00Z`, unresolved: UNRESOLVED_STATUSES };
  const [open, dailyChanges, fixes, apps] = await Promise.all([
    runQuery<{ app: string | null; status: string; severity: Severity; count: number }>(
      db,
      `select application_id as app, status, severity, count(*) from issues
       where workspace_id = :workspaceId and status = any(:unresolved) group by 1, 2, 3`,
      values,
    ),
    runQuery<{ date: string; opened: number; closed: number }>(
      db,
      `select day::text as date, count(*) filter (where opens) as opened, count(*) filter (where not opens) as closed
       from issues, lateral (values (created_at, true), (closed_at, false)) move (at, opens),
         cast(at at time zone 'UTC' as date) day
       where workspace_id = :workspaceId and at >= :since group by day`,
      values,
    ),
    runQuery<{ severity: Severity | null; count: number; median: number | null }>(
      db,
      `select severity, count(*),
         percentile_cont(0.5) within group (order by date_part('epoch', closed_at - created_at)) as median
       from issues where workspace_id = :workspaceId and closed_disposition = 'resolved' and closed_at >= :since
       group by rollup (severity)`,
      values,
    ),
    listAppCoverage(db, workspaceId),
  ]);

  let openAtEnd = sumCounts(open);
  const trend = dates.toReversed().map((date) => {
    const { opened = 0, closed = 0 } = dailyChanges.find((change) => change.date === date) ?? {};
    const day = { date, opened, closed, open: openAtEnd };
    openAtEnd += closed - opened;
    return day;
  });
  const getFixStats = (severity: Severity | null) => fixes.find((row) => row.severity === severity);
  const openByApp = Map.groupBy(open, ({ app }) => app);
  return {
    open: {
      total: sumCounts(open),
      inReview: sumCounts(open.filter(({ status }) => status === 'in-review')),
      bySeverity: mapSeverities((severity) => sumCounts(open.filter((row) => row.severity === severity))),
    },
    trend: trend.reverse(),
    timeToFix: {
      fixed: getFixStats(null)?.count ?? 0,
      medianSeconds: getFixStats(null)?.median ?? null,
      bySeverity: mapSeverities((severity) => getFixStats(severity)?.median ?? null),
    },
    coverage: apps.map((app) => ({ ...app, openIssues: sumCounts(openByApp.get(app.applicationId) ?? []) })),
  };
}

type AppCoverage = Omit<Overview['coverage'][number], 'openIssues'>;
type LastRun = Omit<NonNullable<AppCoverage['lastPentest']>, 'label'> & { number: number };

async function listAppCoverage(db: Db, workspaceId: string): Promise<AppCoverage[]> {
  const rows = await runQuery<Omit<AppCoverage, 'lastPentest'> & (LastRun | { id: null })>(
    db,
    `select app.id as "applicationId", app.name,
       (select count(*) from endpoints where application_id = app.id) as endpoints, run.*, done.*
     from apps app
     left join lateral (
       select run.id, number, status, completed_at as "completedAt", (coverage ->> 'complete')::boolean as complete
       from pentest_apps pentest_app join pentests run on run.id = pentest_app.pentest_id
       where pentest_app.application_id = app.id and status in ('completed', 'failed', 'cancelled')
       order by pentest_app.created_at desc limit 1
     ) run on true,
     lateral (
       select count(*) as total, count(*) filter (where status = 'completed') as tested
       from targets where pentest_id = run.id and application_id = app.id
     ) done
     where app.workspace_id = :workspaceId order by app.name, app.id`,
    { workspaceId },
  );
  return Array.fromAsync(rows, async ({ applicationId, name, endpoints, ...run }) => {
    if (run.id === null) return { applicationId, name, endpoints, lastPentest: null };
    const { number, ...rest } = run;
    const complete = run.complete || (await isCompleteForApp(db, workspaceId, run, applicationId));
    return { applicationId, name, endpoints, lastPentest: { ...rest, complete, label: formatPentestLabel(number) } };
  });
}

/** A run can be incomplete only because of its other apps. */
async function isCompleteForApp(db: Db, workspaceId: string, run: LastRun, applicationId: string): Promise<boolean> {
  if (run.status !== 'completed' || !run.tested) return false;
  const pentest = await getPentest(db, { workspaceId, pentestId: run.id });
  return (await measureCoverage(db, pentest, true, { applicationId })).complete;
}
