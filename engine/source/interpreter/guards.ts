// What conditions and validation functions imply about inputs.
import { foldContainment, foldEquality } from './constants.ts';
import { mergeValues } from './merge.ts';
import { getMatchMask, getMismatchMask, getPattern, PREFIX_RULES } from './patterns.ts';
import { ALL_RULES_MASK, getAbsenceMask, getRuleMask, TAINT_RULES, type TaintRuleId } from './rules.ts';
import type { InterpreterState } from './state.ts';
import {
  type AbstractValue,
  type BranchFact,
  type CallSite,
  collectTaints,
  getConstant,
  getConstants,
  getFragmentKey,
  getInputKey,
  getListItems,
  getTruthiness,
  UNKNOWN,
} from './values.ts';

const MAX_COMPARED_VALUES = 16;
const MAX_COMPARED_LENGTH = 200;
const VALIDATED_RULES = (Object.keys(TAINT_RULES) as TaintRuleId[]).filter((rule) => rule !== 'reflected-xss');
const URL_RULES = getRuleMask('open-redirect', 'server-side-request-forgery');

export const createFacts = (value: AbstractValue | undefined, safeRuleMask: number): BranchFact[] =>
  value?.taints?.map((taint) => ({ input: getFragmentKey(taint), safeRuleMask })) ?? [];

/** Returns the facts for a `value` that is known to be in an allowlist. A known host makes its whole URL safe. */
export function createAllowlistFacts(value: AbstractValue): BranchFact[] {
  const urlTaints = /\.(host(name)?|netloc|origin)$/.test(value.path ?? '') ? (value.taints ?? []) : [];
  const urlFacts = urlTaints.map((taint) => ({ input: getInputKey(taint), safeRuleMask: URL_RULES }));
  return [...createFacts(value, ALL_RULES_MASK), ...urlFacts];
}

export function negateCondition(value: AbstractValue): AbstractValue {
  const truthiness = getTruthiness(value);
  return { ifTrue: value.ifFalse, ifFalse: value.ifTrue, exact: truthiness === undefined ? undefined : !truthiness };
}

/** Records the constants with which a named input is compared, as values for the live test to send. */
export function recordComparison({ context }: InterpreterState, value: AbstractValue, constants: string[]): void {
  for (const taint of value.taints ?? []) {
    if (!taint.name || taint.fragment !== undefined || taint.concatenations.length) continue;
    const values = context.trace.comparedValues.getOrInsertComputed(getInputKey(taint), () => new Set());
    for (const constant of constants)
      if (constant && constant.length <= MAX_COMPARED_LENGTH && values.size < MAX_COMPARED_VALUES) values.add(constant);
  }
}

/** Evaluates the comparison of a condition's `result` with a constant such as `false`, `0` or `-1`. */
function compareConditionResult(result: AbstractValue, { exact }: AbstractValue): AbstractValue {
  if (exact === 0 && result.ifZero) return { ifTrue: result.ifZero };
  const { ifTrue, ifFalse } = result;
  if (exact === true || exact === 1) return { ifTrue, ifFalse };
  return exact === false || exact === null || exact === 0 || exact === -1 ? { ifTrue: ifFalse, ifFalse: ifTrue } : {};
}

/** Evaluates `result > 0`, `index >= 0`, `index < 0` and the like. */
export function evaluateOrdering(
  symbol: string | undefined,
  { ifTrue, ifFalse }: AbstractValue,
  { exact }: AbstractValue,
): AbstractValue {
  if (!ifTrue && !ifFalse) return UNKNOWN;
  const comparison = `${symbol} ${exact}`;
  if (['> -1', '>= 0', '> 0', '>= 1'].includes(comparison)) return { ifTrue, ifFalse };
  return ['< 0', '< 1', '<= -1'].includes(comparison) ? { ifTrue: ifFalse, ifFalse: ifTrue } : UNKNOWN;
}

/** An input that equals an untainted value is no longer attacker-controlled. */
export function evaluateEquality(state: InterpreterState, a: AbstractValue, b: AbstractValue): AbstractValue {
  const [tested, other] = a.taints || (!b.taints && a.exact === undefined) ? [a, b] : [b, a];
  if (!tested.taints) return foldEquality(a, b) ?? compareConditionResult(tested, other);
  if (other.taints) return {};
  const [equals, [taint]] = [getConstant(other), tested.taints];
  recordComparison(state, tested, typeof other.exact === 'number' ? [String(other.exact)] : getConstants(other));
  const condition =
    equals !== undefined && taint?.name && tested.isRawInput
      ? { position: taint.position, name: taint.name, equals }
      : undefined;
  return { ifTrue: createAllowlistFacts(tested).map((fact) => ({ ...fact, condition })) };
}

/** Returns the strings that `collection` contains: a list's items, or a record's keys. */
export const listMemberConstants = (collection: AbstractValue) =>
  collection.isList ? getConstants(collection) : [...(collection.members?.map.keys() ?? [])];

/** Evaluates `item in collection`: an allowlist if the item is tainted, and a denylist if the collection is. */
export function evaluateContainment(state: InterpreterState, item = UNKNOWN, collection = UNKNOWN): AbstractValue {
  const folded = foldContainment(state, item, collection);
  if (folded) return folded;
  if (collectTaints(collection).length === 0) {
    recordComparison(state, item, listMemberConstants(collection));
    return { ifTrue: createAllowlistFacts(item) };
  }
  const text = getConstant(item);
  const mask = getAbsenceMask((substring) => substring === text || (substring === '..' && /^\/?\.\./.test(text ?? '')));
  return { ifFalse: createFacts(collection, mask) };
}

