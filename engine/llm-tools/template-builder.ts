import type { TemplateRequest } from '../../contracts/assist.ts';
import { formatPlaceholder, PLACEHOLDER_PATTERN, type ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec, Input, PrerequisiteStep, RequestTemplate } from '../../contracts/surface.ts';
import { computeSelector, formatEndpointPath, listSelectorInputs, toKeyPath } from '../../http/endpoint-key.ts';
import { matchTemplate, stripParameterNames } from '../../http/path-template.ts';
import { compactTemplate } from '../../http/request-template.ts';
import { isInputHeader } from '../../importers/inputs.ts';
import { MASK } from '../../policy/mask.ts';
import { isSecretValue } from '../../policy/secret-names.ts';
import { findEndpointForStep } from '../analysis/access-control.ts';
import { decodeRequestText } from '../analysis/request-text.ts';
import { isSessionTokenField } from '../crawler/observed-request.ts';
import { assertProof } from '../proof/assertion.ts';
import { toPrerequisite } from '../scanner/next-form-step.ts';
import { applyEncodedValues, inferStepPathTemplate, parseStepTemplate } from './step-inputs.ts';

const GRAPHQL_OPERATION = /^\s*(?<type>mutation|query)?[^{]*\{\s*(?:\w+\s*:\s*)?(?<field>\w+)/;

function validateStorableStep(step: ProofStep, { name, role }: ProofStep) {
  assertProof(
    step.role === role,
    `Step "${step.name}" (role ${step.role}) must have the role of step "${name}" (${role}): a template has one role`,
  );
  const encodedValue = step.encodedValues?.find(({ text }) =>
    step.encodedValues
      ?.reduce((rest, other) => rest.replaceAll(formatPlaceholder(other.name), ''), text)
      .match(PLACEHOLDER_PATTERN),
  );
  assertProof(
    !encodedValue,
    `The encoded value "${encodedValue?.name}" holds a placeholder, which only a proof may do`,
  );
  const text = decodeRequestText(step);
  assertProof(
    !text.includes(MASK) && !isSecretValue(text) && !/^authorization:/im.test(text),
    `Step "${step.name}" holds a token or a masked value, which cannot be stored; capture it in an earlier step, or set a role`,
  );
}

/** Returns the known endpoint that handles `step`, or the path of a new one. */
function resolveEndpoint(step: ProofStep, selector: string, pathTemplate: string | undefined, surface: EndpointSpec[]) {
  const { origin, pathname } = new URL(step.url);
  const path = formatEndpointPath(pathTemplate ?? inferStepPathTemplate(pathname), selector);
  const hasSameKey = (other: EndpointSpec) =>
    other.origin === origin &&
    other.method === step.method &&
    stripParameterNames(toKeyPath(other.path)) === stripParameterNames(path);
  const known = (pathTemplate ? undefined : findEndpointForStep(step, surface)) ?? surface.find(hasSameKey);
  return { origin, path: known?.path ?? path, known };
}

/**
 * Turns the tokens that one plain GET supplies into dynamic inputs of that `formPage`, as the crawler stores them. Any
 * other token is sent unchanged.
 */
function bindTokens(inputs: Input[], steps: ProofStep[]) {
  const findCapture = (step: ProofStep, { value }: Input) =>
    step.captures?.find(({ name }) => formatPlaceholder(name) === value);
  const isToken = (input: Input) =>
    isSessionTokenField({ name: input.name, value: '' }) ||
    steps.some((step) => findCapture(step, input)?.from === 'cookie');
  const tokenInputs = inputs.filter(isToken);
  const formStep = steps.findLast((step) => tokenInputs.some((input) => findCapture(step, input)));
  const isPlainGet = formStep?.method === 'GET' && !formStep.headers.length && !PLACEHOLDER_PATTERN.test(formStep.url);
  const boundInputs = inputs.map((input): Input => {
    if (!tokenInputs.includes(input)) return input;
    const capture = isPlainGet && input.position !== 'path' && findCapture(formStep, input);
    if (!capture) return { ...input, kind: 'fixed' };
    return { ...input, value: '', kind: 'anti-forgery', source: { from: capture.from, key: capture.key } };
  });
  if (!isPlainGet) return { inputs: boundInputs, steps };
  const isStillUsed =
    formStep !== steps.at(-1) ||
    formStep.captures?.some(({ name }) => JSON.stringify(boundInputs).includes(formatPlaceholder(name)));
  return { inputs: boundInputs, steps: isStillUsed ? steps : steps.slice(0, -1), formPage: formStep.url };
}

/** Converts the last of `steps` into an endpoint whose template has the others as prerequisites. */
export function buildRegisteredEndpoint(
  { steps, pathTemplate, description }: TemplateRequest,
  surface: EndpointSpec[],
): EndpointSpec {
  const lastStep = steps.at(-1) as ProofStep;
  for (const step of steps) validateStorableStep(step, lastStep);
  const request = applyEncodedValues(lastStep);
  const { inputs: parsedInputs, observed } = parseStepTemplate(request);
  assertProof(
    !request.body || observed.body,
    `The body of step "${request.name}" is not JSON, XML, a form or multipart, so it has no inputs to probe`,
  );
  const graphql: string | undefined =
    observed.bodyPosition === 'graphql' ? JSON.parse(request.body ?? '').query : undefined;
  const operation = GRAPHQL_OPERATION.exec(graphql ?? '')?.groups;
  const selector = operation ? `${operation.type ?? 'query'}.${operation.field}` : computeSelector(parsedInputs);
  const { origin, path, known } = resolveEndpoint(request, selector, pathTemplate, surface);
  const { pathname } = new URL(request.url);
  const pathValues = matchTemplate(path, pathname);
  assertProof(pathValues, `The path ${pathname} of step "${request.name}" does not match the template ${path}`);

  const selectorInputs = listSelectorInputs(parsedInputs).filter(({ name, value }) =>
    path.includes(`${name}=${value}`),
  );
  const isFixed = (input: Input) =>
    selectorInputs.includes(input) || (input.position === 'header' && !isInputHeader(input.name));
  const requestInputs = [
    ...Object.entries(pathValues).map(([name, value]): Input => ({ position: 'path', name, value })),
    ...parsedInputs.map((input): Input => (isFixed(input) ? { ...input, kind: 'fixed' } : input)),
  ];
  const { steps: earlierSteps, ...bound } = bindTokens(requestInputs, steps.slice(0, -1).map(applyEncodedValues));
  const prerequisites: PrerequisiteStep[] = earlierSteps.map((step) => toPrerequisite(step, origin));
  const template: RequestTemplate = {
    ...bound,
    observed,
    registered: { role: request.role },
    ...(prerequisites.length > 0 && { prerequisites }),
    ...(graphql && { graphql }),
    // What is known about the endpoint's effect applies to this template too.
    ...(known?.recipe.form && { form: known.recipe.form }),
    ...(known?.recipe.label && { label: known.recipe.label }),
    ...(known?.recipe.overwrites && { overwrites: true }),
  };
  return {
    type: ['json', 'graphql', 'xml'].includes(observed.bodyPosition ?? '') ? 'api-endpoint' : 'web-endpoint',
    description,
    authRequired: null,
    ...known,
    origin,
    method: request.method,
    path,
    recipe: compactTemplate(template),
  };
}
