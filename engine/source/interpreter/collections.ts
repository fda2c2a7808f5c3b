// Models of lists, records and maps, which keep each item under its index or key.
import { createAllowlistFacts, listMemberConstants, recordComparison } from './guards.ts';
import { getInputPart, isInputContainer } from './inputs.ts';
import { mergeValues } from './merge.ts';
import {
  createApproximateList,
  createBindings,
  createListValue,
  hasExactMembers,
  type InterpreterState,
  writeBinding,
} from './state.ts';
import { concatenateValues } from './strings.ts';
import {
  type AbstractValue,
  type Bindings,
  type CallSite,
  collectTaints,
  deduplicateTaints,
  getConstant,
  getListItems,
  isPlainContainer,
  type Taint,
  UNKNOWN,
  widenValue,
} from './values.ts';

type Container = AbstractValue & { members: Bindings };

const MAX_MERGED_ITEMS = 50;

/** Functions whose first argument is the container, with the equivalent method. */
const CONTAINER_FUNCTIONS = new Map(
  Object.entries({
    array_push: 'push',
    array_pop: 'pop',
    array_shift: 'shift',
    array_unshift: 'unshift',
    array_splice: 'splice',
    array_keys: 'keys',
    array_values: 'values',
    array_merge: 'concat',
    array_reverse: 'toReversed',
    reversed: 'toReversed',
    array_slice: 'toSorted',
    array_filter: 'toSorted',
    array_unique: 'toSorted',
    sorted: 'toSorted',
    sort: 'sort',
    rsort: 'sort',
    usort: 'sort',
    shuffle: 'sort',
    'random.shuffle': 'sort',
    end: 'last',
    reset: 'first',
    current: 'first',
    key: 'firstKey',
    array_key_first: 'firstKey',
    'Object.keys': 'keys',
    'Object.values': 'values',
    'Object.entries': 'entries',
    'Object.assign': 'update',
  }),
);

/** Returns the key that `value` selects in a container. */
export const getContainerKey = (value: AbstractValue) =>
  typeof value.exact === 'number' ? String(value.exact) : getConstant(value);

/** Returns any one of the container's members. */
export function readAnyItem(container: AbstractValue): AbstractValue {
  if (container.isList) {
    const item = getListItems(container).slice(0, MAX_MERGED_ITEMS).reduce(mergeValues, UNKNOWN);
    return container.taints ? mergeValues(item, { taints: container.taints }) : item;
  }
  const taints = deduplicateTaints(collectTaints(container, 1));
  return taints ? { taints } : UNKNOWN;
}

/** Returns the member `key`. A negative index counts from the end. */
export function readItem(state: InterpreterState, container: Container, key: string): AbstractValue | undefined {
  const { map, isApproximate } = container.members;
  const isIndex = container.isList && /^-?\d+$/.test(key);
  if (isIndex && isApproximate) return readAnyItem(container);
  const item = map.get(isIndex && Number(key) < 0 ? String(map.size + Number(key)) : key);
  return item && (hasExactMembers(state, container.members) ? item : widenValue(item));
}

/** Returns the member under an unknown `key`. If the key is an input, a member that exists shows that it is allowlisted. */
export function lookUpItem(state: InterpreterState, container: AbstractValue, key: AbstractValue): AbstractValue {
  const item = readAnyItem(container);
  if (!key.taints || collectTaints(container).length) return item;
  if (!container.isList) recordComparison(state, key, listMemberConstants(container));
  return { ...item, ifTrue: createAllowlistFacts(key) };
}

/** Returns the `[key, value]` pairs of a record or an input container. */
export function listEntries(container: AbstractValue): [AbstractValue, AbstractValue][] | undefined {
  if (isInputContainer(container)) return [[getInputPart(container, 'names'), getInputPart(container, 'values')]];
  if (!isPlainContainer(container)) return undefined;
  const entries = [...container.members.map].map(([text, value]): [AbstractValue, AbstractValue] => [
    { text },
    widenValue(value),
  ]);
  return container.taints ? [...entries, [UNKNOWN, { taints: container.taints }]] : entries;
}

