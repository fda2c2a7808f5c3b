import type { Finding, RetestVerdict } from '../../contracts/finding.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { toKeyPath } from '../../http/endpoint-key.ts';
import { toNameInput } from '../../http/insertion-points.ts';
import { isSameInput } from '../analysis/request-builder.ts';
import { isSuccessResponse } from '../analysis/response-diff.ts';
import { computeSignature, isSameResponse } from '../analysis/response-signature.ts';
import { isBlockPage, mentionsMaintenance } from '../analysis/waf.ts';
import { RequestNotSentError } from '../client/client.ts';
import type { StepResult } from '../proof/replay.ts';
import { verifyProof } from '../proof/verify.ts';
import type { Check } from './check.ts';
import { type CheckRunnerOptions, createCheckRunner } from './check-runner.ts';
import { listInsertionInputs } from './insertion-point.ts';
import {
  describeExchange,
  fetchNotFoundPage,
  findReference,
  findReferenceMismatch,
  formatRequestLine,
} from './reference-requests.ts';
import {
  canMissRecord,
  followMovedRoute,
  getRecordedStatus,
  isInjectedRowMissing,
  matchesRecordedResponse,
} from './retest-evidence.ts';
import { openTarget } from './target.ts';

type RetestOptions = Pick<
  CheckRunnerOptions,
  'client' | 'replay' | 'resources' | 'surface' | 'memoizePerRun' | 'findAdvisories' | 'log'
>;

const MAX_ROUTE_MOVES = 3;

export const buildInconclusiveVerdict = (error: string): RetestVerdict => ({
  stillExists: null,
  confidence: null,
  evidence: '',
  error,
});
const buildVerdict = (stillExists: boolean, confidence: RetestVerdict['confidence'], evidence: string) => ({
  stillExists,
  confidence,
  evidence,
  error: null,
});
const rejectFix = (problem: string) => buildInconclusiveVerdict(`${problem}, so the failed proof does not show a fix`);

const isNotFound = ({ response }: StepResult) => [404, 410].includes(response.status);

/** Selects the public reference request and those of the proof's roles. */
async function loadReferences({ origin, proof }: Finding, { client, surface }: RetestOptions) {
  const context = { client, origin, surface };
  const roleNames = new Set(proof.steps.flatMap(({ role }) => role ?? []));
  const publicReference = await findReference(context, null);
  const roleReferences = await Array.fromAsync(roleNames, (role) => findReference(context, role));
  const references = [publicReference, ...roleReferences].filter((reference) => reference !== undefined);
  return {
    notFound: await fetchNotFoundPage(context, null),
    publicProblem: publicReference?.problem,
    /** Whether some path returns a working page that a nonexistent path does not. */
    isApplicationLive: references.some(({ isDistinctive }) => isDistinctive),
    areSessionsProven: roleReferences.every((reference) => reference?.isDistinctive),
    rejectedRole: roleReferences.find((reference) => reference?.problem),
    async findMismatch() {
      const mismatches = await Array.fromAsync(references, (reference) => findReferenceMismatch(context, reference));
      return mismatches.find(Boolean);
    },
  };
}

