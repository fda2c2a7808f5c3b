import { HttpMethod } from '../contracts/common.ts';
import type { EndpointSpec, EndpointType, Input, ObservedEncoding, RequestTemplate } from '../contracts/surface.ts';
import { formatEndpointPath } from '../http/endpoint-key.ts';
import { getPathParameterNames } from '../http/path-template.ts';
import { combineTemplates, compactTemplate, MAX_TEMPLATES, splitTemplates } from '../http/request-template.ts';
import { getSampleText } from '../http/sample-values.ts';
import { sanitizeForPostgres } from '../lib/postgres-text.ts';
import { SCHEMA_PASSWORD_NAME } from '../policy/secret-names.ts';
import { toSingleLine } from './coercion.ts';
import { SchemaError, UnusableItemError } from './errors.ts';
import { createTextInputs, MAX_OPERATION_INPUTS, TooManyInputsError } from './inputs.ts';

const MAX_ITEMS = 200_000;
const MAX_TOTAL_INPUTS = 1_000_000;
const MAX_PATH_LENGTH = 2000;
const SIGN_IN_PATH = /log_?-?[io]n|sign_?-?in|auth|session|token/i;

export interface ImportResult {
  endpoints: EndpointSpec[];
  skipped: { item: string; reason: string }[];
}

/** An endpoint as parsed from one schema format, before normalisation. */
export interface ParsedOperation {
  method: string;
  path: string;
  inputs: Input[];
  /** The inputs of further templates, such as the other branches of a `oneOf`. */
  alternatives?: Input[][];
  observed?: ObservedEncoding;
  type?: EndpointType;
  summary?: string;
  formPage?: string;
  authRequired?: boolean | null;
  graphql?: { operation: string; document: string };
  /** Distinguishes operations that share a method and a path. */
  selector?: string;
}

export function checkPathLength(path: string): void {
  if (path.length > MAX_PATH_LENGTH) throw new UnusableItemError(`its path is over ${MAX_PATH_LENGTH} characters`);
}

/** Percent-encodes around the `{names}`, and leaves a path that can only be read as a path on the origin. */
function normalizePath(path: string): string {
  checkPathLength(path);
  const names: string[] = [];
  const url = new URL('http://origin.invalid');
  url.pathname = sanitizeForPostgres(path)
    .replaceAll(/\{([^{}/]+)\}|[{}^|]/g, (match, name) => {
      if (!name) return encodeURIComponent(match);
      return `|${names.push(toSingleLine(name).replace(/[#?]/g, '') || 'id') - 1}|`;
    })
    .replace(/^[/\\]*/, '/');
  return url.pathname.replace(/^\/+/, '/').replaceAll(/\|(\d+)\|/g, (_, index) => `{${names[index]}}`);
}

/** One input per position and name, and exactly one for each `{name}` in the path. */
function completeInputs(path: string, inputs: Input[]): Input[] {
  const names = getPathParameterNames(path);
  const declaredInputs = inputs.filter(
    ({ position, name, value }) => position !== 'path' || (names.includes(name) && value),
  );
  const byKey = new Map<string, Input>();
  for (const input of [
    ...declaredInputs,
    ...names.flatMap((name) => createTextInputs('path', name, getSampleText(name))),
  ]) {
    const key = `${input.position} ${input.name}`;
    if (!byKey.has(key)) byKey.set(key, input);
  }
  if (byKey.size > MAX_OPERATION_INPUTS) throw new TooManyInputsError();
  return [...byKey.values()];
}

