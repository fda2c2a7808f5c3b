// Models of concatenation and of the library functions that build strings.
import { posix } from 'node:path';
import type { IrNode } from '../syntax/ir.ts';
import { getRuleMask, isSqlText } from './rules.ts';
import {
  type AbstractValue,
  type CallSite,
  type CodeSite,
  collectTaints,
  combineAlternatives,
  deduplicateTaints,
  getConstant,
  getListItems,
  UNKNOWN,
  UNKNOWN_TEXT,
  widenValue,
} from './values.ts';

const MAX_TEXT_LENGTH = 2000;
const MAX_CONCATENATIONS = 6;
const MAX_PREFIX_LENGTH = 24;
const SQL_ESCAPED = getRuleMask('sql-injection');

/** Returns the quote character of the string literal that is open at the end of `text`. */
const findOpenQuote = (text: string) =>
  /['"]/.exec(text.slice(0, MAX_TEXT_LENGTH).replace(/'[^']*'|"[^"]*"|(['"]).*/gs, '$1'))?.[0];

/** Concatenates `values`, and records the concatenation in each taint. `operandNodes` are the IR nodes of `values`. */
export function concatenateValues(
  site: CodeSite,
  values: AbstractValue[],
  operandNodes: (IrNode | undefined)[],
  separator = '',
): AbstractValue {
  const texts = values.map((value) => value.text ?? UNKNOWN_TEXT);
  const fullText = texts.join(separator);
  const text = fullText.length > MAX_TEXT_LENGTH ? fullText.slice(0, MAX_TEXT_LENGTH) + UNKNOWN_TEXT : fullText;
  const { unit, node, symbol } = site;
  // PHP's SQL escaping adds no quotes, so it protects only a value inside a quoted literal.
  const isUnquoted = (index: number) =>
    unit.language === 'php' && isSqlText(texts[0]) && texts.slice(0, index).join('').split(/['"]/).length % 2 === 1;
  const taints = values.flatMap((value, index) =>
    collectTaints(value, 1).map((taint) => ({
      ...taint,
      safeRuleMask: taint.safeRuleMask === SQL_ESCAPED && isUnquoted(index) ? 0 : taint.safeRuleMask,
      concatenations: [
        ...taint.concatenations,
        { unit, node, symbol, text, operand: operandNodes[index] ?? node },
      ].slice(0, MAX_CONCATENATIONS),
      quote: taint.quote ?? findOpenQuote(texts.slice(0, index).join(separator)),
      textPrefix: [...texts.slice(0, Math.min(index, MAX_PREFIX_LENGTH)), taint.textPrefix]
        .join(separator)
        .slice(0, MAX_PREFIX_LENGTH),
    })),
  );
  return {
    text,
    taints: deduplicateTaints(taints),
    concatSite: site,
    alternatives: separator ? undefined : combineAlternatives(values),
  };
}

/** Functions that are treated as returning their first argument. */
const IDENTITY_FUNCTIONS = new Set(
  'String str text freeze promisify trim ltrim rtrim strtolower strtoupper stripslashes strval normalize normpath abspath realpath Path list tuple dict sorted cast structuredClone deepcopy iter'.split(
    ' ',
  ),
);

const REPLACEMENT_FIELD = /(%(?:\d+\$|\(\w+\))?[-+0.\d]*[a-z]|\{\w*\})/;

/** Evaluates `format` and `sprintf`. A numeric field, such as `%d`, drops the taint of its argument. */
export function formatTemplate(call: CallSite): AbstractValue {
  const { receiver, args, named } = call;
  const [template = UNKNOWN, ...values] = receiver?.text === undefined ? args : [receiver, ...args];
  const unused = [...values, ...named.values()];
  const pieces = (template.text ?? UNKNOWN_TEXT).split(REPLACEMENT_FIELD).map((text, index) => {
    if (index % 2 === 0) return { text };
    const next = unused.shift();
    const value = values[Number(/^%(\d+)\$/.exec(text)?.[1]) - 1] ?? next ?? UNKNOWN;
    return /[dfiux]$/.test(text) ? UNKNOWN : value;
  });
  // The fields of a known template have consumed every argument that it uses.
  const rest = getConstant(template) === undefined || receiver ? unused : [];
  return concatenateValues(call, [...pieces, ...rest, ...(template.taints ? [template] : [])], []);
}

export function evaluateStringFunction(call: CallSite): AbstractValue | undefined {
  const { callee, method, receiver, args, node } = call;
  const [first = UNKNOWN] = args;
  const path = callee.path ?? '';
  const argumentNodes = node.kind === 'call' ? node.args : [];
  if (/^(os\.)?path(\.posix)?\.(join|resolve)$/i.test(path)) {
    const value = concatenateValues(call, args, argumentNodes, '/');
    return args.length === 1 ? first : { ...value, text: posix.normalize(value.text || '.') };
  }
  if (method === 'joinpath' && receiver)
    return concatenateValues(call, [receiver, ...args], [undefined, ...argumentNodes], '/');
  if (method === 'dirname' && getConstant(first)) return { text: posix.dirname(first.text as string) };
  if (method === 'join' && getConstant(receiver) !== undefined)
    return concatenateValues(call, getListItems(first), [], receiver?.text || ' ');
  if (/^(implode|join)$/.test(path) && args[1]?.isList)
    return concatenateValues(call, getListItems(args[1]), [], getConstant(first) ?? ' ');
  if (method === 'concat' && receiver)
    return concatenateValues(call, [receiver, ...args], [undefined, ...argumentNodes]);
  if (/^(format|sprintf|Sprintf)$/.test(method) && !/sql/.test(path)) return formatTemplate(call);
  if (/^Promise\.(resolve|all)$/.test(path)) return first;
  if (path === 'filter_var' && /^(FILTER_(DEFAULT|UNSAFE_RAW))?$/.test(args[1]?.path ?? '')) return first;
  if (IDENTITY_FUNCTIONS.has(method) && args.length && !receiver?.taints)
    return method === 'text' ? { ...first, producedBy: call } : widenValue(first);
  return undefined;
}
