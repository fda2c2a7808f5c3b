import type { StorageState } from '../contracts/credentials.ts';
import { flattenJson, tryParseJson } from '../lib/json.ts';
import { isSecretValue, mentionsSecret, POSSIBLE_SESSION_COOKIE_NAME } from './secret-names.ts';

type StorageItem = StorageState['origins'][number]['localStorage'][number];

const MAX_DEPTH = 8;
const MIN_NAMED_SECRET_LENGTH = 8;
/** One word of at least 20 characters with a digit: not a setting, a date, a URL or an email address. */
const OPAQUE_TOKEN = /^(?!\d{4}-\d\d-\d\dT)(?=.*\d)[\w.~+/=%|-]{20,}$/;

/** Returns the strings in web storage, by dotted path. Apps store JSON, also inside the strings of other JSON. */
export function flattenStorageItems(items: StorageItem[], depth = 0): [path: string, value: string][] {
  return items.flatMap(({ name, value }) => {
    const json = depth < MAX_DEPTH && /^[[{"]/.test(value) ? tryParseJson(value) : undefined;
    if (json === undefined) return [[name, value]];
    const children = flattenJson(json, { maxDepth: MAX_DEPTH }).flatMap(([path, leaf]) =>
      typeof leaf === 'string' ? [{ name: path ? `${name}.${path}` : name, value: leaf }] : [],
    );
    return flattenStorageItems(children.toArray(), depth + 1);
  });
}

/** Returns the values in web storage that may be tokens. Masking the others, such as a user name, would garble logs. */
export const listStoredTokens = (items: StorageItem[]): string[] =>
  flattenStorageItems(items)
    .filter(([path, value]) => {
      const isNamedSecret = value.length >= MIN_NAMED_SECRET_LENGTH && mentionsSecret(path.replace(/.*\./s, ''));
      return isNamedSecret || isSecretValue(value) || OPAQUE_TOKEN.test(value);
    })
    .map(([, value]) => value.replace(/^bearer /i, ''));

/** Returns the values of a recorded session that must be masked. */
export const listStorageStateSecrets = ({ cookies, origins }: StorageState): string[] => [
  ...cookies
    .filter(({ name, value, httpOnly }) =>
      httpOnly || POSSIBLE_SESSION_COOKIE_NAME.test(name) ? value.length >= 6 : OPAQUE_TOKEN.test(value),
    )
    .map(({ value }) => value),
  ...listStoredTokens(origins.flatMap(({ localStorage }) => localStorage)),
];
