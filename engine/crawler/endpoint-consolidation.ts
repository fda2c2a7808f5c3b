import type { Input } from '../../contracts/surface.ts';
import { parseEndpointPath } from '../../http/endpoint-key.ts';
import { stripParameterNames } from '../../http/path-template.ts';
import { computeInputOverlap } from '../../http/request-template.ts';
import {
  addInputs,
  addObservedValues,
  type DiscoveredEndpoint,
  getStoredPath,
  recordOutcome,
} from './endpoint-registry.ts';
import type { PathTemplateResolver } from './path-template-resolver.ts';

/** Whether the endpoint is declared, or the application's responses indicate that it exists. */
export function isConfirmedEndpoint(endpoint: DiscoveredEndpoint) {
  if (endpoint.source === 'declared') return true;
  const outcomes = [...endpoint.outcomes.values()];
  if (outcomes.includes('ok') || outcomes.includes('failed')) return true;
  if (endpoint.source === 'guessed') {
    // Many applications respond to every unknown URL with a sign-in prompt, even for an authenticated role.
    const rejectsRole = [...endpoint.outcomes].some(
      ([roleName, outcome]) => roleName !== '' && outcome === 'unauthenticated',
    );
    return outcomes.length > 0 && !outcomes.includes('missing') && !rejectsRole;
  }
  // A page with inputs may return 404 for one particular value of them.
  return endpoint.inputs.size > 0 || !outcomes.includes('missing');
}

function mergeEndpoints(target: DiscoveredEndpoint | undefined, addition: DiscoveredEndpoint): DiscoveredEndpoint {
  if (!target)
    return {
      ...addition,
      inputs: new Map(addition.inputs),
      parameterSets: new Map(addition.parameterSets),
      observedValues: new Map(addition.observedValues),
      outcomes: new Map(addition.outcomes),
    };
  if (addition.source === 'declared' && target.source !== 'declared')
    return mergeEndpoints(mergeEndpoints(undefined, addition), target);
  if (!target.successfulRequest && addition.successfulRequest)
    Object.assign(target, { successfulRequest: addition.successfulRequest, examplePath: addition.examplePath });
  addInputs(target, addition.inputs.values());
  for (const { path, values, visibleTo, owner } of addition.observedValues.values())
    for (const roleName of visibleTo) addObservedValues(target, roleName, path, values, owner);
  for (const [roleName, outcome] of addition.outcomes) recordOutcome(target, roleName, outcome);
  for (const [key, names] of addition.parameterSets) target.parameterSets.set(key, names);
  target.observed ??= addition.observed;
  target.scriptPage ??= addition.scriptPage;
  target.formPage ??= addition.formPage;
  target.form ??= addition.form;
  target.label ||= addition.label;
  target.type ??= addition.type;
  if (target.source === 'guessed') target.source = addition.source;
  return target;
}

function markInputsFixed(endpoint: DiscoveredEndpoint, isFixed: (input: Input) => boolean): DiscoveredEndpoint {
  const inputs = [...endpoint.inputs].map(([key, input]): [string, Input] => [
    key,
    !input.kind && isFixed(input) ? { ...input, kind: 'fixed' } : input,
  ]);
  return { ...endpoint, inputs: new Map(inputs) };
}

const getSelector = (endpoint: DiscoveredEndpoint) => parseEndpointPath(getStoredPath(endpoint)).selector;

/** Returns the stored or declared template that `endpoint` is a new observation of, so that it keeps its key. */
function findDeclaredVersion(endpoint: DiscoveredEndpoint, group: DiscoveredEndpoint[]) {
  if (endpoint.source === 'declared' || endpoint.graphql) return undefined;
  const selectorInputs = [...endpoint.inputs].filter(([, { name }]) => endpoint.selectors.includes(name));
  return group.find((other) => {
    if (other.source !== 'declared') return false;
    // A schema, or a user, may describe a selector as an ordinary parameter.
    if (getSelector(other) !== getSelector(endpoint))
      return (
        getSelector(other) === '' &&
        selectorInputs.length > 0 &&
        selectorInputs.every(([key, { value }]) => other.inputs.get(key)?.value === value) &&
        !group.some((sibling) => sibling.source === 'declared' && getSelector(sibling) === getSelector(endpoint))
      );
    // A form that this run no longer saw has gained or lost a field.
    const overlap = computeInputOverlap([...other.inputs.values()], [...endpoint.inputs.values()]);
    return other.variant !== '' && other.observedValues.size === 0 && overlap >= 0.5;
  });
}