/**
 * Replaces `deleteCount` items at `start` with `items`, and returns the first removed one. A change in a branch or a
 * loop makes the positions unknown: from then on the list only grows.
 */
export function spliceList(
  state: InterpreterState,
  list: Container,
  start: unknown,
  deleteCount: unknown,
  items: AbstractValue[],
): AbstractValue {
  const { members } = list;
  if (
    typeof start !== 'number' ||
    typeof deleteCount !== 'number' ||
    members.createdAtTick < state.context.branchStartTick
  )
    members.isApproximate = true;
  if (members.isApproximate || (start === members.map.size && !deleteCount)) {
    const removed = deleteCount === 0 ? UNKNOWN : readAnyItem(list);
    for (const item of items) writeBinding(state, members, String(members.map.size), item);
    return removed;
  }
  const result = getListItems(list);
  const [removed = UNKNOWN] = result.splice(Number(start), Number(deleteCount), ...items);
  members.map.clear();
  for (const [index, item] of result.entries()) members.map.set(String(index), item);
  return removed;
}

function evaluateListMethod(
  state: InterpreterState,
  call: CallSite,
  list: Container,
  method: string,
  args: AbstractValue[],
): AbstractValue | undefined {
  const [first = UNKNOWN, second] = args;
  const { size } = list.members.map;
  const createList = list.members.isApproximate ? createApproximateList : createListValue;
  switch (method) {
    case 'push':
    case 'append':
    case 'add':
    case 'write':
      return spliceList(state, list, size, 0, args);
    case 'extend':
      return spliceList(
        state,
        list,
        first.isList && !first.members?.isApproximate ? size : undefined,
        0,
        getListItems(first),
      );
    case 'unshift':
    case 'appendleft':
      return spliceList(state, list, 0, 0, args);
    case 'insert':
      return spliceList(state, list, first.exact, 0, args.slice(1));
    case 'pop':
      return spliceList(state, list, args.length ? first.exact : -1, 1, []);
    case 'shift':
    case 'popleft':
      return spliceList(state, list, 0, 1, []);
    case 'splice':
      return createApproximateList(state, [
        readAnyItem(list),
        spliceList(state, list, first.exact, second ? second.exact : size, args.slice(2)),
      ]);
    case '__delitem__':
      // Only Python's `del` moves the following items.
      return call.unit.language === 'python' ? spliceList(state, list, first.exact, 1, []) : undefined;
    case 'remove': {
      const index = getListItems(list).findIndex(
        (item) => item === first || (item.exact !== undefined && item.exact === first.exact),
      );
      return spliceList(state, list, index < 0 ? undefined : index, 1, []);
    }
    case 'sort':
    case 'reverse':
      list.members.isApproximate = true;
      return list;
    case 'toSorted':
      return createApproximateList(state, getListItems(list));
    case 'toReversed':
      return createList(state, getListItems(list).toReversed());
    case 'copy':
    case 'slice': {
      const bounds = args.map(({ exact }) => exact);
      return !list.members.isApproximate && bounds.every((bound) => typeof bound === 'number')
        ? createListValue(state, getListItems(list).slice(...bounds))
        : createApproximateList(state, getListItems(list));
    }
    case 'concat':
      return concatenateLists(state, [list, ...args]);
    case 'at':
    case 'first':
    case 'last': {
      const key = method === 'at' ? getContainerKey(first) : method === 'first' ? '0' : '-1';
      return (key && readItem(state, list, key)) || readAnyItem(list);
    }
    case 'join':
    case 'getvalue':
      return concatenateValues(call, getListItems(list), [], method === 'join' ? (getConstant(first) ?? ',') : '');
  }
  return undefined;
}

