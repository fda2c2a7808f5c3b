import { formatPlaceholder, type ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import { listJsonFields } from '../analysis/ownership.ts';
import { buildCsrfFetchStep, buildRequestStep, type InputOverride } from '../analysis/request-builder.ts';
import { RequestNotSentError } from '../client/client.ts';
import type { StepResult } from '../proof/replay.ts';
import type { Target } from './target.ts';

const FREE_TEXT_NAME_PATTERN =
  /name|title|text|body|content|desc|note|comment|label|subject|summary|bio|login|user$|mail/i;
const ID_FIELD_PATTERN = /^(?:\w+\.)?(?:_?id|uuid)$/i;

export const isBodyInput = ({ position }: Input) => ['json', 'form', 'multipart', 'graphql'].includes(position);

/** Returns the body inputs that accept arbitrary text. */
export const filterFreeTextInputs = (inputs: Input[]) =>
  inputs.filter(
    (input) =>
      !input.kind && isBodyInput(input) && typeof input.value === 'string' && FREE_TEXT_NAME_PATTERN.test(input.name),
  );

/** Puts `marker` in each free-text input, so that the created resource is unique and identifiable. */
export const buildMarkerOverrides = (inputs: Input[], marker: string): InputOverride[] =>
  filterFreeTextInputs(inputs).map((input) => ({
    input,
    value: /mail/i.test(input.name) || String(input.value).includes('@') ? `${marker}@example.com` : marker,
  }));

/** Returns the endpoints for a single item (`/orders/{id}`) of the collection that this endpoint adds to. */
export function findItemEndpoints({ origin, path }: EndpointSpec, surface: EndpointSpec[]): EndpointSpec[] {
  const collectionPrefix = `${path.replace(/\/(?:new|create|add|register|sign-?up)?$/, '')}/{`;
  const isItemPath = (candidatePath: string) =>
    candidatePath.startsWith(collectionPrefix) && /^[^/]+\}\/?$/.test(candidatePath.slice(collectionPrefix.length));
  return surface.filter((endpoint) => endpoint.origin === origin && isItemPath(endpoint.path));
}

/** Returns the JSON path of the new resource's id in the response to a create request. */
export const findIdPath = ({ response }: StepResult) =>
  listJsonFields(response)
    .map(([path]) => path)
    .filter((path) => ID_FIELD_PATTERN.test(path))
    .toSorted((a, b) => a.length - b.length)[0];

/** Makes `step` capture the value at `jsonPath`, for which later steps can then use `formatPlaceholder(name)`. */
export const addJsonCapture = (step: ProofStep, name: string, jsonPath: string | undefined): ProofStep =>
  jsonPath ? { ...step, captures: [{ name, from: 'json', key: jsonPath }] } : step;

/** Builds a request to `itemEndpoint` for the resource `id`, preceded by the fetch of any CSRF token. */
export function buildItemSteps(
  itemEndpoint: EndpointSpec,
  name: string,
  role: string | null,
  id: string,
  overrides: InputOverride[] = [],
) {
  const parameter = /\{([^}]+)\}\/?$/.exec(itemEndpoint.path)?.[1] ?? '';
  const idInputs = itemEndpoint.recipe.inputs.filter((input) => isBodyInput(input) && input.name === 'id');
  const step = buildRequestStep(itemEndpoint, name, role, [
    { input: { position: 'path', name: parameter }, value: id },
    ...idInputs.map((input) => ({ input, value: id })),
    ...overrides,
  ]);
  const csrfStep = buildCsrfFetchStep(itemEndpoint, `form for ${name}`, role);
  return csrfStep ? [csrfStep, step] : [step];
}

export const ID_PLACEHOLDER = formatPlaceholder('id');

/** For an optional request: if the gateway's policy denies it, records a coverage gap and returns undefined. */
export async function runIfPolicyAllows<T>(
  originContext: Pick<Target, 'recordGap'>,
  operation: () => Promise<T>,
): Promise<T | undefined> {
  try {
    return await operation();
  } catch (error) {
    if (!(error instanceof RequestNotSentError) || !['disallowed', 'guarded', 'write-policy'].includes(error.code))
      throw error;
    originContext.recordGap(error.gapCode, error.message);
  }
}
