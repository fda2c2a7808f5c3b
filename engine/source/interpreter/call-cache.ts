// Avoids evaluating a function again where its result is already known.
import type { FunctionNode } from '../syntax/ir.ts';
import { applyValidation } from './branches.ts';
import { REQUEST } from './inputs.ts';
import type { InterpreterState } from './state.ts';
import { type AbstractValue, type Closure, collectTaints, getFragmentKey, getOwnMember, UNKNOWN } from './values.ts';

export const CONSTRUCTOR_NAMES = ['constructor', '__init__', '__construct'];

/**
 * After this many calls in one request, summaries are used. A large application would otherwise use up the step limit
 * of every page in the same start-up code.
 */
const MAX_CALLS_WITHOUT_SUMMARIES = 1000;

export interface Invocation {
  fn: Closure;
  self: AbstractValue | undefined;
  args: AbstractValue[];
  named: Map<string, AbstractValue>;
}

const listOperands = ({ self = UNKNOWN, args, named }: Invocation) => [self, ...args, ...named.values()];

const isTainted = (value: AbstractValue) => collectTaints(value).length > 0;

/** Whether the callee can get inputs through `value`: a function, a request or a response. */
const leadsToInputs = (value: AbstractValue): boolean =>
  !!value.fn || /^(request|response)\b/.test(value.path ?? '') || getOwnMember(value, 'req') === REQUEST;

const getExactArgumentKey = ({ args, named }: Invocation) =>
  JSON.stringify([...args.entries(), ...named].map(([key, { exact }]) => [key, typeof exact, exact]));

function getOperandKey(state: InterpreterState, operand: AbstractValue): string {
  const { taints = [] } = applyValidation(state, { taints: collectTaints(operand) });
  return `${operand.text ?? operand.exact} ${taints.map((taint) => `${getFragmentKey(taint)} ${taint.safeRuleMask}`)}`;
}

/** Returns a function that evaluates an invocation with `evaluateFunction`, unless a cache has its result. */
export function createCallCache(state: InterpreterState, evaluateFunction: (invocation: Invocation) => AbstractValue) {
  /** The calls that returned no taint, by function and then by which arguments were tainted. */
  const summaries = new Map<FunctionNode, Map<string, { result: AbstractValue; sendsResponse: boolean }>>();

  /** Caches the result if no argument is relevant and the call recorded no event. This loses nothing. */
  function evaluateCached(invocation: Invocation, isCacheable: boolean): AbstractValue {
    const { node } = invocation.fn;
    const cachedResults = isCacheable ? state.resultCache.get(node) : undefined;
    const cachedResult = cachedResults?.get('') ?? cachedResults?.get(getExactArgumentKey(invocation));
    if (cachedResult && !cachedResults?.has('')) state.foldCount++;
    if (cachedResult) return cachedResult;

    const { eventCount, foldCount } = state;
    const result = evaluateFunction(invocation);
    const dependsOnArguments =
      result.text !== undefined || result.members || result.fn || result.taints || result.producedBy?.args.length;
    const isRouter = /Router|express\(|Blueprint/.test(result.path ?? '');
    if (isCacheable && eventCount === state.eventCount && !dependsOnArguments && !isRouter) {
      const key = foldCount === state.foldCount && result.exact === undefined ? '' : getExactArgumentKey(invocation);
      state.resultCache.getOrInsertComputed(node, () => new Map()).set(key, result);
    }
    return result;
  }

  /** Skips a function that, with taints in the same arguments, neither returned a taint nor was a sink or a guard. */
  function evaluateSummarized(invocation: Invocation): AbstractValue {
    const { context } = state;
    const { node, scope } = invocation.fn;
    const operands = listOperands(invocation);
    const taintedIndexes = operands.flatMap((operand, index) => (isTainted(operand) ? index : [])).join();
    const isSelfContained = !operands.some(leadsToInputs);
    // A method may keep a tainted argument in its object.
    const canSummarize = !!context.requestStartTick && isSelfContained && !(invocation.self && taintedIndexes);
    const summary =
      context.callCount > MAX_CALLS_WITHOUT_SUMMARIES && canSummarize && summaries.get(node)?.get(taintedIndexes);
    if (summary) {
      // The callers' results are now approximate, and must not be cached.
      state.eventCount++;
      context.trace.sendsResponse ||= summary.sendsResponse;
      return summary.result;
    }

    const isCacheable =
      isSelfContained &&
      !taintedIndexes &&
      !scope.parent &&
      !CONSTRUCTOR_NAMES.includes(node.name) &&
      !operands.some(({ producedBy }) => producedBy);
    const [flowCount, { validatedInputs }] = [context.trace.flows.length, context];
    const result = evaluateCached(invocation, isCacheable);
    const isSinkOrGuard =
      flowCount < context.trace.flows.length ||
      validatedInputs.size < context.validatedInputs.size ||
      [...(result.ifTrue ?? []), ...(result.ifFalse ?? [])].some(
        ({ input, safeRuleMask }) => safeRuleMask & ~(validatedInputs.get(input) ?? 0),
      );
    if (canSummarize && !isTainted(result) && !leadsToInputs(result) && !(taintedIndexes && isSinkOrGuard)) {
      const { sendsResponse } = context.trace;
      summaries
        .getOrInsertComputed(node, () => new Map())
        .set(taintedIndexes, { result: result.instanceOf ? result : UNKNOWN, sendsResponse });
    }
    return result;
  }

  return (invocation: Invocation): AbstractValue => {
    const { context } = state;
    const operands = listOperands(invocation);
    if (++context.callCount <= MAX_CALLS_WITHOUT_SUMMARIES || !context.requestStartTick || operands.some(leadsToInputs))
      return evaluateSummarized(invocation);
    // A call that repeats one of this request has the same result, and its flows are already recorded.
    const key = operands.map((operand) => getOperandKey(state, operand)).join('\n');
    const results = context.callResults.getOrInsertComputed(invocation.fn.node, () => new Map());
    const validatedCount = context.validatedInputs.size;
    const result = results.get(key) ?? evaluateSummarized(invocation);
    state.eventCount++;
    // A guard has to run on each path that it protects.
    if (context.validatedInputs.size <= validatedCount) results.set(key, result);
    return result;
  };
}
