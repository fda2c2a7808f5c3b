const MAX_ENTRIES = 4096;
const MAX_TEXT_LENGTH = 512;

/** Memoizes a pure function of one string. Callers must not mutate a result. */
export function memoize<Result extends object | string>(compute: (text: string) => Result): (text: string) => Result {
  const cache = new Map<string, Result>();
  return (text) => {
    if (text.length > MAX_TEXT_LENGTH) return compute(text);
    let result = cache.get(text);
    if (result === undefined) {
      if (cache.size === MAX_ENTRIES) cache.clear();
      result = compute(text);
      // A slice of a long text would keep all of that text alive.
      cache.set(structuredClone(text), result);
    }
    return result;
  };
}
