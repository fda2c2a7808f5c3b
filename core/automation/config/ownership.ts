import { hash } from 'node:crypto';

/** For each setting that a file names: the digest of the value that an apply wrote, or null if it was already set. */
export type Digests = Map<string, string | null>;

const sortKeys = (_key: string, value: unknown) =>
  value && typeof value === 'object' && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

const computeDigest = (value: unknown) => hash('sha256', JSON.stringify(value ?? null, sortKeys));

/** Ignores the order of keys, and the difference between null and undefined. */
export const isSameValue = (a: unknown, b: unknown) => computeDigest(a) === computeDigest(b);

interface Setting<Value> {
  key: string;
  /** Names the setting in a warning. */
  label: string;
  current: Value;
  /** Undefined if the file omits the setting. */
  desired: Value | undefined;
  defaultValue: Value;
}

/**
 * A three-way merge of the file, the stored values and what the previous apply wrote. A setting that the file no longer
 * names is reset only if it still has the value that an apply wrote, and no other file (`sharedKeys`) names it.
 */
export function createOwnershipTracker(previousDigests: Digests, sharedKeys: Set<string>, warnings: string[]) {
  const digests: Digests = new Map();

  function resolveValue<Value>({ key, label, current, desired, defaultValue }: Setting<Value>): Value {
    const isOwned = previousDigests.get(key) === computeDigest(current);
    if (desired !== undefined) {
      digests.set(key, isOwned || !isSameValue(current, desired) ? computeDigest(desired) : null);
      return desired;
    }
    if (!previousDigests.has(key) || isSameValue(current, defaultValue)) return current;
    if (isOwned && !sharedKeys.has(key)) return defaultValue;
    const reason = sharedKeys.has(key) ? "another app's file names it" : 'this file did not set its value';
    warnings.push(`${label} is no longer in the file, but is kept because ${reason}`);
    return current;
  }

  /** Returns the fields of `defaults` whose value must change. */
  function resolveFields<Values extends object>(
    keyPrefix: string,
    defaults: Values,
    current: NoInfer<Values>,
    desired: Partial<NoInfer<Values>>,
  ): Partial<Values> {
    const patch: Partial<Values> = {};
    for (const field of Object.keys(defaults) as (keyof Values & string)[]) {
      const value = resolveValue({
        key: `${keyPrefix}/${field}`,
        label: field,
        current: current[field],
        desired: desired[field],
        defaultValue: defaults[field],
      });
      if (!isSameValue(value, current[field])) patch[field] = value;
    }
    return patch;
  }

  return { digests, resolveValue, resolveFields };
}
export type OwnershipTracker = ReturnType<typeof createOwnershipTracker>;
