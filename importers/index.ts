import { CORE_SCHEMA, load as loadYaml, mergeTag } from 'js-yaml';
import { coerceToArray, coerceToRecord, coerceToString, isUnknownRecord, toSingleLine } from './coercion.ts';
import { createEndpointCollector, type EndpointCollector, type ImportResult } from './collector.ts';
import { SchemaError } from './errors.ts';
import { importGraphql } from './graphql.ts';
import { buildModelFromIntrospection, buildModelFromSdl } from './graphql-model.ts';
import { importHar } from './har.ts';
import { importOpenApi } from './openapi.ts';
import { importPostman } from './postman.ts';
import { importSitemap, importUrlList } from './sitemap.ts';
import { importWsdl } from './wsdl.ts';

export type { ImportResult } from './collector.ts';
export { SchemaError } from './errors.ts';

export interface ImportOptions {
  origin: string;
  /** Where a GraphQL schema is served, which the schema itself does not say. */
  graphqlPath?: string;
}

const MAX_MEGABYTES = 50;
const YAML_SCHEMA = CORE_SCHEMA.withTags(mergeTag);
const OPENAPI_YAML = /^[ \t]*["']?(openapi|swagger)["']?[ \t]*:\s*["']?\d/m;
const WSDL_ROOT = /<(\w+:)?(definitions|description)\s[^<>]{0,5000}\/wsdl\/?["']/;
const SDL = /^[ \t]*(extend[ \t]+)?(type[ \t]+\w+\s*(\{|@|implements\b)|schema\s*[{@])/m;
const UNKNOWN_FORMAT_MESSAGE =
  'The text is not an OpenAPI document, a Postman collection, a HAR file, a GraphQL schema, a WSDL or a sitemap.';

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The rest of the message quotes the text, which may hold a secret.
    throw new SchemaError(
      `The text is not valid JSON: ${toSingleLine((error as Error).message.replace(/, [."].*/s, ''))}`,
    );
  }
}

function parseYaml(text: string): unknown {
  try {
    // With `json`, a repeated key replaces the earlier one, as it does in JSON.
    return loadYaml(text, { schema: YAML_SCHEMA, json: true, maxTotalMergeKeys: 1_000_000 });
  } catch (error) {
    throw new SchemaError(`The text is not valid YAML: ${toSingleLine((error as Error).message.replace(/\n.*/s, ''))}`);
  }
}

function importDocument(parsed: unknown, graphqlPath: string, collector: EndpointCollector): void {
  const document = coerceToRecord(parsed);
  const collection = coerceToRecord(document.collection ?? document);
  const introspection = coerceToRecord(document.data ?? document).__schema;
  const { entries } = coerceToRecord(document.log);
  const errorMessage = coerceToString(coerceToRecord(coerceToArray(document.errors)[0]).message);
  if (document.openapi || document.swagger) importOpenApi(document, collector);
  else if (Array.isArray(entries)) importHar(entries, collector);
  else if (Array.isArray(collection.item)) importPostman(collection, collector);
  else if (isUnknownRecord(introspection))
    importGraphql(buildModelFromIntrospection(introspection), graphqlPath, collector);
  else if (Array.isArray(document.requests))
    throw new SchemaError('This is a Postman v1 collection; export it as v2.1.');
  else
    throw new SchemaError(
      errorMessage
        ? `The text is an error response, not a schema: ${toSingleLine(errorMessage)}`
        : UNKNOWN_FORMAT_MESSAGE,
    );
}

export function decodeSchema(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new SchemaError(
      'The file is not valid UTF-8. If it is Windows-1252 or UTF-16, save it again as UTF-8; if it is an archive, unpack it.',
    );
  }
}

/** Reads a schema into endpoints on `origin`. It fetches nothing, and no host named in the text widens the scope. */
export function importSchema(text: string, { origin, graphqlPath = '/graphql' }: ImportOptions): ImportResult {
  if (text.length > MAX_MEGABYTES * 2 ** 20) throw new SchemaError(`The schema is over ${MAX_MEGABYTES} MB; split it.`);
  const trimmed = text.trim();
  if (!trimmed) throw new SchemaError('The schema is empty.');
  if (text.includes('\0')) throw new SchemaError('The file holds NUL bytes. Unpack it, or save it again as UTF-8.');
  if (trimmed.startsWith('```')) throw new SchemaError('The schema is inside a Markdown code fence; remove the fence.');
  const firstLine = toSingleLine(trimmed.split('\n', 1).join(), 40);
  const collector = createEndpointCollector(origin);
  if (trimmed.startsWith('<') && WSDL_ROOT.test(trimmed)) importWsdl(trimmed, collector);
  else if (trimmed.startsWith('<')) importSitemap(trimmed, collector);
  else if (/^[{[]/.test(trimmed)) importDocument(parseJson(trimmed), graphqlPath, collector);
  else if (OPENAPI_YAML.test(trimmed)) importDocument(parseYaml(text), graphqlPath, collector);
  else if (SDL.test(trimmed)) importGraphql(buildModelFromSdl(text), graphqlPath, collector);
  else if (/^[ \t]*https?:\/\//im.test(trimmed)) importUrlList(trimmed.split(/[\r\n]+/), collector);
  else throw new SchemaError(`${UNKNOWN_FORMAT_MESSAGE} It starts with ${JSON.stringify(firstLine)}.`);
  return collector.getResult();
}
