import type { Proof, ProofStep } from '../../contracts/proof.ts';
import type { CreatedResource } from '../../contracts/resources.ts';
import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import { hasRecordMarker } from '../../http/record-marker.ts';
import { generateMarker, hasMarker } from '../analysis/marker.ts';
import { addressesPreparedObject, type InputOverride } from '../analysis/request-builder.ts';
import { decodeRequestText, isWriteRequest } from '../analysis/request-text.ts';
import { listDifferingWords, type StepExchange } from '../analysis/response-diff.ts';
import { createClosedConnectionResponse, describeBlock, hasWafStatus, isBlockPage, isOutage } from '../analysis/waf.ts';
import { type HttpResponse, RequestNotSentError } from '../client/client.ts';
import { createPlaceholderValues, type PlaceholderValues, type StepResult } from '../proof/replay.ts';
import { findAuthorizedRole, listCandidateRoles, UntestableEndpointError } from './authorized-role.ts';
import { getProbedInputs } from './endpoint-inputs.ts';
import { createMemoizer, type OriginContext } from './origin-context.ts';
import { addCreationSteps } from './resource-binding.ts';
import { createTokenReuser } from './token-reuse.ts';

/** One endpoint under test, with a role that can access it. */
export interface Target extends OriginContext {
  endpoint: EndpointSpec;
  role: string | null;
  /** The inputs worth probing, with the values that the baseline used. */
  inputs: Input[];
  baseline: StepResult;
  isWrite: boolean;
  /** Builds the baseline's request with `overrides`, for a proof or for `send`. */
  buildStep(name: string, overrides?: InputOverride[], role?: string | null): ProofStep;
  /** Sends the baseline's request with `overrides`. Checks that send the same request share one response. */
  sendProbe(overrides: InputOverride[]): Promise<StepResult>;
  /** Whether two responses are the same page, ignoring reflections and this endpoint's dynamic content. */
  isSamePage(a: StepExchange, b: StepExchange): Promise<boolean>;
  /** Builds a proof from `steps`, preceding each with its prerequisites, such as the fetch of a CSRF token. */
  buildProof(steps: ProofStep[], assertion: Proof['assertion']): Proof;
  /** Prepends the steps that create the resources which the proof addresses, since no later run may write to these. */
  addPrerequisites(proof: Proof): Proof;
  /** Whether the application accepted the baseline. False also for a page that shows a validation error. */
  isAccepted: boolean;
  /** Every role got a sign-in page, so the baseline is that page. */
  isSignInPage: boolean;
  /** The resource of the run's own that the requests address. */
  subject?: CreatedResource;
  /** Calls `compute` once for each `key`, for all checks on this target. */
  memoizePerEndpoint<T>(key: string, compute: () => Promise<T>): Promise<T>;
}

/**
 * Sends the baseline request and returns the `Target`. Throws `UntestableEndpointError`, or an error for a request that
 * was not sent.
 */
