import type { Input } from '../contracts/surface.ts';

// An endpoint's `path` is `pathTemplate` or `pathTemplate#selector`. The selector names the handler where one URL has
// several. It depends on the request alone, and never on its other fields. It is one of:
//   a GraphQL operation         /graphql#query.orders
//   selector parameters         /index.php#page=login
//   an RPC method               /rpc#method=getUser, /soap#operation=GetCity

/** Parameters whose value selects the page that a single path serves. */
const SELECTOR_PARAMETER =
  /^_method$|^_?(page|p|pg|action|act|do|op|task|cmd|mode|view|route|r|module|controller|option|section|tab|intent|handler)$/i;
/** The same in a JSON body, where `mode` or `view` is more often data. */
const JSON_SELECTOR_FIELD = /^(action|op|cmd)$/i;
const SOAP_OPERATION = /^(?:[\w-]+:)?Envelope\.(?:[\w-]+:)?Body\.(?:[\w-]+:)?(?<operation>[\w-]+)/;

export interface EndpointPath {
  pathTemplate: string;
  /** Empty if the path template alone identifies the endpoint. */
  selector: string;
}

export interface EndpointKey extends EndpointPath {
  origin: string;
  method: string;
}

export function parseEndpointPath(path: string): EndpointPath {
  const separatorIndex = path.indexOf('#');
  if (separatorIndex === -1) return { pathTemplate: path, selector: '' };
  return { pathTemplate: path.slice(0, separatorIndex), selector: path.slice(separatorIndex + 1) };
}

export function formatEndpointPath(pathTemplate: string, selector = ''): string {
  return selector ? `${pathTemplate}#${selector}` : pathTemplate;
}

/** Returns `path` without its selector. */
export function stripSelector(path: string): string {
  return parseEndpointPath(path).pathTemplate;
}

export const isGraphqlSelector = (selector: string): boolean =>
  /^(query|mutation|subscription)\.[^=,]*$/.test(selector);

export function isGraphqlQueryPath(path: string): boolean {
  return /^query[^=]*$/.test(parseEndpointPath(path).selector);
}

export const isWordLike = (value: unknown) =>
  typeof value === 'string' && /^[a-z][\w./-]{0,60}$/i.test(value) && !/\d{3}/.test(value);

/** Returns the inputs whose values name the request's handler. */
export function listSelectorInputs(inputs: Input[]): Input[] {
  const isJsonRpc = inputs.some(({ position, name }) => position === 'json' && /^(jsonrpc$|params(\.|$))/.test(name));
  return inputs.filter(({ position, name, value }) => {
    if (!isWordLike(value)) return false;
    if (position === 'json') return JSON_SELECTOR_FIELD.test(name) || (isJsonRpc && name === 'method');
    if (position === 'xml') return name === 'methodCall.methodName';
    return ['query', 'form', 'multipart'].includes(position) && SELECTOR_PARAMETER.test(name);
  });
}

/** Returns the selector of a request with these inputs. */
export function computeSelector(inputs: Input[], selectorInputs = listSelectorInputs(inputs)): string {
  const operation = inputs
    .values()
    .map(({ position, name }) => (position === 'xml' ? SOAP_OPERATION.exec(name)?.groups?.operation : undefined))
    .find(Boolean);
  const pairs = selectorInputs.map(({ name, value }) => `${name}=${value}`);
  return [...new Set(operation ? [...pairs, `operation=${operation}`] : pairs)].sort().join('&');
}

/** Drops the parameter names that a path may list in its selector to describe one form or link: `#action=note,text`. */
export function toKeyPath(path: string): string {
  const { pathTemplate, selector } = parseEndpointPath(path);
  if (isGraphqlSelector(selector)) return path;
  const pairs = selector.split(/[&,]/).filter((part) => part.includes('='));
  return formatEndpointPath(pathTemplate, pairs.join('&'));
}

/** Returns what identifies an endpoint. `/orders/{id}` and `/orders/{orderId}` have the same key. */
export function getEndpointKey({
  origin,
  method,
  path,
}: {
  origin: string;
  method: string;
  path: string;
}): EndpointKey {
  return { origin, method, ...parseEndpointPath(path.replace(/\{[^{}/]+\}/g, '{}')) };
}

export const formatEndpointKey = ({ origin, method, pathTemplate, selector }: EndpointKey): string =>
  `${method} ${origin}${formatEndpointPath(pathTemplate, selector)}`;
