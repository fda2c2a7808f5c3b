import { posix } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import type { GatewayRequest } from '../../contracts/gateway.ts';
import type { Input } from '../../contracts/surface.ts';
import { computeSelector } from '../../http/endpoint-key.ts';
import { listNestedParameters } from '../../http/nested-values.ts';
import { parseRequestTemplate } from '../../http/request-template.ts';
import { tryParseJsonObject } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { WRITE_METHODS } from '../../policy/unsafe-actions.ts';
import { type GraphqlCall, parseGraphqlCall } from './graphql.ts';

export type RequestFields = [name: string, value: string][];

/** Every interpretation that a server might give a request. A rule applies if it matches any one of them. */
export interface NormalizedRequest {
  request: GatewayRequest;
  origin: string;
  /** The method on the wire, then those that override it. */
  methods: string[];
  /** The path as written, then each way of decoding, normalising or overriding it. */
  paths: [string, ...string[]];
  query: string;
  /** From the query and the body, with the values encoded in them; a nested field is named by its dotted path. */
  fields: RequestFields;
  /** The fields of the body alone. */
  body: RequestFields;
  /** The values that are encoded inside those of the query, and inside those of the body. */
  nested: { query: RequestFields; body: RequestFields };
  /** The selector of the request's endpoint key. */
  selector: string;
  graphql: GraphqlCall | null;
  /** Whether the request may change server state. */
  isWrite: boolean;
  /** What is sent before it on the same connection: a WebSocket's handshake and earlier messages. */
  prerequisites?: NormalizedRequest[];
}

const METHOD_HEADER = /^x[-_](http[-_])?method([-_]override)?$/i;
const METHOD_FIELD = /^([_.]?method|_?(x[-_])?http[-_]?method([-_]override)?)$/i;
const PATH_HEADER = /^x[-_](original|rewrite|forwarded|override)[-_](url|uri|path)$/i;
const METHODS = ['GET', 'HEAD', 'OPTIONS', ...WRITE_METHODS];

/** Far above what a real request contains, and low enough that policy evaluation stays fast. */
const REQUEST_LIMITS = { segments: 200, pathVariants: 256, fields: 20_000, operations: 200, depth: 64 };

const getPathVariants = memoize((path) => {
  const variants = new Set([path]);
  if (/^(\/[\w-]+){0,50}\/?$/.test(path)) return [...variants];
  const rewrites = [
    (text: string) =>
      percentDecode(text.replace(/%u([\da-f]{4})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))),
    (text: string) => text.normalize('NFKC').replaceAll('\\', '/'),
    (text: string) => text.replace(/;[^/]*/g, ''),
    (text: string) => text.split(/[\0?#]/)[0] as string,
    (text: string) => posix.normalize(text),
    // Some servers ignore a format suffix, trailing dots or spaces, and a front controller's name.
    (text: string) => text.replace(/\.\w{1,6}\/?$/, ''),
    (text: string) =>
      text
        .split('/')
        .map((part) => part.trim().replace(/([^.])\.{1,8}$/, '$1'))
        .join('/'),
    (text: string) => text.replace(/^\/\w+\.php\//i, '/'),
  ];
  for (const variant of variants) {
    if (variant.split('/').length > REQUEST_LIMITS.segments)
      throw new RangeError(`The path has over ${REQUEST_LIMITS.segments} segments`);
    for (const rewrite of rewrites) variants.add(rewrite(variant));
    if (variants.size > REQUEST_LIMITS.pathVariants)
      throw new RangeError('The path is encoded in too many ways to tell where it leads');
  }
  return [...variants];
});

function flattenFields(value: unknown, name: string, fields: RequestFields, depth = 0): RequestFields {
  if (value === null || typeof value !== 'object') fields.push([name, String(value)]);
  else if (depth > REQUEST_LIMITS.depth)
    throw new RangeError(`The body is nested more than ${REQUEST_LIMITS.depth} levels deep`);
  else
    for (const [key, item] of Object.entries(value))
      flattenFields(item, name ? `${name.slice(-200)}.${key}` : key, fields, depth + 1);
  return fields;
}

/** Parses by the body's content as well as by `contentType`, since servers differ in which they use. */
function parseBodyFields(body: string, json: unknown, contentType: string): RequestFields {
  if (typeof json === 'object' && json) {
    return flattenFields(json, '', /urlencoded/i.test(contentType) ? [...new URLSearchParams(body)] : []);
  }
  const fieldPattern = /multipart/i.test(contentType)
    ? /;\s?name="?([^"\r\n;]{1,200})"?(?:; ?filename[^\r\n]{0,500})?(?:\r?\n[^\r\n]{1,500}){0,5}\r?\n\r?\n([^\r\n]*)/gi
    : /^\s*</.test(body) && /<(?:\w{1,40}:)?([\w.-]{1,100})[^<>]{0,500}>([^<]+)/g;
  if (!fieldPattern) return [...new URLSearchParams(body)];
  return Array.from(body.matchAll(fieldPattern), ([, name = '', value = '']) => [name, value]);
}

