import type { Input } from '../contracts/surface.ts';
import { getSampleText, isCursorName, PLACEHOLDER_SECRET } from '../http/sample-values.ts';
import { unflattenJson } from '../lib/json.ts';
import { isSecretName } from '../policy/secret-names.ts';
import { type BranchChoice, sampleBranches } from './branches.ts';
import {
  coerceToArray,
  coerceToRecord,
  coerceToString,
  isUnknownRecord,
  toSingleLine,
  type UnknownRecord,
} from './coercion.ts';
import { checkPathLength, type EndpointCollector } from './collector.ts';
import { SchemaError, UnusableItemError } from './errors.ts';
import {
  createFieldInputs,
  createJsonInputs,
  createTextInputs,
  getBodyPosition,
  isInputHeader,
  MAX_OPERATION_INPUTS,
  TooManyInputsError,
} from './inputs.ts';
import { createRefResolver, type RefResolver } from './refs.ts';
import { addConstraints } from './schema-constraints.ts';
import { createSchemaSampler, type SchemaSampler } from './schema-sampler.ts';

const METHOD = /^(get|head|options|post|put|patch|delete|trace|query)$/i;
const LIST_SEPARATORS = new Map(
  Object.entries({ spaceDelimited: ' ', ssv: ' ', pipeDelimited: '|', pipes: '|', tsv: '\t' }),
);
const BODY_PREFERENCE = ['json', 'form', 'multipart'] as const;

interface SchemaContext {
  resolve: RefResolver;
  sample: SchemaSampler;
  branches: BranchChoice;
}

