// Values that the code puts into objects outside the repository and reads back: configuration, the environment, caches
// and the request itself. Each is kept under its access path until the request ends.
import { type InterpreterState, writeBinding } from './state.ts';
import { type AbstractValue, type CallSite, collectTaints, getConstant, UNKNOWN, widenValue } from './values.ts';

/** An untainted value is stored only if it replaces another. */
export function writeStoredValue(state: InterpreterState, path: string, value: AbstractValue): void {
  const { externalStore } = state.context;
  if (!externalStore.map.has(path) && collectTaints(value).length === 0) return;
  state.eventCount++;
  writeBinding(state, externalStore, path, widenValue(value));
}

export function readStoredValue(state: InterpreterState, path: string): AbstractValue | undefined {
  const value = state.context.externalStore.map.get(path);
  if (value) state.eventCount++;
  return value;
}

/** Returns the access path of `store` under `keys`, if they are all known. */
function getEntryPath(store: string | undefined, keys: AbstractValue[]): string | undefined {
  const names = [store, ...keys.map((key) => getConstant(key))];
  return keys.length && names.every((name) => name) ? names.join('.') : undefined;
}

/** Evaluates `store.set(...keys, value)` and `store.get(...keys)`, and PHP's functions for its own stores. */
export function evaluateStoreCall(
  state: InterpreterState,
  { callee, method, receiver, args }: CallSite,
): AbstractValue | undefined {
  const [first = UNKNOWN] = args;
  if (callee.path === 'putenv') {
    const name = /^\w+(?==)/.exec(first.text ?? '')?.[0];
    const taints = first.taints?.map((taint) => ({ ...taint, textPrefix: taint.textPrefix?.slice(`${name}=`.length) }));
    if (name) writeStoredValue(state, `os.environ.${name}`, { taints });
    return UNKNOWN;
  }
  const builtIn = /^(?<store>ini|apcu)_(?<action>set|get|store|fetch)$/.exec(callee.path ?? '')?.groups;
  const store = method === 'getenv' ? 'os.environ' : (builtIn?.store ?? receiver?.path);
  const action = builtIn?.action ?? method;
  if (/^(set|store|put|setItem|setdefault)$/.test(action) && store !== 'response') {
    // ConfigParser takes a section and an option. A third argument of other stores is a setting such as a lifetime.
    const keyCount = /ConfigParser/.test(store ?? '') ? 2 : 1;
    const path = getEntryPath(store, args.slice(0, keyCount));
    if (path) writeStoredValue(state, path, args[keyCount] ?? UNKNOWN);
  } else if (/^(get|fetch|getItem|getenv|pop)$/.test(action)) {
    const paths = [getEntryPath(store, args.slice(0, 2)), getEntryPath(store, [first])];
    return paths.map((path) => (path ? readStoredValue(state, path) : undefined)).find(Boolean);
  }
  return undefined;
}
