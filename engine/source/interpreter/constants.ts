// Constant folding. Each function returns undefined unless the result is the same in every supported language.
import { hasExactMembers, type InterpreterState } from './state.ts';
import { type AbstractValue, type CallSite, createExactValue, getListItems, type Primitive } from './values.ts';

const MAX_EXACT_LENGTH = 2000;

const NUMERIC_OPERATORS = new Map<string, (a: number, b: number) => number | boolean>([
  ['+', (a, b) => a + b],
  ['-', (a, b) => a - b],
  ['*', (a, b) => a * b],
  ['/', (a, b) => a / b],
  ['**', (a, b) => a ** b],
  ['//', (a, b) => Math.floor(a / b)],
  ['%', (a, b) => (a >= 0 && b > 0 && Number.isInteger(a) && Number.isInteger(b) ? a % b : Number.NaN)],
  ['<', (a, b) => a < b],
  ['<=', (a, b) => a <= b],
  ['>', (a, b) => a > b],
  ['>=', (a, b) => a >= b],
]);

function toExactValue(result: Primitive | undefined): AbstractValue | undefined {
  const isOutOfRange =
    typeof result === 'number'
      ? !(Math.abs(result) <= Number.MAX_SAFE_INTEGER)
      : typeof result === 'string' && result.length > MAX_EXACT_LENGTH;
  return result === undefined || isOutOfRange ? undefined : createExactValue(result);
}

export function foldArithmetic(symbol: string | undefined, { exact: a }: AbstractValue, { exact: b }: AbstractValue) {
  if (typeof a !== 'number' || typeof b !== 'number') return undefined;
  return toExactValue(NUMERIC_OPERATORS.get(symbol ?? '')?.(a, b));
}

export function foldConcatenation(values: AbstractValue[], isAddition = false): AbstractValue | undefined {
  if (values.every(({ exact }) => typeof exact === 'string'))
    return toExactValue(values.map(({ exact }) => exact).join(''));
  if (!isAddition || !values.every(({ exact }) => typeof exact === 'number')) return undefined;
  return toExactValue(values.reduce((sum, { exact }) => sum + Number(exact), 0));
}

/** Values of different types are not compared, because each language coerces them in its own way. */
export function foldEquality({ exact: a }: AbstractValue, { exact: b }: AbstractValue): AbstractValue | undefined {
  return a === undefined || a === null || typeof a !== typeof b ? undefined : { exact: a === b };
}

export function foldContainment(
  state: InterpreterState,
  item: AbstractValue,
  collection: AbstractValue,
): AbstractValue | undefined {
  if (collection.isList && collection.members && hasExactMembers(state, collection.members)) {
    const results = getListItems(collection).map((member) => foldEquality(item, member));
    return results.length && results.every(Boolean) ? { exact: results.some((result) => result?.exact) } : undefined;
  }
  if (typeof item.exact !== 'string' || typeof collection.exact !== 'string') return undefined;
  return { exact: collection.exact.includes(item.exact) };
}

/** Folds a function of an ASCII `text`, whose indexes and length are the same in bytes and in characters. */
export function foldStringOperation(
  name: string,
  text: Primitive | undefined,
  argument?: Primitive,
): AbstractValue | undefined {
  if (typeof text !== 'string' || !/^[ -~]*$/.test(text)) return undefined;
  if (/^(len|length|strlen)$/.test(name)) return { exact: text.length };
  if (/^(toLowerCase|lower|strtolower)$/.test(name)) return toExactValue(text.toLowerCase());
  if (/^(toUpperCase|upper|strtoupper)$/.test(name)) return toExactValue(text.toUpperCase());
  if (/^(charAt|at)$/.test(name) && typeof argument === 'number') return toExactValue(text[argument]);
  if (typeof argument !== 'string') return undefined;
  if (/^(includes|str_contains)$/.test(name)) return { exact: text.includes(argument) };
  if (/^(startsWith|startswith|str_starts_with)$/.test(name)) return { exact: text.startsWith(argument) };
  return /^(endsWith|endswith|str_ends_with)$/.test(name) ? { exact: text.endsWith(argument) } : undefined;
}

export function foldCall({ method, receiver, args }: CallSite): AbstractValue | undefined {
  const [subject, argument, ...rest] = receiver ? [receiver, ...args] : args;
  if (subject?.exact === undefined || rest.length) return undefined;
  // Python's `%` and `/` are lowered to these methods.
  const symbol = method === 'format' ? '%' : method === 'joinpath' ? '/' : undefined;
  return (
    (argument && foldArithmetic(symbol, subject, argument)) ??
    foldStringOperation(method, subject.exact, argument?.exact)
  );
}
