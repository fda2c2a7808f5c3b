import { parseHttpMethod } from '../../../contracts/http-methods.ts';
import { EMPTY_NODE, type IrNode } from '../syntax/ir.ts';
import { evaluateBranches } from './branches.ts';
import { foldArithmetic } from './constants.ts';
import { evaluateContainment, evaluateEquality, evaluateOrdering, negateCondition } from './guards.ts';
import { intersectFacts, mergeValues } from './merge.ts';
import type { Evaluate, InterpreterState, StackFrame } from './state.ts';
import { type AbstractValue, getListItems, getTruthiness, UNKNOWN, widenValue } from './values.ts';

type OperationNode = Extract<IrNode, { kind: 'operation' }>;

export function createOperationEvaluator(state: InterpreterState, evaluate: Evaluate) {
  /** Records the method in `request.method == 'POST'`, which shows what an any-method handler expects. */
  function recordHttpMethod(operands: AbstractValue[]): void {
    if (!operands.some(({ path }) => /^request\.method$|REQUEST_METHOD$/i.test(path ?? ''))) return;
    for (const item of operands.flatMap(getListItems)) {
      const method = parseHttpMethod(item.text ?? item.path?.replace(/.*\.Method/, ''));
      if (method) state.context.trace.methods.add(method);
    }
  }

  /** Evaluates `a && b` or `a || b`. The second operand runs only on the path on which the first does not decide. */
  function evaluateShortCircuit({ operator, operands }: OperationNode, frame: StackFrame): AbstractValue {
    const [first = EMPTY_NODE, second = EMPTY_NODE] = operands;
    const a = evaluate(first, frame);
    const isAnd = operator === 'and';
    let b: AbstractValue | undefined;
    const evaluateSecond = () => {
      const value = evaluate(second, frame);
      // In `check() or die()`, evaluation continues only if the first operand decides.
      if (!frame.hasExited) b = value;
      return value;
    };
    const joined = evaluateBranches(state, frame, isAnd ? a : negateCondition(a), evaluateSecond, () =>
      isAnd ? UNKNOWN : a,
    );
    if (!b) return a;
    if (getTruthiness(a) === isAnd) return b;
    // With `setting || '/api'`, the default is the best guess.
    const value = getTruthiness(b) === !isAnd && typeof b.exact === 'boolean' ? b : widenValue(joined);
    if (!a.ifTrue && !a.ifFalse && !b.ifTrue && !b.ifFalse) return value;
    return isAnd
      ? { ...value, ifTrue: [...(a.ifTrue ?? []), ...(b.ifTrue ?? [])], ifFalse: intersectFacts(a.ifFalse, b.ifFalse) }
      : { ...value, ifTrue: intersectFacts(a.ifTrue, b.ifTrue), ifFalse: [...(a.ifFalse ?? []), ...(b.ifFalse ?? [])] };
  }

  return (node: OperationNode, frame: StackFrame): AbstractValue => {
    const { operator, operands, symbol } = node;
    if (operator === 'and' || (operator === 'or' && symbol !== '??' && symbol !== '|'))
      return evaluateShortCircuit(node, frame);
    const values = operands.map((operand) => evaluate(operand, frame));
    const [a = UNKNOWN, b = UNKNOWN] = values;
    switch (operator) {
      case 'or':
        // `a ?? throw …` ends only the path on which `a` is null.
        frame.hasExited = false;
        return mergeValues(a, b);
      case 'spread':
        return a;
      case 'not':
        return negateCondition(a);
      case 'other':
        return foldArithmetic(symbol, a, b) ?? evaluateOrdering(symbol, a, b);
      default:
        recordHttpMethod(values);
        return operator === 'in' ? evaluateContainment(state, a, b) : evaluateEquality(state, a, b);
    }
  };
}
