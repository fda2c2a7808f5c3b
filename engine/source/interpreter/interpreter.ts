import { createModuleResolver } from '../program/modules.ts';
import type { SourceProgram } from '../program/program.ts';
import { EMPTY_NODE, type FunctionNode, getLastIdentifier, type IrNode } from '../syntax/ir.ts';
import {
  applyValidation,
  evaluateBranches,
  evaluateJump,
  evaluateJumpTarget,
  intersectValidation,
} from './branches.ts';
import { createCallEvaluator } from './calls.ts';
import { concatenateLists, getContainerKey, lookUpItem } from './collections.ts';
import { foldConcatenation, foldStringOperation } from './constants.ts';
import { hasRequestParameter } from './library.ts';
import { createModuleLoader } from './loader.ts';
import { createLoopEvaluator } from './loops.ts';
import { mergeValues } from './merge.ts';
import { createObjectModel } from './objects.ts';
import { createOperationEvaluator } from './operations.ts';
import {
  createApproximateList,
  createBindings,
  createExecutionContext,
  createListValue,
  getCodeSite,
  hasExactMembers,
  type InterpreterState,
  type StackFrame,
  StepLimitError,
} from './state.ts';
import { concatenateValues } from './strings.ts';
import {
  type AbstractValue,
  addConditions,
  createExactValue,
  getConstant,
  getListItems,
  isPlainContainer,
  UNKNOWN,
} from './values.ts';
import { createVariableModel } from './variables.ts';

type NodeOfKind<Kind> = Extract<IrNode, { kind: Kind }>;

export type Interpreter = ReturnType<typeof createInterpreter>;

