import { formatPlaceholder, RECORD_MARKER, UNIQUE } from '../../contracts/proof.ts';
import type { EndpointSpec, Input } from '../../contracts/surface.ts';
import { findValidationMessages } from '../../http/html-entries.ts';
import { type HtmlForm, isHtmlResponse } from '../../http/html-parser.ts';
import { RECORD_MARKER_LENGTH } from '../../http/record-marker.ts';
import { getSampleText } from '../../http/sample-values.ts';
import { flattenJson, tryParseJsonObject } from '../../lib/json.ts';
import { NAME_FIELD, TAXONOMY_FIELD } from '../../policy/keywords.ts';
import { PASS_SUBSTRING } from '../../policy/secret-names.ts';
import { normalizeWords } from '../../policy/unsafe-actions.ts';
import type { Json } from '../analysis/request-builder.ts';
import type { HttpResponse } from '../client/client.ts';
import { withInputs } from './resource-binding.ts';
import { filterFreeTextInputs, isBodyInput } from './resources.ts';

const MARKER = formatPlaceholder(RECORD_MARKER);

/** The value that a validation message asks for, by the words in it. */
const VALUES_BY_MESSAGE: [RegExp, string][] = [
  [/e-?mail/i, `${MARKER}@example.com`],
  [/\burl\b|\blink\b/i, `${getSampleText('url')}${MARKER}`],
  [/date.?\/?.?time/i, '2024-01-15 12:00:00'],
  [/\bdate\b|datum|fecha/i, getSampleText('date')],
  [/\btime\b|uhrzeit/i, '12:00:00'],
  [/number|integer|numeric|digit|zahl/i, '1'],
  [/colou?r/i, '#336699'],
];

const ALREADY_TAKEN = /already|unique|taken|duplicate|bereits/i;

/** Puts `marker` in each free-text input whose value Assay made up, so that the record is unique and recognisable. */
export function insertRecordMarker(endpoint: EndpointSpec, form: HtmlForm | undefined, marker = MARKER): EndpointSpec {
  const { inputs } = endpoint.recipe;
  const namedInputs = new Set(filterFreeTextInputs(inputs));
  const markInput = (input: Input): Input => {
    const { name, value, kind } = input;
    const field = form?.fields.find((candidate) => candidate.name === name);
    if (kind === 'file') return { ...input, value: marker };
    if (kind || !isBodyInput(input) || typeof value !== 'string' || PASS_SUBSTRING.test(name)) return input;
    if (field && (field.value !== '' || ['select', 'hidden'].includes(field.type))) return input;
    if (Number(field?.attributes.maxlength) < RECORD_MARKER_LENGTH) return input;
    if (value === getSampleText('email')) return { ...input, value: `${marker}@example.com` };
    if (value === getSampleText('url')) return { ...input, value: value + marker };
    // A number such as a tax id may have to be unique too.
    if (field?.type === 'text' && value === '1' && /(id|no|num|number)$/i.test(name))
      return { ...input, value: formatPlaceholder(UNIQUE) };
    const isFreeText =
      value.startsWith(getSampleText('')) || (!form && (namedInputs.has(input) || NAME_FIELD.test(name)));
    if (!isFreeText) return input;
    return {
      ...input,
      value: value.includes('@')
        ? `${marker}@example.com`
        : marker.padEnd(marker.length + value.length - RECORD_MARKER_LENGTH, 'a'),
    };
  };
  return withInputs(endpoint, inputs.map(markInput));
}

/** Leaves out what would create something that the run cannot track: an optional upload, or a tag for each value. */
export function omitSideEffects(endpoint: EndpointSpec): EndpointSpec {
  const hasText =
    endpoint.recipe.inputs.some((input) => !input.kind && input.optional) ||
    filterFreeTextInputs(endpoint.recipe.inputs).length > 0;
  const inputs = endpoint.recipe.inputs.flatMap((input): Input[] => {
    if (!input.optional || !isBodyInput(input)) return [input];
    const createsOthers = (input.kind === 'file' && hasText) || TAXONOMY_FIELD.test(normalizeWords(input.name));
    return createsOthers ? [] : [input];
  });
  return withInputs(endpoint, inputs);
}

