import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import { generateFieldExample } from '../../http/field-values.ts';
import { isHtmlResponse, parseHtmlPage } from '../../http/html-parser.ts';
import { samplePattern } from '../../http/pattern-sampler.ts';
import { getSampleText } from '../../http/sample-values.ts';
import { tryParseJsonObject } from '../../lib/json.ts';
import { classifyEndpoint } from '../../policy/classify-endpoint.ts';
import { isSecretName } from '../../policy/secret-names.ts';
import { normalizeWords } from '../../policy/unsafe-actions.ts';
import { isObject } from '../analysis/json-paths.ts';
import type { HttpResponse } from '../client/client.ts';

/** An application may report one error at a time. */
const MAX_REPAIRS = 6;
const MAX_ERRORS = 20;
const MAX_MESSAGE_LENGTH = 500;
const NAME = String.raw`["'\x60]?(?<name>[a-z_][\w.[\]-]{0,60}?)["'\x60]?`;
const KIND = '(?:(?:query|request|required|url) )*(?:param(?:eter)?|argument|field|property|header)s?';
const MISSING_NAME = [
  new RegExp(`(?:missing|required) ${KIND}:? ${NAME}(?![\\w-])(?<! is)`, 'i'),
  new RegExp(`${KIND} (?:is )?missing[^:]{0,40}: ${NAME}(?![\\w-])`, 'i'),
  new RegExp(`(?<![\\w-])${NAME} (?:${KIND} )?(?:is )?(?:required|missing|mandatory)\\b`, 'i'),
  new RegExp(`^missing:? ${NAME}(?![\\w-])`, 'i'),
];
const NOT_A_NAME = /^(is|the|this|a|field|param(eter)?|value|query|header|argument|property|required)$/i;
const MISSING = /required|missing|mandatory|blank|not be (empty|null)/i;
const CHOICES =
  /(?:one of|(?:allowed|valid|permitted|accepted|supported|possible) (?:values|choices|options)(?: are)?|(?:should|must) be(?= ["'])|expected(?= ["']))(?: the (?:following|allowed)(?: values)?)?[\s:=[({"'`]*(?<value>[\w.+/-]*\w)/i;
const FORMATS: [RegExp, string][] = [
  [/date.?time|iso.?8601|rfc.?3339|timestamp/i, 'date-time'],
  [/\bdate\b|yyyy-mm-dd/i, 'date'],
  [/[ug]uid/i, 'uuid'],
  [/e-?mail/i, 'email'],
  [/\bur[li]\b/i, 'url'],
  [/\bip(v4)?\b/i, 'ipv4'],
  [/int(eger|32|64)?\b|number|numeric|float|decimal|\blong\b|digit/i, 'int32'],
];

interface ValidationError {
  /** The parameter that the error's structure names. */
  name?: string;
  isHeader?: boolean;
  message: string;
}

/** Reads lists of error objects, as FastAPI, Ajv and Zod write them, and maps from a name to its messages. */
function collectErrors(value: unknown, key: string | undefined, depth = 0): ValidationError[] {
  if (typeof value === 'string') {
    const isName =
      key && !/^(errors?|messages?|details?|msg|title|description|reason|status|code|type|path|url)$/i.test(key);
    return [{ name: isName ? key : undefined, message: value }];
  }
  if (!isObject(value) || depth > 5) return [];
  if (Array.isArray(value)) return value.slice(0, MAX_ERRORS).flatMap((item) => collectErrors(item, key, depth + 1));
  const location =
    value.loc ?? value.param ?? value.parameter ?? value.field ?? value.name ?? value.instancePath ?? value.path;
  const message = value.msg ?? value.message ?? value.defaultMessage ?? value.reason ?? value.detail;
  const name = [location].flat().findLast((part) => typeof part === 'string');
  if (typeof message === 'string' && typeof name === 'string' && (depth > 0 || !name.startsWith('/'))) {
    const isHeader = [location, value.in, value.location].flat().some((part) => /^headers?$/.test(String(part)));
    const choices =
      value.allowedValues ?? value.options ?? value.values ?? (isObject(value.params) && value.params.allowedValues);
    return [
      { name: name.split('/').at(-1), isHeader, message: Array.isArray(choices) ? `one of ${choices[0]}` : message },
    ];
  }
  return Object.entries(value)
    .slice(0, MAX_ERRORS)
    .flatMap(([childKey, child]) => collectErrors(child, childKey, depth + 1));
}

function listErrors(response: HttpResponse): ValidationError[] {
  const json = tryParseJsonObject(response.text);
  const text = !json && isHtmlResponse(response) ? parseHtmlPage(response.text, response.url).text : response.text;
  const errors = json ? collectErrors(json, undefined) : text.split('\n', 100).map((message) => ({ message }));
  return errors.map((error) => ({ ...error, message: error.message.slice(0, MAX_MESSAGE_LENGTH) }));
}

/** Returns the value that `message` asks for in place of `current`. */
function findRequestedValue(message: string, current: string): string | undefined {
  const choice = CHOICES.exec(message)?.groups?.value;
  if (choice) return choice;
  const pattern = /(?:pattern|match|regex|regular expression):? ["'/]?(?<source>[\^[\\(]\S*?)["'/]?\.?(?:\s|$)/i.exec(
    message,
  );
  if (pattern) return samplePattern(pattern.groups?.source ?? '', []);
  const bound =
    /(?<relation>at least|at most|between|exactly|(?:greater|less|more|longer|shorter) than(?: or equal to)?|m(?:in|ax)(?:imum)?(?: is| of)?|[<>]=?):? (?<limit>-?\d{1,9})(?<unit> (?:char|letter|digit))?/i.exec(
      message,
    )?.groups;
  if (bound) {
    const { relation = '', limit, unit } = bound;
    const isStrict = /than$|^[<>]$/.test(relation) && !/\bnot\b|cannot/i.test(message);
    const count = Number(limit) + (isStrict ? (/^(greater|more|longer|>)/i.test(relation) ? 1 : -1) : 0);
    if (!unit && !/length/i.test(message)) return String(count);
    const isNumeric = /digit/.test(unit ?? '');
    return (isNumeric ? '' : current).padEnd(Math.min(count, 500), isNumeric ? '1' : 'a').slice(0, count);
  }
  if (/\bbool(ean)?\b|true or false/i.test(message)) return 'false';
  if (/\bjson\b/i.test(message)) return '{}';
  const format = FORMATS.find(([words]) => words.test(message))?.[1];
  return format && getSampleText('', format);
}

const findMissingName = (message: string) =>
  MISSING_NAME.map((pattern) => pattern.exec(message)?.groups?.name).find((name) => name && !NOT_A_NAME.test(name));

/**
 * Returns the next template to try after `response` rejected a read, or undefined if its messages suggest nothing. A
 * parameter gets the value that its message asks for, and one that is reported as missing is added.
 */
export function repairRead(endpoint: EndpointSpec, response: HttpResponse): EndpointSpec | undefined {
  const inputs = [...endpoint.recipe.inputs];
  const changedNames = new Set<string>();
  for (const { name: declaredName, isHeader, message } of listErrors(response)) {
    const words = ` ${normalizeWords(declaredName ?? message)} `;
    const missingName = MISSING.test(message) ? (declaredName ?? findMissingName(message)) : undefined;
    const existing = inputs.find(
      ({ name, kind }) =>
        !kind &&
        (missingName
          ? ` ${normalizeWords(missingName)} ` === ` ${normalizeWords(name)} `
          : words.includes(` ${normalizeWords(name)} `)),
    );
    const name = existing?.name ?? missingName;
    if (!name || changedNames.has(name) || isSecretName(name) || !/^[\w.[\]-]+$/.test(name)) continue;
    const example = generateFieldExample({ name, type: 'text', attributes: {} });
    const current = existing ? String(existing.value ?? '') : '';
    const value = findRequestedValue(message.replace(name, ''), current || example) ?? (current || example);
    if (existing && value === current) continue;
    const position = isHeader || /\bheader\b/i.test(message) ? 'header' : 'query';
    const repaired: Input = existing
      ? { ...existing, value: typeof existing.value === 'number' && /^-?\d+$/.test(value) ? Number(value) : value }
      : { position, name, value };
    inputs[existing ? inputs.indexOf(existing) : inputs.length] = repaired;
    changedNames.add(name);
  }
  if (changedNames.size === 0) return undefined;
  const omitChanged = (values: Record<string, string>) =>
    Object.fromEntries(Object.entries(values).filter(([name]) => !changedNames.has(name)));
  const seenBy = Object.entries(endpoint.recipe.seenBy ?? {}).map(([role, list]) => [role, list.map(omitChanged)]);
  return {
    ...endpoint,
    recipe: { ...endpoint.recipe, inputs, ...(seenBy.length > 0 && { seenBy: Object.fromEntries(seenBy) }) },
  };
}

/** Sends `endpoint`, and repairs a rejected read until it is accepted. If no repair helps, returns the first attempt. */
export async function sendRepairedRead<Attempt extends { baseline: { response: HttpResponse } }>(
  send: (endpoint: EndpointSpec) => Promise<Attempt>,
  endpoint: EndpointSpec,
): Promise<Attempt> {
  const isRead = (template: EndpointSpec) => classifyEndpoint(template).effect === 'read';
  const isRejected = ({ baseline }: Attempt) => [400, 422].includes(baseline.response.status);
  const firstAttempt = await send(endpoint);
  let [attempt, template]: [Attempt, EndpointSpec | undefined] = [firstAttempt, endpoint];
  for (let count = 0; count < MAX_REPAIRS && isRejected(attempt) && isRead(endpoint); count++) {
    template = repairRead(template, attempt.baseline.response);
    // A suggested value may be a command, as in `action=delete`.
    if (!template || !isRead(template)) break;
    attempt = await send(template);
  }
  return attempt.baseline.response.status < 400 ? attempt : firstAttempt;
}
