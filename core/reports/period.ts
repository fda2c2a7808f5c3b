import { SEVERITIES } from '../../contracts/common.ts';
import type { PeriodCounts, PeriodIssue, PeriodReport, PeriodRun } from '../../contracts/report.ts';
import { MANUAL_CHECK_ID } from '../../contracts/rest/issues.ts';
import type { PeriodQuery } from '../../contracts/rest/reports.ts';
import { UNRESOLVED_STATUSES } from '../../policy/verdict.ts';
import { getWorkspace } from '../identity/workspaces/workspaces.ts';
import { getApp } from '../inventory/apps/apps.ts';
import { Issue } from '../issues/model.ts';
import type { Db } from '../platform/db/connect.ts';
import { createBadRequestError } from '../platform/errors.ts';
import { formatIssueLabel, formatPentestLabel } from '../platform/links.ts';
import { Pentest } from '../scans/pentests/model.ts';
import { Retest } from '../scans/retests/model.ts';
import { ACCEPTED_DISPOSITIONS, classifyStatus, isOverdue } from './issue-status.ts';

const DAY_MS = 86_400_000;
const DEFAULT_PERIOD_DAYS = 90;
const ISSUE_BATCH_SIZE = 2000;
// biome-ignore format: a list
const ISSUE_COLUMNS = [
  'number', 'name', 'severity', 'status', 'checkId', 'createdAt', 'regressedAt', 'dueAt',
  'closedAt', 'closedDisposition', 'closedMethod', 'closedReason', 'riskAcceptedUntil',
];

interface PeriodScope {
  workspaceId: string;
  applicationId?: string;
  from: string;
  to: string;
  now: string;
}

type IssueRow = Issue & { application: string | null };

const roundToTenth = (value: number) => Math.round(value * 10) / 10;

function toPeriodIssue(row: IssueRow, { from, to, now }: PeriodScope): PeriodIssue {
  const { number, checkId, regressedAt, ...fields } = row;
  const { createdAt, closedAt, dueAt } = row;
  const status = classifyStatus(row);
  const fixedAt = status === 'fixed' ? closedAt : null;
  const isLate = fixedAt && dueAt ? fixedAt > dueAt : isOverdue(row, now);
  return {
    issueLabel: formatIssueLabel(number),
    ...fields,
    manual: checkId === MANUAL_CHECK_ID,
    openedInPeriod: createdAt >= from,
    fixedInPeriod: fixedAt !== null && fixedAt >= from && fixedAt <= to,
    daysToFix: fixedAt ? roundToTenth((Date.parse(fixedAt) - Date.parse(regressedAt ?? createdAt)) / DAY_MS) : null,
    late: dueAt && (fixedAt || status === 'unresolved') ? isLate : null,
  };
}

/** Reads in batches, so that a large workspace does not block the event loop. */
async function listPeriodIssues(db: Db, scope: PeriodScope): Promise<PeriodIssue[]> {
  const { workspaceId, applicationId, from, to } = scope;
  const query = Issue.forWorkspace(db, workspaceId)
    .where(applicationId ? { applicationId } : {})
    .where('createdAt', '<=', to)
    .where((conditions) =>
      conditions
        .where('createdAt', '>=', from)
        .orWhereBetween('closedAt', [from, to])
        .orWhereIn('status', UNRESOLVED_STATUSES)
        .orWhereIn('closedDisposition', ACCEPTED_DISPOSITIONS),
    )
    .select(...ISSUE_COLUMNS, db.raw('(select name from apps where id = issues.application_id) as application'))
    .orderBy('number')
    .limit(ISSUE_BATCH_SIZE);
  const issues: PeriodIssue[] = [];
  for (let lastNumber: number | undefined = 0; lastNumber !== undefined;) {
    const rows: IssueRow[] = await query.clone().where('number', '>', lastNumber).toKnexQuery();
    issues.push(...rows.map((row) => toPeriodIssue(row, scope)));
    lastNumber = rows[ISSUE_BATCH_SIZE - 1]?.number;
  }
  return issues.sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
}

