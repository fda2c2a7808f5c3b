import { type CallNode, getLastIdentifier, type IrParameter } from '../syntax/ir.ts';
import { assumeFacts, intersectValidation } from './branches.ts';
import { CONSTRUCTOR_NAMES, createCallCache, type Invocation } from './call-cache.ts';
import { evaluateValidator, getValidationCallFacts } from './guards.ts';
import { parseQueryString, REQUEST, RESPONSE } from './inputs.ts';
import { evaluateLibraryCall } from './library.ts';
import { mergeValues } from './merge.ts';
import { createDefinitionFrame, type createObjectModel, getClassHierarchy } from './objects.ts';
import { getSanitizedRules } from './sanitizers.ts';
import {
  type BindTarget,
  createBindings,
  createLexicalScope,
  createListValue,
  type Evaluate,
  getCodeSite,
  type InterpreterState,
  type StackFrame,
} from './state.ts';
import {
  type AbstractValue,
  type CallSite,
  type Closure,
  getListItems,
  getOwnMember,
  markTaintsSafe,
  UNKNOWN,
  widenValue,
} from './values.ts';

const MAX_CALL_DEPTH = 16;

const NO_NAMED_ARGUMENTS: Map<string, AbstractValue> = new Map();

/** The result of a function that throws or exits on every path. */
const NO_RETURN: AbstractValue = Object.freeze({});
/** Functions that end the request in a way that the analysis cannot see. */
const EXIT_FUNCTION = /^(sys|process)\.exit$|_die$/;

export const getSymbolName = ({ outerSymbol, node }: Closure) => [outerSymbol, node.name].filter(Boolean).join('.');

