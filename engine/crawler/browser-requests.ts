import type { Input } from '../../contracts/surface.ts';
import { computeSelector, formatEndpointPath, listSelectorInputs } from '../../http/endpoint-key.ts';
import { parseRequestTemplate } from '../../http/request-template.ts';
import { createHeaderInputs, sanitizeObservedInputs } from '../../importers/inputs.ts';
import { tryParseJsonObject } from '../../lib/json.ts';
import { isCsrfTokenName } from '../../policy/secret-names.ts';
import { looksLikeSignIn } from '../../policy/unsafe-actions.ts';
import { hasPasswordInBody } from '../auth/sign-in-detection.ts';
import type { HttpRequest } from '../client/client.ts';
import type { CrawlRequestSource, DiscoveryContext } from './context.ts';
import type { DiscoveredEndpoint } from './endpoint-registry.ts';
import { createObservedRequest, isSessionTokenField } from './observed-request.ts';

type RecordingContext = Pick<DiscoveryContext, 'endpointRegistry' | 'client'>;

const extractGraphqlDocument = ({ body = '' }: HttpRequest) => {
  const query = tryParseJsonObject(body)?.query;
  return typeof query === 'string' && /^\s*(\{|(query|mutation|fragment)\b[^{]*\{)/.test(query) ? query : undefined;
};

/** Whether a POST is a GraphQL query or a token refresh. A page renders nothing if those are blocked. */
export function isReadOnlyPost(request: HttpRequest) {
  const document = extractGraphqlDocument(request);
  if (request.method !== 'POST') return false;
  return document
    ? !/\b(mutation|subscription)\b/.test(document)
    : /(auth|token|session)\w*\/refresh|refresh[-_]?token/i.test(request.url);
}

const getPageUrl = ({ headers, url }: HttpRequest) =>
  headers?.find(([name]) => name.toLowerCase() === 'referer')?.[1] ?? url;

/** Returns the headers and fields that hold a CSRF token from an earlier response, and the URL of that response. */
async function findTokenInputs(
  { endpointRegistry, client }: RecordingContext,
  request: HttpRequest,
  fields: Input[],
  roleName: string,
) {
  const { headers = [] } = request;
  const candidates = [
    ...headers
      .filter(([name]) => isCsrfTokenName(name) || /nonce|^x-(form-|request-)?token$/i.test(name))
      .map(([name, value]): Input => ({ position: 'header', name: name.toLowerCase(), value })),
    ...fields.filter(({ name, value }) => typeof value === 'string' && isSessionTokenField({ name, value })),
  ];
  if (candidates.length === 0) return { inputs: [] };
  const { cookies } = await client.getBrowserState(roleName || null);
  const tokens = candidates.flatMap((input) => {
    const found = endpointRegistry.tokenSources.findSource(String(input.value), getPageUrl(request), cookies);
    return found ? { ...found, input } : [];
  });
  const formPage = tokens[0]?.url;
  const inputs = tokens
    .filter((token) => token.url === formPage || token.source.from === 'cookie')
    .map(({ input, source }): Input => ({ ...input, value: '', kind: 'anti-forgery', source }));
  return { inputs, formPage };
}

async function findGraphqlSelector(document: string): Promise<string | undefined> {
  const { parse, Kind } = await import('graphql');
  const operation = parse(document).definitions.find((definition) => definition.kind === Kind.OPERATION_DEFINITION);
  const field = operation?.selectionSet.selections.find((selection) => selection.kind === Kind.FIELD);
  return field && `${operation?.operation}.${field.name.value}`;
}

/** Records a request that a page's script sent or attempted to send, with its own headers and its body as they were. */
export async function recordBrowserRequest(
  context: RecordingContext,
  request: HttpRequest,
  { roleName, reachedByRole, label }: CrawlRequestSource,
): Promise<DiscoveredEndpoint | undefined> {
  const { endpointRegistry } = context;
  const { method, headers = [] } = request;
  const url = new URL(request.url);
  const { inputs: sentInputs, observed } = parseRequestTemplate(request);
  const { inputs: tokenInputs, formPage } = await findTokenInputs(context, request, sentInputs, roleName);
  const bodyInputs = sanitizeObservedInputs(sentInputs.filter(({ position }) => position !== 'query'));
  const getKey = ({ position, name }: Input) => `${position} ${name}`;
  const inputsByKey = new Map(
    [...bodyInputs, ...createHeaderInputs(headers), ...tokenInputs].map((input) => [getKey(input), input]),
  );
  const inputs = [...inputsByKey.values()];

  const document = extractGraphqlDocument(request);
  if (document) {
    const selector = await findGraphqlSelector(document);
    if (!selector) return undefined;
    const path = formatEndpointPath(url.pathname, selector);
    const spec = {
      origin: url.origin,
      method,
      path,
      type: 'api-endpoint',
      description: '',
      authRequired: null,
    } as const;
    // An endpoint declared by a schema keeps its body, because its document has different variables.
    const known = endpointRegistry.endpoints.get(`${method} ${url.origin}${path}`);
    const recipe = known
      ? { inputs: inputs.filter(({ position }) => position === 'header'), formPage }
      : { inputs, formPage, observed, graphql: document };
    return endpointRegistry.declare({ ...spec, recipe }, 'seen');
  }
  const presetInputs = [...listSelectorInputs(bodyInputs), ...bodyInputs.filter(({ name }) => /id$/i.test(name))];
  const observedRequest = createObservedRequest(
    method,
    url,
    inputs,
    presetInputs.map(({ name }) => name),
  );
  // Bodies that differ only in optional fields are one template.
  const variant = computeSelector(observedRequest.inputs);
  const endpoint = endpointRegistry.recordRequest(
    { ...observedRequest, variant, formPage, ...(method !== 'GET' && { label, type: 'api-endpoint' }) },
    reachedByRole ? roleName : undefined,
  );
  if (hasPasswordInBody(request) && looksLikeSignIn(`${url.pathname} ${label}`)) endpoint.type = 'auth-endpoint';
  endpoint.scriptPage ??= getPageUrl(request);
  if (tokenInputs.length > 0) endpoint.formPage = formPage;
  // Values that the page actually sent replace those extracted from its script.
  for (const input of endpoint.source === 'declared' ? tokenInputs : inputs) endpoint.inputs.set(getKey(input), input);
  if (endpoint.source !== 'declared' || !endpoint.observed?.body) endpoint.observed = observed;
  return endpoint;
}
