import type { ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import { isGraphqlQueryPath, parseEndpointPath } from '../../http/endpoint-key.ts';
import { matchTemplate } from '../../http/path-template.ts';
import { isWebSocketEndpoint, isWebSocketRequest } from '../../http/websocket.ts';
import { tryParseJson } from '../../lib/json.ts';
import { normalizeWords } from '../../policy/unsafe-actions.ts';
import { getMessageOperation } from '../../policy/websocket-message.ts';
import type { HttpResponse, TargetClient } from '../client/client.ts';
import { diffResponses, isSuccessResponse, type StepExchange } from './response-diff.ts';
import { isBlockPage } from './waf.ts';

const ADMIN_PATH_PATTERN =
  /\b(?:admin|administration|administrator|backoffice|back office|superuser|staff only|internal|manage)\b/;
const ACCESS_DENIED_PATTERN =
  /\b(?:access|permission) denied|\bforbidden\b|\bunauthori[sz]ed\b|\bnot (?:allowed|authori[sz]ed|permitted)|\b(?:admins?|administrators?) only|\bonly (?:for )?admin|\binsufficient (?:priv|perm|right)|\bdo(?: not|n.t) have (?:access|permission)/i;
/** Below 1 to allow for role-specific content, such as the user's name or an edit button. */
const MIN_CONTENT_RATIO = 0.75;

const isEmpty = (value: unknown) =>
  !value || (typeof value === 'object' && Object.values(value).every((member) => member === null));

/** Whether the body of a 2xx response reports a failure, as GraphQL and many JSON APIs do. */
function hasErrorBody({ text }: HttpResponse): boolean {
  const json = tryParseJson(text) as Record<string, unknown> | null | undefined;
  if (json === undefined) return text.length < 300 && ACCESS_DENIED_PATTERN.test(text);
  if (json === null || typeof json !== 'object') return false;
  if (json.success === false || json.ok === false || /^(?:fail|error)/i.test(String(json.status))) return true;
  if ('data' in json && !isEmpty(json.data)) return false;
  const isBareData = 'data' in json && !Array.isArray(json.data) && Object.keys(json).length === 1;
  return (
    isBareData || !isEmpty(json.errors) || !isEmpty(json.error) || ACCESS_DENIED_PATTERN.test(String(json.message))
  );
}

/** Whether the application executed the request: a 2xx response that is no login page, WAF block page or error body. */
export const isAccessGranted = (
  response: HttpResponse,
  { isAuthenticationRequired }: Pick<TargetClient, 'isAuthenticationRequired'>,
) =>
  isSuccessResponse(response) &&
  !isAuthenticationRequired(response) &&
  !isBlockPage(response) &&
  !hasErrorBody(response);

/** Whether the application refused the caller, as opposed to failing or finding nothing. */
export const isAccessRefused = (
  response: HttpResponse,
  { isAuthenticationRequired }: Pick<TargetClient, 'isAuthenticationRequired'>,
) =>
  !isBlockPage(response) &&
  ([401, 403].includes(response.status) ||
    isAuthenticationRequired(response) ||
    (isSuccessResponse(response) && hasErrorBody(response) && ACCESS_DENIED_PATTERN.test(response.text)));

/** Whether `response` contains access-denied text and `otherResponse` does not. */
export const hasAdditionalDenialText = (response: HttpResponse, otherResponse: HttpResponse) =>
  ACCESS_DENIED_PATTERN.test(response.text) && !ACCESS_DENIED_PATTERN.test(otherResponse.text);

/** Returns the words in the response of `exchange` that the `notFound` response does not have. */
export const getDistinctiveWords = (exchange: StepExchange, notFound: StepExchange) =>
  diffResponses([exchange], [notFound]).leftOnly.filter((word) => !word.startsWith('status '));

/** Whether the response of `exchange` has at least `minRatio` of `content`, a result of `getDistinctiveWords`. */
export function containsContent(
  exchange: StepExchange,
  notFound: StepExchange,
  content: string[],
  minRatio = MIN_CONTENT_RATIO,
) {
  const words = new Set(getDistinctiveWords(exchange, notFound));
  return content.filter((word) => words.has(word)).length >= content.length * minRatio;
}

const getGraphqlOperationName = ({ body = '' }: ProofStep) => /^\{\s*"query"\s*:\s*"[^{"]*\{\s*(\w+)/.exec(body)?.[1];

/** Returns the step's URL path and GraphQL operation name as space-separated words. */
export const getPathWords = (step: ProofStep) =>
  normalizeWords(`${URL.parse(step.url)?.pathname} ${getGraphqlOperationName(step) ?? ''}`);

export const isAdminPath = (path: string) => ADMIN_PATH_PATTERN.test(normalizeWords(path));

/** Returns the endpoint in `surface` that `step` matches; of several, the one with the fewest path parameters. */
export function findEndpointForStep(step: ProofStep, surface: EndpointSpec[]): EndpointSpec | undefined {
  const url = new URL(step.url);
  const requestText = `${url.search} ${step.body ?? ''}`;
  const operation = getMessageOperation(step);
  const isVariant = ({ path, recipe }: EndpointSpec) =>
    operation
      ? path.endsWith(`#${operation}`)
      : recipe.graphql
        ? path.endsWith(`.${getGraphqlOperationName(step)}`)
        : parseEndpointPath(path)
            .selector.split(',')
            .every((part) => !part.includes('=') || requestText.includes(part));
  return surface
    .filter(({ origin, method }) => origin === url.origin && method === step.method)
    .filter((endpoint) => isWebSocketEndpoint(endpoint) === isWebSocketRequest(step))
    .filter((endpoint) => matchTemplate(endpoint.path, url.pathname) && isVariant(endpoint))
    .toSorted((a, b) => a.path.split('{').length - b.path.split('{').length || b.path.length - a.path.length)[0];
}

/** Whether the endpoint is a GET or a GraphQL query. */
export const isReadEndpoint = ({ method, path }: EndpointSpec) => method === 'GET' || isGraphqlQueryPath(path);

/**
 * Returns up to `maxCount` pages that require a session but no CSRF token, from as many top-level paths as possible.
 */
export function selectAuthenticatedPages(surface: EndpointSpec[], origin: string, maxCount: number): EndpointSpec[] {
  const pages = surface
    .filter(
      (endpoint) =>
        endpoint.origin === origin && endpoint.authRequired && isReadEndpoint(endpoint) && endpoint.type !== 'asset',
    )
    .filter(({ recipe }) => !recipe.inputs.some(({ kind }) => kind === 'anti-forgery'))
    .toSorted((a, b) => a.recipe.inputs.length - b.recipe.inputs.length);
  const pagesBySection = Map.groupBy(pages, ({ path }) => path.split('/')[1]);
  return [...new Set([...pagesBySection.values().flatMap((sectionPages) => sectionPages.slice(0, 1)), ...pages])].slice(
    0,
    maxCount,
  );
}
