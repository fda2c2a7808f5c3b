import { formatPlaceholder, type ProofStep, RECORD_MARKER } from '../../contracts/proof.ts';
import { decodeRequestText } from '../analysis/request-text.ts';
import { type HttpResponse, RequestNotSentError } from '../client/client.ts';
import { applyObserverResponses } from '../proof/observer-steps.ts';
import { createPlaceholderValues, MissingCaptureError, type Replay, type StepResult } from '../proof/replay.ts';
import type { OutputPage } from './candidate-pages.ts';
import type { OriginContext } from './origin-context.ts';
import type { Target } from './target.ts';

/** Removes the record that `plannedStep` created on staging, if it created one. */
export async function removeCreatedRecord(
  cleaner: OriginContext['cleaner'],
  plannedStep: ProofStep,
  { resource }: HttpResponse,
) {
  if (resource && decodeRequestText(plannedStep).includes(formatPlaceholder(RECORD_MARKER)))
    await cleaner.removeRecord(resource.id);
}

/**
 * Wraps `replay` so that a record is removed as soon as a step has observed it. A page that uses every record would
 * otherwise keep reacting to an earlier probe.
 */
export const removeObservedRecords =
  (replay: Replay, cleaner: OriginContext['cleaner']): Replay =>
  async (steps, values = createPlaceholderValues()) => {
    const results: StepResult[] = [];
    for (const [index, { observesPrevious }] of steps.entries()) {
      if (!observesPrevious && index < steps.length - 1) continue;
      results.push(...(await replay(steps.slice(results.length, index + 1), values)));
      const [writeStep, writeResult] = [steps[index - 1], results[index - 1]];
      if (observesPrevious && writeStep && writeResult)
        await removeCreatedRecord(cleaner, writeStep, writeResult.response);
    }
    return results;
  };

/** Returns `target` with the response to each write replaced by that of `page`. `baseline` is the page's usual response. */
export function createObservedTarget(target: Target, page: OutputPage, baseline: HttpResponse): Target {
  const addObserver = (step: ProofStep): ProofStep[] => [
    { ...step, captures: page.captures },
    { ...page.step, name: `read after ${step.name}`, observesPrevious: true },
  ];
  const buildProof: Target['buildProof'] = (steps, assertion) => {
    // The control is stored first, because the probe may make the page fail for as long as it is stored.
    const isControl = ({ name }: ProofStep) => Number(name === assertion.control);
    return target.buildProof(steps.toSorted((a, b) => isControl(b) - isControl(a)).flatMap(addObserver), assertion);
  };
  const baselineResult = { step: target.baseline.step, response: baseline };
  const send: Target['send'] = async (step, values) => {
    try {
      const results = await target.replay(buildProof([step], { kind: '' }).steps, values);
      return applyObserverResponses(results).at(-2) as StepResult;
    } catch (error) {
      // A value that was not stored has no effect on the page.
      if (error instanceof MissingCaptureError || (error instanceof RequestNotSentError && error.code === 'unmarked'))
        return baselineResult;
      throw error;
    }
  };
  return {
    ...target,
    baseline: baselineResult,
    send,
    sendProbe: (overrides) => send(target.buildStep('probe', overrides)),
    buildProof,
  };
}
