import type { ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { generateMarker } from '../analysis/marker.ts';
import { buildCsrfFetchStep } from '../analysis/request-builder.ts';
import type { StepExchange } from '../analysis/response-diff.ts';
import { createPlaceholderValues, type PlaceholderValues, type Replay, type StepResult } from '../proof/replay.ts';

/** The trial costs two requests, so an endpoint with fewer probes than this is not tried. */
const PROBES_BEFORE_TRIAL = 2;
const MAX_STALE_TOKENS = 2;

interface TokenReuseDependencies {
  endpoint: EndpointSpec;
  baseline: StepResult;
  buildStep(name: string): ProofStep;
  /** Fetches a CSRF token into `values`, then sends `step`. */
  send(step: ProofStep, values?: PlaceholderValues): Promise<StepResult>;
  replay: Replay;
  isSamePage(a: StepExchange, b: StepExchange): Promise<boolean>;
}

/**
 * Returns a `send` that omits the fetch of the CSRF token once a trial has shown that the application accepts a used
 * token, and that its rejection of an invalid one can be recognized.
 */
export function createTokenReuser({ endpoint, baseline, buildStep, send, replay, isSamePage }: TokenReuseDependencies) {
  const { role } = baseline.step;
  const { inputs, prerequisites } = endpoint.recipe;
  const tokenNames = buildCsrfFetchStep(endpoint, 'form', role)?.captures?.map(({ name }) => name) ?? [];
  const hasOtherState = !!prerequisites || inputs.some(({ source, kind }) => source && kind !== 'anti-forgery');
  if (tokenNames.length === 0 || hasOtherState) return send;

  let lastValues: PlaceholderValues = new Map();
  let fetchCount = 0;
  let staleCount = 0;
  /** The response to an invalid token. Set while tokens are reused. */
  let rejection: StepResult | undefined;

  async function sendWithTokens(step: ProofStep, values: PlaceholderValues, getToken: (name: string) => string) {
    for (const name of tokenNames) values.set(name, getToken(name));
    return (await replay([step], values))[0] as StepResult;
  }
  const getLastToken = (name: string) => lastValues.get(name) ?? '';

  async function findRejection() {
    const sendBaseline = (getToken: typeof getLastToken) =>
      sendWithTokens(buildStep('baseline'), createPlaceholderValues(), getToken);
    if (!(await isSamePage(baseline, await sendBaseline(getLastToken)))) return undefined;
    const result = await sendBaseline(() => generateMarker());
    return result.response.status === baseline.response.status ? undefined : result;
  }

  return async function sendReusingToken(step: ProofStep, values = createPlaceholderValues()): Promise<StepResult> {
    if (step.role !== role || step.method !== endpoint.method) return send(step, values);
    if (fetchCount === PROBES_BEFORE_TRIAL && staleCount === 0) rejection ??= await findRejection();
    if (rejection) {
      const result = await sendWithTokens(step, values, getLastToken);
      if (result.response.status !== rejection.response.status) return result;
    }
    const result = await send(step, values);
    if (rejection && result.response.status !== rejection.response.status && ++staleCount >= MAX_STALE_TOKENS)
      rejection = undefined;
    if (tokenNames.every((name) => values.has(name))) lastValues = values;
    fetchCount++;
    return result;
  };
}
