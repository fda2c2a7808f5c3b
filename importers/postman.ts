import { unescape as percentDecode } from 'node:querystring';
import { xmlCodec } from '../http/codecs/xml.ts';
import { mentionsSecret } from '../policy/secret-names.ts';
import { coerceToArray, coerceToRecord, coerceToString, isUnknownRecord, type UnknownRecord } from './coercion.ts';
import type { EndpointCollector } from './collector.ts';
import { UnusableItemError } from './errors.ts';
import {
  createPostmanVariables,
  POSTMAN_VARIABLE,
  type PostmanVariables,
  replaceTypeHint,
} from './postman-variables.ts';
import {
  type NameValuePair,
  parseJsonBody,
  parseRecordedRequest,
  parseXmlBody,
  type RecordedBody,
} from './recorded-request.ts';
import { FILE_UPLOAD } from './schema-sampler.ts';
import { createSecretScrubber, type SecretScrubber } from './scrubber.ts';
import { selectMainHost } from './urls.ts';

const MAX_FOLDER_DEPTH = 50;
/** The host of a request whose `{{baseUrl}}` is defined in an environment, outside the collection. */
const UNKNOWN_HOST = '';
/** A string, a comment (which Postman allows) or a bare variable. */
const JSON_PART = /"(?:[^"\\]|\\.)*"?|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|\{\{[^{}"]{1,200}\}\}/g;

interface InheritedSettings {
  variables: PostmanVariables;
  auth: UnknownRecord;
  /** Whether Postman sends a body with GET and HEAD. */
  disableBodyPruning: boolean;
}

interface PostmanRequest extends InheritedSettings {
  name: string;
  fields: UnknownRecord;
  host: string;
  path: string;
  query: string;
}

const filterEnabled = (list: unknown) =>
  coerceToArray(list)
    .map(coerceToRecord)
    .filter(({ disabled }) => !disabled);

const toPairs = (list: unknown, { fill }: PostmanVariables): NameValuePair[] =>
  filterEnabled(list).map(({ key, id, value, type }) => [
    fill(coerceToString(key ?? id)),
    type === 'file' ? FILE_UPLOAD : fill(coerceToString(value)),
  ]);

/** The headers are a list, or one string with a header on each line. */
function listHeaders(header: unknown): unknown {
  if (typeof header !== 'string') return header;
  return header.split('\n').map((line) => {
    const [key, value] = line.split(/:(.*)/s).map((part) => part.trim());
    return { key, value };
  });
}

/** Postman stores a query parameter as typed, and sends its percent-encoding unchanged. */
function parseQuery({ fields, query, variables }: PostmanRequest): NameValuePair[] {
  const typedParameters = query.split('&').map((parameter) => {
    const [key, value] = parameter.split(/=(.*)/s);
    return { key, value };
  });
  const decodeText = (text: unknown) => replaceTypeHint(percentDecode(coerceToString(text).replaceAll('+', ' ')));
  return toPairs(coerceToRecord(fields.url).query ?? typedParameters, variables).map(([name, value]) => [
    decodeText(name),
    decodeText(value),
  ]);
}

