import type { InputCondition } from '../../../contracts/source.ts';
import type { InputPosition } from '../../../contracts/surface.ts';
import type { SourceUnit } from '../program/program.ts';
import type { ClassNode, FunctionNode, IrNode, SourceSpan } from '../syntax/ir.ts';

/** A position in the analysed code. */
export interface CodeSite<Node extends SourceSpan = IrNode> {
  unit: SourceUnit;
  node: Node;
  /** The name of the enclosing function; empty at the top level of a file. */
  symbol: string;
}

/** A concatenation that a tainted value took part in, as `operand`. `text` is the result. */
export interface Concatenation extends CodeSite {
  operand: IrNode;
  text: string;
}

/** Marks a value as derived from a request input. */
export interface Taint {
  position: InputPosition;
  /** Null for all inputs at that position, or one whose name is not known. */
  name: string | null;
  /** What an input without a name is: the parameter names, each parameter's value, or unparsed text. */
  part?: 'names' | 'values' | 'raw';
  /** The offset of the call that cut this substring from the input. Validating it does not validate the input. */
  fragment?: number;
  /** Bit mask of the rules for which the input has been sanitized or validated. */
  safeRuleMask: number;
  readSite: CodeSite;
  /** The branch conditions under which the input was read. */
  when: InputCondition[];
  concatenations: Concatenation[];
  /** The first characters of the text that has been concatenated in front of the input. */
  textPrefix?: string;
  /** The quote character of the string literal that the input has been concatenated into. */
  quote?: string;
  /** The encodings that have been applied, outermost last, each with the `safeRuleMask` from before it. */
  encodings?: { codec: string; safeRuleMask: number }[];
}

/** What a branch condition implies about an input: the rules for which it is safe, and possibly its value. */
export interface BranchFact {
  input: string;
  safeRuleMask: number;
  condition?: InputCondition;
}

/**
 * Variables or members. `createdAtTick` tells a branch whether they existed before it, so that writes must be rolled
 * back.
 */
export interface Bindings {
  map: Map<string, AbstractValue>;
  createdAtTick: number;
  /** True if members may have been changed, or list items moved, in ways that `map` does not show. */
  isApproximate?: boolean;
}

export interface LexicalScope extends Bindings {
  parent?: LexicalScope;
}

export interface Closure<Node = FunctionNode> {
  node: Node;
  unit: SourceUnit;
  scope: LexicalScope;
  /** The symbol of the enclosing function. */
  outerSymbol: string;
  /** The value of `this` at the definition. */
  self?: AbstractValue;
}

export interface CallSite extends CodeSite {
  callee: AbstractValue;
  /** The callee's last identifier. */
  method: string;
  receiver?: AbstractValue;
  args: AbstractValue[];
  named: Map<string, AbstractValue>;
}

export type Primitive = string | number | boolean | null;

/** What the interpreter knows about a runtime value. Most fields are unset on any one value. */
export interface AbstractValue {
  /** The access path of a value from outside the repository: `express.Router()`, `request.query`. */
  path?: string;
  /** The library call that returned the value. */
  producedBy?: CallSite;
  /** The string value, with `UNKNOWN_TEXT` for each unknown part. */
  text?: string;
  /** The value on every path that leads here. `text`, in contrast, may be a best guess. */
  exact?: Primitive;
  /** The possible string values, when branches assign different ones. */
  alternatives?: { text: string; when: InputCondition[] }[];
  /** The concatenation that produced exactly this text. */
  concatSite?: CodeSite;
  taints?: Taint[];
  /** True for an unmodified input from the framework, whose members are inputs too. */
  isRawInput?: boolean;
  members?: Bindings;
  isList?: boolean;
  fn?: Closure;
  /** The object that it is a member of. */
  self?: AbstractValue;
  /** The function that this wrapper wraps, or a generic type's type argument. */
  wraps?: AbstractValue;
  class?: Closure<ClassNode> & { bases: AbstractValue[] };
  instanceOf?: AbstractValue;
  /** The file or directory of a module. */
  module?: string;
  ifTrue?: BranchFact[];
  ifFalse?: BranchFact[];
  /** For the result of `indexOf` or `strcmp`, what its being 0 implies. */
  ifZero?: BranchFact[];
}

export const UNKNOWN: AbstractValue = Object.freeze({});
export const UNKNOWN_TEXT = '\0';
export const MAX_ALTERNATIVES = 16;
const MAX_TAINTS = 24;

export const getInputKey = ({ position, name, part }: Taint) => `${position}:${name ?? part}`;

