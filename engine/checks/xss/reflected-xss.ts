import { NONCE, type ProofStep } from '../../../contracts/proof.ts';
import type { EndpointSpec } from '../../../contracts/surface.ts';
import { findReflectionContexts } from '../../analysis/reflection-contexts.ts';
import { isHtmlResponse } from '../../analysis/response-diff.ts';
import { type HttpResponse, RequestNotSentError } from '../../client/client.ts';
import { createPlaceholderValues } from '../../proof/replay.ts';
import type { InputCheck } from '../../scanner/check.ts';
import type { InsertionPoint } from '../../scanner/insertion-point.ts';
import { hasExecutableHookCall, selectXssPayloads } from '../../scanner/xss-payloads.ts';

/** Converts a GET step to a POST or the reverse, because many handlers accept both and read their input from either. */
function swapHttpMethod({ target, input }: InsertionPoint, step: ProofStep): ProofStep | undefined {
  const { method, path, type } = target.endpoint;
  const [baseUrl = '', query] = step.url.split('?');
  if (type !== 'web-endpoint' || input.position !== (method === 'GET' ? 'query' : 'form')) return undefined;
  // If the other method is a separate endpoint, it has different behavior and is tested separately.
  const takesInput = (other: EndpointSpec) => other.recipe.inputs.length > 0 || other.method !== 'GET';
  if (target.surface.some((other) => other.path === path && other.method !== method && takesInput(other)))
    return undefined;
  if (method === 'POST')
    return { ...step, method: 'GET', url: `${step.url}${query ? '&' : '?'}${step.body}`, headers: [], body: undefined };
  // A page that is a file has one handler. A route may have a second, which creates something.
  if (method !== 'GET' || !/\.\w{2,4}$/.test(path)) return undefined;
  return {
    ...step,
    method: 'POST',
    url: baseUrl,
    headers: [['content-type', 'application/x-www-form-urlencoded']],
    body: query,
  };
}

/** The endpoint itself has been tested, so a policy denial of this extra request is not a coverage gap. */
function ignorePolicyDenial(error: unknown): undefined {
  if (!(error instanceof RequestNotSentError) || error.code === 'budget') throw error;
}

async function* tryPayloads(
  insertionPoint: InsertionPoint,
  payloads: string[],
  transformStep = (step: ProofStep) => step,
) {
  for (const payload of payloads) {
    const values = createPlaceholderValues();
    const probe = transformStep(insertionPoint.buildStep('marker', payload));
    const { response } = await insertionPoint.target.send(probe, values);
    if (!isHtmlResponse(response) || !hasExecutableHookCall(response.text, values.get(NONCE) ?? '')) continue;
    yield insertionPoint.target.buildProof(
      [{ ...probe, browser: true }, insertionPoint.target.buildStep('baseline value')],
      {
        kind: 'script-ran',
        via: 'reflected',
        probe: 'marker',
        control: 'baseline value',
      },
    );
  }
}

export const reflectedXssCheck: InputCheck = {
  id: 'reflected-xss',
  title: 'Reflected cross-site scripting',
  cwe: 'CWE-79',
  cvss: { score: 6.1, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N' },
  description:
    'The input is reflected in the page as markup or script. An attacker who gets a user to follow a link can act as that user in the application.',
  method: 'A payload built for the context in which the input is reflected executes as script in Chromium.',
  remediation:
    'Encode the value for its output context (text, attribute, URL or script), best through a template engine that does so by default. Allow only http and https in links. A Content-Security-Policy without inline script limits the damage.',
  budget: 60,
  scope: 'input',
  isApplicable: () => true,

  async *run(insertionPoint) {
    const { target, value } = insertionPoint;
    const { markerProbe, marker, metacharacterProbe, metacharacterMarker, isReflected, affectsResponse } =
      await insertionPoint.profileParameter();
    // An earlier probe's marker that is still in the page was stored, which the stored-xss check reports.
    if (metacharacterProbe.response.text.includes(marker)) return;
    const findHtmlContexts = (response: HttpResponse, text: string) =>
      isHtmlResponse(response) ? findReflectionContexts(response.text, text) : [];

    if (isReflected) {
      yield* tryPayloads(
        insertionPoint,
        selectXssPayloads(
          findHtmlContexts(markerProbe.response, marker),
          value,
          metacharacterProbe.response.text,
          metacharacterMarker,
        ),
      );
    } else if (metacharacterProbe.response.text.includes(metacharacterMarker)) {
      // An error page may reflect what the normal page does not, so the payload has to keep causing the error.
      const contexts = findHtmlContexts(metacharacterProbe.response, metacharacterMarker).slice(0, 2);
      yield* tryPayloads(
        insertionPoint,
        selectXssPayloads(contexts, `${value}'"`, metacharacterProbe.response.text, metacharacterMarker),
      );
    } else if (!affectsResponse && isHtmlResponse(markerProbe.response)) {
      // Inputs that shared the marker probe also share its copy with the other method.
      const swappedStep = swapHttpMethod(insertionPoint, markerProbe.step);
      const sendSwappedStep = (step: ProofStep) =>
        target.memoizePerEndpoint(JSON.stringify(step), () => target.send(step).catch(ignorePolicyDenial));
      const response = swappedStep && (await sendSwappedStep(swappedStep))?.response;
      if (!response) return;
      const payloads = selectXssPayloads(findHtmlContexts(response, marker), value, '', metacharacterMarker);
      yield* tryPayloads(insertionPoint, payloads, (step) => swapHttpMethod(insertionPoint, step) ?? step);
    }
  },
};
