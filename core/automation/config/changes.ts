import type { ConfigChange, FieldChange } from '../../../contracts/rest/config.ts';
import { isSameValue } from './ownership.ts';

/** Returns the form of a field's value that may be shown, or undefined to show only the field's name. */
type ValueMask = (field: string, value: unknown) => unknown;

const showValue: ValueMask = (_field, value) => value;

export const showOnlyFields =
  (publicFields: string[]): ValueMask =>
  (field, value) =>
    publicFields.includes(field) ? value : undefined;

/**
 * Describes how a resource differs between `before` and `after`, either of which is undefined if it does not exist.
 * Returns an empty list if it does not differ.
 */
export function describeChange(
  { type, name }: Pick<ConfigChange, 'type' | 'name'>,
  before: object | undefined,
  after: object | undefined,
  maskValue = showValue,
): ConfigChange[] {
  if (!after) return before ? [{ action: 'remove', type, name, fields: [] }] : [];
  const fields = Object.keys({ ...after, ...before }).flatMap((field): FieldChange[] => {
    const [from, to] = [before ?? {}, after].map((values) => Reflect.get(values, field) ?? null);
    return isSameValue(from, to) ? [] : [{ field, from: maskValue(field, from), to: maskValue(field, to) }];
  });
  return before && fields.length === 0 ? [] : [{ action: before ? 'update' : 'add', type, name, fields }];
}

/** Returns the values that `row` has for the fields of `patch`. */
export const pickFields = (row: object, patch: object) =>
  Object.fromEntries(Object.keys(patch).map((field) => [field, Reflect.get(row, field)]));
