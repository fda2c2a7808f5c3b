import type { Input, InputPosition } from '../contracts/surface.ts';
import { getSampleText, PLACEHOLDER_SECRET } from '../http/sample-values.ts';
import { walkJson } from '../lib/json.ts';
import { sanitizeForPostgres } from '../lib/postgres-text.ts';
import { isCsrfTokenName, isSecretName, isSecretValue } from '../policy/secret-names.ts';
import { coerceToString, isUnknownRecord } from './coercion.ts';
import { UnusableItemError } from './errors.ts';
import { FILE_UPLOAD } from './schema-sampler.ts';

export const MAX_OPERATION_INPUTS = 1000;
const MAX_NESTING = 40;
const MAX_VALUE_LENGTH = 2000;
const MAX_NAME_LENGTH = 500;
/** Further items of a list repeat the same inputs. */
const MAX_ITEMS = 20;

export class TooManyInputsError extends UnusableItemError {
  override message = `it has more than ${MAX_OPERATION_INPUTS} inputs`;
}

/** Headers that the client or the sign-in sets. */
const NOT_AN_INPUT = /^(accept(-.*)?|content-.*|host|connection|transfer-encoding|user-agent|origin|referer)$/i;

/** Headers that browsers, proxies and tracing add. */
const AMBIENT_HEADER =
  /^(sec-|if-|cf-|x-forwarded-|x-b3-|sentry-|proxy-)|^(dnt|te|via|pragma|priority|range|baggage|trace(parent|state)|cache-control|upgrade.*|x-request-id)$/i;
/** Headers with which a framework's client selects a handler or a response format. */
const PROTOCOL_HEADER =
  /^(x-requested-with|soapaction|next-.*|rsc|[hf]x-.*|x-(up|ic)-.*|turbo-.*|x-inertia.*|x-livewire|x-http-method.*)$/i;

export const isInputHeader = (name: string): boolean =>
  /^[\w!#$%&'*+.^`|~-]+$/.test(name) && !NOT_AN_INPUT.test(name) && !isSecretName(name);

function createInput(position: InputPosition, rawName: string, value: unknown): Input {
  if (rawName.length > MAX_NAME_LENGTH)
    throw new UnusableItemError(`an input's name is over ${MAX_NAME_LENGTH} characters`);
  const name = sanitizeForPostgres(rawName);
  if (value === FILE_UPLOAD)
    return { position, name, value: 'assay.txt', ...(position === 'multipart' && { kind: 'file' }) };
  if (typeof value === 'number') return { position, name, value: Number.isFinite(value) ? value : 1 };
  if (typeof value === 'boolean' || value === null) return { position, name, value };
  if (typeof value === 'object') return { position, name, value: Array.isArray(value) ? [] : {} };
  if (position !== 'json' && isCsrfTokenName(name)) return { position, name, value: '', kind: 'anti-forgery' };
  const text = coerceToString(value);
  if (text.length > MAX_VALUE_LENGTH) return { position, name, value: getSampleText(name) };
  const secret = isSecretValue(text) || (isSecretName(name) && text !== '');
  return { position, name, value: secret ? PLACEHOLDER_SECRET : sanitizeForPostgres(text) };
}

/** Returns the custom headers of a recorded request as inputs. */
export const createHeaderInputs = (headers: [string, unknown][]): Input[] =>
  headers
    .filter(([name]) => isInputHeader(name) && !AMBIENT_HEADER.test(name))
    .map(([name, value]) => ({
      ...createInput('header', name.toLowerCase(), coerceToString(value)),
      ...(PROTOCOL_HEADER.test(name) && { kind: 'fixed' }),
    }));

/** Returns the inputs that a codec parsed, without secrets, uploaded files or the later items of a long list. */
export function sanitizeObservedInputs(inputs: Input[]): Input[] {
  const listNames = new Set(
    inputs.flatMap(({ name }) => [...name.matchAll(/(?<=^|\.)0(?=\.|$)/g)].map(({ index }) => name.slice(0, index))),
  );
  const isLateItem = ({ name }: Input) =>
    [...name.matchAll(/(?<=^|\.)\d+(?=\.|$)/g)].some(
      (item) => Number(item[0]) >= MAX_ITEMS && listNames.has(name.slice(0, item.index)),
    );
  const keptInputs = inputs.filter((input) => input.name !== '' && !isLateItem(input));
  if (keptInputs.length > MAX_OPERATION_INPUTS) throw new TooManyInputsError();
  return keptInputs.map(({ position, name, value, kind }) => {
    if (!Array.isArray(value) || value.length === 0 || kind)
      return createInput(position, name, kind ? FILE_UPLOAD : value);
    const items = value.slice(0, MAX_ITEMS).map((item) => createInput(position, name, item));
    return { ...(items[0] as Input), value: items.map((item) => item.value) };
  });
}

/** Returns one input for each leaf of `root`. `formatName` converts the leaf's key path to the input's name. */
function flattenToInputs(position: InputPosition, root: unknown, formatName: (keys: string[]) => string): Input[] {
  const inputs: Input[] = [];
  for (const [keys, value] of walkJson(root, { maxDepth: MAX_NESTING + 1, maxArrayLength: MAX_ITEMS })) {
    if (keys.length > MAX_NESTING)
      throw new UnusableItemError(`its example is nested more than ${MAX_NESTING} levels deep`);
    const hasChildren = (Array.isArray(value) || isUnknownRecord(value)) && Object.keys(value).length > 0;
    if (hasChildren || value === undefined) continue;
    if (inputs.length === MAX_OPERATION_INPUTS) throw new TooManyInputsError();
    inputs.push(createInput(position, formatName(keys), value));
  }
  return inputs.filter(({ name }) => name !== '');
}

/** The fields of a JSON body or of GraphQL variables, by dotted path. */
export const createJsonInputs = (position: 'json' | 'graphql', body: unknown): Input[] =>
  flattenToInputs(position, body, (keys) => keys.join('.'));

/** A parameter or form field, whose values are text. A list gives its first item, and an object `name[key]` fields. */
export function createTextInputs(position: InputPosition, name: string, value: unknown): Input[] {
  const first = Array.isArray(value) ? (value[0] ?? '') : value;
  return flattenToInputs(position, first, (keys) => name + keys.map((key) => `[${key}]`).join('')).map((input) => ({
    ...input,
    value: coerceToString(input.value),
  }));
}

export const createFieldInputs = (position: InputPosition, fields: Iterable<[string, unknown]>): Input[] =>
  [...fields].flatMap(([name, value]) => createTextInputs(position, name, value));

/** Where the fields of a body of this media type go, if Assay can send it. */
export function getBodyPosition(mediaType: string): 'json' | 'form' | 'multipart' | undefined {
  if (/json|^\*\/\*|^application\/\*/i.test(mediaType)) return 'json';
  if (/x-www-form-urlencoded/i.test(mediaType)) return 'form';
  return /^multipart\//i.test(mediaType) ? 'multipart' : undefined;
}