function toEndpointSpec(operation: ParsedOperation, origin: string): EndpointSpec {
  const method = HttpMethod.safeParse(operation.method.toUpperCase()).data;
  if (!method)
    throw new UnusableItemError(`Assay does not send the method ${toSingleLine(operation.method.toUpperCase(), 20)}`);
  const path = normalizePath(operation.path);
  const inputs = completeInputs(path, operation.inputs);
  const label = toSingleLine(operation.summary ?? '');
  const isSignIn = SIGN_IN_PATH.test(path) && inputs.some(({ name }) => SCHEMA_PASSWORD_NAME.test(name));
  return {
    origin,
    method,
    path: formatEndpointPath(path, operation.graphql?.operation ?? operation.selector),
    type: isSignIn ? 'auth-endpoint' : (operation.type ?? 'api-endpoint'),
    description: label,
    authRequired: operation.authRequired ?? null,
    recipe: combineTemplates(
      [inputs, ...(operation.alternatives ?? []).map((other) => completeInputs(path, other))].map((templateInputs) =>
        compactTemplate({
          inputs: templateInputs,
          observed: operation.observed,
          ...(label && { label }),
          ...(operation.formPage && { formPage: operation.formPage }),
          ...(operation.graphql && { graphql: operation.graphql.document }),
        }),
      ),
    ),
  };
}

/** Merges `added` into a template whose parameters are a subset or a superset of its own, or else adds it as another. */
function addTemplate({ path, recipe }: EndpointSpec, added: RequestTemplate): RequestTemplate {
  const listNames = ({ inputs }: RequestTemplate) =>
    new Set(inputs.flatMap(({ position, name }) => (position === 'header' ? [] : `${position} ${name}`)));
  const addedNames = listNames(added);
  const templates = splitTemplates(recipe);
  const related = templates.find(
    (other) => addedNames.isSubsetOf(listNames(other)) || addedNames.isSupersetOf(listNames(other)),
  );
  const target = related ?? templates[MAX_TEMPLATES - 1];
  if (!target) return combineTemplates([...templates, added]);
  target.inputs = completeInputs(path, [...target.inputs, ...added.inputs]);
  return combineTemplates(templates);
}

export type EndpointCollector = ReturnType<typeof createEndpointCollector>;

/** Collects parsed operations as endpoints on `origin`. An item that fails is skipped without affecting the others. */
export function createEndpointCollector(origin: string) {
  const endpoints = new Map<string, EndpointSpec>();
  const skipped = new Map<string, ImportResult['skipped'][number]>();
  let itemCount = 0;
  let inputCount = 0;

  function skipItem(item: string, reason: string): void {
    const entry = { item: toSingleLine(item), reason: toSingleLine(reason, 500) };
    skipped.set(`${entry.item}\n${entry.reason}`, entry);
  }

  function countInputs(count: number): void {
    inputCount += count;
    if (inputCount > MAX_TOTAL_INPUTS)
      throw new SchemaError(`The schema has over ${MAX_TOTAL_INPUTS} inputs; split it.`);
  }

  function addOperation(operation: ParsedOperation): void {
    const endpoint = toEndpointSpec(operation, origin);
    const key = `${endpoint.method} ${endpoint.path}`;
    const existing = endpoints.get(key);
    countInputs(endpoint.recipe.inputs.length);
    if (!existing) endpoints.set(key, endpoint);
    // Another document has different variables, so a GraphQL operation keeps its first request template.
    else if (!operation.graphql) existing.recipe = addTemplate(existing, endpoint.recipe);
  }

  /** Runs `work` for one item of the schema, and names the item as skipped if it fails. */
  function processItem(name: string, work: () => void): void {
    if (++itemCount > MAX_ITEMS) throw new SchemaError(`The schema has over ${MAX_ITEMS} items; split it.`);
    try {
      work();
    } catch (error) {
      if (error instanceof SchemaError) throw error;
      if (error instanceof TooManyInputsError) countInputs(MAX_OPERATION_INPUTS);
      skipItem(
        name,
        error instanceof UnusableItemError ? error.message : `it is malformed: ${(error as Error).message}`,
      );
    }
  }

  const getResult = (): ImportResult => ({ endpoints: [...endpoints.values()], skipped: [...skipped.values()] });
  return { origin, add: addOperation, skip: skipItem, processItem, getResult };
}
