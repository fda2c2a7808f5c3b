/** The value that a text holds, or undefined when it is not JSON. */
export function tryParseJson(text: string | Buffer): unknown {
  try {
    return JSON.parse(text.toString());
  } catch {
    return undefined;
  }
}

/** The object or array that a text holds, if it holds one. Other text costs no exception. */
export const tryParseJsonObject = (text: string) =>
  /^\s*[[{]/.test(text) ? (tryParseJson(text.trim()) as Record<string, unknown> | undefined) : undefined;

interface WalkLimits {
  /** Values whose path has more keys than this are skipped. */
  maxDepth: number;
  /** Array elements from this index on are skipped. */
  maxArrayLength?: number;
}

/** Yields `value` and every value nested in it, parents first, each with the keys that lead to it. */
export function* walkJson(
  value: unknown,
  limits: WalkLimits,
  keys: string[] = [],
): Generator<[keys: string[], value: unknown]> {
  yield [keys, value];
  if (typeof value !== 'object' || value === null || keys.length >= limits.maxDepth) return;
  const children = Array.isArray(value) ? value.slice(0, limits.maxArrayLength) : value;
  for (const [key, child] of Object.entries(children)) yield* walkJson(child, limits, [...keys, key]);
}

/** Yields every scalar in `root`, including `null`, with its dotted path. */
export function* flattenJson(root: unknown, limits: WalkLimits): Generator<[path: string, value: unknown]> {
  for (const [keys, value] of walkJson(root, limits)) {
    if (value === null || (value !== undefined && typeof value !== 'object')) yield [keys.join('.'), value];
  }
}

/**
 * Sets each value in `base` at its path, which is dotted or a list of keys. The empty path is the root. A new container
 * is an array if its first key is `0`.
 */
export function unflattenJson(leaves: [path: string | string[], value: unknown][], base?: unknown): unknown {
  const root: Record<string, unknown> = { value: base };
  // Assigning to a key named `__proto__` would change the prototype.
  const setProperty = (parent: object, key: string, value: unknown) =>
    Reflect.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
  for (const [path, value] of leaves) {
    let parent = root;
    let key = 'value';
    for (const part of typeof path !== 'string' ? path : path === '' ? [] : path.split('.')) {
      const child = Object.hasOwn(parent, key) ? parent[key] : undefined;
      if (typeof child !== 'object' || child === null) setProperty(parent, key, part === '0' ? [] : {});
      else if (Array.isArray(child) && !/^\d{1,3}$/.test(part)) setProperty(parent, key, { ...child });
      parent = parent[key] as Record<string, unknown>;
      key = part;
    }
    setProperty(parent, key, structuredClone(value));
  }
  return root.value ?? {};
}
