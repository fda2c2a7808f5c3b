import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, extname, join, resolve } from 'node:path';
import type { Report } from '../../contracts/report.ts';
import { ReportFormat } from '../../contracts/rest/pentests.ts';
import type { Service } from '../service.ts';
import { logProgress, printLine } from '../terminal.ts';
import { formatVerdictLine, formatWrites, printScanSummary } from './summary.ts';
import { type TargetRequest, withScanTarget } from './target.ts';

export interface ScanRequest extends TargetRequest {
  reportPath?: string;
  /** Continues the app's last pentest instead of starting a new one. */
  resume?: boolean;
  afterScan?(service: Service, report: Report): Promise<void>;
}

function getReportFormat(path: string): ReportFormat {
  const extension = extname(path).slice(1).toLowerCase();
  const format = ReportFormat.safeParse({ htm: 'html', markdown: 'md' }[extension] ?? extension).data;
  if (!format) throw new Error(`--report must end in one of .${ReportFormat.options.join(', .')}`);
  return /\.sarif\.json$/i.test(path) ? 'sarif' : format;
}

/** Runs one pentest, writes its report and prints its result. */
export async function runScan(request: ScanRequest): Promise<Report> {
  const { settings, interruptSignal } = request;
  const format = request.reportPath ? getReportFormat(request.reportPath) : 'html';
  if (request.reportPath) await mkdir(dirname(request.reportPath), { recursive: true });

  return withScanTarget(request, async ({ service, actor, app, taskQueue }) => {
    const { core } = service;
    const [{ watchPentest }, earlierRuns, { launchPentest }, { resumePentest }, { loadReport, renderReportFile }] =
      await Promise.all([
        import('./progress.ts'),
        import('./earlier-runs.ts'),
        import('../../core/scans/pentests/launch.ts'),
        import('../../core/scans/pentests/resume.ts'),
        import('../../core/reports/report.ts'),
      ]);
    const earlierPentests = await earlierRuns.listPentestsToCleanUp(core.db, app);
    const resumedPentest = request.resume ? await earlierRuns.getLastPentest(core.db, app) : undefined;
    const { scanId, message } = resumedPentest
      ? await resumePentest(core, actor, resumedPentest.id, { taskQueue })
      : await launchPentest(core, actor, { scanLevel: 'full' }, { applicationId: app.id, taskQueue });
    if (resumedPentest) logProgress(message);
    await Promise.race([watchPentest(core, actor, scanId, interruptSignal), service.failure]);
    const isDisposable = request.config.environment === 'disposable';
    await earlierRuns.logEarlierWrites(core.db, earlierPentests, isDisposable);

    const report = await loadReport(core, actor.workspace, scanId);
    const file = await renderReportFile(core, report, format);
    const path = resolve(request.reportPath ?? join(settings.dataDir, 'reports', actor.workspace.slug, file.name));
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, file.body);
    if (request.json) {
      logProgress(
        [formatVerdictLine(report), ...formatWrites(report.pentest.writes, isDisposable), `Report: ${path}`].join('\n'),
      );
      printLine(JSON.stringify({ pentest: report.pentest, issues: report.issues }, null, 2));
    } else printScanSummary(report, path, isDisposable);
    await request.afterScan?.(service, report);
    return report;
  });
}