export function concatenateLists(state: InterpreterState, lists: AbstractValue[]): AbstractValue {
  const isExact = lists.every(({ isList, members }) => isList && !members?.isApproximate);
  return (isExact ? createListValue : createApproximateList)(state, lists.flatMap(getListItems));
}

function evaluateKeyedMethod(
  state: InterpreterState,
  record: Container,
  method: string,
  args: AbstractValue[],
  named: CallSite['named'],
): AbstractValue | undefined {
  const [first = UNKNOWN, second] = args;
  const key = getContainerKey(first);
  if (method === 'get' || method === 'pop') {
    if (key === undefined) return mergeValues(lookUpItem(state, record, first), second && widenValue(second));
    return readItem(state, record, key) ?? (record.taints ? undefined : second && widenValue(second));
  }
  if (/^(set|setdefault|delete|__delitem__)$/.test(method)) {
    const previous = method === 'setdefault' ? record.members.map.get(key ?? '') : undefined;
    if (key === undefined) record.members.isApproximate = true;
    if (key !== undefined || second) writeBinding(state, record.members, key ?? '', mergeValues(previous, second));
    return method === 'set' ? record : mergeValues(previous, second);
  }
  if (method !== 'update') return undefined;
  for (const { members, taints } of [...args, { members: createBindings(state, named) }]) {
    if (!members) record.members.isApproximate = true;
    for (const [name, member] of members?.map ?? (taints ? [['', { taints }] as const] : []))
      writeBinding(state, record.members, name, member);
  }
  const inputs = args.find(isInputContainer);
  return inputs ? { ...inputs, path: undefined, members: record.members } : record;
}

/** A value under an unknown key taints every key that is not known. */
function createRecordFromPairs(state: InterpreterState, pairs: AbstractValue): AbstractValue {
  const members = createBindings(state);
  const taints: Taint[] = [];
  for (const pair of getListItems(pairs)) {
    const [key = UNKNOWN, value = key] = getListItems(pair);
    const name = getContainerKey(key);
    if (name === undefined) taints.push(...collectTaints(value));
    else members.map.set(name, widenValue(value));
  }
  return { members, taints: deduplicateTaints(taints) };
}

function constructContainer(state: InterpreterState, { callee, args, named }: CallSite): AbstractValue | undefined {
  const [first] = args;
  if (/^(Set|set|frozenset|(collections\.)?deque)$/.test(callee.path ?? '')) return first ?? createListValue(state, []);
  if (/^io\.(String|Bytes)IO$/.test(callee.path ?? '')) return first ?? createListValue(state, []);
  if (first?.isList && /^(Map|dict|Object\.fromEntries)$/.test(callee.path ?? ''))
    return createRecordFromPairs(state, first);
  if (first) return undefined;
  if (/^(Array|list)$/.test(callee.path ?? '')) return createListValue(state, []);
  return /^(Map|dict|stdClass|collections\.OrderedDict)$/.test(callee.path ?? '')
    ? { members: createBindings(state, named) }
    : undefined;
}

/** Evaluates a call that creates, reads or changes a container. */
export function evaluateContainerCall(state: InterpreterState, call: CallSite): AbstractValue | undefined {
  const equivalentMethod = CONTAINER_FUNCTIONS.get(call.callee.path ?? '');
  const [container, ...args] = equivalentMethod ? call.args : [call.receiver, ...call.args];
  const method = equivalentMethod ?? call.method;
  if (container && /^(keys|values|entries|items|lists|firstKey)$/.test(method)) {
    const items = listEntries(container)?.map((entry) =>
      /key/i.test(method) ? entry[0] : method === 'values' ? entry[1] : createListValue(state, entry),
    );
    return items && (method === 'firstKey' ? items[0] : createApproximateList(state, items));
  }
  if (!container || !isPlainContainer(container)) return constructContainer(state, call);
  return (
    (container.isList ? evaluateListMethod(state, call, container, method, args as AbstractValue[]) : undefined) ??
    evaluateKeyedMethod(state, container, method, args as AbstractValue[], call.named)
  );
}