function countIssues(issues: PeriodIssue[]): PeriodCounts {
  const fixed = issues.filter(({ fixedInPeriod }) => fixedInPeriod);
  const unresolved = issues.filter((issue) => classifyStatus(issue) === 'unresolved');
  const days = fixed.map(({ daysToFix }) => daysToFix ?? 0).sort((a, b) => a - b);
  const [lower = 0, upper = 0] = [days[(days.length - 1) >> 1], days[days.length >> 1]];
  return {
    opened: issues.filter(({ openedInPeriod }) => openedInPeriod).length,
    fixed: fixed.length,
    fixedOnTime: fixed.filter(({ late }) => late === false).length,
    fixedLate: fixed.filter(({ late }) => late).length,
    medianDaysToFix: days.length > 0 ? roundToTenth((lower + upper) / 2) : null,
    unresolved: unresolved.length,
    overdue: unresolved.filter(({ late }) => late).length,
  };
}

/** With `applicationId`, a run of several apps shows only that app's name, targets and issues. */
async function listPeriodRuns(db: Db, { workspaceId, applicationId, from, to }: PeriodScope): Promise<PeriodRun[]> {
  const queryRunRows = (table: string) => db(table).whereRaw('pentest_id = pentests.id');
  const appFilter = applicationId ? { applicationId } : {};
  const queryTargetCount = () => queryRunRows('targets').where(appFilter).count();
  const readCoverage = (field: string, type: string) => db.raw(`coalesce((coverage ->> '${field}')::${type}, '0')`);
  const queryAppIssueIds = () => db('issues').where({ workspaceId, applicationId }).select('id');
  const snapshots = queryRunRows('issueSnapshots');
  const rows: (Omit<PeriodRun, 'label'> & { number: number })[] = await Pentest.forWorkspace(db, workspaceId)
    .whereBetween('completedAt', [from, to])
    .whereNot({ status: 'skipped' })
    .whereExists(queryRunRows('pentestApps').where(appFilter))
    .orderBy(['completedAt', 'number'])
    .toKnexQuery()
    .clearSelect()
    .select('id', 'number', 'status', 'completedAt', {
      applications: queryRunRows('pentestApps').where(appFilter).select(db.raw('array_agg(name order by name)')),
      complete: readCoverage('complete', 'boolean'),
      tested: applicationId ? queryTargetCount().where({ status: 'completed' }) : readCoverage('tested', 'integer'),
      total: applicationId ? queryTargetCount() : readCoverage('total', 'integer'),
      issuesCount: (applicationId ? snapshots.whereIn('issueId', queryAppIssueIds()) : snapshots).count(),
    });
  return rows.map(({ number, ...run }) => ({
    label: formatPentestLabel(number),
    ...run,
    complete: run.complete && run.status === 'completed',
  }));
}

async function countRetests(db: Db, { workspaceId, applicationId, from, to }: PeriodScope) {
  const query = Retest.forWorkspace(db, workspaceId).whereBetween('completedAt', [from, to]);
  if (applicationId) query.whereIn('issueId', db('issues').where({ workspaceId, applicationId }).select('id'));
  const [total, fixed, stillVulnerable] = await Promise.all([
    query.resultSize(),
    query.clone().where({ stillExists: false }).resultSize(),
    query.clone().where({ stillExists: true }).resultSize(),
  ]);
  return { total, fixed, stillVulnerable };
}

export async function loadPeriodReport(db: Db, workspaceId: string, query: PeriodQuery): Promise<PeriodReport> {
  const now = new Date().toISOString();
  const {
    applicationId,
    to = now,
    from = new Date(Date.parse(to) - DEFAULT_PERIOD_DAYS * DAY_MS).toISOString(),
  } = query;
  if (from > to) throw createBadRequestError(`from (${from}) must not be after to (${to})`);
  const app = applicationId ? await getApp(db, workspaceId, applicationId) : null;
  const scope = { workspaceId, applicationId, from, to, now };
  const [workspace, issues, runs, retests] = await Promise.all([
    getWorkspace(db, workspaceId),
    listPeriodIssues(db, scope),
    listPeriodRuns(db, scope),
    countRetests(db, scope),
  ]);
  const issuesBySeverity = Object.groupBy(issues, ({ severity }) => severity);
  const bySeverity = SEVERITIES.map((severity) => [severity, countIssues(issuesBySeverity[severity] ?? [])]);
  return {
    kind: 'period',
    generatedAt: now,
    testing: 'automated',
    workspaceName: workspace.name,
    application: app && { id: app.id, name: app.name },
    from,
    to,
    policyDays: workspace.remediationPolicy,
    totals: countIssues(issues),
    bySeverity: Object.fromEntries(bySeverity),
    retests,
    runs,
    issues: query.includeIssues || query.format !== 'json' ? issues : [],
  };
}
