// Path-sensitive evaluation: each side of a branch is evaluated and rolled back, and the surviving paths are joined.
import type { InputCondition } from '../../../contracts/source.ts';
import { mergeValues } from './merge.ts';
import { type InterpreterState, type JumpTarget, type PathResult, type StackFrame, writeBinding } from './state.ts';
import {
  type AbstractValue,
  addConditions,
  type BranchFact,
  getFragmentKey,
  getInputKey,
  getTruthiness,
  type Taint,
  UNKNOWN,
} from './values.ts';

/**
 * Copies `validatedInputs` into the value, so that the validation persists after the current path ends: into its
 * taints, or, for a boolean, into what its value implies.
 */
export function applyValidation(
  { context }: InterpreterState,
  value: AbstractValue,
  validatedInputs = context.validatedInputs,
): AbstractValue {
  if (validatedInputs.size === 0) return value;
  if (typeof value.exact === 'boolean') {
    const facts = [...validatedInputs].map(([input, safeRuleMask]) => ({ input, safeRuleMask }));
    return value.exact ? { exact: true, ifTrue: facts } : { exact: false, ifFalse: facts };
  }
  const getMask = (taint: Taint) =>
    ((validatedInputs.get(getInputKey(taint)) ?? 0) |
      (taint.fragment === undefined ? 0 : (validatedInputs.get(getFragmentKey(taint)) ?? 0))) &
    ~taint.safeRuleMask;
  if (!value.taints?.some(getMask)) return value;
  return {
    ...value,
    taints: value.taints.map((taint) => ({ ...taint, safeRuleMask: taint.safeRuleMask | getMask(taint) })),
  };
}

export function intersectValidation(a: Map<string, number>, b: Map<string, number>): Map<string, number> {
  if (a === b) return a;
  const intersection = new Map<string, number>();
  for (const [input, mask] of a) if (mask & (b.get(input) ?? 0)) intersection.set(input, mask & (b.get(input) ?? 0));
  return intersection;
}

/** Makes `facts` hold for the rest of the current path. */
export function assumeFacts({ context }: InterpreterState, facts: BranchFact[] = []): void {
  if (facts.length) context.validatedInputs = new Map(context.validatedInputs);
  for (const { input, safeRuleMask } of facts)
    context.validatedInputs.set(input, safeRuleMask | (context.validatedInputs.get(input) ?? 0));
}

function collectWrites(state: InterpreterState, undoLogStart: number, conditions: InputCondition[]) {
  const writes: PathResult['writes'] = new Map();
  for (const [bindings, key] of state.context.undoLog.slice(undoLogStart)) {
    const written = addConditions(applyValidation(state, bindings.map.get(key) ?? UNKNOWN), conditions);
    writes.set(bindings, (writes.get(bindings) ?? new Map()).set(key, written));
  }
  return writes;
}

/** Evaluates one path assuming `facts`, then rolls back its writes and returns them. */
export function evaluateAndRollBack(
  state: InterpreterState,
  frame: StackFrame,
  facts: BranchFact[] | undefined,
  evaluatePath: () => AbstractValue,
): PathResult {
  const { context } = state;
  const { branchStartTick, validatedInputs, when, undoLog } = context;
  const undoLogStart = undoLog.length;
  const conditions = facts?.flatMap(({ condition }) => condition ?? []) ?? [];
  context.branchStartTick = ++state.clock;
  if (conditions.length) context.when = [...when, ...conditions];
  assumeFacts(state, facts);
  try {
    const value = addConditions(applyValidation(state, evaluatePath()), conditions);
    const { hasExited } = frame;
    const writes = hasExited ? new Map() : collectWrites(state, undoLogStart, conditions);
    return { value, writes, validatedInputs: context.validatedInputs, hasExited };
  } finally {
    for (const [bindings, key, previous] of undoLog.splice(undoLogStart).reverse())
      previous ? bindings.map.set(key, previous) : bindings.map.delete(key);
    Object.assign(context, { branchStartTick, validatedInputs, when });
    frame.hasExited = false;
  }
}

/** Merges the writes and results of those of `allPaths` that did not exit. */
function joinPaths(state: InterpreterState, frame: StackFrame, allPaths: PathResult[]): AbstractValue {
  const paths = allPaths.filter(({ hasExited }) => !hasExited);
  frame.hasExited = paths.length === 0;
  if (frame.hasExited) return UNKNOWN;
  for (const [index, path] of paths.entries()) {
    for (const [bindings, values] of path.writes) {
      for (const key of values.keys()) {
        if (paths.findIndex(({ writes }) => writes.get(bindings)?.has(key)) < index) continue;
        const versions = paths.map(
          ({ writes, validatedInputs }) =>
            writes.get(bindings)?.get(key) ?? applyValidation(state, bindings.map.get(key) ?? UNKNOWN, validatedInputs),
        );
        writeBinding(state, bindings, key, versions.reduce(mergeValues));
      }
    }
  }
  state.context.validatedInputs = paths.map(({ validatedInputs }) => validatedInputs).reduce(intersectValidation);
  return paths.map(({ value }) => value).reduce(mergeValues);
}

/** Evaluates the branch that a constant `test` selects, or else both branches. */
export function evaluateBranches(
  state: InterpreterState,
  frame: StackFrame,
  test: AbstractValue,
  evaluateConsequent: () => AbstractValue,
  evaluateAlternate: () => AbstractValue,
): AbstractValue {
  const truthiness = state.context.requestStartTick === undefined ? undefined : getTruthiness(test);
  if (truthiness !== undefined) {
    state.foldCount++;
    return truthiness ? evaluateConsequent() : evaluateAlternate();
  }
  return joinPaths(state, frame, [
    evaluateAndRollBack(state, frame, test.ifTrue, evaluateConsequent),
    evaluateAndRollBack(state, frame, test.ifFalse, evaluateAlternate),
  ]);
}

/**
 * Evaluates a switch, or one iteration of a loop, and joins the paths that reach its end or jump there. A loop
 * iteration may also not run.
 */
export function evaluateJumpTarget(
  state: InterpreterState,
  frame: StackFrame,
  { isLoop }: Pick<JumpTarget, 'isLoop'>,
  evaluateBody: () => AbstractValue,
): AbstractValue {
  const target: JumpTarget = { isLoop, undoLogStart: state.context.undoLog.length, paths: [], outer: frame.jumpTarget };
  frame.jumpTarget = target;
  const paths = [evaluateAndRollBack(state, frame, [], evaluateBody), ...target.paths];
  frame.jumpTarget = target.outer;
  if (isLoop) paths.push(evaluateAndRollBack(state, frame, [], () => UNKNOWN));
  return joinPaths(state, frame, paths);
}

/** Ends the current path, and hands its state to the enclosing loop or switch. */
export function evaluateJump(state: InterpreterState, frame: StackFrame, keyword: 'break' | 'continue'): void {
  let target = frame.jumpTarget;
  while (keyword === 'continue' && target && !target.isLoop) target = target.outer;
  if (!target) return;
  const writes = collectWrites(state, target.undoLogStart, []);
  target.paths.push({ value: UNKNOWN, writes, validatedInputs: state.context.validatedInputs, hasExited: false });
  frame.hasExited = true;
}