export function createInterpreter(program: SourceProgram, resolver = createModuleResolver(program)) {
  const state: InterpreterState = {
    ...{
      program,
      resolver,
      observers: [],
      topLevelFunctions: [],
      eventCount: 0,
      foldCount: 0,
      clock: 0,
      context: createExecutionContext(0, 0, 0),
    },
    ...{
      modules: new Map(),
      calledFunctions: new Set(),
      handlers: new Map(),
      calledHandlers: new Set(),
      resultCache: new Map(),
      incompleteFiles: new Set(),
      includes: new Map(),
    },
  };
  const loader = createModuleLoader(state, evaluate);
  const objects = createObjectModel(state, evaluate, loader.loadSubmodule);
  const { resolveName, bindTarget } = createVariableModel(state, evaluate, objects, loader.autoloadClass);
  const evaluateLoop = createLoopEvaluator(state, evaluate, bindTarget);
  const evaluateOperation = createOperationEvaluator(state, evaluate);
  const calls = createCallEvaluator(state, evaluate, objects, bindTarget);

  function applyDecorators(
    target: AbstractValue,
    node: NodeOfKind<'function' | 'class'>,
    frame: StackFrame,
  ): AbstractValue {
    const hasDecorators =
      node.decorators?.length || (node.kind === 'class' && node.methods.some((method) => method.decorators?.length));
    if (!hasDecorators) return target;
    const decoratorFrame = target.class ? { ...frame, scope: target.class.scope } : frame;
    const decorators = node.decorators?.map((decorator) => evaluate(decorator, decoratorFrame)) ?? [];
    state.eventCount++;
    for (const observer of state.observers) observer.onDecorated?.(target, decorators, getCodeSite(frame, node));
    return target;
  }

  function createClosure(node: FunctionNode, frame: StackFrame): AbstractValue {
    const fn = { node, unit: frame.unit, scope: frame.scope, outerSymbol: frame.symbol, self: frame.self };
    if (!frame.scope.parent && !state.context.requestStartTick) state.topLevelFunctions.push(fn);
    if (
      hasRequestParameter({ fn }) &&
      frame.unit.language !== 'go' &&
      !(frame.unit.language === 'php' && state.handlers.has(node))
    )
      state.handlers.set(node, fn);
    return applyDecorators({ fn }, node, frame);
  }

  function evaluateRecord({ entries, type }: NodeOfKind<'record'>, frame: StackFrame): AbstractValue {
    const members = createBindings(state);
    const spread: AbstractValue[] = [];
    for (const [key, valueNode] of entries) {
      const value = evaluate(valueNode, frame);
      if (key !== null) members.map.set(key, value);
      else if (value.members) for (const [name, member] of value.members.map) members.map.set(name, member);
      else if (value.taints) spread.push(value);
      if (key === null && !value.members) members.isApproximate = true;
    }
    const instance = type && objects.createInstance(evaluate(type, frame));
    return { ...spread[0], ...instance, members };
  }

  function evaluateMemberAccess(node: NodeOfKind<'member'>, frame: StackFrame): AbstractValue {
    const object = evaluate(node.object, frame);
    if (typeof node.key === 'string') return objects.evaluateMember(object, node.key, node, frame);
    const keyValue = evaluate(node.key, frame);
    // Python's `Annotated[str, Query()]` and `Optional[Order]`.
    if (/^typing(_extensions)?\./.test(object.path ?? ''))
      return object.path?.endsWith('.Optional') ? keyValue : { path: object.path, wraps: keyValue };
    const key = object.members ? getContainerKey(keyValue) : getConstant(keyValue);
    // A key that is an input on some paths has no single value.
    if (key !== undefined && !keyValue.taints) return objects.evaluateMember(object, key, node, frame);
    return foldStringOperation('at', object.exact, keyValue.exact) ?? lookUpItem(state, object, keyValue);
  }

  /** PHP's `$a = $b` copies an array, and `$a = &$b` does not. */
  function copyPhpArray(
    value: AbstractValue,
    { target, value: source }: NodeOfKind<'assign'>,
    { unit }: StackFrame,
  ): AbstractValue {
    if (unit.language !== 'php' || source.kind !== 'name' || !isPlainContainer(value)) return value;
    if (value.members === state.context.globals || unit.text.slice(target.end, source.start).includes('&'))
      return value;
    return {
      ...value,
      members: { ...createBindings(state, value.members.map), isApproximate: !hasExactMembers(state, value.members) },
    };
  }

  function evaluateList({ items }: NodeOfKind<'list'>, frame: StackFrame): AbstractValue {
    const isSpread = (item: IrNode) => item.kind === 'operation' && item.operator === 'spread';
    const values = items.flatMap((item) =>
      isSpread(item) ? getListItems(evaluate(item, frame)) : evaluate(item, frame),
    );
    const hasUnknownLength = items.some((item) => isSpread(item) || item.kind === 'loop');
    return (hasUnknownLength ? createApproximateList : createListValue)(state, values);
  }

  function evaluateConcatenation(node: NodeOfKind<'concat'>, frame: StackFrame): AbstractValue {
    const values = node.parts.map((part) => evaluate(part, frame));
    if (frame.unit.language === 'python' && values.some((value) => value.isList))
      return concatenateLists(state, values);
    const exact = foldConcatenation(values, node.isAddition)?.exact;
    if (typeof exact === 'number') return { exact };
    return { ...concatenateValues(getCodeSite(frame, node), values, node.parts), exact };
  }

  function evaluate(node: IrNode, frame: StackFrame): AbstractValue {
    if (node === EMPTY_NODE) return UNKNOWN;
    if (--state.context.remainingSteps < 0) throw new StepLimitError();
    switch (node.kind) {
      case 'text':
        // The lowering does not decode every escape sequence.
        return node.value.includes('\\') ? { text: node.value } : createExactValue(node.value);
      case 'literal':
        return { exact: node.value };
      case 'name':
        return resolveName(node, frame);
      case 'member':
        return evaluateMemberAccess(node, frame);
      case 'call':
        return calls.evaluateCall(node, frame);
      case 'concat':
        return evaluateConcatenation(node, frame);
      case 'list':
        return evaluateList(node, frame);
      case 'record':
        return evaluateRecord(node, frame);
      case 'operation':
        return evaluateOperation(node, frame);
      case 'assign': {
        const value = evaluate(node.value, frame);
        if (node.target.kind === 'member' && value.taints)
          for (const observer of state.observers)
            observer.onTaintedAssignment?.(getLastIdentifier(node.target), value, getCodeSite(frame, node));
        bindTarget(node.target, copyPhpArray(value, node, frame), frame, node.isDeclaration);
        return value;
      }
      case 'function':
        return createClosure(node, frame);
      case 'class':
        return applyDecorators(objects.defineClass(node, frame), node, frame);
      case 'instance':
        return objects.createInstance(evaluate(node.type, frame));
      case 'import':
        return loader.evaluateImport(evaluate(node.from, frame), frame);
      case 'include':
        return loader.evaluateInclude(evaluate(node.from, frame), node, frame);
      case 'if':
        return evaluateBranches(
          state,
          frame,
          evaluate(node.test, frame),
          () => evaluate(node.consequent, frame),
          () => evaluate(node.alternate, frame),
        );
      case 'loop':
        return evaluateLoop(node, frame);
      case 'breakable':
        return evaluateJumpTarget(state, frame, { isLoop: false }, () => evaluate(node.body, frame));
      case 'jump':
        evaluateJump(state, frame, node.keyword);
        return UNKNOWN;
      case 'block':
        for (const statement of node.body) if (!frame.hasExited) evaluate(statement, frame);
        return UNKNOWN;
      case 'exit':
        if (node.value) {
          const { context } = state;
          frame.result = mergeValues(
            frame.result,
            addConditions(applyValidation(state, evaluate(node.value, frame)), context.when),
          );
          frame.validatedInputs = intersectValidation(
            frame.validatedInputs ?? context.validatedInputs,
            context.validatedInputs,
          );
        }
        frame.hasExited = true;
        return UNKNOWN;
    }
  }

  return { state, evaluate, ...loader, ...objects, invokeFunction: calls.invokeFunction };
}
