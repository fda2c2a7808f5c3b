import type { InputCondition } from '../../../contracts/source.ts';
import type { ModuleResolver } from '../program/modules.ts';
import type { SourceProgram, SourceUnit } from '../program/program.ts';
import type { FunctionNode, IrNode } from '../syntax/ir.ts';
import type { AbstractValue, Bindings, CallSite, Closure, CodeSite, LexicalScope, Taint } from './values.ts';

/** Hooks that the interpreter calls during evaluation. */
export interface InterpreterObserver {
  /** Called for a function outside the repository. A returned value is used as the call's result. */
  onLibraryCall?(call: CallSite): AbstractValue | undefined;
  /** Called when a tainted value is assigned to a member. */
  onTaintedAssignment?(key: string, value: AbstractValue, site: CodeSite): void;
  onDecorated?(target: AbstractValue, decorators: AbstractValue[], site: CodeSite): void;
}

/** What was recorded while evaluating one entry point, such as a handler. */
export interface ExecutionTrace {
  inputReads: { taint: Taint; when: InputCondition[] }[];
  flows: { rule: string; taint: Taint; sink: CallSite; value: AbstractValue; when: InputCondition[] }[];
  /** The constants with which the code compares each named input, by input key. */
  comparedValues: Map<string, Set<string>>;
  /** The files whose code was evaluated. */
  files: Set<string>;
  /** The HTTP methods with which the code compares the request's method. */
  methods: Set<string>;
  /** True if the code wrote an HTTP response. */
  sendsResponse: boolean;
}

const createTrace = (): ExecutionTrace => ({
  inputReads: [],
  flows: [],
  comparedValues: new Map(),
  files: new Set(),
  methods: new Set(),
  sendsResponse: false,
});

/** The effects of one control-flow path. */
export interface PathResult {
  value: AbstractValue;
  writes: Map<Bindings, Map<string, AbstractValue>>;
  validatedInputs: Map<string, number>;
  hasExited: boolean;
}

/** A loop iteration or a switch, with the paths that have jumped to its end. */
export interface JumpTarget {
  isLoop: boolean;
  undoLogStart: number;
  paths: PathResult[];
  outer?: JumpTarget;
}

/** The evaluation of one function, or of one file's top level. */
export interface StackFrame {
  unit: SourceUnit;
  scope: LexicalScope;
  symbol: string;
  self?: AbstractValue;
  result?: AbstractValue;
  /** The inputs that were validated on every path that returned. */
  validatedInputs?: Map<string, number>;
  /** True once the current path has returned, thrown or jumped. */
  hasExited: boolean;
  jumpTarget?: JumpTarget;
}

/**
 * State of the abstract interpreter, which never executes code: values are approximations, both sides of a branch
 * are evaluated unless its condition is constant, and nothing outside the repository is called.
 */
export interface InterpreterState {
  program: SourceProgram;
  resolver: ModuleResolver;
  observers: InterpreterObserver[];
  modules: Map<string, AbstractValue>;
  /** The top-level functions and methods of every file. `calledFunctions` has those that were called. */
  topLevelFunctions: Closure[];
  calledFunctions: Set<FunctionNode>;
  /** The functions with a request parameter. `calledHandlers` has those that were called with a request. */
  handlers: Map<FunctionNode, Closure>;
  calledHandlers: Set<FunctionNode>;
  /** Cached results of calls that had no relevant arguments and did not change `eventCount`. The inner key is empty, or the exact arguments if the call changed `foldCount`. */
  resultCache: Map<FunctionNode, Map<string, AbstractValue>>;
  /** Incremented whenever a constant condition selects a branch. */
  foldCount: number;
  /** Incremented whenever an observer or a rule records something, which makes the current call uncacheable. */
  eventCount: number;
  /** Files whose evaluation stopped at the step limit or overflowed the stack. */
  incompleteFiles: Set<string>;
  /** Maps each PHP file to the files that it includes, which is only known after evaluation. */
  includes: Map<string, Set<string>>;
  context: ExecutionContext;
  clock: number;
}

/** The state of evaluating one entry point or loading one module. */
export interface ExecutionContext {
  trace: ExecutionTrace;
  remainingSteps: number;
  /** The number of calls of repository functions so far. */
  callCount: number;
  /** The results of this request's calls, by function and then by the constants and taints of the arguments. */
  callResults: Map<FunctionNode, Map<string, AbstractValue>>;
  stack: (FunctionNode | SourceUnit)[];
  /** For each input key, the bit mask of rules for which the current path has validated it. */
  validatedInputs: Map<string, number>;
  when: InputCondition[];
  /**
   * Writes to bindings created before `branchStartTick`, with the previous values, so that a branch can be rolled back.
   */
  undoLog: [Bindings, string, AbstractValue | undefined][];
  branchStartTick: number;
  /** PHP's globals, which last for one request. */
  globals: LexicalScope;
  /** Values that the code has put into objects outside the repository, by access path. */
  externalStore: Bindings;
  /**
   * The tick at which the request began. Outside a request, no condition is folded, so that routes which depend on a
   * setting are found.
   */
  requestStartTick?: number;
  /** The number of enclosing module loads. */
  depth: number;
}

export class StepLimitError extends Error {}

export const createBindings = (state: InterpreterState, entries?: Iterable<[string, AbstractValue]>): Bindings => ({
  map: new Map(entries),
  createdAtTick: state.clock,
});

export const createLexicalScope = (state: InterpreterState, parent?: LexicalScope): LexicalScope => ({
  map: new Map(),
  createdAtTick: state.clock,
  parent,
});

export const createListValue = (state: InterpreterState, items: AbstractValue[]): AbstractValue => ({
  isList: true,
  members: createBindings(
    state,
    items.map((item, index) => [String(index), item]),
  ),
});

/** Creates a list whose length and order are not known. */
export const createApproximateList = (state: InterpreterState, items: AbstractValue[]): AbstractValue => {
  const list = createListValue(state, items);
  if (list.members) list.members.isApproximate = true;
  return list;
};

export function createExecutionContext(clock: number, depth: number, remainingSteps: number): ExecutionContext {
  const globals = { map: new Map(), createdAtTick: clock, isApproximate: true };
  return {
    trace: createTrace(),
    remainingSteps,
    callCount: 0,
    callResults: new Map(),
    stack: [],
    validatedInputs: new Map(),
    when: [],
    undoLog: [],
    branchStartTick: 0,
    globals,
    externalStore: { map: new Map(), createdAtTick: clock },
    depth,
  };
}

/** Members are exact only in a container that the current request made, which no other code changes. */
export const hasExactMembers = ({ context }: InterpreterState, { isApproximate, createdAtTick }: Bindings) =>
  !isApproximate && createdAtTick >= (context.requestStartTick ?? 0);

export function writeBinding(
  { context }: InterpreterState,
  bindings: Bindings,
  key: string,
  value: AbstractValue,
): void {
  if (bindings.createdAtTick < context.branchStartTick) context.undoLog.push([bindings, key, bindings.map.get(key)]);
  bindings.map.set(key, value);
}

export const getCodeSite = <Node extends IrNode>({ unit, symbol }: StackFrame, node: Node): CodeSite<Node> => ({
  unit,
  symbol,
  node,
});

/** Assigns `value` to a variable, a member or a destructuring pattern. */
export type BindTarget = (target: IrNode, value: AbstractValue, frame: StackFrame, isDeclaration: boolean) => void;

/** Evaluates an IR node. It is passed as an argument because the interpreter's modules are mutually recursive. */
export type Evaluate = (node: IrNode, frame: StackFrame) => AbstractValue;
