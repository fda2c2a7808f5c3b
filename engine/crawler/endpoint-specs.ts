import type { EndpointSpec, Input, RequestTemplate } from '../../contracts/surface.ts';
import { listNestedValues } from '../../http/nested-values.ts';
import { matchTemplate } from '../../http/path-template.ts';
import { compactTemplate } from '../../http/request-template.ts';
import { getSampleText, PLACEHOLDER_SECRET } from '../../http/sample-values.ts';
import { sanitizeForPostgres } from '../../lib/postgres-text.ts';
import { isSecretValue, PASS_SUBSTRING } from '../../policy/secret-names.ts';
import type { AuthenticatingClient } from '../auth/authenticating-client.ts';
import { type DiscoveredEndpoint, getStoredPath, type ObservedValues } from './endpoint-registry.ts';
import { isSessionTokenField } from './observed-request.ts';
import { groupByEndpointKey, splitByParameterSets } from './template-groups.ts';

/** Observed values kept for each role: those visible to it alone, and those shared with other roles. */
const MAX_EXCLUSIVE_VALUES = 5;
const MAX_SHARED_VALUES = 3;

type SecretSource = Pick<AuthenticatingClient, 'isSecret' | 'roles'>;

function inferAuthRequired(endpoint: DiscoveredEndpoint, formNeedsSignIn: boolean): boolean | null {
  // A declared `authRequired: true` is never overridden: anonymous access to such an endpoint is a finding.
  if (endpoint.authRequired) return true;
  if (endpoint.type === 'auth-endpoint') return false;
  const anonymousOutcome = endpoint.outcomes.get('');
  const isAccessibleToRole = [...endpoint.outcomes].some(([roleName, outcome]) => roleName !== '' && outcome === 'ok');
  if (anonymousOutcome === 'ok') return false;
  if (
    anonymousOutcome === 'unauthenticated' ||
    (anonymousOutcome && anonymousOutcome !== 'failed' && isAccessibleToRole)
  )
    return true;
  if (anonymousOutcome === 'redirected') return false;
  return endpoint.authRequired ?? (formNeedsSignIn || null);
}

/**
 * Selects a few observed values for each role. A selected value is kept for every role that saw it; otherwise it would
 * appear exclusive to one role.
 */
function selectObservedValues({ observedValues, examplePath }: DiscoveredEndpoint): ObservedValues[] {
  const counts = new Map<string, number>();
  const getRank = (observed: ObservedValues) => (observed.owner ? 0 : 2) + (observed.path === examplePath ? 0 : 1);
  return [...observedValues.values()]
    .sort((a, b) => getRank(a) - getRank(b))
    .filter(({ visibleTo, owner }) => {
      const isExclusive = visibleTo.size === 1 || owner !== undefined;
      const keys = (owner ? [owner] : [...visibleTo]).map((roleName) => `${isExclusive} ${roleName}`);
      if (keys.every((key) => (counts.get(key) ?? 0) >= (isExclusive ? MAX_EXCLUSIVE_VALUES : MAX_SHARED_VALUES)))
        return false;
      for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
      return true;
    });
}

type SecretPredicate = (value: unknown) => boolean;

function buildStoredInputs(endpoint: DiscoveredEndpoint, isSecret: SecretPredicate, usernames: unknown[]): Input[] {
  const path = Object.entries(matchTemplate(endpoint.template, endpoint.examplePath) ?? {});
  const inputs = [
    ...path.map(([name, value]): Input => ({ position: 'path', name, value })),
    ...endpoint.inputs.values(),
  ];
  return inputs.flatMap((input): Input | Input[] => {
    const name = sanitizeForPostgres(input.name);
    const sanitizeValue = (item: Input['value']) => (typeof item === 'string' ? sanitizeForPostgres(item) : item);
    const value = Array.isArray(input.value) ? input.value.map(sanitizeValue) : sanitizeValue(input.value);
    if (isSecret(value)) {
      if (input.position === 'header' || input.position === 'cookie') return [];
      const isField = ['query', 'form', 'multipart'].includes(input.position) && !input.choice;
      // Its name does not suggest a token, so it is fetched like one and probed like any other field.
      return endpoint.formPage && isField && !PASS_SUBSTRING.test(name)
        ? { ...input, name, value: '', source: { from: 'field', key: name } }
        : { ...input, name, value: PLACEHOLDER_SECRET };
    }
    // Probes with a real account's name and a wrong password would lock it.
    const risksLockout = endpoint.type === 'auth-endpoint' && usernames.includes(value);
    return { ...input, name, value: risksLockout ? getSampleText(name) : value };
  });
}