async function evaluateRetest(
  finding: Finding,
  endpoint: EndpointSpec | null,
  check: Check | undefined,
  options: RetestOptions,
  moveCount = 0,
): Promise<RetestVerdict> {
  const { client } = options;
  const newFindings: Finding[] = [];
  const { origin, input, proof } = finding;
  const runner = createCheckRunner({
    ...options,
    origin,
    item: finding.name,
    reportFinding: async (newFinding) => void newFindings.push(newFinding),
  });

  const verdict = await runner.runOrRecordGap(() => verifyProof(proof, options));
  if (!verdict) return buildInconclusiveVerdict(`The proof could not be replayed: ${runner.listGaps()[0]?.reason}`);
  if (verdict.passed) return buildVerdict(true, 'high', `The proof still passes. ${verdict.evidence}`);
  const { results, controlResults } = verdict;
  const blockedResult = results.find(({ response }) => isBlockPage(response));
  if (blockedResult)
    return buildInconclusiveVerdict(
      `${describeExchange(blockedResult)}, which hides the vulnerability and does not fix it`,
    );

  const references = await loadReferences(finding, options);
  const { notFound, isApplicationLive, areSessionsProven, rejectedRole } = references;
  const isCatchAll = (result: StepResult) => !!notFound && isSameResponse(computeSignature(result), notFound.signature);
  const [control] = controlResults;
  const probe = results.find(({ step }) => step.name === proof.assertion.probe);

  const moved =
    check?.scope !== 'site' &&
    moveCount < MAX_ROUTE_MOVES &&
    [control, probe].map((result) => result && followMovedRoute(finding, endpoint, result, notFound)).find(Boolean);
  if (moved && client.getScope(moved.finding.origin) === 'verified')
    return evaluateRetest(moved.finding, moved.endpoint, check, options, moveCount + 1);

  /** Returns `fixed` unless the application or a session changed during the retest, which voids the failed proof. */
  async function confirmFix(confidence: RetestVerdict['confidence'], evidence: string): Promise<RetestVerdict> {
    // The first replay preceded the reference requests, so it may have met a fault that they did not.
    const repeated = await verifyProof(proof, options);
    if (repeated.passed) return buildVerdict(true, 'high', `The proof still passes. ${repeated.evidence}`);
    const changedResult = repeated.controlResults.find(
      ({ response }, index) => response.status !== controlResults[index]?.response.status,
    );
    const mismatch = (await references.findMismatch()) ?? (changedResult && describeExchange(changedResult));
    return mismatch
      ? rejectFix(`The application changed during the retest: ${mismatch}`)
      : buildVerdict(false, confidence, evidence);
  }

  const routeResults = probe ? [probe, ...controlResults] : controlResults;
  if (check?.scope !== 'site' && control && routeResults.every(isNotFound) && isApplicationLive) {
    const isSessionInDoubt = rejectedRole || (!areSessionsProven && endpoint?.authRequired);
    const isRouteMissing = routeResults.every((result) => result.response.status === 410 || isCatchAll(result));
    const wasServed = routeResults.some(({ step }) => getRecordedStatus(finding, step.name) !== 404);
    const context = { client, origin, surface: options.surface };
    if (
      isRouteMissing &&
      wasServed &&
      !isSessionInDoubt &&
      !(await canMissRecord(context, finding, endpoint, control, notFound))
    )
      return confirmFix(
        'medium',
        `The route was removed: ${describeExchange(probe ?? control)}, while the rest of the application works.`,
      );
  }

  let baseline: StepResult | undefined;
  if (check?.scope === 'site') await runner.runSiteCheck(check);
  else if (finding.endpoint && !endpoint) {
    // A failed replay alone may only mean that one payload is blocked.
    return buildInconclusiveVerdict(
      `The proof no longer passes, but ${finding.endpoint.method} ${finding.endpoint.path} was deleted from the app, so its check cannot run`,
    );
  } else if (check && endpoint) {
    const rerunEndpoint =
      (check.scope === 'endpoint' && check.findRetestEndpoint?.(finding, options.surface)) || endpoint;
    const target = await runner.runOrRecordGap(() =>
      openTarget(runner.originContext, rerunEndpoint, control && [control.step.role]),
    );
    // Denying access to the endpoint fixes this vulnerability, provided that the rest of the application is still
    // accessible.
    const isAccessRevoked =
      check.scope === 'endpoint' &&
      check.isFixedByDenial &&
      probe &&
      (probe.response.status === 403 || client.isAuthenticationRequired(probe.response)) &&
      (probe.step.role === null || areSessionsProven) &&
      controlResults.every(
        (result) =>
          matchesRecordedResponse(finding, result.step.name, result) ||
          (result.step.role === null && result.response.status === 401),
      );
    if (!target && isAccessRevoked)
      return confirmFix('medium', `The endpoint now denies the request (${probe.response.status}).`);
    if (!target)
      return buildInconclusiveVerdict(`The endpoint’s baseline request failed: ${runner.listGaps()[0]?.reason}`);
    baseline = target.baseline;
    const candidates = [...listInsertionInputs(target), ...target.inputs.map(toNameInput)];
    const matchingInputs = candidates.filter((candidate) => input && isSameInput(candidate, input));
    const inputs = input && matchingInputs.length === 0 ? [{ ...input, value: 'a' }] : matchingInputs;
    await runner.runTargetChecks([check], target, inputs);
  }

  const variant = newFindings.find(
    (other) =>
      other.endpoint?.method === finding.endpoint?.method &&
      toKeyPath(other.endpoint?.path ?? '') === toKeyPath(finding.endpoint?.path ?? '') &&
      (!input || !other.input || isSameInput(other.input, input)),
  );
  if (variant)
    return buildVerdict(true, 'high', `The first proof no longer passes, but another one does. ${variant.evidence}`);
  const witness = baseline ?? control;
  if (!witness) return buildInconclusiveVerdict(`The proof could not be replayed: ${verdict.reason}`);

  const statusesAfterFix = (check?.scope === 'endpoint' && check.statusesAfterFix) || [];
  function describeUnhealthyResult(result: StepResult): string | undefined {
    const { step, response } = result;
    const isRecordedStatus = controlResults.some(
      (other) => getRecordedStatus(finding, other.step.name) === response.status,
    );
    const isExpectedStatus = isRecordedStatus || statusesAfterFix.includes(response.status);
    if (isBlockPage(response) || response.status >= 500 || (response.status >= 400 && !isExpectedStatus))
      return describeExchange(result);
    if (step.role !== null && client.isAuthenticationRequired(response))
      return `${formatRequestLine(step)} asked ${step.role} to sign in`;
    if (rejectedRole && !isSuccessResponse(response))
      return `The session of the role ${rejectedRole.step.role} is not accepted: ${rejectedRole.problem}`;
    const isRedirectFix = proof.assertion.kind === 'weak-transport' && response.status >= 300 && response.status < 400;
    if (isCatchAll(result) && !isApplicationLive && !isRedirectFix && references.publicProblem)
      return references.publicProblem;
    // Without a recorded signature, a catch-all page cannot be told from the page that it replaced.
    const isUnverifiable = isCatchAll(result) && check?.scope !== 'site' && !proof.steps.some(({ browser }) => browser);
    if (!proof.signatures && response.status < 400 && (isUnverifiable || mentionsMaintenance(response)))
      return `${describeExchange(result)}, which is not the endpoint’s own page`;
  }
  // The fix itself may reject a control that contains a payload, so the baseline may stand in for it.
  const changedControl = controlResults.find(
    (result) =>
      !statusesAfterFix.includes(result.response.status) &&
      ![result, ...(baseline && check?.scope === 'input' ? [baseline] : [])].some((candidate) =>
        matchesRecordedResponse(finding, result.step.name, candidate),
      ),
  );
  const problem =
    [witness, ...(check?.scope === 'input' ? [] : controlResults)].map(describeUnhealthyResult).find(Boolean) ??
    runner.listGaps().find(({ incomplete }) => incomplete)?.reason;
  if (problem) return rejectFix(problem);
  if (isInjectedRowMissing(finding, witness, results))
    return rejectFix(`${formatRequestLine(witness.step)} no longer finds the record that the injection selected`);
  if (changedControl) return rejectFix(`${describeExchange(changedControl)}, unlike the recorded control response`);
  const didRerun = check?.scope === 'site' || baseline !== undefined;
  return confirmFix(
    didRerun && runner.listGaps().length === 0 ? 'high' : 'medium',
    `The proof no longer passes: ${verdict.reason}. Baseline requests succeed${didRerun ? ', and the check finds no other proof' : ''}.`,
  );
}

/**
 * Replays a finding's proof, then reruns its check on the same input. The verdict is "fixed" only if the control
 * responds as recorded, or the route is gone while the reference requests hold.
 */
export const retestFinding = (
  finding: Finding,
  endpoint: EndpointSpec | null,
  check: Check | undefined,
  options: RetestOptions,
) =>
  evaluateRetest(finding, endpoint, check, options).catch((error) => {
    if (!(error instanceof RequestNotSentError)) throw error;
    return rejectFix(error.message);
  });
