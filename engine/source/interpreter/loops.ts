import { getAssignedNames, getLoopCarriedNames } from '../program/assignments.ts';
import { EMPTY_NODE, type IrNode } from '../syntax/ir.ts';
import { evaluateJumpTarget } from './branches.ts';
import { listEntries, readAnyItem } from './collections.ts';
import { mergeValues } from './merge.ts';
import { type BindTarget, type Evaluate, type InterpreterState, type StackFrame, writeBinding } from './state.ts';
import { type AbstractValue, collectTaints, getListItems, isPlainContainer, UNKNOWN, widenValue } from './values.ts';

/** Start-up code may declare a route for each item. In a request, nested loops would multiply. */
const MAX_UNROLLED_ITEMS = { startUp: 1000, request: 4 };

/** A loop's body is evaluated once for all iterations, so the variables that it assigns are not constant in it. */
function widenAssignedVariables(state: InterpreterState, frame: StackFrame, body: IrNode): void {
  for (const name of getAssignedNames(body)) {
    const value = frame.scope.map.get(name);
    if (value?.exact !== undefined) writeBinding(state, frame.scope, name, widenValue(value));
    else if (value && isPlainContainer(value)) value.members.isApproximate = true;
  }
}

export function createLoopEvaluator(state: InterpreterState, evaluate: Evaluate, bindTarget: BindTarget) {
  return (
    { target, keyTarget, iterable, body }: Extract<IrNode, { kind: 'loop' }>,
    frame: StackFrame,
  ): AbstractValue => {
    const source = evaluate(iterable, frame);
    const listItems = source.isList ? getListItems(source) : [];
    const isTooLong = !!state.context.requestStartTick && listItems.length > MAX_UNROLLED_ITEMS.request;
    const knownItems = isTooLong ? [] : listItems.slice(0, MAX_UNROLLED_ITEMS.startUp);
    const [inputNames, inputValues] = (source.isRawInput && listEntries(source)?.[0]) || [];
    // Python iterates over the keys of a mapping. A JSON body may also be a list.
    const anyItem = (frame.unit.language === 'python' ? inputNames : inputValues) ?? readAnyItem(source);
    // A route table is iterated item by item. A loop over unknown or tainted items is evaluated once.
    const items = knownItems.length && !collectTaints(source).length ? knownItems : [anyItem];
    if (items !== knownItems || source.members?.isApproximate) widenAssignedVariables(state, frame, body);
    const evaluateIteration = (item: AbstractValue) =>
      evaluateJumpTarget(state, frame, { isLoop: true }, () => {
        bindTarget(keyTarget ?? EMPTY_NODE, inputNames ?? UNKNOWN, frame, true);
        bindTarget(target, widenValue(item), frame, true);
        return evaluate(body, frame);
      });
    const untaintedNames = getLoopCarriedNames(body).filter((name) => !frame.scope.map.get(name)?.taints);
    const results = items.map(evaluateIteration);
    // A second iteration reads what the first one tainted.
    if (untaintedNames.some((name) => frame.scope.map.get(name)?.taints)) results.push(evaluateIteration(anyItem));
    return results.reduce(mergeValues);
  };
}
