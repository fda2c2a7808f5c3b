import type { Input } from '../../contracts/surface.ts';
import { fillTemplate, getPathParameterNames, matchTemplate, stripParameterNames } from '../../http/path-template.ts';
import { unflattenJson } from '../../lib/json.ts';
import type { HttpRequest } from '../client/client.ts';
import { createConfirmedPaths } from './confirmed-paths.ts';
import type { DiscoveryContext } from './context.ts';
import type { Crawler } from './crawler.ts';
import {
  addObservedValues,
  type CrawlRoleName,
  type DiscoveredEndpoint,
  formatDiscoveredEndpoint,
  type ResponseOutcome,
} from './endpoint-registry.ts';
import { computeDigest } from './frontier.ts';
import { buildGraphqlRequest } from './graphql-introspection.ts';
import { getIdParameters, type IdParameter, listParameterValues } from './id-parameters.ts';
import type { ValueSource } from './object-store.ts';
import { buildQueryString } from './observed-request.ts';

/** Maximum number of value sources to try for one endpoint. */
const MAX_VALUE_SOURCES = 3;
/** Maximum number of confirmed paths to try, because what one resource lacks another may have. */
const MAX_CONFIRMED_PATHS = 4;

const isReadEndpoint = ({ method, graphql, variant }: DiscoveredEndpoint) =>
  graphql ? variant.startsWith('query.') : method === 'GET';

const coerceToExampleType = (example: Input['value'], value: string) =>
  typeof example === 'number' && Number.isFinite(Number(value)) ? Number(value) : value;

