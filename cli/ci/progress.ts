import { setTimeout as delay } from 'node:timers/promises';
import type { CiIssue, CiStatus } from '../../contracts/rest/ci.ts';
import { hasEnded } from '../../policy/ci-result.ts';
import {
  createStatusLine,
  describePhase,
  logProgress,
  SEVERITY_STYLE,
  sanitizeForTerminal,
  styleStderr,
} from '../terminal.ts';
import type { CiClient } from './client.ts';

/** The API responds as soon as the run ends, so this interval only determines how often progress is shown. */
const getPollInterval = (elapsedMs: number) => Math.min(5000, 100 + elapsedMs / 30);

const formatProgress = ({ status, phase, progress, traffic }: CiStatus) =>
  status === 'queued' ? 'Queued' : describePhase(phase, progress.completedEndpoints, progress.totalEndpoints, traffic);

/** Shows a run's progress and findings until it ends or `signal` aborts, and returns the last status. */
export async function watchCiRun(client: CiClient, scanId: string, signal: AbortSignal): Promise<CiStatus> {
  const statusLine = createStatusLine();
  const printedIds = new Set<CiIssue['id']>();
  const startedAt = Date.now();
  let status = await client.getStatus(scanId);
  try {
    while (!hasEnded(status)) {
      for (const { id, severity, name, carried } of status.issues) {
        if (!printedIds.has(id) && !carried)
          logProgress(
            `  found ${styleStderr(SEVERITY_STYLE[severity], severity.padEnd(8))} ${sanitizeForTerminal(name)}`,
          );
        printedIds.add(id);
      }
      statusLine.show(status.phase ?? status.status, formatProgress(status));
      const [requestedAt, intervalMs] = [Date.now(), getPollInterval(Date.now() - startedAt)];
      status = await client.getStatus(scanId, Math.ceil(intervalMs / 1000));
      if (!hasEnded(status)) await delay(Math.max(0, requestedAt + intervalMs - Date.now()), undefined, { signal });
    }
  } catch (error) {
    if (!signal.aborted) throw error;
    logProgress(`${signal.reason.message}. The run goes on: ${sanitizeForTerminal(status.url)}`);
  }
  statusLine.clear();
  return status;
}
