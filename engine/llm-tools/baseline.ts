import type { BaselineExchange } from '../../contracts/assist.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { MissingCaptureError, type Replay } from '../proof/replay.ts';
import { type CheckRunnerOptions, createCheckRunner } from '../scanner/check-runner.ts';
import { openTarget } from '../scanner/target.ts';
import { findConfirmedRejection } from '../scanner/test-endpoint.ts';
import { formatStepResult } from './exchange.ts';

export type RunnerOptions = Omit<CheckRunnerOptions, 'origin' | 'item'>;

/** Sends the endpoint's baseline as a test does. `target` is set only if the application accepted it. */
export async function sendBaseline(endpoint: EndpointSpec, options: RunnerOptions) {
  let exchange: BaselineExchange | undefined;
  let captureFailure: string | undefined;
  const replay: Replay = async (steps, values) => {
    const results = await options.replay(steps, values).catch((error) => {
      if (error instanceof MissingCaptureError) captureFailure ??= error.message;
      throw error;
    });
    const [step, result] = [steps.at(-1), results.at(-1)];
    // The planned step has placeholders where the sent one has tokens.
    if (step?.name === 'baseline' && result) exchange = { request: step, response: formatStepResult(result) };
    return results;
  };
  const runner = createCheckRunner({ ...options, replay, origin: endpoint.origin, item: endpoint.path });
  const target = await runner.runOrRecordGap(() => openTarget(runner.originContext, endpoint));
  const rejection = target
    ? (await runner.runOrRecordGap(() => findConfirmedRejection(target)))?.cause
    : ((exchange ? undefined : captureFailure) ?? runner.listGaps().at(-1)?.cause);
  return { target: rejection ? undefined : target, rejection, exchange };
}