/** The key under which `taint` is validated. */
export const getFragmentKey = (taint: Taint) =>
  taint.fragment === undefined ? getInputKey(taint) : `${getInputKey(taint)}#${taint.fragment}`;

export const createExactValue = (exact: Primitive): AbstractValue =>
  typeof exact === 'string' ? { text: exact, exact } : { exact };

/** Returns `value` without its `exact` field, for a value that other code may change. */
export function widenValue(value: AbstractValue): AbstractValue {
  if (value.exact === undefined) return value;
  return value.text === undefined && !value.ifTrue && !value.ifFalse ? UNKNOWN : { ...value, exact: undefined };
}

/** Undefined if the value is not exact, and for '0', which only PHP takes as false. */
export const getTruthiness = ({ exact }: AbstractValue) => (exact === undefined || exact === '0' ? undefined : !!exact);

/** Whether `value` is a list or a record, and not an instance, a module or a library's object. */
export const isPlainContainer = (value: AbstractValue): value is AbstractValue & { members: Bindings } =>
  !!value.members && !value.path && !value.instanceOf && !value.class && value.module === undefined;

/** The value's text, if all of it is known. */
export const getConstant = (value?: AbstractValue) =>
  value?.text === undefined || value.text.includes(UNKNOWN_TEXT) ? undefined : value.text;

export const getOwnMember = (value: AbstractValue | undefined, key: string) => value?.members?.map.get(key);

/** A list's items, or the one value as a list. */
export const getListItems = (value?: AbstractValue): AbstractValue[] =>
  value?.isList && value.members ? [...value.members.map.values()] : value ? [value] : [];

export const getConstants = (value?: AbstractValue) => getListItems(value).flatMap((item) => getConstant(item) ?? []);

/** Returns the argument at `index`, or else the named argument with one of `names`. */
export const getArgument = ({ args, named }: CallSite, index: number, ...names: string[]) =>
  args[index] ?? names.map((name) => named.get(name)).find(Boolean);

const isSameTaint = (a: Taint, b: Taint) =>
  a.name === b.name &&
  a.safeRuleMask === b.safeRuleMask &&
  a.position === b.position &&
  a.part === b.part &&
  a.fragment === b.fragment &&
  a.readSite.unit === b.readSite.unit &&
  a.concatenations[0]?.node.start === b.concatenations[0]?.node.start;

export function deduplicateTaints(taints: Taint[]): Taint[] | undefined {
  if (taints.length < 2) return taints.length ? taints : undefined;
  const distinct: Taint[] = [];
  for (const taint of taints)
    if (distinct.length < MAX_TAINTS && !distinct.some((other) => isSameTaint(taint, other))) distinct.push(taint);
  return distinct;
}

/** Returns the taints of `value` and of its members, down to `depth` levels. */
export function collectTaints(value: AbstractValue, depth = 2): Taint[] {
  if (!value.members || value.module || value.class || depth === 0 || value.members.map.size > 200)
    return value.taints ?? [];
  return [
    ...(value.taints ?? []),
    ...[...value.members.map.values()].flatMap((member) => collectTaints(member, depth - 1)),
  ];
}

export const markTaintsSafe = (taints: Taint[] | undefined, safeRuleMask: number) =>
  taints?.map((taint) => ({ ...taint, safeRuleMask: taint.safeRuleMask | safeRuleMask }));

export const getAlternatives = (value: AbstractValue) =>
  value.alternatives ?? (getConstant(value) === undefined ? [] : [{ text: value.text as string, when: [] }]);

/** Adds the branch conditions `when` to each of the value's alternatives. */
export function addConditions(value: AbstractValue, when: InputCondition[]): AbstractValue {
  if (when.length === 0 || value.text === undefined) return value;
  return {
    ...value,
    alternatives: getAlternatives(value).map((alternative) => ({
      ...alternative,
      when: [...alternative.when, ...when],
    })),
  };
}

/**
 * Returns every concatenation of the alternatives of `parts`, or undefined if there are more than `MAX_ALTERNATIVES`.
 */
export function combineAlternatives(parts: AbstractValue[]): AbstractValue['alternatives'] {
  if (!parts.some((part) => part.alternatives?.length)) return undefined;
  let combined: NonNullable<AbstractValue['alternatives']> = [{ text: '', when: [] }];
  for (const part of parts) {
    const next = part.alternatives?.length ? part.alternatives : [{ text: part.text ?? UNKNOWN_TEXT, when: [] }];
    combined = combined.flatMap((prefix) =>
      next.map(({ text, when }) => ({ text: prefix.text + text, when: [...prefix.when, ...when] })),
    );
    if (combined.length > MAX_ALTERNATIVES) return undefined;
  }
  return combined;
}