function groupValuesByRole(endpoint: DiscoveredEndpoint, isSecret: SecretPredicate): RequestTemplate['seenBy'] {
  const observedValuesByRole = new Map<string, Record<string, string>[]>();
  for (const { path, values, visibleTo, owner } of selectObservedValues(endpoint)) {
    const pairs = Object.entries({ ...values, ...matchTemplate(endpoint.template, path) });
    const parameterValues = Object.fromEntries(
      pairs.filter(([, value]) => !isSecret(value)).map((pair) => pair.map(sanitizeForPostgres)),
    );
    for (const roleName of visibleTo)
      observedValuesByRole.set(
        roleName,
        owner === roleName
          ? [parameterValues, ...(observedValuesByRole.get(roleName) ?? [])]
          : [...(observedValuesByRole.get(roleName) ?? []), parameterValues],
      );
  }
  return observedValuesByRole.size > 0 ? Object.fromEntries(observedValuesByRole) : undefined;
}

function removeTokenParameters(pageUrl: string, isSecret: SecretPredicate) {
  const url = new URL(pageUrl);
  for (const [name, value] of [...url.searchParams]) {
    if (isSecret(value) || isSessionTokenField({ name, value })) url.searchParams.delete(name);
  }
  return url.href;
}

/** Converts an endpoint to its stored form, without any credential or session token. */
function toEndpointSpec(endpoint: DiscoveredEndpoint, secrets: SecretSource, formNeedsSignIn: boolean): EndpointSpec {
  const { origin, method, graphql, formPage, observed } = endpoint;
  const isSecret: SecretPredicate = (value) =>
    [value]
      .flat()
      .some(
        (item) =>
          typeof item === 'string' &&
          [item, ...listNestedValues(item).map((nested) => String(nested.value))].some(
            (text) => secrets.isSecret(text) || isSecretValue(text),
          ),
      );
  const sanitizeText = (text = '') => (isSecret(text) ? '' : sanitizeForPostgres(text));
  const inputs = buildStoredInputs(
    endpoint,
    isSecret,
    secrets.roles.flatMap(({ username }) => username ?? []),
  );
  const needsPage = method !== 'GET' || inputs.some(({ kind, source }) => kind === 'anti-forgery' || source);
  const pageUrl = formPage && removeTokenParameters(formPage, isSecret);
  const pageStep = pageUrl &&
    endpoint.needsPageCookies && { method: 'GET' as const, url: pageUrl.replace(`${origin}/`, '/'), headers: [] };
  const prerequisites = endpoint.prerequisites ?? (pageStep && [pageStep]);
  const label = sanitizeText(endpoint.label);
  const observedValuesByRole = groupValuesByRole(endpoint, isSecret);
  return {
    origin,
    method,
    path: sanitizeForPostgres(getStoredPath(endpoint)),
    type: endpoint.type ?? 'web-endpoint',
    description: sanitizeText(endpoint.description) || label,
    authRequired: inferAuthRequired(endpoint, formNeedsSignIn),
    recipe: {
      inputs,
      observed,
      ...(prerequisites && { prerequisites }),
      ...(pageUrl && needsPage && { formPage: pageUrl }),
      ...(endpoint.form && { form: endpoint.form }),
      ...(label && { label }),
      ...(graphql && { graphql }),
      ...(observedValuesByRole && { seenBy: observedValuesByRole }),
    },
  };
}

/** Converts templates to stored endpoints, one for each key. */
export function toEndpointSpecs(
  endpoints: DiscoveredEndpoint[],
  secrets: SecretSource,
  isFormOnProtectedPage = (_endpoint: DiscoveredEndpoint) => false,
): EndpointSpec[] {
  const specs = endpoints.flatMap((endpoint) =>
    splitByParameterSets(toEndpointSpec(endpoint, secrets, isFormOnProtectedPage(endpoint)), [
      ...endpoint.parameterSets.values(),
    ]),
  );
  return groupByEndpointKey(specs.map((spec) => ({ ...spec, recipe: compactTemplate(spec.recipe) })));
}