export async function openTarget(
  unboundContext: OriginContext,
  storedEndpoint: EndpointSpec,
  roles = listCandidateRoles(unboundContext, storedEndpoint),
) {
  const actor = await findAuthorizedRole(unboundContext, storedEndpoint, roles);
  const {
    originContext,
    endpoint,
    role,
    baselineOverrides,
    prepared,
    buildStep,
    prependPrerequisites,
    send,
    baseline,
  } = actor;
  const memoize = createMemoizer();
  if (prepared?.resources.length)
    originContext.recordGap(
      'partly-tested',
      'It was tested on a resource that the run created, so its identifier was not varied',
    );

  const sendReusingToken = createTokenReuser({
    endpoint,
    baseline,
    buildStep,
    send,
    replay: originContext.replay,
    isSamePage: (a, b) => target.isSamePage(a, b),
  });

  /**
   * Sends a probe. A 5xx outage status or a closed connection counts as its result as long as the baseline request
   * still succeeds.
   */
  async function sendWithRecovery(step: ProofStep, values?: PlaceholderValues): Promise<StepResult> {
    try {
      let result = await sendReusingToken(step, values);
      // A concurrent fetch of the form may have replaced the CSRF token, which would invalidate this probe.
      const { status } = result.response;
      const isTokenPossiblyStale = status !== baseline.response.status && [302, 303, 403, 419].includes(status);
      if (isTokenPossiblyStale && prependPrerequisites(step).length > 1) result = await send(step, values);
      const isDown = isOutage(result.response) && isOutage((await send(buildStep('baseline'))).response);
      if (isDown)
        throw new UntestableEndpointError(
          'application-unavailable',
          `The application stopped responding (${result.response.status})`,
        );
      return result;
    } catch (error) {
      // One probe that may not be sent must not end the check, so it counts as having no effect.
      if (error instanceof RequestNotSentError && error.code === 'unmarked') {
        originContext.recordGap(error.gapCode, error.message);
        return { step: baseline.step, response: baseline.response };
      }
      if (!(error instanceof RequestNotSentError) || error.code !== 'unreachable') throw error;
      await send(buildStep('baseline'));
      return { step, response: createClosedConnectionResponse(step.url) };
    }
  }

  /** Repeats the payload in an unknown query parameter, which an application ignores and a WAF still blocks. */
  async function isBlockedByWaf(probe: ProofStep, response: HttpResponse) {
    if (isBlockPage(response)) return true;
    if (!hasWafStatus(response) || response.status === baseline.response.status) return false;
    const probeText = decodeRequestText(probe);
    const baselineText = decodeRequestText(baseline.step);
    const payload = probeText
      .slice([...probeText].findIndex((character, index) => character !== baselineText[index]))
      .slice(0, 300);
    if (/^[\w\s.:/?&=-]*$/.test(payload) && !payload.includes('..')) return false;
    const wafTestResult = await sendWithRecovery(
      buildStep('firewall test', [{ input: { position: 'query', name: generateMarker() }, value: payload }]),
    );
    return wafTestResult.response.status === response.status;
  }

  let hasRecordedWafBlock = false;
  async function sendWithWafDetection(step: ProofStep, values = createPlaceholderValues()) {
    const result = await sendWithRecovery(step, values);
    if (!hasRecordedWafBlock && step.role === role && (await isBlockedByWaf(result.step, result.response))) {
      hasRecordedWafBlock = true;
      originContext.recordGap(...describeBlock(result.response, 'probes'));
    }
    return result;
  }

  const target: Target = {
    ...originContext,
    endpoint,
    role,
    baseline,
    inputs: getProbedInputs(endpoint).map((input) => ({
      ...input,
      value: baselineOverrides.findLast((override) => override.input === input)?.value ?? input.value,
    })),
    isWrite: isWriteRequest(baseline.step),
    isAccepted: prepared?.isAccepted ?? baseline.response.status < 400,
    isSignInPage: actor.isSignInPage ?? false,
    subject: prepared?.resources.at(-1)?.resource,
    addPrerequisites: (proof) => (prepared ? addCreationSteps(proof, prepared, role) : proof),
    buildStep,
    memoizePerEndpoint: memoize,
    send: sendWithWafDetection,
    sendProbe(overrides) {
      const probe = buildStep('probe', overrides);
      return memoize(JSON.stringify(probe), () => sendWithWafDetection(probe));
    },
    async isSamePage(a, b) {
      // A page may show a marker that another probe stored.
      const differingWords = listDifferingWords(a, b).filter((word) => !hasMarker(word) && !hasRecordMarker(word));
      // A response identical to the baseline's shows that there is no dynamic content, which saves the request that
      // would measure it.
      if (differingWords.length === 0 && a === baseline) void memoize('noise', async () => []);
      if (differingWords.length === 0) return true;
      if (a.response.status !== b.response.status) return false;
      const dynamicWords = await memoize('noise', async () =>
        listDifferingWords(baseline, await send(buildStep('baseline'))),
      );
      // Words that differed between two baselines will differ again, with other values.
      return differingWords.filter((word) => !dynamicWords.includes(word)).length <= dynamicWords.length;
    },
    buildProof(steps, assertion) {
      const sharesObject = assertion.kind === 'cross-role-read' && !target.isWrite && addressesPreparedObject(endpoint);
      return {
        steps: steps.flatMap((step, index) => (sharesObject && index > 0 ? step : prependPrerequisites(step))),
        assertion,
      };
    },
  };
  return target;
}
