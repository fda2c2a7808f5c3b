import type { Environment } from '../contracts/common.ts';
import type { Classification, Effect } from '../contracts/effect.ts';
import type { Scope, VerifiedOrigin } from '../contracts/scope.ts';
import type { EndpointSpec, Input } from '../contracts/surface.ts';
import { parseEndpointPath } from '../http/endpoint-key.ts';
import { listNestedParameters } from '../http/nested-values.ts';
import { listTemplates } from '../http/request-template.ts';
import { PLACEHOLDER_SECRET } from '../http/sample-values.ts';
import { isWebSocketEndpoint } from '../http/websocket.ts';
import { coversPath, matchesGlob } from '../lib/glob.ts';
import { classifyRequest, createsAccount, findUnsafeAction, type RequestDescription } from './classify-request.ts';
import { isResourceReference, isSignificantNestedParameter, type Parameter } from './resource-type.ts';
import { UNSAFE_ACTION_DESCRIPTIONS } from './unsafe-actions.ts';

interface WritePolicyScope extends Pick<Scope, 'excluded' | 'rules' | 'allowedActions'> {
  origins: Pick<VerifiedOrigin, 'origin' | 'environment'>[];
}

export type WriteDecision = 'send' | 'own-resources-only' | 'skip';

function describeEndpoint({ method, path, recipe }: EndpointSpec): RequestDescription {
  const { pathTemplate, selector } = parseEndpointPath(path);
  function listParameters(positions: Input['position'][], isSignificant = (_nested: Parameter) => true) {
    const parameters = recipe.inputs
      .filter(({ position }) => positions.includes(position))
      .map(({ name, value }): Parameter => [name, String(value ?? '')]);
    return [...parameters, ...listNestedParameters(parameters).filter(isSignificant)];
  }
  return {
    method,
    path: pathTemplate,
    query: listParameters(['query'], isSignificantNestedParameter),
    body: listParameters(['form', 'multipart', 'json', 'xml', 'graphql']),
    operation: recipe.graphql || (method === 'POST' && isWebSocketEndpoint({ recipe })) ? selector : undefined,
    selector,
    label: recipe.label,
    form: recipe.form,
  };
}

/** Classifies an endpoint as the gateway classifies its request. The owner's answer, if there is one, wins. */
export function classifyEndpoint(endpoint: EndpointSpec): Classification {
  if (endpoint.effect) return { effect: endpoint.effect, evidence: 'The owner set this effect' };
  if (endpoint.recipe.overwrites) return { effect: 'update', evidence: 'A write to it changed existing data' };
  return classifyRequest(describeEndpoint(endpoint));
}

/** Whether the endpoint would be a creation if the resources that it names were the run's own. */
export function isCreationUnderParent(endpoint: EndpointSpec): boolean {
  const { effect } = classifyEndpoint(endpoint);
  if (effect !== 'action' || endpoint.effect) return effect === 'create';
  const { path, query, form, ...request } = describeEndpoint(endpoint);
  if (/\}\/?$/.test(path)) return false;
  const withoutParents = {
    ...request,
    path: path.replace(/^.*\}[^/]*(\/settings(?=\/))?/, ''),
    query: query.filter(([name, value]) => !isResourceReference(name, value)),
    form: form && { ...form, references: [] },
  };
  return classifyRequest(withoutParents).effect === 'create';
}

/** The write policy. A null `environment` was never chosen, and counts as production. */
export function decideByEffect(effect: Effect, environment: Environment | null): WriteDecision {
  if (effect === 'read' || effect === 'login' || environment === 'disposable') return 'send';
  if (environment !== 'staging' || effect === 'unknown') return 'skip';
  return effect === 'create' ? 'send' : 'own-resources-only';
}

/** Predicts what the gateway does with the endpoint's requests, for the write plan. */
export function decideWrite(
  endpoint: EndpointSpec,
  scope: WritePolicyScope,
): { decision: WriteDecision; reason: string } {
  const request = describeEndpoint(endpoint);
  const { effect, evidence } = classifyEndpoint(endpoint);
  const environment = scope.origins.find(({ origin }) => origin === endpoint.origin)?.environment ?? null;
  const skipFor = (reason: string) => ({ decision: 'skip' as const, reason });

  const isEndpoint = ({ origin, method, path }: Scope['excluded'][number]) =>
    origin === endpoint.origin && method === endpoint.method && path === endpoint.path;
  if (scope.excluded.some(isEndpoint)) return skipFor('The endpoint is excluded from scans');
  const methods = effect === 'read' ? (request.operation ? [] : [endpoint.method]) : [endpoint.method, 'POST'];
  const rule = scope.rules.find(
    (candidate) =>
      (candidate.methods?.some((method) => methods.includes(method)) ?? true) &&
      (candidate.path === null ? effect !== 'login' : coversPath(candidate.path, request.path)),
  );
  if (rule) return skipFor(`The app's disallowedActions say: ${rule.source}`);

  const isAllowed = scope.allowedActions.some((entry) => {
    const [verb = '', glob = ''] = entry.trim().split(/\s+/);
    const { pathTemplate, selector } = parseEndpointPath(glob);
    return (
      ['*', endpoint.method].includes(verb.toUpperCase()) &&
      matchesGlob(pathTemplate, request.path) &&
      (!selector || matchesGlob(selector, request.operation ?? ''))
    );
  });
  if (isAllowed && environment !== 'production' && environment !== null)
    return { decision: 'send', reason: "The app's allowedActions name it" };
  // On a resource of the run's own, a password field is left out.
  const body =
    effect === 'create' || !/[{#]/.test(endpoint.path)
      ? request.body
      : request.body.filter(([, value]) => value !== PLACEHOLDER_SECRET);
  const unsafeAction = findUnsafeAction({ ...request, body });
  if (unsafeAction && unsafeAction !== 'delete') return skipFor(`It ${UNSAFE_ACTION_DESCRIPTIONS[unsafeAction]}`);
  if (environment === 'staging' && effect === 'create' && createsAccount(request))
    return skipFor('It creates an account');
  return { decision: decideByEffect(effect, environment), reason: evidence };
}

/** Returns the endpoint's template of which most is sent, so that a write plan hides no write. */
export function selectMostPermittedTemplate(endpoint: EndpointSpec, scope: WritePolicyScope): EndpointSpec {
  const decisions: WriteDecision[] = ['send', 'own-resources-only', 'skip'];
  const getRank = (template: EndpointSpec) => decisions.indexOf(decideWrite(template, scope).decision);
  return listTemplates(endpoint).toSorted((a, b) => getRank(a) - getRank(b))[0] ?? endpoint;
}
