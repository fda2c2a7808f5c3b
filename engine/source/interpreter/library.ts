// Models of functions outside the repository. A function that is not modelled returns an untainted value.
import { applyValidation, assumeFacts } from './branches.ts';
import { evaluateContainerCall, readAnyItem } from './collections.ts';
import { foldCall } from './constants.ts';
import { applyCodec } from './encodings.ts';
import { evaluateValidator, getConversionFacts } from './guards.ts';
import { evaluateInputGetter, resolveExternalValue } from './inputs.ts';
import { mergeValues } from './merge.ts';
import { getReplacementMask, getSanitizedRules } from './sanitizers.ts';
import { checkSinks } from './sinks.ts';
import { createApproximateList, type InterpreterState } from './state.ts';
import { evaluateStoreCall } from './stores.ts';
import { evaluateStringFunction } from './strings.ts';
import {
  type AbstractValue,
  type CallSite,
  collectTaints,
  deduplicateTaints,
  getListItems,
  markTaintsSafe,
  type Taint,
  UNKNOWN,
  widenValue,
} from './values.ts';

const createNameSet = (text: string) => new Set(text.split(' '));

/** Functions whose result has the taints of their arguments. */
const PROPAGATORS = createNameSet(
  'implode from parse loads values entries assign urljoin nl2br bytes ucfirst ucwords lcfirst strrev str_pad str_repeat strtr mb_strtolower mb_strtoupper utf8_encode utf8_decode array_merge array_values array_filter array_unique array_reverse array_slice decompress gzinflate gzuncompress',
);
/** Functions and methods whose result is a part of their argument or receiver. */
const SUBSTRING_FUNCTIONS = createNameSet(
  'explode preg_split substr mb_substr strstr strrchr strtok pathinfo parse_url URL urlparse urlsplit url_parse splitext extname',
);
const SUBSTRING_METHODS = createNameSet('split rsplit partition rpartition slice substring substr charAt at');
/** Functions that select an item of their argument. */
const ITEM_FUNCTIONS = createNameSet('next end reset current array_pop array_shift');
/** String and list methods whose result does not have the receiver's taints. */
const NON_PROPAGATING_METHODS =
  /^(indexOf|lastIndexOf|find|findIndex|count|some|every|includes|has|search|(starts|ends)[wW]ith|localeCompare|charCodeAt|hexdigest|is\w+)$/;
const ITERATION_METHODS = createNameSet('map forEach flatMap filter find some every then');

export type InvokeFunction = (fn: AbstractValue, args: AbstractValue[]) => AbstractValue;

function evaluateIteration(
  state: InterpreterState,
  { method, receiver, args: [callback, initialValue] }: CallSite,
  invokeFunction: InvokeFunction,
): AbstractValue | undefined {
  if (receiver && callback?.fn && method === 'reduce')
    return widenValue(
      invokeFunction(callback, [widenValue(initialValue ?? readAnyItem(receiver)), readAnyItem(receiver)]),
    );
  if (!receiver || !callback?.fn || !ITERATION_METHODS.has(method)) return undefined;
  const items = method !== 'then' && receiver.isList ? getListItems(receiver) : [];
  const results = (items.length ? items : [receiver]).map((item) => invokeFunction(callback, [widenValue(item)]));
  if (method === 'then') return results[0];
  if (/map/i.test(method)) return createApproximateList(state, results);
  // `ALLOWED.some((name) => name === input)` is true only if the callback's condition held for an item.
  if (method === 'some' || method === 'find') return { ifTrue: results.reduce(mergeValues).ifTrue };
  if (method === 'every') return { ifTrue: results.flatMap(({ ifTrue }) => ifTrue ?? []) };
  if (method !== 'filter') return UNKNOWN;
  const keptItems = (items.length ? items : [receiver]).map((item, index) =>
    applyValidation(
      state,
      item,
      new Map(results[index]?.ifTrue?.map(({ input, safeRuleMask }) => [input, safeRuleMask])),
    ),
  );
  return items.length ? createApproximateList(state, keptItems) : keptItems[0];
}

/** Evaluates `array_map(callback, items)` and `map(callback, items)`. PHP may give the callback by its name. */
function evaluateMapFunction(
  state: InterpreterState,
  call: CallSite,
  invokeFunction: InvokeFunction,
): AbstractValue | undefined {
  const [callback, items] = call.args;
  if (!/^(array_)?map$/.test(call.callee.path ?? '') || !callback || !items || !collectTaints(items).length)
    return undefined;
  const name = callback.text ?? callback.path ?? '';
  const callee = callback.fn ? callback : (state.context.globals.map.get(name) ?? { path: name });
  const itemCall = {
    ...call,
    callee,
    method: callee.fn?.node.name ?? name.slice(name.lastIndexOf('.') + 1),
    args: [readAnyItem(items)],
  };
  const result = callee.fn
    ? invokeFunction(callee, itemCall.args)
    : evaluateLibraryCall(state, itemCall, invokeFunction);
  return { taints: markTaintsSafe(deduplicateTaints(collectTaints(result)), getSanitizedRules(itemCall.method)) };
}

