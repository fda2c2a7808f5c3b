import { formatPlaceholder, type Proof, type ProofStep } from '../../contracts/proof.ts';
import type { CreatedResource } from '../../contracts/resources.ts';
import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import { stripSelector } from '../../http/endpoint-key.ts';
import { matchTemplate } from '../../http/path-template.ts';
import { getRouteType, isResourceReference, toParameterReference } from '../../policy/resource-type.ts';
import { buildCsrfFetchStep, buildRequestStep } from '../analysis/request-builder.ts';
import {
  createPlaceholderValues,
  type PlaceholderValues,
  type StepResult,
  toResourceCapture,
} from '../proof/replay.ts';
import { chooseIdentifier, type EndpointReference, fillPathParameters } from '../resources/item-routes.ts';
import { buildGetStep, type OriginContext } from './origin-context.ts';

/** A resource that was created for a test. Requests name it by placeholders, so that a proof can create its own. */
export interface BoundResource {
  resource: CreatedResource;
  id: string;
  idPlaceholder: string;
  markerPlaceholder: string;
}

/** An endpoint whose inputs address resources of the run's own. */
export interface Binding {
  endpoint: EndpointSpec;
  /** Parents first. The last one is the subject of the request. */
  resources: BoundResource[];
  /** The steps that create those resources again and capture their placeholders. */
  creationSteps: ProofStep[];
}

export const withInputs = (endpoint: EndpointSpec, inputs: Input[]): EndpointSpec => ({
  ...endpoint,
  recipe: { ...endpoint.recipe, inputs },
});

/** The step that fetches the form. Without a CSRF token, the page still shows the gateway what the form does. */
export function buildFormStep(endpoint: EndpointSpec, name: string, role: string | null): ProofStep | undefined {
  const { formPage } = endpoint.recipe;
  if (!formPage) return undefined;
  return buildCsrfFetchStep(endpoint, name, role) ?? buildGetStep(name, role, new URL(formPage, endpoint.origin).href);
}

const formatCaptureName = (index: number) => `own${index + 1}`;

/** Adds the values of the binding's placeholders to `values`, unless a step has captured them. */
export function addBoundValues({ resources }: Binding, values = createPlaceholderValues()): PlaceholderValues {
  for (const [index, { id, resource }] of resources.entries()) {
    values.getOrInsert(formatCaptureName(index), id);
    values.getOrInsert(`${formatCaptureName(index)}marker`, resource.marker ?? '');
  }
  return values;
}

/** Replaces whole path segments and query values of `url`. */
function replaceInUrl(url: URL, getReplacement: (part: string) => string | undefined): string {
  const replacePart = (part: string) => getReplacement(part) ?? part;
  const path = url.pathname.replace(/(?<=\/)[^/]+/g, replacePart);
  return url.origin + path + url.search.replace(/(?<==)[^&]+/g, replacePart);
}

/** The stored form page shows an existing resource. Returns the same page for the bound one. */
function bindFormPage(original: EndpointSpec, boundInputs: Input[], reference: EndpointReference, placeholder: string) {
  const url = new URL(original.recipe.formPage ?? '', original.origin);
  const replacements = new Map<string, string>();
  const templateSegments = stripSelector(original.path).split('/');
  const pageSegments = url.pathname.split('/');
  for (const [index, { name, value, position }] of boundInputs.entries()) {
    const example = original.recipe.inputs[index]?.value;
    if (value === example) continue;
    const length = position === 'path' ? templateSegments.findIndex((segment) => segment.includes(`{${name}}`)) + 1 : 0;
    const inPage = matchTemplate(templateSegments.slice(0, length).join('/'), pageSegments.slice(0, length).join('/'));
    replacements.set(inPage?.[name] ?? String(example), String(value));
  }
  const query = [...url.searchParams];
  for (const parameter of query.filter(([name, value]) => isResourceReference(name, value)))
    if (
      parameter[0] === reference.name ||
      toParameterReference(parameter, getRouteType(url.pathname, query)).type === reference.type
    )
      replacements.set(parameter[1], placeholder);
  return replaceInUrl(url, (part) => replacements.get(part));
}

/** Directs `reference` of the endpoint at the resource that `creation`, the baseline of `parent`, created. */
export function bindToResource(
  endpoint: EndpointSpec,
  reference: EndpointReference,
  parent: Binding,
  creation: StepResult,
  owner: string | undefined,
): Binding | undefined {
  const { resource } = creation.response;
  const { inputs, formPage } = endpoint.recipe;
  const id =
    resource && chooseIdentifier(resource, reference.name, inputs.find(({ name }) => name === reference.name)?.value);
  if (!resource || id === undefined) return undefined;
  const pathValues = reference.position === 'path' ? fillPathParameters(endpoint, reference.name, resource, owner) : {};
  if (!pathValues) return undefined;

  const name = formatCaptureName(parent.resources.length);
  const bound = {
    resource,
    id,
    idPlaceholder: formatPlaceholder(name),
    markerPlaceholder: formatPlaceholder(`${name}marker`),
  };
  const boundInputs = inputs.map((input): Input => {
    const isPrimaryId = reference.position === 'path' && input.position !== 'path' && input.name === 'id';
    if (input.name === reference.name || isPrimaryId) return { ...input, value: bound.idPlaceholder, kind: 'fixed' };
    const value = input.position === 'path' ? pathValues[input.name] : undefined;
    if (value === undefined) return input;
    return {
      ...input,
      value: parent.resources.find((other) => other.id === value)?.idPlaceholder ?? value,
      kind: 'fixed',
    };
  });

  const { role } = creation.step;
  const createStep: ProofStep = {
    ...buildRequestStep(parent.endpoint, `create ${name}`, role, []),
    captures: [
      toResourceCapture(name, id, creation.response),
      { name: `${name}marker`, from: 'created', key: 'marker' },
    ],
  };
  const formStep = buildFormStep(parent.endpoint, `form for ${name}`, role);
  const recipe = {
    ...endpoint.recipe,
    inputs: boundInputs,
    formPage: formPage && bindFormPage(endpoint, boundInputs, reference, bound.idPlaceholder),
  };
  return {
    endpoint: { ...endpoint, recipe },
    resources: [...parent.resources, bound],
    creationSteps: [...parent.creationSteps, ...(formStep ? [formStep] : []), createStep],
  };
}

/** Returns a context in which the binding's placeholders have their values. */
export function bindContext(context: OriginContext, binding: Binding): OriginContext {
  const replay: OriginContext['replay'] = (steps, values) => context.replay(steps, addBoundValues(binding, values));
  return { ...context, replay, send: async (step, values) => (await replay([step], values))[0] as StepResult };
}

/** Makes a proof create resources of its own, and address those where it names the test's. */
export function addCreationSteps(
  proof: Proof,
  { creationSteps, resources, endpoint }: Binding,
  role: string | null,
): Proof {
  if (creationSteps.length === 0) return proof;
  const toPlaceholder = (part: string) => resources.findLast(({ id }) => id === part)?.idPlaceholder;
  const isConcreteRead = ({ method, url }: ProofStep) => method === 'GET' && !url.includes('__assay_');
  const steps = proof.steps.map((step) =>
    isConcreteRead(step) ? { ...step, url: replaceInUrl(new URL(step.url), toPlaceholder) } : step,
  );
  const formStep = buildFormStep(endpoint, 'form of own resource', role);
  return { ...proof, steps: [...creationSteps, ...(formStep && !formStep.captures ? [formStep] : []), ...steps] };
}