/** Returns what the codecs find in a body beyond `fields`: XML attributes and escapes, and values inside values. */
function listDecodedFields(fields: RequestFields, inputs: Input[]): RequestFields {
  const values = new Set(fields.map(([, value]) => value));
  const missedFields = inputs
    .filter(({ position, kind }) => (position === 'xml' || position === 'multipart') && kind !== 'file')
    .flatMap(({ position, name, value }) =>
      [value]
        .flat()
        .map((item): [string, string] => [
          position === 'xml' ? name.replace(/^.*[.:@](?=\D)/, '') : name,
          String(item),
        ]),
    )
    .filter(([, value]) => value !== '' && !values.has(value));
  return [...missedFields, ...listNestedParameters([...fields, ...missedFields])];
}

function assertFieldCount(count: number) {
  if (count > REQUEST_LIMITS.fields) throw new RangeError(`The request has over ${REQUEST_LIMITS.fields} fields`);
}

/** Throws `RangeError` for a request that exceeds `REQUEST_LIMITS` or has a compressed body. */
export function normalizeRequest(
  request: GatewayRequest,
  origin: string,
  target: string,
  bytes: Buffer | undefined,
): NormalizedRequest {
  const [path = '/', query = ''] = target.split(/\?(.*)/s);
  const getValues = (list: RequestFields, name: RegExp) =>
    list.filter(([key]) => name.test(key.trim())).map(([, value]) => value);
  const body = bytes?.toString() ?? '';
  if (body && getValues(request.headers, /^content-encoding$/i).length > 0) {
    throw new RangeError('A compressed request body cannot be checked against the rules');
  }
  const contentType = getValues(request.headers, /^content-type$/i).join();
  const json = body ? tryParseJsonObject(body) : undefined;
  const fieldsInBody = body ? parseBodyFields(body, json, contentType) : [];
  const fieldsInQuery = [...new URLSearchParams(query)];
  assertFieldCount(fieldsInQuery.length + fieldsInBody.length);
  const { inputs } = parseRequestTemplate({ url: target, headers: request.headers, body });
  const nested = {
    query: listNestedParameters(fieldsInQuery),
    body: listDecodedFields(fieldsInBody, inputs),
  };
  const fields: RequestFields = [...fieldsInQuery, ...fieldsInBody, ...nested.query, ...nested.body];
  assertFieldCount(fields.length);
  const graphql = parseGraphqlCall({
    path,
    fields,
    json,
    document: /graphql/i.test(contentType) && !json ? body : null,
  });
  if (graphql && graphql.operations.length > REQUEST_LIMITS.operations) {
    throw new RangeError(`The request has over ${REQUEST_LIMITS.operations} GraphQL operations`);
  }

  const overrides = [...getValues(request.headers, METHOD_HEADER), ...getValues(fields, METHOD_FIELD)]
    .flatMap((value) => value.toUpperCase().split(','))
    .map((value) => value.trim())
    .filter((value) => METHODS.includes(value));
  const methods = [...new Set([request.method, ...overrides, ...(graphql?.mutates ? ['POST'] : [])])];
  const overridePaths = getValues(request.headers, PATH_HEADER).map((value) =>
    value.replace(/^(\w+:\/\/[^/]*)?\/?/, '/'),
  );
  return {
    request,
    origin,
    methods,
    paths: [path, ...overridePaths].flatMap(getPathVariants) as NormalizedRequest['paths'],
    query,
    fields: [...fields, ...(graphql?.fields ?? [])],
    body: fieldsInBody,
    nested,
    selector: computeSelector(inputs),
    graphql,
    isWrite: methods.some((method) => WRITE_METHODS.includes(method) && !(method === 'POST' && graphql?.isReadOnly)),
  };
}

/** The last part of a field's name: `user[id]` and `user.id` give `id`. */
export const getLeafName = (name: string): string =>
  name
    .slice(-200)
    .split(/[.[\]]/)
    .findLast((part) => /\D/.test(part)) ?? name;