/** Evaluates `subject.startsWith(prefix)`. */
function evaluatePrefixTest(subject: AbstractValue | undefined, prefix: AbstractValue | undefined): AbstractValue {
  const facts = createFacts(subject, PREFIX_RULES);
  return /^(\.\.|\/\/)/.test(getConstant(prefix) ?? '') ? { ifFalse: facts } : { ifTrue: facts };
}

/** Evaluates a test with a regular expression. Undefined if the expression is not known. */
function evaluatePatternTest(call: CallSite, operands: AbstractValue[]): AbstractValue | undefined {
  const [first, second] = operands;
  const [subject, expression] = first?.taints ? [first, second] : [second, first];
  const pattern = getPattern(expression, call);
  if (!pattern) return undefined;
  const isAnchored = call.unit.language === 'python' && call.method.endsWith('match');
  return {
    ifTrue: createFacts(subject, getMatchMask(pattern, { start: isAnchored, end: call.method === 'fullmatch' })),
    ifFalse: isAnchored ? undefined : createFacts(subject, getMismatchMask(pattern)),
  };
}

const VALIDATOR_NAME =
  /^(test|match|fullmatch|preg_match|fnmatch|safeParse|ctype_\w+|is_?(numeric|digit|decimal|alnum|alpha(numeric)?|identifier|integer|finite|uuid|ip|int)\w*|url_has_allowed_host_and_scheme)$|valid|allow|safe(?!Parse)/i;

/** Returns `x` for `Number(x)`, since a test of the number also validates the text. */
const unwrapConversion = (value: AbstractValue) =>
  (value.producedBy?.callee.path === 'Number' && value.producedBy.args[0]) || value;

/** If the function's name indicates a validator, returns what its result implies about the tainted arguments. */
export function evaluateValidator(state: InterpreterState, call: CallSite): AbstractValue | undefined {
  const { method, receiver, args } = call;
  if (method === 'isset') return { ifTrue: args.flatMap(({ ifTrue }) => ifTrue ?? []) };
  if (method === 'any' && !receiver) return { ifTrue: getListItems(args[0]).reduce(mergeValues, UNKNOWN).ifTrue };
  if (method === 'empty') return { ifFalse: args[0]?.ifTrue };
  if (/^(bool|Boolean)$/.test(method)) return negateCondition(negateCondition(args[0] ?? UNKNOWN));
  const isStatic = !receiver || /^(re|Object|Number|validator)$/.test(receiver.path ?? '');
  const operands = (isStatic ? args : [receiver, ...args]).map(unwrapConversion);
  if (!operands.some(({ taints }) => taints)) return undefined;
  const [first, second] = operands;
  const createOperandFacts = () => operands.flatMap((value) => createFacts(value, ALL_RULES_MASK));
  if (/^(includes|has|hasOwnProperty|hasOwn|str_contains)$/.test(method))
    return evaluateContainment(state, second, first);
  if (/^(in_array|array_key_exists|array_search)$/.test(method)) return evaluateContainment(state, first, second);
  if (/^(indexOf|find|stri?pos)$/.test(method))
    return { ...evaluateContainment(state, second, first), ifZero: evaluatePrefixTest(first, second).ifTrue };
  if (/^(str(case)?cmp|localeCompare)$/.test(method) && first && second) {
    const { ifTrue } = evaluateEquality(state, first, second);
    return { ifFalse: ifTrue, ifZero: ifTrue };
  }
  if (method === 'isNaN') return { ifFalse: createOperandFacts() };
  if (/^(startsWith|startswith|str_starts_with|is_relative_to)$/.test(method)) return evaluatePrefixTest(first, second);
  if (method === 'filter_var')
    return /^FILTER_VALIDATE_(INT|FLOAT|IP|BOOL|MAC)/.test(second?.path ?? '')
      ? { ifTrue: createOperandFacts() }
      : undefined;
  const patternResult =
    /^(test|match|fullmatch|search|preg_match)$/.test(method) && evaluatePatternTest(call, operands);
  if (patternResult) return patternResult;
  if (!VALIDATOR_NAME.test(method)) return undefined;
  return /invalid|unsafe|disallow/i.test(method) ? { ifFalse: createOperandFacts() } : { ifTrue: createOperandFacts() };
}

/**
 * Returns what is assumed after a call of a `validate…` function whose result is not understood, since it may throw or
 * return an error code. XSS is excepted, because an error message often quotes the invalid value.
 */
export const getValidationCallFacts = ({ method, args: [subject] }: CallSite): BranchFact[] =>
  /^validate/i.test(method) ? createFacts(subject, getRuleMask(...VALIDATED_RULES)) : [];

/** Returns what holds once `call` has returned, for the Python conversions that raise an exception on other text. */
export const getConversionFacts = ({ callee, args, unit }: CallSite): BranchFact[] =>
  unit.language === 'python' && /^(int|float|uuid\.UUID|ipaddress\.\w+)$/.test(callee.path ?? '')
    ? createFacts(args[0], ALL_RULES_MASK)
    : [];
