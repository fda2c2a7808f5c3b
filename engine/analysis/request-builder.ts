import type { HeaderList } from '../../contracts/common.ts';
import { formatPlaceholder, PASSWORD, type ProofStep } from '../../contracts/proof.ts';
import type { EndpointSpec, Input, InputRef } from '../../contracts/surface.ts';
import { type Json, percentEncode, stringifyValue } from '../../http/codecs/codec.ts';
import { cookieCodec } from '../../http/codecs/cookie.ts';
import { headerCodec } from '../../http/codecs/header.ts';
import { stripSelector } from '../../http/endpoint-key.ts';
import { createDeferredEncoder, type DeferEncoding, setNestedValues } from '../../http/nested-values.ts';
import { serializeBody, serializeQuery, type TemplateField, toTemplateFields } from '../../http/request-template.ts';
import { PLACEHOLDER_SECRET } from '../../http/sample-values.ts';
import { POSSIBLE_PASSWORD_NAME } from '../../policy/secret-names.ts';

export { type Json, stringifyValue };

/** Replaces the value of one input, or adds an input that the request template does not have. */
export interface InputOverride {
  input: InputRef & Pick<Input, 'within'>;
  /** Undefined leaves the input out. In a query or form, an object is written `name[key]=value`. */
  value: Json | undefined;
  /** The value is already encoded for a path, query, form or XML element. */
  raw?: boolean;
}

export const isSameInput = (a: InputRef, b: InputRef) => a.position === b.position && a.name === b.name;

/** Whether `value` holds the placeholder of a capture in one of the endpoint's prerequisites. */
export const isCapturedByPrerequisite = ({ recipe }: EndpointSpec, value: Json | undefined): boolean =>
  !!recipe.prerequisites?.some(({ captures }) =>
    captures?.some(({ name }) => stringifyValue(value).includes(formatPlaceholder(name))),
  );

/** Whether a registered template's prerequisites supply only the ids of the objects that it addresses, and no token. */
export function addressesPreparedObject(endpoint: EndpointSpec): boolean {
  const { registered, inputs } = endpoint.recipe;
  const capturedInputs = inputs.filter(({ value }) => isCapturedByPrerequisite(endpoint, value));
  const isId = ({ position, name }: Input) => position === 'path' || /(?:^|[_.-])id$|Id$/.test(name);
  return !!registered && capturedInputs.length > 0 && capturedInputs.every(isId);
}

const getTokenCaptureName = (index: number) => `token${index + 1}`;

/** Returns the inputs whose values are fetched from the form's page for each request. */
const listDynamicInputs = ({ recipe }: EndpointSpec) =>
  recipe.formPage ? recipe.inputs.filter(({ kind, source }) => kind === 'anti-forgery' || source) : [];

/** Returns overrides that set each dynamic input to the placeholder of its capture. */
export const buildDynamicOverrides = (endpoint: EndpointSpec): InputOverride[] =>
  listDynamicInputs(endpoint).map((input, index) => ({ input, value: formatPlaceholder(getTokenCaptureName(index)) }));

/** Builds the step that fetches the endpoint's CSRF tokens, if it has any. It must directly precede each request. */
export function buildCsrfFetchStep(endpoint: EndpointSpec, name: string, role: string | null): ProofStep | undefined {
  const captures = listDynamicInputs(endpoint).map(({ name: key, source }, index) => ({
    name: getTokenCaptureName(index),
    ...(source ?? { from: 'field' as const, key }),
  }));
  if (captures.length === 0) return undefined;
  const url = new URL(endpoint.recipe.formPage ?? '', endpoint.origin).href;
  return { name, role, method: 'GET', url, headers: [], captures, prerequisite: true };
}

/** Builds all steps that must directly precede each request: the template's prerequisites, then the CSRF token fetch. */
export function buildPrerequisiteSteps(
  endpoint: EndpointSpec,
  name: string,
  role: string | null,
  prerequisiteRole = role,
): ProofStep[] {
  const steps = (endpoint.recipe.prerequisites ?? []).map(
    (step, index): ProofStep => ({
      ...step,
      name: `${name} (${index + 1})`,
      role: prerequisiteRole,
      url: step.url.startsWith('/') ? endpoint.origin + step.url : step.url,
      prerequisite: true,
    }),
  );
  return steps.concat(buildCsrfFetchStep(endpoint, name, role) ?? []);
}

