import { setTimeout as delay } from 'node:timers/promises';
import { queryIssues } from '../../core/issues/issues.ts';
import type { Actor, Core } from '../../core/platform/core.ts';
import { cancelPentest } from '../../core/scans/pentests/lifecycle.ts';
import { ACTIVE_STATUSES, Pentest } from '../../core/scans/pentests/model.ts';
import { describePentest } from '../../core/scans/pentests/pentests.ts';
import { EXIT_CODES } from '../../policy/verdict.ts';
import {
  createStatusLine,
  describePhase,
  logProgress,
  SEVERITY_STYLE,
  sanitizeForTerminal,
  styleStderr,
} from '../terminal.ts';

const POLL_MS = { min: 100, max: 1000 };

/** Shows a run's progress and each finding as it is proven, until the run ends. An interruption cancels it. */
export async function watchPentest(core: Core, actor: Actor, pentestId: string, interruptSignal: AbortSignal) {
  const statusLine = createStatusLine();
  const printedIds = new Set<string>();
  const startedAt = Date.now();
  let cancellation: Promise<void> | undefined;
  const mustCancel = () => interruptSignal.aborted && !cancellation;
  // The next scan of this URL removes what an immediate exit leaves behind.
  const exitOnNextInterrupt = () => process.once('SIGINT', () => process.exit(EXIT_CODES.noVerdict));
  interruptSignal.addEventListener('abort', exitOnNextInterrupt);
  for (;;) {
    if (mustCancel()) {
      logProgress('Cancelling, then removing test data. Press Ctrl-C again to exit without waiting.');
      // Not awaited, so that the clean-up's progress is shown. After a failure, the next iteration tries again.
      cancellation = cancelPentest(core, actor, pentestId).catch(() => {
        cancellation = undefined;
      });
    }
    const pentest = await describePentest(core, actor.workspace, pentestId);
    if (pentest.issuesCount > printedIds.size) {
      const issues = queryIssues(core.db, actor.workspace.id, { scanId: pentestId }).select('id', 'name', 'severity');
      for (const { id, name, severity } of await issues.orderBy('number')) {
        if (!printedIds.has(id))
          logProgress(
            `  found ${styleStderr(SEVERITY_STYLE[severity], severity.padEnd(8))} ${sanitizeForTerminal(name)}`,
          );
        printedIds.add(id);
      }
    }
    if (pentest.reportReady) {
      await cancellation;
      return statusLine.clear();
    }
    const { phase, coverage, progress } = pentest;
    statusLine.show(phase ?? 'preflight', describePhase(phase, coverage.tested, coverage.total, progress));
    // The progress query gets slower as a run grows, so it runs less often. The cheap status query still detects the
    // end promptly.
    const nextUpdateAt = Date.now() + Math.min(POLL_MS.max, (Date.now() - startedAt) / 10);
    const findIfActive = () =>
      Pentest.forWorkspace(core.db, actor.workspace.id)
        .findById(pentestId)
        .whereIn('status', ACTIVE_STATUSES)
        .select('id');
    do await delay(POLL_MS.min);
    while (Date.now() < nextUpdateAt && !mustCancel() && (await findIfActive()));
  }
}
