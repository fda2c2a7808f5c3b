import type { HttpMethod } from '../../contracts/common.ts';
import type { FormStructure } from '../../contracts/effect.ts';
import type { EndpointSpec, EndpointType, Input, RequestTemplate } from '../../contracts/surface.ts';
import {
  formatEndpointKey,
  formatEndpointPath,
  getEndpointKey,
  parseEndpointPath,
  toKeyPath,
} from '../../http/endpoint-key.ts';
import { fillTemplate } from '../../http/path-template.ts';
import { listTemplates } from '../../http/request-template.ts';
import type { HttpRequest } from '../client/client.ts';
import { computeFormVariant, type ObservedRequest } from './observed-request.ts';
import type { PathTemplateResolver } from './path-template-resolver.ts';
import { createTokenSourceIndex } from './token-sources.ts';

const OBSERVED_VALUES_SOFT_LIMIT = 200;
/**
 * Between the soft limit and this one, only a role with fewer than 10 entries, or the object's owner, may add values.
 */
const OBSERVED_VALUES_HARD_LIMIT = 400;
const MAX_VARIANTS = 200;
const MAX_INPUTS = 300;
const MAX_PARAMETER_SETS = 100;

/** A role's name, or `''` for anonymous. */
export type CrawlRoleName = string;

/** In ascending rank: the highest-ranked outcome that a role received is the one recorded. */
export const RESPONSE_OUTCOMES = ['missing', 'forbidden', 'unauthenticated', 'failed', 'redirected', 'ok'] as const;
export type ResponseOutcome = (typeof RESPONSE_OUTCOMES)[number];

/** A concrete path with values for some inputs, and the roles whose responses contained it. */
export interface ObservedValues {
  path: string;
  values: Record<string, string>;
  visibleTo: Set<CrawlRoleName>;
  /** The role that a response identified as the object's owner. */
  owner?: CrawlRoleName;
}

/** One request template. Those that differ only in the field names of `variant` are stored as one endpoint. */
export interface DiscoveredEndpoint extends Pick<RequestTemplate, 'observed' | 'prerequisites'> {
  origin: string;
  method: HttpMethod;
  template: string;
  variant: string;
  selectors: string[];
  /**
   * `declared`: from a schema or an earlier run. `seen`: from a link, a form or a page's request. `guessed`: from a
   * string that only resembles a route.
   */
  source: 'declared' | 'seen' | 'guessed';
  type?: EndpointType;
  description?: string;
  label?: string;
  formPage?: string;
  form?: FormStructure;
  /** Set for a GET that changes state. */
  isCommand?: boolean;
  graphql?: string;
  authRequired: boolean | null;
  /** By position and name. */
  inputs: Map<string, Input>;
  /** The names in each observed query string, by their joined text. */
  parameterSets: Map<string, string[]>;
  /** The page whose script sent it in the browser. Its headers are then known. */
  scriptPage?: string;
  /** `formPage` sets a cookie that is not an input, and must be fetched first. */
  needsPageCookies?: boolean;
  /** The best known concrete path for `template`. */
  examplePath: string;
  observedValues: Map<string, ObservedValues>;
  outcomes: Map<CrawlRoleName, ResponseOutcome>;
  /** The first request to this endpoint whose outcome was `ok` or `redirected`. */
  successfulRequest?: HttpRequest;
}

/** Returns the endpoint's stored path. Only a link that is a command keeps parameter names in its selector. */
export function getStoredPath({ method, template, variant }: DiscoveredEndpoint): string {
  const path = formatEndpointPath(template, variant);
  return method === 'GET' ? path : toKeyPath(path);
}

export const formatDiscoveredEndpoint = (endpoint: DiscoveredEndpoint) =>
  `${endpoint.method} ${getStoredPath(endpoint)}`;

const buildRegistryKey = (origin: string, method: string, path: string) =>
  `${formatEndpointKey(getEndpointKey({ origin, method, path }))}#`;

function addParameterSet({ parameterSets }: DiscoveredEndpoint, inputs: Input[]) {
  const names = structuredClone(inputs.flatMap(({ position, name }) => (position === 'query' ? name : [])).sort());
  if (parameterSets.size < MAX_PARAMETER_SETS) parameterSets.set(names.join(), names);
}

