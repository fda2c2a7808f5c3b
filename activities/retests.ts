import { Finding, type RetestVerdict } from '../contracts/finding.ts';
import { RETEST_TIMEOUT_SECONDS, type RetestRef, type RunOutcome } from '../contracts/workflows.ts';
import { queryAppEndpoints } from '../core/inventory/endpoints/app-endpoints.ts';
import { loadAppScope, verifyAppDomains } from '../core/inventory/scope.ts';
import { computeFindingEndpointKey, withKeyPath } from '../core/issues/fingerprint.ts';
import type { Issue } from '../core/issues/model.ts';
import { findPreviewOrigin } from '../core/issues/preview-occurrences.ts';
import { createUnprocessableError } from '../core/platform/errors.ts';
import { createInconclusiveVerdict, endRetest, startRetest } from '../core/scans/retests/retests.ts';
import type { ActivityDependencies } from './dependencies.ts';
import { withShortSession } from './short-session.ts';
import { retestSourceIssue } from './source.ts';

function requireApplicationId(issue: Issue): string {
  const { applicationId } = issue.getProofLocation();
  if (!applicationId) throw createUnprocessableError('The application in which this was found has been deleted');
  return applicationId;
}

/** Replays the proof in a fresh sandbox, then reruns its check on that input. */
async function retestLiveIssue(deps: ActivityDependencies, ref: RetestRef, issue: Issue): Promise<RetestVerdict> {
  const { method, path } = issue.getProofLocation();
  const finding = Finding.parse({ ...issue, status: 'open', endpoint: method && path ? { method, path } : null });
  const app = await loadAppScope(
    deps.core,
    ref.workspaceId,
    requireApplicationId(issue),
    await findPreviewOrigin(deps.core.db, issue),
  );
  if (!app.setup.origins.some(({ origin }) => origin === finding.origin)) {
    throw createUnprocessableError(
      `This was found on ${finding.origin}, which is no longer a domain of "${app.app.name}"`,
    );
  }
  const endpoints = await queryAppEndpoints(deps.core.db, app.app);
  // The finding's path may name the fields of a form that is now one of an endpoint's templates.
  const endpointKeys = [finding, withKeyPath(finding)].map((item) => computeFindingEndpointKey(item, app.origin));
  const [storedEndpoint] = endpointKeys.flatMap((key) => endpoints.filter(({ shape }) => shape === key));
  const endpoint = storedEndpoint?.toSpec(app.origin) ?? null;
  const endpointSpecs = endpoints.map((candidate) => candidate.toSpec(app.origin));

  const options = { app, surface: endpointSpecs, runId: ref.retestId, timeoutSeconds: RETEST_TIMEOUT_SECONDS };
  return withShortSession(deps, options, async ({ engine, masker }) => {
    await engine.plan({ surface: endpointSpecs });
    return masker.maskDeep(await engine.retest({ finding, endpoint }));
  });
}

export const createRetestActivities = (deps: ActivityDependencies, { core } = deps) => ({
  async verifyRetestTarget(ref: RetestRef) {
    const issue = await startRetest(core, ref);
    if (issue.proof)
      await verifyAppDomains(
        core,
        ref.workspaceId,
        requireApplicationId(issue),
        await findPreviewOrigin(core.db, issue),
      );
  },

  /** Stores the verdict itself, since its evidence must stay out of the workflow's history. */
  async retestIssue(ref: RetestRef) {
    const issue = await startRetest(core, ref);
    await endRetest(core, ref, await (issue.proof ? retestLiveIssue : retestSourceIssue)(deps, ref, issue));
  },

  /** Records the error on a retest that has no verdict yet. */
  endRetest: (ref: RetestRef, outcome: RunOutcome) =>
    endRetest(
      core,
      ref,
      createInconclusiveVerdict(outcome.status === 'failed' ? outcome.error : 'The retest was cancelled'),
    ),
});