/** Calls the endpoints that no link leads to, using values from each role's earlier responses. */
export function createEndpointCaller(
  { endpointRegistry, objectStore, frontier, activeRoles }: DiscoveryContext,
  crawler: Crawler,
) {
  const attemptsByEndpoint = new Map<DiscoveredEndpoint, Set<string>>();
  /**
   * The value source that produced a successful call, keyed by the template up to its last parameter. Write endpoints
   * on the same path reuse it.
   */
  const confirmedSources = new Map<string, ValueSource>();
  /** The value source that one endpoint accepted. */
  const acceptedSources = new Map<DiscoveredEndpoint, ValueSource>();
  const confirmedPaths = createConfirmedPaths();
  const getResourceKey = ({ origin, template, variant }: DiscoveredEndpoint) =>
    origin + (stripParameterNames(template).replace(/(?<=\})[^}]*$/, '') + (template.includes('{') ? '' : variant));

  function markAttempted(endpoint: DiscoveredEndpoint, attemptKey: string) {
    const attempts = attemptsByEndpoint.getOrInsertComputed(endpoint, () => new Set());
    return attempts.size < attempts.add(attemptKey).size;
  }

  const buildPath = ({ template, examplePath }: DiscoveredEndpoint, parameterValues: Record<string, string>) =>
    fillTemplate(template, { ...matchTemplate(template, examplePath), ...parameterValues });

  function buildRequest(
    endpoint: DiscoveredEndpoint,
    parameterValues: Record<string, string>,
    withQuery: boolean,
  ): HttpRequest {
    const inputs = [...endpoint.inputs.values()];
    const includedInputs = inputs.filter(({ name, kind }) => withQuery || kind === 'fixed' || name in parameterValues);
    const url =
      endpoint.origin + buildPath(endpoint, parameterValues) + buildQueryString(includedInputs, parameterValues);
    if (!endpoint.graphql) {
      const headers = inputs
        .filter(({ position }) => position === 'header')
        .map(({ name, value }): [string, string] => [name, String(value)]);
      return { method: 'GET', url, label: endpoint.label, headers };
    }
    const variables = inputs
      .filter(({ position }) => position === 'graphql')
      .map(({ name, value }): [string, unknown] => [
        name,
        name in parameterValues ? coerceToExampleType(value, parameterValues[name] ?? '') : value,
      ]);
    return buildGraphqlRequest(url, endpoint.graphql, unflattenJson(variables) as object);
  }

  /** Sends the request without its optional query first, because a generated filter value would empty a list. */
  async function callEndpoint(
    endpoint: DiscoveredEndpoint,
    roleName: CrawlRoleName,
    parameterValues: Record<string, string>,
    reachedByRole: boolean,
  ): Promise<ResponseOutcome> {
    const requestSource = { roleName, reachedByRole, speculative: endpoint.source === 'guessed' };
    const minimalRequest = buildRequest(endpoint, parameterValues, false);
    const { outcome } = await crawler.visitEndpoint(endpoint, minimalRequest, requestSource);
    const fullRequest = buildRequest(endpoint, parameterValues, true);
    if (fullRequest.url === minimalRequest.url || (outcome !== 'failed' && outcome !== 'missing')) return outcome;
    const hasGeneratedId = getIdParameters(endpoint).some(({ name }) => !(name in parameterValues));
    return (
      await crawler.visitEndpoint(endpoint, fullRequest, {
        ...requestSource,
        reachedByRole: reachedByRole && !hasGeneratedId,
      })
    ).outcome;
  }

  async function callAsRole(endpoint: DiscoveredEndpoint, roleName: CrawlRoleName, idParameters: IdParameter[]) {
    const [firstParameter] = idParameters;
    const isCallableWithoutId = !firstParameter || (!firstParameter.inPath && !endpoint.graphql);
    if (isCallableWithoutId && markAttempted(endpoint, `open ${roleName}`) && !endpoint.outcomes.has(roleName))
      await callEndpoint(endpoint, roleName, {}, true);
    if (!firstParameter || endpoint.outcomes.get(roleName) === 'ok') return;
    for (const valueSource of listValueSources(endpoint, firstParameter).slice(0, MAX_VALUE_SOURCES)) {
      const values = listValues(endpoint, idParameters, roleName, valueSource)[0]?.values;
      if (!values) continue;
      if (!markAttempted(endpoint, `${roleName} ${JSON.stringify(values)}`)) {
        if (confirmedPaths.has(endpoint, values)) return;
        continue;
      }
      const outcome = await callEndpoint(endpoint, roleName, values, true);
      if (outcome === 'ok') {
        confirmedSources.getOrInsert(getResourceKey(endpoint), valueSource);
        acceptedSources.getOrInsert(endpoint, valueSource);
        confirmedPaths.add(endpoint, buildPath(endpoint, values));
      }
      // If the resource exists, another way to name it will not help.
      if ((outcome !== 'missing' && outcome !== 'failed') || confirmedPaths.has(endpoint, values)) return;
    }
  }

  const listValues = (
    endpoint: DiscoveredEndpoint,
    idParameters: IdParameter[],
    roleName: CrawlRoleName,
    source: ValueSource,
  ) => listParameterValues(objectStore, idParameters, roleName, source, confirmedPaths.listValues(endpoint)[0]);

  function listValueSources(endpoint: DiscoveredEndpoint, { name, resourceType, inPath }: IdParameter) {
    const confirmed =
      acceptedSources.get(endpoint) ??
      (inPath || isReadEndpoint(endpoint) ? confirmedSources.get(getResourceKey(endpoint)) : undefined);
    const isOther = (source: ValueSource) =>
      source.resourceType !== confirmed?.resourceType || source.field !== confirmed.field;
    return [...(confirmed ? [confirmed] : []), ...objectStore.findValueSources(name, resourceType).filter(isOther)];
  }

  /** Calls an endpoint for which no object worked with path values that other routes accepted, or else with examples. */
  async function callWithConfirmedPaths(endpoint: DiscoveredEndpoint) {
    const candidates = confirmedPaths.listValues(endpoint).slice(0, MAX_CONFIRMED_PATHS);
    if (candidates.length === 0 && endpoint.outcomes.size > 0) return;
    const [bestValues = {}] = candidates;
    const isComplete = (values: object) =>
      Object.keys(values).length === getPathParameterNames(endpoint.template).length;
    for (const values of isComplete(bestValues) ? candidates.filter(isComplete) : [bestValues]) {
      for (const roleName of activeRoles) {
        if (!markAttempted(endpoint, `${roleName} ${JSON.stringify(values)}`)) continue;
        const outcome = await callEndpoint(endpoint, roleName, values, false);
        if (outcome === 'ok') return confirmedPaths.add(endpoint, buildPath(endpoint, values));
        // Another role may be authorized. An example that one role does not find exists for none.
        if (outcome !== 'unauthenticated' && outcome !== 'forbidden' && !(candidates.length > 0 && isComplete(values)))
          break;
      }
    }
  }

  const needsValues = (endpoint: DiscoveredEndpoint) =>
    endpoint.source === 'declared' || endpoint.observedValues.size === 0;
  const isMissingGuess = ({ source, outcomes }: DiscoveredEndpoint) =>
    source === 'guessed' && outcomes.get(activeRoles[0] ?? '') === 'missing';

  function enqueueCall(endpoint: DiscoveredEndpoint, call: () => Promise<void>) {
    const name = formatDiscoveredEndpoint(endpoint);
    const id = computeDigest(`${endpoint.origin} ${name}`);
    // A later round queues it again.
    if (frontier.isPostponed(id)) return;
    async function run() {
      await call();
      if (endpoint.outcomes.size > 0) frontier.markFinished(id);
    }
    frontier.add({ item: endpoint.source === 'guessed' ? '' : name, run });
  }

  return {
    /** Enqueues one pass over the read endpoints. Its responses may supply input values for the next pass. */
    enqueueCalls() {
      for (const endpoint of endpointRegistry.endpoints.values()) {
        if (
          !isReadEndpoint(endpoint) ||
          !needsValues(endpoint) ||
          endpoint.formPage ||
          activeRoles.every((roleName) => endpoint.outcomes.get(roleName) === 'ok')
        )
          continue;
        enqueueCall(endpoint, async () => {
          for (const roleName of activeRoles)
            if (!isMissingGuess(endpoint) || endpoint.template.includes('{'))
              await callAsRole(endpoint, roleName, getIdParameters(endpoint));
        });
      }
    },

    /** Enqueues a call for each endpoint that no observed object has satisfied. */
    enqueueExampleCalls() {
      for (const endpoint of endpointRegistry.endpoints.values())
        for (const path of crawler.listAcceptedPaths(endpoint)) confirmedPaths.add(endpoint, path);
      for (const endpoint of endpointRegistry.endpoints.values()) {
        if (
          !isReadEndpoint(endpoint) ||
          !needsValues(endpoint) ||
          endpoint.successfulRequest ||
          (endpoint.source === 'guessed' && endpoint.outcomes.size > 0) ||
          !endpoint.template.includes('{') === !endpoint.graphql
        )
          continue;
        enqueueCall(endpoint, () => callWithConfirmedPaths(endpoint));
      }
    },

    /**
     * Records, on every endpoint including write endpoints, the real values that each role has for its id parameters.
     */
    assignObservedValues() {
      for (const endpoint of endpointRegistry.endpoints.values()) {
        const idParameters = needsValues(endpoint) ? getIdParameters(endpoint) : [];
        const [valueSource] = idParameters[0] ? listValueSources(endpoint, idParameters[0]) : [];
        const isAccepted = endpoint.successfulRequest && idParameters[0]?.inPath;
        // What the endpoint accepted is better than the values of a source that it never did.
        if (isAccepted && !acceptedSources.has(endpoint) && !confirmedSources.has(getResourceKey(endpoint))) continue;
        if (!valueSource) {
          // At least the parents are real.
          const [parentValues] = idParameters.length > 0 ? confirmedPaths.listValues(endpoint) : [];
          if (parentValues && isReadEndpoint(endpoint)) useAsExample(endpoint, {}, buildPath(endpoint, parentValues));
          continue;
        }
        let isFirst = true;
        for (const roleName of activeRoles) {
          for (const { values: parameterValues, owner } of listValues(endpoint, idParameters, roleName, valueSource)) {
            const nonPathValues = idParameters
              .filter(({ name, inPath }) => !inPath && name in parameterValues)
              .map(({ name }) => [name, parameterValues[name]]);
            addObservedValues(
              endpoint,
              roleName,
              buildPath(endpoint, parameterValues),
              Object.fromEntries(nonPathValues),
              owner,
            );
            if (isFirst) useAsExample(endpoint, parameterValues, buildPath(endpoint, parameterValues));
            isFirst = false;
          }
        }
      }
    },
  };
}

function useAsExample(endpoint: DiscoveredEndpoint, parameterValues: Record<string, string>, path: string) {
  if (!endpoint.successfulRequest) endpoint.examplePath = path;
  for (const input of endpoint.inputs.values())
    if (Object.hasOwn(parameterValues, input.name))
      input.value = coerceToExampleType(input.value, parameterValues[input.name] ?? '');
}