/** Evaluates a replacement in a string. Only the replacement text and the subject flow into the result. */
function evaluateReplacement(call: CallSite): AbstractValue | undefined {
  const { callee, method, receiver, args } = call;
  let operands: (AbstractValue | undefined)[];
  if (/^(str_i?replace|preg_replace(_callback)?|re\.sub)$/.test(callee.path ?? '')) operands = args;
  else if (method === 'sub') operands = [receiver, ...args];
  else if (/^replace/.test(method)) operands = [args[0], args[1], receiver];
  else return undefined;
  const [search, replacement = UNKNOWN, subject = UNKNOWN] = operands;
  const subjectTaints = markTaintsSafe(collectTaints(subject), getReplacementMask(call, search)) ?? [];
  return { taints: deduplicateTaints([...subjectTaints, ...collectTaints(replacement)]), text: subject.text };
}

/** Returns the taints that flow from a call's receiver and arguments to its result. */
function propagateTaint(state: InterpreterState, call: CallSite): AbstractValue | undefined {
  const { method, receiver, args, node } = call;
  const [first = UNKNOWN] = args;
  const taints = deduplicateTaints([...(receiver?.taints ?? []), ...args.flatMap((arg) => collectTaints(arg))]);
  if (!taints) return undefined;
  // A new fragment has a new key, so what is known about the old one is copied first.
  const cutFragments = (whole: Taint[]) => ({
    taints: applyValidation(state, { taints: whole }).taints?.map((taint) => ({
      ...taint,
      fragment: node.start,
      textPrefix: undefined,
    })),
  });
  if (/^(parse|loads|json_decode)$/.test(method) && first.isRawInput) return first;
  const codecTaints = applyCodec(call, applyValidation(state, { taints }).taints ?? []);
  if (codecTaints) return { taints: codecTaints };
  const safeRuleMask = getSanitizedRules(method);
  if (safeRuleMask) return { taints: markTaintsSafe(taints, safeRuleMask) };
  const replaced = evaluateReplacement(call);
  if (replaced) return replaced;
  if (receiver?.taints && SUBSTRING_METHODS.has(method))
    return { ...cutFragments(receiver.taints), text: method === 'slice' ? receiver.text : undefined };
  if (SUBSTRING_FUNCTIONS.has(method))
    return {
      ...cutFragments(taints),
      ...(/url/i.test(method) && { path: args[1]?.path === 'PHP_URL_HOST' ? 'URL().host' : 'URL()' }),
    };
  if (ITEM_FUNCTIONS.has(method) && !receiver) return readAnyItem(first);
  if (PROPAGATORS.has(method)) return { taints };
  if (!receiver?.taints || NON_PROPAGATING_METHODS.test(method)) return undefined;
  return /^(trim|strip|toString|dict|to_dict|model_dump)$/.test(method)
    ? receiver
    : { taints: receiver.taints, text: receiver.text };
}

/** A function whose first parameter is the request is a handler, and is evaluated as an entry point. */
export const hasRequestParameter = ({ fn }: AbstractValue) => /^_?(req|request)$/.test(fn?.node.params[0]?.name ?? '');

/** Records `parser.setFeature(feature_external_ges, …)` as if it had been an argument of the parser's constructor. */
function recordParserFeature({ method, receiver, args: [feature, isEnabled = UNKNOWN] }: CallSite): void {
  const construction = method === 'setFeature' && receiver?.producedBy;
  if (construction && /external_ges|external-general/.test(feature?.path ?? feature?.text ?? ''))
    construction.named = new Map([...construction.named, ['resolve_entities', isEnabled]]);
}

export function evaluateLibraryCall(
  state: InterpreterState,
  call: CallSite,
  invokeFunction: InvokeFunction,
): AbstractValue {
  for (const observer of state.observers) {
    const observerResult = observer.onLibraryCall?.(call);
    if (observerResult) {
      state.eventCount++;
      return observerResult;
    }
  }
  const knownValue = evaluateStoreCall(state, call) ?? evaluateInputGetter(state, call);
  if (knownValue) return knownValue;
  checkSinks(state, call);
  recordParserFeature(call);
  assumeFacts(state, getConversionFacts(call));
  if (/^(echo|header|readfile|printf)$/.test(call.method)) state.context.trace.sendsResponse = true;

  const modelledResult =
    foldCall(call) ??
    evaluateIteration(state, call, invokeFunction) ??
    evaluateMapFunction(state, call, invokeFunction) ??
    evaluateContainerCall(state, call) ??
    evaluateStringFunction(call);
  if (modelledResult) return modelledResult;
  const result = resolveExternalValue(state, `${call.callee.path ?? call.method}()`, call);
  for (const arg of call.args) if (arg.fn && !hasRequestParameter(arg)) invokeFunction(arg, []);
  if (result.taints) return result;
  const propagated = propagateTaint(state, call);
  return {
    ...result,
    producedBy: call,
    ...propagated,
    ...(propagated?.taints && getSanitizedRules(call.method) ? {} : evaluateValidator(state, call)),
  };
}