/** Applies the overrides of the insertion points inside `field`. */
function applyInnerOverrides(field: TemplateField, overrides: InputOverride[], deferEncoding: DeferEncoding) {
  const changes = overrides.flatMap(({ input, value }) =>
    input.within?.chain ? { chain: input.within.chain, value } : [],
  );
  const result = { ...field, value: setNestedValues(field.value, changes, deferEncoding) ?? '' };
  const headerValueCodec = [cookieCodec, headerCodec].find(({ name }) => name === field.position);
  // A placeholder in a header is substituted as it is.
  if (headerValueCodec && changes.length > 0)
    result.value = deferEncoding(headerValueCodec, stringifyValue(result.value));
  for (const { input, value } of overrides) {
    const { part, index } = input.within ?? {};
    if (part === 'name') result.key = stringifyValue(value);
    else if (part === 'file-name') result.fileName = stringifyValue(value);
    else if (index !== undefined && Array.isArray(result.value))
      result.value = result.value.toSpliced(index, 1, ...(value === undefined ? [] : [value]));
  }
  return result;
}

function applyOverrides(endpoint: EndpointSpec, overrides: InputOverride[], deferEncoding: DeferEncoding) {
  // The sample password is public, and a probe may create an account.
  const isSamplePassword = ({ name, value }: Input) =>
    endpoint.method === 'POST' && value === PLACEHOLDER_SECRET && POSSIBLE_PASSWORD_NAME.test(name);
  let fields = toTemplateFields(endpoint.recipe).map((field) =>
    isSamplePassword(field) ? { ...field, value: formatPlaceholder(PASSWORD) } : field,
  );
  for (const { input, value, raw } of overrides.filter(({ input }) => !input.within)) {
    const index = fields.findIndex((field) => isSameInput(field, input));
    if (value === undefined) fields = fields.filter((field) => !isSameInput(field, input));
    else fields[index < 0 ? fields.length : index] = { ...(fields[index] ?? input), value, raw };
  }
  const innerOverrides = Map.groupBy(
    overrides.filter(({ input }) => input.within),
    ({ input }) => `${input.position} ${input.within?.name}`,
  );
  return fields.map((field) => {
    const fieldOverrides = innerOverrides.get(`${field.position} ${field.name}`);
    return fieldOverrides ? applyInnerOverrides(field, fieldOverrides, deferEncoding) : field;
  });
}

function buildHeaders(endpoint: EndpointSpec, fields: TemplateField[]): HeaderList {
  const headers: HeaderList = fields
    .filter(({ position }) => position === 'header')
    .map((field) => [field.name, headerCodec.serialize([field])]);
  const cookies = fields.filter(({ position }) => position === 'cookie');
  const observedCookies = endpoint.recipe.inputs
    .filter(({ position }) => position === 'cookie')
    .map(({ name, value }) => `${name}=${stringifyValue(value)}`);
  if (cookies.length > 0) headers.push(['cookie', cookieCodec.serialize(cookies, observedCookies.join('; '))]);
  // Django on HTTPS rejects a valid CSRF token without this header, and Next.js checks it for server actions.
  const checksOrigin = fields.some(
    ({ kind, name }) => kind === 'anti-forgery' || /^(\$ACTION_|next-action$)/i.test(name),
  );
  if (checksOrigin && endpoint.method !== 'GET' && !headers.some(([name]) => name.toLowerCase() === 'origin'))
    headers.push(['origin', new URL(endpoint.recipe.formPage ?? '', endpoint.origin).origin]);
  return headers;
}

/** Builds the request that the endpoint's request template describes, with `overrides` applied. Later overrides win. */
export function buildRequestStep(
  endpoint: EndpointSpec,
  name: string,
  role: string | null,
  overrides: InputOverride[],
): ProofStep {
  const { method, origin, recipe } = endpoint;
  const { encodedValues, deferEncoding } = createDeferredEncoder();
  const fields = applyOverrides(endpoint, [...buildDynamicOverrides(endpoint), ...overrides], deferEncoding);
  const path = stripSelector(endpoint.path).replace(/\{([^}]+)\}/g, (_, key) => {
    const field = fields.find((candidate) => isSameInput(candidate, { position: 'path', name: key }));
    return field?.raw ? stringifyValue(field.value) : percentEncode(stringifyValue(field?.value ?? 1));
  });
  const query = serializeQuery(fields, recipe);
  const headers = buildHeaders(endpoint, fields);
  const { mediaType, body } = serializeBody(fields, recipe) ?? {};
  if (mediaType) headers.push(['content-type', mediaType]);
  const charset = recipe.inputs.find((input) => input.charset)?.charset;
  const url = `${origin}${path}${query && `?${query}`}`;
  return {
    name,
    role,
    method,
    url,
    headers,
    body,
    label: recipe.label,
    ...(charset && { charset }),
    ...(encodedValues.length > 0 && { encodedValues }),
  };
}