function parseRequestUrl(url: unknown, variables: PostmanVariables): Pick<PostmanRequest, 'host' | 'path' | 'query'> {
  const { raw, protocol, host, port, path } = coerceToRecord(url);
  const joinParts = (parts: unknown, separator: string) =>
    Array.isArray(parts)
      ? parts.map((part) => coerceToString(coerceToRecord(part).value ?? part)).join(separator)
      : coerceToString(parts);
  const prefix = protocol ? `${coerceToString(protocol)}://` : '';
  const assembled =
    host && `${prefix}${joinParts(host, '.')}${port ? `:${coerceToString(port)}` : ''}/${joinParts(path, '/')}`;
  // Postman ignores `raw`, which a generated or edited collection may not have kept up to date.
  const text = variables.expand(coerceToString(url) || coerceToString(assembled) || coerceToString(raw)).trim();
  if (!text) throw new UnusableItemError('it has no URL');
  const [, scheme = 'http://', authority = '', pathname = '', query = ''] =
    /^((?:[^/?#]*:)?\/\/)?([^/?#]*)([^?#]*)(?:\?([^#]*))?/.exec(text) ?? [];
  const parsed = authority.includes('{{')
    ? null
    : URL.parse(`${/^https:/i.test(scheme) ? 'https' : 'http'}://${authority}`);
  return { host: parsed?.host ?? UNKNOWN_HOST, path: pathname.replace(/\/{2,}/g, '/'), query };
}

function parseRawJson(raw: string, { fill }: PostmanVariables): RecordedBody {
  return parseJsonBody(
    raw.replace(JSON_PART, (part) => {
      if (part.startsWith('/')) return '';
      if (part.startsWith('"'))
        return part.replace(POSTMAN_VARIABLE, (variable) => JSON.stringify(fill(variable)).slice(1, -1));
      const value = fill(part);
      return /^(-?(0|[1-9]\d*)(\.\d+)?|true|false|null|[[{"].*)$/s.test(value) ? value : JSON.stringify(value);
    }),
  );
}

function parseBody(body: UnknownRecord, variables: PostmanVariables): RecordedBody | undefined {
  if (body.disabled) return undefined;
  if (body.mode === 'urlencoded') return { position: 'form', fields: toPairs(body.urlencoded, variables) };
  if (body.mode === 'formdata') return { position: 'multipart', fields: toPairs(body.formdata, variables) };
  if (body.mode === 'graphql') {
    const { query, operationName, variables: values } = coerceToRecord(body.graphql);
    const json = typeof values === 'string' ? values.trim() : JSON.stringify(values);
    return parseRawJson(
      `{"query": ${JSON.stringify(coerceToString(query))}, "operationName": ${JSON.stringify(coerceToString(operationName))}, "variables": ${json || '{}'}\n}`,
      variables,
    );
  }
  const raw = coerceToString(body.raw).trim();
  if (/^([[{]|\/[/*])/.test(raw)) return parseRawJson(raw, variables);
  if (raw.startsWith('<'))
    return parseXmlBody(raw.replace(POSTMAN_VARIABLE, (name) => xmlCodec.encode(variables.fill(name))));
  if (/^[\w[\].%-]+=\S*$/.test(raw)) return { position: 'form', fields: [...new URLSearchParams(variables.fill(raw))] };
  if (raw || body.mode === 'file') throw new UnusableItemError('its body is not JSON, XML, a form or multipart');
  return undefined;
}

function addRequest(request: PostmanRequest, scrubber: SecretScrubber, collector: EndpointCollector): void {
  const { fields, variables, auth } = request;
  const url = coerceToRecord(fields.url);
  const headers = toPairs(listHeaders(fields.header), variables);
  const method = coerceToString(fields.method) || 'GET';
  const isBodyPruned = /^(get|head)$/i.test(method) && !request.disableBodyPruning;
  const operation = parseRecordedRequest(
    {
      method,
      path: request.path.replace(POSTMAN_VARIABLE, '{$1}').replace(/\/:([\w-]+)/g, '/{$1}'),
      pathValues: toPairs(url.variable, variables),
      query: parseQuery(request),
      headers,
      body: isBodyPruned ? undefined : parseBody(coerceToRecord(fields.body), variables),
    },
    scrubber,
  );
  const authorised = headers.some(([name]) => name.toLowerCase() === 'authorization');
  collector.add({
    ...operation,
    summary: request.name,
    authRequired: authorised || (auth.type ? auth.type !== 'noauth' : null),
  });
}

function collectSecrets(definition: UnknownRecord, scrubber: SecretScrubber): void {
  const auth = coerceToRecord(definition.auth);
  for (const { key, value, type } of [
    definition.variable,
    listHeaders(definition.header),
    auth[coerceToString(auth.type)],
  ].flatMap(filterEnabled)) {
    const secret = type === 'secret' || key === 'value' || mentionsSecret(coerceToString(key));
    if (secret) scrubber.addSecret(coerceToString(value));
  }
}

export function importPostman(collection: UnknownRecord, collector: EndpointCollector): void {
  const requests: PostmanRequest[] = [];
  const scrubber = createSecretScrubber();

  function walkItem(item: UnknownRecord, parent: InheritedSettings, depth: number): void {
    if (depth > MAX_FOLDER_DEPTH)
      throw new UnusableItemError(`its folders are nested more than ${MAX_FOLDER_DEPTH} deep`);
    const fields = isUnknownRecord(item.request) ? item.request : { url: item.request };
    const variables = parent.variables.createChildScope(item.variable);
    const itemAuth = coerceToRecord(fields.auth ?? item.auth);
    const auth = itemAuth.type && itemAuth.type !== 'inherit' ? itemAuth : parent.auth;
    const disableBodyPruning = Boolean(
      coerceToRecord(item.protocolProfileBehavior).disableBodyPruning ?? parent.disableBodyPruning,
    );
    const settings = { variables, auth, disableBodyPruning };
    for (const definition of [item, fields]) collectSecrets(definition, scrubber);
    if (!Array.isArray(item.item)) {
      requests.push({
        name: coerceToString(item.name),
        fields,
        ...settings,
        ...parseRequestUrl(fields.url, variables),
      });
    }
    for (const child of coerceToArray(item.item).map(coerceToRecord)) {
      collector.processItem(coerceToString(child.name) || 'Unnamed item', () => walkItem(child, settings, depth + 1));
    }
  }

  walkItem(collection, { variables: createPostmanVariables(), auth: {}, disableBodyPruning: false }, 0);
  const host = selectMainHost(
    requests.map((request) => request.host),
    collector.origin,
  );
  for (const request of requests) {
    collector.processItem(request.name || scrubber.scrubPath(request.path), () => {
      if (![host, UNKNOWN_HOST].includes(request.host))
        throw new UnusableItemError(`it is for another host, ${request.host}`);
      addRequest(request, scrubber, collector);
    });
  }
}