/**
 * Resolves the variants of one method and path. Each GET with a selector marks it as `fixed`, and only the plain
 * endpoint tests the selector, so that a vulnerability in it is reported once.
 */
function resolveVariants(group: DiscoveredEndpoint[]): DiscoveredEndpoint[] {
  const commands = group.filter(({ isCommand, successfulRequest }) => isCommand && !successfulRequest);
  if (commands.length > 0 && commands.length < group.length) {
    const fixSelectors = (command: DiscoveredEndpoint) =>
      markInputsFixed(command, ({ name }) => command.selectors.includes(name));
    return [
      ...resolveVariants(group.filter((endpoint) => !commands.includes(endpoint))),
      ...commands.map(fixSelectors),
    ];
  }
  const updated = new Map(group.map((endpoint) => [endpoint, endpoint]));
  for (const endpoint of group) {
    const declared = findDeclaredVersion(endpoint, group);
    if (!declared) continue;
    updated.set(declared, mergeEndpoints(updated.get(declared), endpoint));
    updated.delete(endpoint);
  }
  const baseEndpoint = updated.values().find(({ variant }) => !variant);
  const variants = [...updated.values()]
    .filter(({ variant }) => variant)
    .sort((a, b) => a.variant.localeCompare(b.variant));
  const [first] = variants;
  if (!first || first.graphql) return [...updated.values()];
  const isOnlyForm =
    variants.length === 1 && !first.variant.includes('=') && (first.source !== 'declared' || first.form);
  if (isOnlyForm && !first.prerequisites) return [mergeEndpoints(baseEndpoint, { ...first, variant: '' })];
  if (variants.length === 1 && first.method !== 'GET') return baseEndpoint ? [baseEndpoint, first] : [first];
  const fixedVariants = variants.map((endpoint) =>
    markInputsFixed(endpoint, ({ name }) => endpoint.selectors.includes(name)),
  );
  const representative = variants
    .filter(({ selectors }) => selectors.length > 0)
    .sort((a, b) => Number(!a.successfulRequest) - Number(!b.successfulRequest) || a.inputs.size - b.inputs.size)[0];
  if (!representative || first.method !== 'GET') return baseEndpoint ? [baseEndpoint, ...fixedVariants] : fixedVariants;
  const selectorEndpoint = {
    ...markInputsFixed(representative, ({ name }) => !representative.selectors.includes(name)),
    variant: '',
    observedValues: new Map(),
  };
  return [mergeEndpoints(baseEndpoint, selectorEndpoint), ...fixedVariants];
}

/**
 * Recomputes each endpoint's path template from all observations, merges duplicates, and drops endpoints that do not
 * exist.
 */
export function consolidateEndpoints(
  endpoints: Iterable<DiscoveredEndpoint>,
  pathTemplates: PathTemplateResolver,
  isUnvisited: (endpoint: DiscoveredEndpoint) => boolean,
): DiscoveredEndpoint[] {
  const groups = new Map<string, Map<string, DiscoveredEndpoint>>();
  for (const endpoint of endpoints) {
    if (!isConfirmedEndpoint(endpoint) || isUnvisited(endpoint)) continue;
    const { origin, method, variant, examplePath, source, inputs } = endpoint;
    const hasQuery = [...inputs.values()].some(({ position }) => position === 'query');
    const resolvedTemplate =
      source === 'declared' ? endpoint.template : pathTemplates.resolveTemplate(origin, examplePath, hasQuery);
    const template =
      resolvedTemplate.split('{').length >= endpoint.template.split('{').length ? resolvedTemplate : endpoint.template;
    const groupKey = `${method} ${origin}${stripParameterNames(template)}`;
    const group = groups.get(groupKey) ?? new Map<string, DiscoveredEndpoint>();
    groups.set(groupKey, group.set(variant, mergeEndpoints(group.get(variant), { ...endpoint, template })));
  }
  for (const [groupKey, group] of groups) {
    const postEndpoints = groupKey.startsWith('GET ') ? groups.get(groupKey.replace('GET', 'POST')) : undefined;
    const page = group.get('');
    const acceptsSignIn = [...(postEndpoints?.values() ?? [])].some(({ type }) => type === 'auth-endpoint');
    // A page that shows every role a sign-in form and also accepts its POST is the sign-in page, which needs no
    // authentication.
    if (
      page &&
      acceptsSignIn &&
      page.template !== '/' &&
      [...page.outcomes.values()].every((outcome) => outcome === 'unauthenticated')
    )
      recordOutcome(page, '', 'ok');
  }
  return [...groups.values()].flatMap((group) => resolveVariants([...group.values()]));
}
