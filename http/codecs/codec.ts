import type { Input } from '../../contracts/surface.ts';

export type Json = Input['value'];

/** One named value of a document. */
export interface Field {
  name: string;
  /** In a form, an array stands for a repeated name. */
  value: Json;
  /** `value` is already encoded. */
  raw?: boolean;
  /** Replaces the last part of `name` in the document. */
  key?: string;
  /** Set for a file upload. */
  fileName?: string;
}

/** One encoding. To add one, write a file with its `Codec` and list it in index.ts. */
export interface Codec {
  name: string;
  /** Returns undefined if `text` is not in this encoding. */
  parse(text: string): Field[] | undefined;
  /**
   * Writes a document with exactly `fields`. Whatever `observed` has in common with them keeps its bytes, so
   * `serialize(parse(text), text)` is `text`.
   */
  serialize(fields: Field[], observed?: string): string;
  /** Encodes the text of one value. */
  encode(text: string): string;
  /** The body of a shell function that prints `encode("$1")`. */
  shellEncoder: string;
  /** Whether a parameter's value looks like this encoding. Without it, the codec is never tried on a nested value. */
  detect?(text: string): boolean;
  /** The document is one unnamed field, `encode(value)`. */
  isWrapper?: boolean;
  /** `encode(a + b)` may differ from `encode(a) + encode(b)`. */
  isBlockEncoding?: boolean;
  /** A nested document is also an insertion point as a whole, because its parser can be vulnerable. */
  isProbedWhole?: boolean;
}

/** Documents that are nested deeper are not parsed. */
export const MAX_DOCUMENT_DEPTH = 64;
/** Each field repeats the path of its parents, so a longer one would make parsing quadratic. */
export const MAX_PATH_LENGTH = 2000;

export const stringifyValue = (value: Json | undefined): string =>
  typeof value === 'object' && value !== null ? JSON.stringify(value) : String(value ?? '');

/** Also escapes the quote, which a URL parser on the way would otherwise do for some inputs and not for others. */
export const percentEncode = (text: string) => encodeURIComponent(text.toWellFormed()).replaceAll("'", '%27');

export const indexFields = (fields: Field[]) => new Map(fields.map((field) => [field.name, field]));

/** Merges the fields that repeat a name into one whose value is an array. */
export const groupRepeatedFields = (fields: Field[]): Field[] =>
  [...Map.groupBy(fields, ({ name }) => name).values()].map((group) => ({
    ...(group[0] as Field),
    ...(group.length > 1 && { value: group.map(({ value }) => value) }),
  }));

/** Matches the part of a parameter name that a server takes as a key: `city` in `filter[city]` and in `city[]`. */
export const BRACKETED_KEY = /[^[\]]+(?=\]?(\[\])*$)/;

/**
 * Rewrites a list of named entries so that it holds exactly `fields`. `formatEntry` gets the observed entry that an item
 * replaces, if there is one. An entry without a name is kept.
 */
export function mergeEntries<Entry extends { name?: string; text: string }>(
  entries: Entry[],
  fields: Field[],
  formatEntry: (field: Field, item: Json, entry?: Entry) => string[],
): string[] {
  const pending = new Map(fields.map((field) => [field.name, { field, items: [field.value].flat().values() }]));
  const merged = entries.flatMap((entry) => {
    if (entry.name === undefined) return [entry.text];
    const { field, items } = pending.get(entry.name) ?? {};
    const item = items?.next();
    return field && item && !item.done ? formatEntry(field, item.value, entry) : [];
  });
  const added = [...pending.values()].flatMap(({ field, items }) =>
    [...items].flatMap((item) => formatEntry(field, item)),
  );
  return [...merged, ...added];
}

/** Returns a function that appends `~2`, `~3` and so on to a name that it has already returned. */
export function createNameDeduplicator() {
  const counts = new Map<string, number>();
  return function deduplicateName(name: string): string {
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    return count === 1 ? name : deduplicateName(`${name}~${count}`);
  };
}