/** Returns the variant of the template at `index` of a declared endpoint. The templates of a GET share one. */
function computeDeclaredVariant({ method, path, type, recipe }: EndpointSpec, index: number): string {
  if (method === 'GET') return parseEndpointPath(path).selector;
  const { selector } = parseEndpointPath(toKeyPath(path));
  const isForm = recipe.form || (recipe.formPage && type !== 'api-endpoint');
  if (isForm) return computeFormVariant(selector, recipe.inputs);
  return index === 0 ? selector : `${selector},~${index}`;
}

export function addInputs(endpoint: DiscoveredEndpoint, inputs: Iterable<Input>) {
  for (const input of inputs) {
    const key = `${input.position} ${input.name}`;
    const existingInput = endpoint.inputs.get(key);
    const shouldStore = existingInput
      ? !existingInput.kind && (input.kind === 'anti-forgery' || (existingInput.value === '' && input.value !== ''))
      : endpoint.inputs.size < MAX_INPUTS || endpoint.source === 'declared';
    // Cloned, because a substring of a page keeps the whole page in memory.
    if (shouldStore) endpoint.inputs.set(key, structuredClone(input));
  }
}

export function addObservedValues(
  endpoint: DiscoveredEndpoint,
  roleName: CrawlRoleName,
  path: string,
  values: Record<string, string>,
  owner?: CrawlRoleName,
) {
  const key = JSON.stringify([path, values]);
  let observed = endpoint.observedValues.get(key);
  if (!observed) {
    const { size } = endpoint.observedValues;
    if (size >= OBSERVED_VALUES_HARD_LIMIT || key.length > 4000) return;
    if (
      size >= OBSERVED_VALUES_SOFT_LIMIT &&
      owner !== roleName &&
      [...endpoint.observedValues.values()].filter(({ visibleTo }) => visibleTo.has(roleName)).length >= 10
    )
      return;
    observed = { path, values: JSON.parse(key)[1], visibleTo: new Set() };
    endpoint.observedValues.set(key, observed);
  }
  observed.visibleTo.add(roleName);
  observed.owner ??= owner;
}

export function recordOutcome(endpoint: DiscoveredEndpoint, roleName: CrawlRoleName, outcome: ResponseOutcome) {
  const previousOutcome = endpoint.outcomes.get(roleName);
  if (!previousOutcome || RESPONSE_OUTCOMES.indexOf(outcome) > RESPONSE_OUTCOMES.indexOf(previousOutcome))
    endpoint.outcomes.set(roleName, outcome);
}

export type EndpointRegistry = ReturnType<typeof createEndpointRegistry>;