/** Returns the validation messages of a rejected request by input name, or undefined if it was accepted. */
export function findRejection(response: HttpResponse, formPage: HttpResponse | undefined, inputs: Input[]) {
  if (response.resource) return undefined;
  const messages = new Map<string, string>();
  const findNamed = (text: string) =>
    inputs
      .filter(({ name }) => ` ${normalizeWords(text)} `.includes(` ${normalizeWords(name)} `))
      .map(({ name }) => name);
  if (isHtmlResponse(response) && [200, 400, 422].includes(response.status)) {
    const usualMessages = new Set(formPage ? findValidationMessages(formPage.text).map(({ message }) => message) : []);
    const found = findValidationMessages(response.text).filter(({ message }) => !usualMessages.has(message));
    for (const [names, group] of Map.groupBy(found, ({ fieldNames }) => fieldNames.join('\n'))) {
      const fieldNames = names.split('\n');
      for (const [index, { message }] of group.entries()) {
        // The parts of one value, such as a date and a time, share a container, with their messages in order.
        const isOwn = fieldNames.length === group.length;
        const candidates = isOwn
          ? fieldNames.slice(index, index + 1)
          : fieldNames.length <= 2
            ? fieldNames
            : findNamed(message);
        for (const name of candidates) messages.set(name, message);
      }
    }
    return found.length > 0 || response.status >= 400 ? messages : undefined;
  }
  if (![400, 404, 409, 422, 500].includes(response.status)) return undefined;
  for (const [path, value] of flattenJson(tryParseJsonObject(response.text), { maxDepth: 5, maxArrayLength: 50 }))
    for (const name of findNamed(`${path} ${String(value).slice(0, 300)}`)) messages.set(name, String(value));
  return messages;
}

function repairValue(
  input: Input,
  message: string,
  form: HtmlForm | undefined,
  hasOtherMarker: boolean,
): Json | undefined {
  const field = form?.fields.find(({ name }) => name === input.name);
  const isBlank = input.value === '' || (Array.isArray(input.value) && input.value.length === 0);
  if (field?.options) {
    const option = field.options[field.options.indexOf(String(input.value)) + 1] ?? '';
    return Array.isArray(input.value) ? [option] : option;
  }
  const maxLength = Number(/(?:at most|maximum|max\.?|longer than) (\d+) char/i.exec(message)?.[1]);
  if (maxLength) return maxLength < RECORD_MARKER_LENGTH ? 'a'.repeat(maxLength) : MARKER;
  const requested = VALUES_BY_MESSAGE.find(([pattern]) => pattern.test(message))?.[1];
  if (requested && requested !== input.value) return requested;
  if (isBlank || (ALREADY_TAKEN.test(message) && field?.type !== 'number' && input.value !== MARKER)) return MARKER;
  if (input.optional) return form ? '' : undefined;
  // A field that takes only letters can do without the marker, as long as another field has it.
  return input.value === MARKER && hasOtherMarker ? getSampleText('') : input.value;
}

/**
 * Returns the next request to try after a rejection, or undefined if nothing is left to change. Inputs that a message
 * names get another value. Without such a message, the optional inputs that Assay filled in are left blank.
 */
export function repairRequest(endpoint: EndpointSpec, messages: Map<string, string>, form: HtmlForm | undefined) {
  const { inputs } = endpoint.recipe;
  const mapInputs = (getValue: (input: Input) => Json | undefined) => {
    const repaired = inputs.flatMap((input) => {
      const value = input.kind || !isBodyInput(input) ? input.value : getValue(input);
      return value === undefined ? [] : [{ ...input, value }];
    });
    return JSON.stringify(repaired) === JSON.stringify(inputs) ? undefined : withInputs(endpoint, repaired);
  };
  const markerInput =
    inputs.find(({ value, optional }) => value === MARKER && !optional) ?? inputs.find(({ value }) => value === MARKER);
  const repairNamed = () =>
    mapInputs((input) => {
      const message = messages.get(input.name);
      return message === undefined ? input.value : repairValue(input, message, form, input !== markerInput);
    });
  const omitOptional = () =>
    mapInputs((input) => (!input.optional || input === markerInput ? input.value : form ? '' : undefined));
  // An API's message may mention a field in passing, and its optional values are mostly made up.
  return form ? (repairNamed() ?? omitOptional()) : (omitOptional() ?? repairNamed());
}