/** Evaluates calls to functions in the repository and in libraries. */
export function createCallEvaluator(
  state: InterpreterState,
  evaluate: Evaluate,
  { createInstance, evaluateMember }: ReturnType<typeof createObjectModel>,
  bindTarget: BindTarget,
) {
  /** The final values of the reference parameters of the function that returned last. */
  let referenceValues: (AbstractValue | undefined)[] = [];

  /** Returns the value of a parameter for which no argument was passed. */
  function getDefaultArgument(param: IrParameter, fn: Closure): AbstractValue {
    const instance = param.type && createInstance(evaluate(param.type, createDefinitionFrame(fn)));
    const defaultValue = param.initializer ? evaluate(param.initializer, createDefinitionFrame(fn)) : UNKNOWN;
    // A framework may pass any argument to an entry point, so there a default is only a guess.
    if (defaultValue.exact !== undefined && state.context.requestStartTick && state.context.stack.length)
      return defaultValue;
    if (widenValue(defaultValue) !== UNKNOWN) return widenValue(defaultValue);
    return instance?.instanceOf || instance?.path?.includes('.') ? instance : { path: param.name };
  }

  function evaluateFunction({ fn, self, args: callArguments, named }: Invocation): AbstractValue {
    const { context } = state;
    state.calledFunctions.add(fn.node);
    if (callArguments[0] === REQUEST || named.get('request') === REQUEST) state.calledHandlers.add(fn.node);
    const { node, unit } = fn;
    const frame: StackFrame = {
      unit,
      scope: createLexicalScope(state, fn.scope),
      symbol: getSymbolName(fn),
      self,
      hasExited: false,
    };
    const args = node.takesSelf && self ? [self, ...callArguments] : callArguments;
    for (const [index, param] of node.params.entries()) {
      const rest =
        param.rest &&
        (param.rest === 'list' ? createListValue(state, args.slice(index)) : { members: createBindings(state, named) });
      bindTarget(
        param.target,
        rest ?? args[index] ?? named.get(param.name) ?? getDefaultArgument(param, fn),
        frame,
        true,
      );
    }
    // TypeScript's parameter properties, as in `constructor(private db: Db)`, assign the arguments to members.
    if (node.name === 'constructor' && self?.members) {
      for (const [index, { name, type }] of node.params.entries())
        if (type && args[index]) self.members.map.set(name, args[index]);
    }
    const previouslyValidated = context.validatedInputs;
    context.stack.push(node);
    try {
      evaluate(node.body, frame);
    } finally {
      context.stack.pop();
    }
    referenceValues = node.params.map(({ name, isReference }) =>
      isReference ? frame.scope.map.get(`$${name}`) : undefined,
    );
    // An input stays validated after the call only if every returning path validated it.
    const validatedAtExits = [frame.validatedInputs, frame.hasExited ? undefined : context.validatedInputs].filter(
      (validated) => validated !== undefined,
    );
    context.validatedInputs = validatedAtExits.length
      ? validatedAtExits.reduce(intersectValidation)
      : previouslyValidated;
    // A method that only throws may be overridden.
    if (!validatedAtExits.length && !self && context.requestStartTick) return NO_RETURN;
    return frame.hasExited || !frame.result ? (frame.result ?? UNKNOWN) : mergeValues(frame.result, { exact: null });
  }

  const evaluateInvocation = createCallCache(state, evaluateFunction);

  function invokeFunction(value: AbstractValue, args: AbstractValue[], named = NO_NAMED_ARGUMENTS): AbstractValue {
    const { fn } = value;
    if (!fn) return UNKNOWN;
    referenceValues = [];
    const { context } = state;
    const self = value.self ?? fn.self;
    context.trace.files.add(fn.unit.path);
    if (context.stack.includes(fn.node) || context.stack.length >= MAX_CALL_DEPTH) return UNKNOWN;
    const result = evaluateInvocation({ fn, self, args, named });
    const wraps = result.fn && args.find((arg) => arg.fn);
    return wraps && wraps !== result ? { ...result, wraps } : result;
  }

  function constructInstance(type: AbstractValue, call: CallSite, frame: StackFrame): AbstractValue {
    const object = createInstance(type);
    const name = CONSTRUCTOR_NAMES.find((candidate) =>
      getClassHierarchy(type).some((base) => getOwnMember(base, candidate)),
    );
    if (name) invokeFunction(evaluateMember(object, name, call.node, frame), call.args, call.named);
    else for (const [key, value] of call.named) object.members?.map.set(key, value);
    return object;
  }

  const hasNewFacts = ({ ifTrue = [], ifFalse = [] }: AbstractValue) =>
    [...ifTrue, ...ifFalse].some(
      ({ input, safeRuleMask }) => safeRuleMask & ~(state.context.validatedInputs.get(input) ?? 0),
    );

  /**
   * Treats a function in the repository as a sanitizer or validator if its name says so, unless it returns its argument
   * unchanged.
   */
  function applyNamingHeuristics(call: CallSite, result: AbstractValue): AbstractValue {
    if (!hasNewFacts(result) && result.exact === undefined) assumeFacts(state, getValidationCallFacts(call));
    if (!result.taints)
      return result.members || result.fn || result.exact !== undefined || hasNewFacts(result)
        ? result
        : (evaluateValidator(state, call) ?? result);
    const safeRuleMask = call.args.includes(result) ? 0 : getSanitizedRules(call.method);
    return safeRuleMask ? { ...result, taints: markTaintsSafe(result.taints, safeRuleMask) } : result;
  }

  /** PHP passes some arguments by reference, so the variables may have other values after the call. */
  function updateReferenceArguments(node: CallNode, { callee, args }: CallSite, frame: StackFrame): void {
    for (const [index, argument] of node.args.entries()) {
      const value = (callee.fn && referenceValues[index]) || args[index];
      if (argument.kind !== 'name' || !value || !(callee.fn ? callee.fn.node.params[index]?.isReference : index > 0))
        continue;
      const parsedQuery =
        callee.path === 'parse_str' &&
        (parseQueryString(state, args[0], getCodeSite(frame, node)) ?? { taints: args[0]?.taints });
      if (parsedQuery || value !== args[index] || value.exact !== undefined)
        bindTarget(argument, parsedQuery || widenValue(value), frame, true);
    }
  }

  function evaluateCall(node: CallNode, frame: StackFrame): AbstractValue {
    const method = getLastIdentifier(node.callee);
    const receiver = node.callee.kind === 'member' && method ? evaluate(node.callee.object, frame) : undefined;
    // A method of a tainted value is not itself an input.
    const target = !receiver
      ? evaluate(node.callee, frame)
      : receiver.taints && !receiver.instanceOf && !getOwnMember(receiver, method)
        ? { path: `.${method}` }
        : evaluateMember(receiver, method, node.callee, frame);
    const callee =
      target.fn || target.class || !receiver
        ? target
        : { path: target.path ?? `${receiver.path ?? ''}.${method}`, self: receiver };
    const args = node.args.flatMap((arg) =>
      arg.kind === 'operation' && arg.operator === 'spread' ? getListItems(evaluate(arg, frame)) : evaluate(arg, frame),
    );
    const named = node.named ? new Map<string, AbstractValue>() : NO_NAMED_ARGUMENTS;
    for (const [key, argumentNode] of node.named ?? []) {
      const value = evaluate(argumentNode, frame);
      for (const [name, argument] of key === null ? (value.members?.map ?? []) : [[key, value] as const])
        named.set(name, argument);
    }
    const call: CallSite = { ...getCodeSite(frame, node), callee, method, receiver, args, named };
    if (receiver?.fn && method === 'bind') return { ...receiver, self: args[0] };
    if (receiver?.fn && (method === 'call' || method === 'apply'))
      return invokeFunction(receiver, args.slice(1).flatMap(getListItems));
    if (callee.class) return constructInstance(callee, call, frame);
    if (receiver === RESPONSE) state.context.trace.sendsResponse = true;
    const result = callee.fn ? invokeFunction(callee, args, named) : evaluateLibraryCall(state, call, invokeFunction);
    if (frame.unit.language === 'php') updateReferenceArguments(node, call, frame);
    if (result !== NO_RETURN && !EXIT_FUNCTION.test(callee.path ?? method))
      return callee.fn ? applyNamingHeuristics(call, result) : result;
    frame.hasExited = true;
    return UNKNOWN;
  }

  return { invokeFunction, evaluateCall };
}
