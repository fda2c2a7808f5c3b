import type { Modification } from '../../contracts/resources.ts';
import { tryParseJsonObject, walkJson } from '../../lib/json.ts';
import { findUrlReferences } from '../../policy/resource-type.ts';
import { isObject } from '../analysis/json-paths.ts';
import type { HttpRequest, HttpResponse, SendOptions, TargetClient } from '../client/client.ts';
import { fetchPage, ignoreDenial, parseResponsePage } from './context.ts';
import { buildFormSubmission } from './submit-form.ts';

type JsonRecord = Record<string, unknown>;

const JSON_LIMITS = { maxDepth: 3, maxArrayLength: 1000 };

const holdsMarker = (value: unknown, marker: string) =>
  typeof value === 'string' && value.toLowerCase().includes(marker);

/** The records of a JSON response by their identity: their id, or else their path outside any list. */
function indexRecords(response: HttpResponse): Map<string, JsonRecord> {
  const records = new Map<string, JsonRecord>();
  for (const [keys, value] of walkJson(tryParseJsonObject(response.text), JSON_LIMITS)) {
    if (!isObject(value) || Array.isArray(value)) continue;
    const id = value.id ?? value._id ?? value.uuid;
    const path = keys.filter((key) => !/^\d+$/.test(key));
    if (id !== undefined || path.length === keys.length) records.set(`${path} ${id}`, value);
  }
  return records;
}

/** Whether `response` shows one stored record with the request's own fields, which the request would overwrite. */
export function showsStoredFields(response: HttpResponse, request: HttpRequest): boolean {
  const [stored, sent] = [tryParseJsonObject(response.text), tryParseJsonObject(request.body ?? '')];
  if (response.status !== 200 || !stored || !sent || Object.values(stored).some(Array.isArray)) return false;
  const names = Object.keys(sent);
  return names.length > 0 && names.filter((name) => name in stored).length * 2 > names.length;
}

/** Returns how to undo the write, if `after` shows the marker in something that `before` already had. */
function findOverwrite(
  before: HttpResponse,
  after: HttpResponse,
  write: HttpRequest,
  marker: string,
  isLocated: boolean,
) {
  const [earlierPage, page] = [parseResponsePage(before), parseResponsePage(after)];
  if (!earlierPage || !page) {
    const earlierRecords = indexRecords(before);
    for (const [identity, record] of indexRecords(after)) {
      const earlier = earlierRecords.get(identity);
      if (!earlier || !Object.values(record).some((value) => holdsMarker(value, marker))) continue;
      if (isLocated && identity.endsWith(' undefined')) continue;
      const sent = tryParseJsonObject(write.body ?? '');
      const body = sent && JSON.stringify(Object.fromEntries(Object.keys(sent).map((name) => [name, earlier[name]])));
      return { restoration: body ? { ...write, body } : undefined };
    }
    return undefined;
  }

  const markedForm = page.forms.findIndex(({ fields }) =>
    fields.some(({ type, value }) => type !== 'select' && type !== 'hidden' && holdsMarker(value, marker)),
  );
  const [form, earlierForm] = [page.forms[markedForm], earlierPage.forms[markedForm]];
  // A form that creates records may remember the last values, such as the author's name.
  if (form && earlierForm && !isLocated) {
    const typedFields = earlierForm.fields.filter(
      ({ type }) => !['hidden', 'submit', 'checkbox', 'radio'].includes(type),
    );
    const values = Object.fromEntries(typedFields.map(({ name, value }) => [name, value]));
    return { restoration: buildFormSubmission(form, page, values) };
  }
  const earlierLabels = new Map(earlierPage.links.map(({ url, label }) => [url, label]));
  const isRenamed = page.links.some(
    ({ url, label }) =>
      holdsMarker(label, marker) && earlierLabels.has(url) && findUrlReferences(new URL(url)).length > 0,
  );
  return isRenamed && !isLocated ? { restoration: undefined } : undefined;
}

export interface FirstWrite {
  request: HttpRequest;
  resourceId: string;
  marker: string;
  /** Whether a new record with the marker was found. */
  isLocated: boolean;
}

/** Reads the pages of `snapshots` again. If the write changed existing data, tries to restore it and says so. */
export async function checkFirstWrite(
  client: TargetClient,
  snapshots: HttpResponse[],
  { request, resourceId, marker, isLocated }: FirstWrite,
  options: SendOptions,
): Promise<Modification | undefined> {
  for (const before of snapshots) {
    const detectOverwrite = async () => {
      const after = await fetchPage(client, before.url, options);
      return after?.status === 200 ? findOverwrite(before, after, request, marker, isLocated) : undefined;
    };
    const overwrite = await detectOverwrite();
    if (!overwrite) continue;
    const { restoration } = overwrite;
    if (restoration) await client.send(restoration, { ...options, restores: resourceId }).catch(ignoreDenial);
    const restored = restoration !== undefined && !(await detectOverwrite());
    return {
      request: `${request.method} ${request.url}`,
      url: before.url,
      restored,
      reason: `The request looked like a creation, and wrote "${marker}" into existing data`,
    };
  }
  return undefined;
}
