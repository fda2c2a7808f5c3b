import { setTimeout as delay } from 'node:timers/promises';
import type { GatewayResponse } from '../contracts/gateway.ts';
import type { PentestAppRef } from '../contracts/workflows.ts';
import { loadAppScope } from '../core/inventory/scope.ts';
import { createUnprocessableError } from '../core/platform/errors.ts';
import { getPentest } from '../core/scans/pentests/pentests.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { type ScanSession, withGatewaySession } from './session.ts';

const MAX_WAIT_MS = 30 * 60_000;
const MAX_POLL_INTERVAL_MS = 10_000;
const COMMIT_PATTERN = /(?<![\da-f])[\da-f]{7,64}(?![\da-f])/g;

/** Returns why `response` does not show that `commitSha` is deployed, or undefined if it does. */
function findVersionMismatch(response: GatewayResponse, commitSha: string): string | undefined {
  if (response.outcome !== 'reply') return `failed: ${response.reason}`;
  if (response.status !== 200) return `returned status ${response.status}`;
  const text = [Buffer.from(response.body, 'base64'), ...response.headers.map(([, value]) => value)].join('\n');
  const candidates = text.toLowerCase().match(COMMIT_PATTERN) ?? [];
  const isDeployed = candidates.some((candidate) => commitSha.startsWith(candidate) || candidate.startsWith(commitSha));
  return isDeployed ? undefined : 'did not contain it';
}

/**
 * Polls the app's `versionUrl` until its response holds the run's commit. Throws after half of the run's remaining
 * time, or `MAX_WAIT_MS`.
 */
export async function waitForDeployment(deps: ActivityDependencies, ref: PentestAppRef): Promise<void> {
  const pentest = await getPentest(deps.core.db, ref);
  const app = await loadAppScope(deps.core, ref.workspaceId, ref.applicationId, pentest.previewUrl);
  const { versionUrl } = app.app;
  const commitSha = pentest.commitSha?.toLowerCase();
  if (!versionUrl || !commitSha || !pentest.isActive()) return;
  const deadline = pentest.getDeadline(app.app);
  const startedAt = Date.now();
  const timeoutMs = Math.max(0, Math.min(MAX_WAIT_MS, (deadline.getTime() - startedAt) / 2));

  async function pollVersion({ gateway, signal }: Omit<ScanSession, 'engine'>, sha: string) {
    for (let intervalMs = 250; ; intervalMs = Math.min(2 * intervalMs, MAX_POLL_INTERVAL_MS)) {
      const response = await gateway.send({
        method: 'GET',
        url: app.origin + versionUrl,
        headers: [['cache-control', 'no-cache']],
        role: null,
        purpose: 'discover',
      });
      const mismatch = findVersionMismatch(response, sha);
      if (!mismatch) return;
      const remainingMs = startedAt + timeoutMs - Date.now();
      if (remainingMs <= 0 || response.outcome === 'refused')
        throw createUnprocessableError(
          `Commit ${sha.slice(0, 7)} was not deployed after ${Math.round((Date.now() - startedAt) / 1000)} s: the request to the app's versionUrl ${mismatch}. Run again after the deployment`,
        );
      await delay(Math.min(intervalMs, remainingMs), undefined, { signal });
    }
  }
  await withGatewaySession(deps, { app, runId: ref.pentestId, deadline, surface: [], handlers: {} }, (session) =>
    pollVersion(session, commitSha),
  );
}
