import type { Finding } from '../../contracts/finding.ts';
import { formatPlaceholder, NONCE, type Proof, type ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec, Input, InputRef } from '../../contracts/surface.ts';
import { computeSelector, formatEndpointPath } from '../../http/endpoint-key.ts';
import { listInnerInputs } from '../../http/insertion-points.ts';
import { matchTemplate } from '../../http/path-template.ts';
import { findEndpointForStep } from '../analysis/access-control.ts';
import { isSameInput, stringifyValue } from '../analysis/request-builder.ts';
import { decodeRequestText } from '../analysis/request-text.ts';
import { applyEncodedValues, inferStepPathTemplate, parseStepTemplate } from './step-inputs.ts';

/** Returns the steps that the assertion references. The first carries the payload. */
function listAssertedSteps({ steps, assertion }: Proof): ProofStep[] {
  const storingStep =
    assertion.via === 'stored' && steps.find((step) => decodeRequestText(step).includes(formatPlaceholder(NONCE)));
  const names = [assertion.probe, assertion.control, ...Object.values(assertion)].flat();
  const namedSteps = names.flatMap((name) => steps.find((step) => step.name === name) ?? []);
  return [...new Set([...(storingStep ? [storingStep] : []), ...namedSteps, ...steps.slice(-1)])].map(
    applyEncodedValues,
  );
}

const splitPath = ({ url }: ProofStep) => new URL(url).pathname.split('/');

/** Returns the index of the only path segment in which the two steps differ, or -1. */
function findVariedSegment(step: ProofStep, other: ProofStep): number {
  const [segments, otherSegments] = [splitPath(step), splitPath(other)];
  const indexes = segments.flatMap((segment, index) => (segment === otherSegments[index] ? [] : index));
  return segments.length === otherSegments.length && indexes.length === 1 ? (indexes[0] as number) : -1;
}

/** Returns the step's inputs, each after the values that are encoded in it. */
function listStepInputs(step: ProofStep, path: string): Input[] {
  const template = parseStepTemplate(step);
  const pathValues = Object.entries(matchTemplate(path, new URL(step.url).pathname) ?? {});
  return [...pathValues.map(([name, value]): Input => ({ position: 'path', name, value })), ...template.inputs].flatMap(
    (input) => [...listInnerInputs(input, template), input],
  );
}

/**
 * Returns the origin, endpoint and input of a proof's vulnerability. The input is the one in which the probe differs
 * from its control; if that is ambiguous, it is `claimedInput`, provided that the request has it.
 */
export function resolveFindingLocation(proof: Proof, claimedInput: InputRef | undefined, surface: EndpointSpec[]) {
  const [step, ...otherSteps] = listAssertedSteps(proof) as [ProofStep, ...ProofStep[]];
  const { origin, pathname } = new URL(step.url);
  const control = otherSteps.find(({ method, role }) => method === step.method && role === step.role);
  // Two unrelated pages may also differ in one segment, so it must look like a payload or be claimed.
  const variedIndex = control ? findVariedSegment(step, control) : -1;
  const isPayload = claimedInput?.position === 'path' || /[^\w.-]/.test(splitPath(step)[variedIndex] ?? '');
  const path =
    findEndpointForStep(step, surface)?.path ??
    formatEndpointPath(
      inferStepPathTemplate(pathname, isPayload ? variedIndex : -1),
      computeSelector(parseStepTemplate(step).inputs),
    );

  const inputs = listStepInputs(step, path);
  const controlInputs =
    control && matchTemplate(path, new URL(control.url).pathname) ? listStepInputs(control, path) : undefined;
  const isVaried = (input: Input) =>
    controlInputs
      ? !controlInputs.some(
          (other) => isSameInput(other, input) && stringifyValue(other.value) === stringifyValue(input.value),
        )
      : stringifyValue(input.value).includes(formatPlaceholder(NONCE));
  const variedInputs = inputs.filter(isVaried);
  const innermostInputs = variedInputs.filter(
    (input) => input.within || !variedInputs.some(({ within }) => within?.name === input.name),
  );
  const input =
    innermostInputs.length === 1
      ? innermostInputs[0]
      : inputs.find((other) => claimedInput && isSameInput(other, claimedInput));
  return {
    origin,
    endpoint: { method: step.method, path },
    input: input ? { position: input.position, name: input.name } : null,
  } satisfies Partial<Finding>;
}