/** Holds the endpoints discovered so far. */
export function createEndpointRegistry(pathTemplates: PathTemplateResolver) {
  const endpoints = new Map<string, DiscoveredEndpoint>();
  const variantCounts = new Map<string, number>();

  function getOrCreateEndpoint(
    origin: string,
    method: HttpMethod,
    template: string,
    requestedVariant: string,
    examplePath: string,
  ): DiscoveredEndpoint {
    const baseKey = buildRegistryKey(origin, method, template);
    const variantCount = variantCounts.get(baseKey) ?? 0;
    const variant =
      variantCount < MAX_VARIANTS ||
      /^(query|mutation)\./.test(requestedVariant) ||
      endpoints.has(baseKey + requestedVariant)
        ? requestedVariant
        : '';
    let endpoint = endpoints.get(baseKey + variant);
    if (!endpoint) {
      endpoint = {
        ...structuredClone({ origin, method, template, variant, examplePath }),
        selectors: [],
        source: 'guessed',
        authRequired: null,
        inputs: new Map(),
        parameterSets: new Map(),
        observedValues: new Map(),
        outcomes: new Map(),
      };
      endpoints.set(baseKey + variant, endpoint);
      if (variant) variantCounts.set(baseKey, variantCount + 1);
    }
    return endpoint;
  }

  function declareTemplate(spec: EndpointSpec, index: number, source: DiscoveredEndpoint['source']) {
    const { origin, method, path, recipe } = spec;
    const template = parseEndpointPath(path).pathTemplate;
    const values = recipe.inputs
      .filter(({ position }) => position === 'path')
      .map(({ name, value }) => [name, String(value)]);
    const examplePath = fillTemplate(template, {
      ...Object.fromEntries([...template.matchAll(/\{([^}]+)\}/g)].map(([, name]) => [name, '1'])),
      ...Object.fromEntries(values),
    });
    const endpoint = getOrCreateEndpoint(origin, method, template, computeDeclaredVariant(spec, index), examplePath);
    if (source === 'declared' && endpoint.source !== 'declared') {
      Object.assign(endpoint, { template, source, type: spec.type });
      pathTemplates.declare(origin, template);
    }
    if (endpoint.source === 'guessed') endpoint.source = source;
    endpoint.description ||= spec.description;
    endpoint.label ||= recipe.label;
    endpoint.formPage ??= recipe.formPage;
    endpoint.form ??= recipe.form;
    endpoint.observed ??= recipe.observed;
    endpoint.prerequisites ??= recipe.prerequisites;
    endpoint.graphql ??= recipe.graphql;
    endpoint.authRequired ??= spec.authRequired;
    endpoint.type ??= spec.type;
    addInputs(
      endpoint,
      recipe.inputs.filter(({ position }) => position !== 'path'),
    );
    return endpoint;
  }

  return {
    endpoints,
    tokenSources: createTokenSourceIndex(),
    has: (origin: string, method: HttpMethod, template: string) =>
      endpoints.has(buildRegistryKey(origin, method, template)),

    /** Adds an endpoint that is given as a path template, and returns its first request template. */
    declare(spec: EndpointSpec, source: DiscoveredEndpoint['source'] = 'declared') {
      const declared = listTemplates(spec).map((template, index) => {
        const endpoint = declareTemplate(template, index, source);
        if (spec.recipe.alternatives) addParameterSet(endpoint, template.recipe.inputs);
        return endpoint;
      });
      return declared[0] as DiscoveredEndpoint;
    },

    /** Adds an observed request. If `roleName` is defined, also records its values as visible to that role. */
    recordRequest(
      observedRequest: ObservedRequest,
      roleName: CrawlRoleName | undefined,
      source: DiscoveredEndpoint['source'] = 'seen',
    ) {
      const { origin, method, path, inputs, presetNames, variant } = observedRequest;
      const endpoint = getOrCreateEndpoint(
        origin,
        method,
        pathTemplates.resolveTemplate(
          origin,
          path,
          inputs.some(({ position }) => position === 'query'),
        ),
        variant,
        path,
      );
      if (endpoint.source === 'guessed') endpoint.source = source;
      if (endpoint.variant) endpoint.selectors = observedRequest.selectors;
      endpoint.type ??= observedRequest.type;
      endpoint.label ||= structuredClone(observedRequest.label);
      if (
        observedRequest.formPage &&
        (!endpoint.formPage ||
          (inputs.some(({ kind }) => kind === 'anti-forgery') &&
            ![...endpoint.inputs.values()].some(({ kind }) => kind === 'anti-forgery')))
      ) {
        endpoint.formPage = observedRequest.formPage;
      }
      // Of several forms that are one endpoint, a blank one counts only if no other is prefilled or names a resource.
      const { form, isCommand } = observedRequest;
      if (endpoint.variant) endpoint.isCommand ||= isCommand;
      if (form && (!endpoint.form || (endpoint.form.state === 'blank' && endpoint.form.references.length === 0)))
        endpoint.form = structuredClone(form);
      addInputs(endpoint, inputs);
      addParameterSet(endpoint, inputs);
      if (!endpoint.observed?.query && !endpoint.observed?.body)
        endpoint.observed = structuredClone({
          ...observedRequest.observed,
          ...endpoint.observed,
          query: observedRequest.observed?.query,
        });
      if (roleName === undefined) return endpoint;
      const values = inputs
        .filter(({ name }) => presetNames.includes(name))
        .flatMap(({ name, value }) => (Array.isArray(value) ? [] : [[name, String(value)]]));
      addObservedValues(endpoint, roleName, path, Object.fromEntries(values));
      return endpoint;
    },
  };
}
