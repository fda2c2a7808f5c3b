import { setTimeout as delay } from 'node:timers/promises';
import type { WritePlan } from '../../contracts/rest/endpoints.ts';
import { buildWritePlan } from '../../core/inventory/write-plan.ts';
import type { Actor, Core } from '../../core/platform/core.ts';
import { endDiscovery, getDiscovery, launchDiscovery } from '../../core/scans/discoveries/discoveries.ts';
import { getDiscoveryWorkflowId } from '../../core/scans/discoveries/model.ts';
import { ACTIVE_STATUSES } from '../../core/scans/pentests/model.ts';
import { formatCount } from '../../lib/format-count.ts';
import { DECISION_LABELS, isPlainRead } from '../../policy/describe-writes.ts';
import { describePhase, logProgress, printLine, sanitizeForTerminal, styleStdout } from '../terminal.ts';
import { formatCoverageGaps } from './summary.ts';
import { type TargetRequest, withScanTarget } from './target.ts';

const POLL_MS = 100;

/** Returns the discovery once it has ended. An interruption cancels it. */
async function waitForDiscovery(core: Core, { workspace }: Actor, discoveryId: string, interruptSignal: AbortSignal) {
  const ref = { workspaceId: workspace.id, discoveryId };
  for (;;) {
    if (interruptSignal.aborted) {
      const workflow = core.temporal.workflow.getHandle(getDiscoveryWorkflowId(discoveryId));
      // The result rejects after a cancellation, and the workflow may not have started.
      await workflow
        .cancel()
        .then(() => workflow.result())
        .catch(() => undefined);
      await endDiscovery(core, ref, { status: 'cancelled' });
    }
    const discovery = await getDiscovery(core.db, ref);
    if (!ACTIVE_STATUSES.includes(discovery.status)) return discovery.toView();
    await delay(POLL_MS);
  }
}

function printWritePlan({ endpoints }: WritePlan, environment: string): void {
  const listedEndpoints = endpoints.filter((endpoint) => !isPlainRead(endpoint));
  for (const [decision, label] of Object.entries(DECISION_LABELS)) {
    const group = listedEndpoints.filter((endpoint) => endpoint.decision === decision);
    if (group.length > 0) printLine(`\n${styleStdout('bold', `${label} (${group.length})`)}`);
    for (const { effect, method, endpoint, reason } of group) {
      const name = sanitizeForTerminal(`${method} ${endpoint}`);
      printLine(`  ${effect.padEnd(7)} ${name}  ${styleStdout('dim', sanitizeForTerminal(reason))}`);
    }
  }
  const readCount = endpoints.length - listedEndpoints.length;
  printLine(
    `\nThis is the plan for ${environment}. It omits ${formatCount(readCount, 'read')}, which --json includes.`,
  );
  printLine('No write was sent. To correct an effect, set it under "effects" in the --config file.');
}

/** Discovers the application without sending any write, and prints what a scan with the same settings would send. */
export const runDryRun = (request: TargetRequest): Promise<void> =>
  withScanTarget(request, async ({ service: { core, failure }, actor, app, taskQueue }) => {
    const { id } = await launchDiscovery(core, actor, app.id, { readOnly: true, taskQueue });
    logProgress(describePhase('discovery', 0, 0));
    const ended = waitForDiscovery(core, actor, id, request.interruptSignal);
    await Promise.race([ended, failure]);
    const discovery = await ended;
    if (discovery.status !== 'completed')
      throw new Error(
        `The discovery ${discovery.errorMessage ? `failed: ${discovery.errorMessage}` : 'was cancelled'}`,
      );
    for (const line of formatCoverageGaps({ notTested: discovery.notTested.filter((gap) => gap.incomplete) }))
      logProgress(line);

    const plan = await buildWritePlan(core, actor.workspace.id, app.id);
    if (request.json) printLine(JSON.stringify(plan, null, 2));
    else printWritePlan(plan, request.config.environment ?? 'production');
  });
