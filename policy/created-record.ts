import { isHtmlResponse, parseHtmlPage } from '../http/html-parser.ts';
import { tryParseJsonObject, walkJson } from '../lib/json.ts';
import { getResourceType, getRouteType } from './resource-type.ts';

const MAX_WRAPPER_DEPTH = 3;
const MAX_JSON_LENGTH = 1_000_000;

type JsonRecord = Record<string, unknown>;

const isRecord = (value: unknown): value is JsonRecord =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const isScalar = (value: unknown) => typeof value === 'string' || typeof value === 'number';

/** The kind of resource that a creating request, given as `METHOD url`, is about. */
export function getCreatedType({ request }: { request: string }): string {
  const { pathname, searchParams, hash } = new URL(request.replace(/^\w+ /, ''));
  return hash ? getResourceType(hash) : getRouteType(pathname, [...searchParams]);
}

/** Returns the entry of a JSON list that holds `marker`. */
export function findListedRecord(text: string, marker: string): JsonRecord | undefined {
  for (const [keys, value] of walkJson(tryParseJsonObject(text), { maxDepth: MAX_WRAPPER_DEPTH + 1 }))
    if (/^\d+$/.test(keys.at(-1) ?? '') && isRecord(value) && listMarkedValues(value, marker).length > 0) return value;
  return undefined;
}

/** Returns the names of the record's own identifiers: `id`, `uuid`, and `noteId` in a note. */
export const listIdFields = (record: JsonRecord, type: string): string[] =>
  Object.keys(record).filter(
    (name) =>
      isScalar(record[name]) &&
      (/^(_?id|uuid|pk)$/i.test(name) || (/(id|uuid)$/i.test(name) && getResourceType(name) === type)),
  );

/** Returns the one record that a JSON response is about, inside any wrapper such as `data`. A list has none. */
export function findJsonRecord(text: string, type: string, marker: string | null): JsonRecord | undefined {
  function searchValue(value: unknown, depth: number): JsonRecord | undefined {
    if (!isRecord(value) || depth > MAX_WRAPPER_DEPTH) return undefined;
    if (listIdFields(value, type).length > 0) return value;
    const wrapped = Object.entries(value)
      .filter(([name]) => [type, ''].includes(getResourceType(name)))
      .map(([, child]) => searchValue(child, depth + 1))
      .find(Boolean);
    return wrapped ?? (marker && listMarkedValues(value, marker).length > 0 ? value : undefined);
  }
  return text.length > MAX_JSON_LENGTH ? undefined : searchValue(tryParseJsonObject(text), 0);
}

/** Returns the text fields of the record, and of its `attributes` or `fields`, that hold `marker`. */
export const listMarkedValues = (record: JsonRecord, marker: string): [name: string, value: string][] =>
  [record, record.attributes, record.fields]
    .flatMap((part) => (isRecord(part) ? Object.entries(part) : []))
    .filter((entry): entry is [string, string] => typeof entry[1] === 'string')
    .filter(([, value]) => value.toLowerCase().includes(marker));

/** Whether the response presents `marker` as its own subject, and not as one entry among others. */
export function isAboutMarker(
  response: { url: string; text: string; header(name: string): string | undefined },
  type: string,
  marker: string,
): boolean {
  if (!isHtmlResponse(response)) {
    const record = findJsonRecord(response.text, type, marker);
    return record !== undefined && listMarkedValues(record, marker).length > 0;
  }
  const { heading, forms } = parseHtmlPage(response.text, response.url);
  const fields = forms.flatMap((form) => form.fields).filter(({ type }) => !['select', 'hidden'].includes(type));
  return [heading, ...fields.map(({ value }) => value)].some((text) => text.toLowerCase().includes(marker));
}
