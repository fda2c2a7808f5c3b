import { flattenJson, tryParseJson, walkJson } from '../../lib/json.ts';
import type { HttpResponse, TargetRole } from '../client/client.ts';

const OWNER_KEY_PATTERN =
  /owner|user|author|creat|customer|account|member|e-?mail|login|buyer|holder|recipient|sender/i;
const PRIVATE_FIELD_PATTERN =
  /secret|private|password|token|api.?key|ssn|iban|card|address|phone|birth|salary|balance|diagnos/i;
const PERSONAL_PATH_PATTERN =
  /(?<![a-z])(?:order|invoice|receipt|account|basket|cart|payment|card|address|message|inbox|statement|booking|payslip|transaction|wallet|note|ticket|record)(?:e?s)?(?![a-z])/i;
const CONTACT_FIELD_PATTERN = /mail|phone|address|birth/i;
const MAX_FIELDS = 5000;
const MAX_DEPTH = 12;

/** The scalar fields of a JSON response, each with its dotted path. Empty for any other response. */
export function listJsonFields(response: HttpResponse): [path: string, value: string][] {
  return flattenJson(tryParseJson(response.text), { maxDepth: MAX_DEPTH })
    .filter(([, value]) => value !== null)
    .take(MAX_FIELDS)
    .map(([path, value]): [string, string] => [path, String(value)])
    .toArray();
}

/** The objects of a JSON response, each with its dotted path and only its scalar fields. */
export function listJsonRecords(response: HttpResponse): { path: string; record: Record<string, unknown> }[] {
  const records: ReturnType<typeof listJsonRecords> = [];
  for (const [keys, value] of walkJson(tryParseJson(response.text), { maxDepth: MAX_DEPTH })) {
    if (value === null || typeof value !== 'object' || Array.isArray(value)) continue;
    const scalars = Object.entries(value).filter(([, insertionPoint]) => typeof insertionPoint !== 'object');
    records.push({ path: keys.join('.'), record: Object.fromEntries(scalars) });
    if (records.length === MAX_FIELDS) break;
  }
  return records;
}

/** Returns the role's username as `response` spells it, if it is in a JSON owner field or anywhere in a page. */
export function findOwnerName(response: HttpResponse, role: TargetRole | undefined): string | undefined {
  if (!role) return undefined;
  const name = role.username ?? role.name;
  const fields = listJsonFields(response);
  if (fields.length > 0) {
    return fields.find(
      ([path, value]) => OWNER_KEY_PATTERN.test(path) && value.toLowerCase() === name.toLowerCase(),
    )?.[1];
  }
  // Any page may hold a word like "admin" or "user".
  if (!role.username || /^(?:admin\w*|user|test|guest|demo|customer)$/i.test(name)) return undefined;
  return new RegExp(`(?<![\\w.])${RegExp.escape(name)}(?!\\w)`, 'iu').exec(response.text)?.[0];
}

/** Whether a page credits `name`, as in "last edited by", which indicates content that is meant to be shared. */
export function hasByline({ text }: HttpResponse, name: string): boolean {
  const index = text.indexOf(name);
  const before = text.slice(Math.max(0, index - 300), Math.max(0, index)).replace(/<[^<>]*>|<[^<>]*$/g, ' ');
  return /^\s*</.test(text) && /\b(?:by|author|editor):?\s*$/i.test(before);
}

/** Returns the path of a JSON field whose name indicates private data. */
export const findPrivateField = (response: HttpResponse) =>
  listJsonFields(response).find(([path, value]) => PRIVATE_FIELD_PATTERN.test(path) && value && value !== 'false')?.[0];

/** Returns the path of a JSON field whose name indicates private data or a person's contact details. */
export const findPersonalField = (response: HttpResponse) =>
  findPrivateField(response) ??
  listJsonFields(response).find(([path, value]) => value && CONTACT_FIELD_PATTERN.test(path))?.[0];

/** Returns the path of a JSON field that names the user to whom a record belongs. */
export const findOwnerField = (response: HttpResponse) =>
  listJsonFields(response).find(
    ([path, value]) => value && /(?:^|\.)(?:owner|user|customer|buyer|holder)(?:[_.]?(?:id|name|email))?$/i.test(path),
  )?.[0];

/** Returns the first of `roles` that a JSON response names as an owner. */
export const findOwnerRole = (response: HttpResponse, roles: TargetRole[]) =>
  listJsonFields(response).length > 0 ? roles.find((role) => findOwnerName(response, role)) : undefined;

/** Whether the path of `url` names a resource type that belongs to one user. */
export const isPersonalPath = (url: string) => PERSONAL_PATH_PATTERN.test(URL.parse(url)?.pathname ?? url);