/** Returns the path of the server URL on `origin`, or else of the first server. The server's host is never used. */
function getPathPrefix(servers: unknown[], origin: string): string {
  const urls = servers.slice(0, 100).map((server) => {
    const { url, variables } = coerceToRecord(server);
    return coerceToString(url)
      .slice(0, 2000)
      .replaceAll(/\{([^{}]*)\}/g, (_, name) =>
        toSingleLine(coerceToString(coerceToRecord(coerceToRecord(variables)[name]).default)),
      );
  });
  const url = urls.find((serverUrl) => `${serverUrl}/`.toLowerCase().startsWith(`${origin}/`)) ?? urls[0] ?? '';
  // The second form is a host written without its scheme.
  return url.replace(/^([\w+.-]*:)?\/\/[^/]*|^[\w-]+([.:][\w-]+)+(?=\/|$)(?<!^v[\d.]+)/, '').replace(/[?#].*/s, '');
}

/** The value of a parameter or a media type: its own example, else one made from its schema. */
function getExampleValue(definition: UnknownRecord, name: string, context: SchemaContext): unknown {
  const namedExample = isUnknownRecord(definition.examples)
    ? coerceToRecord(context.resolve(Object.values(definition.examples)[0]))
    : {};
  const explicitExample = definition.example ?? definition['x-example'] ?? namedExample.dataValue ?? namedExample.value;
  // OpenAPI 2 puts a parameter's type beside its name.
  const schema = definition.schema ?? definition;
  if (explicitExample === undefined || explicitExample === null) return context.sample(schema, name, context.branches);
  // An example shows only one branch of a `oneOf`, so it comes first and the branches follow.
  const { index } = context.branches;
  const shiftedBranches = { index: Math.max(0, index - 1), count: 1 };
  try {
    const value = context.sample(schema, name, shiftedBranches);
    if (shiftedBranches.count === 1 || !isUnknownRecord(value)) return explicitExample;
    context.branches.count = Math.max(context.branches.count, shiftedBranches.count + 1);
    return index === 0 ? explicitExample : value;
  } catch (error) {
    if (error instanceof UnusableItemError) return explicitExample;
    throw error;
  }
}

const toOptional = (input: Input): Input => ({ ...input, optional: true });

/**
 * Marks the inputs outside `required` as optional, unless `required` is empty or the schema is a composition, where the
 * list is probably incomplete.
 */
function markOptional(inputs: Input[], { required, allOf, oneOf, anyOf }: UnknownRecord): Input[] {
  const names = new Set(coerceToArray(required).slice(0, MAX_OPERATION_INPUTS));
  if (names.size === 0 || allOf || oneOf || anyOf) return inputs;
  const isRequired = ({ name }: Input) => names.has(name) || names.has(name.replace(/[.[].*/s, ''));
  return inputs.map((input) => (isRequired(input) ? input : toOptional(input)));
}

function getBodyInputs(content: UnknownRecord, required: boolean, context: SchemaContext): Input[] {
  const mediaTypes = Object.keys(content);
  const getMediaType = (type: string) => coerceToRecord(context.resolve(content[type]));
  for (const position of BODY_PREFERENCE) {
    const mediaType = mediaTypes.find((type) => getBodyPosition(type) === position);
    if (!mediaType) continue;
    const media = getMediaType(mediaType);
    let body = getExampleValue(media, '', context);
    // An example that is serialised text has no fields to read; its schema has.
    if (typeof body === 'string' || position === 'multipart') body = context.sample(media.schema, '', context.branches);
    const inputs =
      position === 'json'
        ? createJsonInputs('json', body)
        : createFieldInputs(position, Object.entries(coerceToRecord(body)));
    const constrainedInputs = inputs.map((input) =>
      addConstraints(input, media.schema, input.name.split('.'), context.resolve),
    );
    return markOptional(constrainedInputs, coerceToRecord(context.resolve(media.schema)));
  }
  const xml = mediaTypes.find((type) => /[/+]xml\b/i.test(type) && getMediaType(type).schema);
  if (xml) {
    const { schema } = getMediaType(xml);
    const rootName =
      coerceToString(coerceToRecord(coerceToRecord(context.resolve(schema)).xml).name) ||
      coerceToString(coerceToRecord(schema).$ref);
    const root = /[\w-]{1,100}$/.exec(rootName.slice(-100))?.[0] ?? 'root';
    return createJsonInputs('json', { [root]: context.sample(schema, '', context.branches) }).map((input) => ({
      ...input,
      position: 'xml',
    }));
  }
  if (required && mediaTypes.length > 0) {
    throw new UnusableItemError(
      `its body is ${mediaTypes.join(' or ')}; Assay sends JSON, form, multipart and described XML bodies`,
    );
  }
  return [];
}

/** A `querystring` parameter describes the whole query, in the same way as a request body. */
function getQueryStringInputs(content: UnknownRecord, context: SchemaContext): Input[] {
  const [mediaType = 'of no stated type'] = Object.keys(content);
  if (getBodyPosition(mediaType) !== 'form')
    throw new UnusableItemError(`its query string is ${mediaType}; Assay sends only form-encoded query strings`);
  return getBodyInputs(content, true, context).map((input) => ({ ...input, position: 'query' }));
}

/** A list that needs several items: repeated, or joined as `style` or OpenAPI 2's `collectionFormat` says. */
function createListInputs(
  position: Input['position'],
  name: string,
  items: unknown[],
  parameter: UnknownRecord,
): Input[] {
  const style = coerceToString(parameter.style ?? parameter.collectionFormat) || (parameter.schema ? 'form' : 'csv');
  const [first, ...others] = items.flatMap((item) => createTextInputs(position, name, item));
  if (!first || others.some((other) => other.name !== first.name)) return createTextInputs(position, name, items);
  const values = [first, ...others].map(({ value }) => value);
  const isRepeated = position === 'query' && (style === 'multi' || (parameter.explode ?? style === 'form'));
  return [{ ...first, value: isRepeated ? values : values.join(LIST_SEPARATORS.get(style) ?? ',') }];
}

function getParameterInputs(parameter: UnknownRecord, consumes: string[], context: SchemaContext): Input[] {
  const name = coerceToString(parameter.name);
  const location = coerceToString(parameter.in).toLowerCase();
  if (location === 'body') {
    const types = consumes.length > 0 ? consumes : ['application/json'];
    const content = Object.fromEntries(types.map((type) => [type, { schema: parameter.schema }]));
    return getBodyInputs(content, parameter.required === true, context);
  }
  if (location === 'querystring') return getQueryStringInputs(coerceToRecord(parameter.content), context);
  if (!name) throw new UnusableItemError('one of its parameters has no name');
  if ((location === 'header' && !isInputHeader(name)) || (location === 'cookie' && isSecretName(name))) return [];
  if (location === 'query' && !parameter.required && isCursorName(name)) return [];
  const media = context.resolve(Object.values(coerceToRecord(parameter.content))[0]);
  const value = getExampleValue(isUnknownRecord(media) ? media : parameter, name, context);
  if (location === 'formdata') {
    return createTextInputs(
      consumes.some((type) => getBodyPosition(type) === 'multipart') ? 'multipart' : 'form',
      name,
      value,
    );
  }
  if (location !== 'path' && location !== 'query' && location !== 'header' && location !== 'cookie') {
    throw new UnusableItemError(
      `its parameter ${name} is in "${location}", which is not path, query, header or cookie`,
    );
  }
  if (media && typeof value === 'object') {
    // Flattened and rebuilt, which replaces its secrets.
    const leaves = createJsonInputs('json', value).map((field): [string, unknown] => [field.name, field.value]);
    return createTextInputs(location, name, JSON.stringify(unflattenJson(leaves)));
  }
  const { minItems } = coerceToRecord(context.resolve(parameter.schema ?? parameter));
  if (Array.isArray(value) && Number(minItems) > 1) return createListInputs(location, name, value, parameter);
  // By default, each property of an object is a query parameter of its own.
  const isExploded = location === 'query' && isUnknownRecord(value) && parameter.style !== 'deepObject';
  return isExploded ? createFieldInputs(location, Object.entries(value)) : createTextInputs(location, name, value);
}

function getOperationInputs(
  document: UnknownRecord,
  pathItem: UnknownRecord,
  operation: UnknownRecord,
  context: SchemaContext,
): Input[] {
  // The operation's own parameters come first, so that they win over those of the path.
  const declared = [...coerceToArray(operation.parameters), ...coerceToArray(pathItem.parameters)];
  if (declared.length > MAX_OPERATION_INPUTS) throw new TooManyInputsError();
  const parameters = declared.map((parameter) => coerceToRecord(context.resolve(parameter)));
  const consumes = parameters.some(({ type }) => type === 'file')
    ? ['multipart/form-data']
    : coerceToArray(operation.consumes ?? document.consumes)
        .slice(0, 100)
        .map(coerceToString);
  const body = coerceToRecord(context.resolve(operation.requestBody));
  const inputs = getBodyInputs(coerceToRecord(body.content), body.required === true, context);
  const parameterInputs: Input[] = [];
  for (const parameter of parameters) {
    const expandedInputs = getParameterInputs(parameter, consumes, context).map((input) =>
      input.name === parameter.name ? addConstraints(input, parameter.schema ?? parameter, [], context.resolve) : input,
    );
    parameterInputs.push(
      ...(parameter.in === 'query' && !parameter.required ? expandedInputs.map(toOptional) : expandedInputs),
    );
    if (parameterInputs.length > 2 * MAX_OPERATION_INPUTS) throw new TooManyInputsError();
  }
  return [...parameterInputs, ...inputs];
}

/** Null when the schema says nothing of authentication. An empty requirement makes signing in optional. */
function isAuthRequired(document: UnknownRecord, operation: UnknownRecord): boolean | null {
  const security = operation.security ?? document.security;
  if (!Array.isArray(security)) {
    return document.securityDefinitions || coerceToRecord(document.components).securitySchemes ? false : null;
  }
  return (
    security.length > 0 &&
    security.slice(0, 100).every((requirement) => Object.keys(coerceToRecord(requirement)).length > 0)
  );
}

/** Splits a key of `paths` such as `/api?action=list&q={q}`. Its constant parameters identify the operation. */
function parsePathKey(key: string) {
  const [path = '', query] = key.replace(/#.*/s, '').split(/\?(.*)/s);
  const parameters = [...new URLSearchParams(query)];
  const isVariable = ([, value]: [string, string]) => /^\{.*\}$/.test(value);
  const constantInputs = createFieldInputs(
    'query',
    parameters.filter((parameter) => !isVariable(parameter)),
  );
  const variableInputs = createFieldInputs(
    'query',
    parameters.filter(isVariable).map(([name]) => [name, getSampleText(name)]),
  );
  const selector = constantInputs
    .filter(({ value }) => value !== PLACEHOLDER_SECRET)
    .map(({ name, value }) => `${name}=${value}`)
    .sort()
    .join('&');
  return { path, selector, constantInputs, variableInputs };
}

/** Returns `[method, operation]` pairs. */
const listOperations = (pathItem: UnknownRecord) => [
  ...Object.entries(pathItem).filter(([key]) => METHOD.test(key)),
  ...Object.entries(coerceToRecord(pathItem.additionalOperations)),
];

export function importOpenApi(document: UnknownRecord, collector: EndpointCollector): void {
  const version = coerceToString(document.openapi ?? document.swagger);
  if (!/^[23](\.|$)/.test(version)) {
    throw new SchemaError(`OpenAPI version "${toSingleLine(version, 20)}" is not supported; use 2.0 or 3.x.`);
  }
  if (!isUnknownRecord(document.paths))
    throw new SchemaError('The OpenAPI document has no "paths", so nothing to import.');
  const resolve = createRefResolver(document);
  const sample = createSchemaSampler(resolve);

  function importOperation(key: string, method: string, node: unknown, pathItem: UnknownRecord): void {
    checkPathLength(key);
    const operation = resolve(node);
    if (!isUnknownRecord(operation)) throw new UnusableItemError('the operation is not an object');
    const servers = [operation, pathItem, document]
      .map((level) => coerceToArray(level.servers))
      .find((list) => list.length);
    const prefix = servers ? getPathPrefix(servers, collector.origin) : coerceToString(document.basePath);
    const { path, selector, constantInputs, variableInputs } = parsePathKey(key);
    const [inputs, ...alternatives] = sampleBranches((branches) => [
      ...constantInputs,
      ...getOperationInputs(document, pathItem, operation, { resolve, sample, branches }),
      ...variableInputs,
    ]);
    collector.add({
      method,
      path: `${prefix.replace(/\/$/, '')}/${path.replace(/^\//, '')}`,
      selector,
      inputs,
      alternatives,
      summary:
        coerceToString(operation.summary) ||
        coerceToString(operation.operationId) ||
        coerceToString(operation.description),
      authRequired: isAuthRequired(document, operation),
    });
  }

  for (const [path, node] of Object.entries(document.paths)) {
    if (path.startsWith('x-')) continue;
    // Unlike other references, a path item keeps the fields beside its `$ref`.
    const definitions: unknown[] = [];
    collector.processItem(path, () => {
      resolve(node, definitions);
      if (!definitions.some((definition) => listOperations(coerceToRecord(definition)).length > 0))
        throw new UnusableItemError('the path has no operation');
    });
    const pathItem = Object.fromEntries(
      definitions.toReversed().flatMap((definition) => Object.entries(coerceToRecord(definition))),
    );
    for (const [method, operation] of listOperations(pathItem))
      collector.processItem(`${method.toUpperCase()} ${path}`, () =>
        importOperation(path, method, operation, pathItem),
      );
  }
}
