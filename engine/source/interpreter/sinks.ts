import type { SourceLanguage } from '../program/program.ts';
import { applyValidation } from './branches.ts';
import { addImpliedRules, getAbsenceMask, getRuleMask, type TaintRuleId } from './rules.ts';
import type { Sink } from './sink-selectors.ts';
import { JAVASCRIPT_SINKS } from './sinks-javascript.ts';
import { PHP_SINKS } from './sinks-php.ts';
import { PYTHON_SINKS } from './sinks-python.ts';
import type { InterpreterState } from './state.ts';
import type { CallSite, Taint } from './values.ts';

const SINKS: Partial<Record<SourceLanguage, Sink[]>> = {
  javascript: JAVASCRIPT_SINKS,
  python: PYTHON_SINKS,
  php: PHP_SINKS,
};

const SINKS_BY_NAME = Map.groupBy(
  Object.entries(SINKS).flatMap(([language, sinks]) =>
    sinks.flatMap((sink) => sink.names.split(' ').map((name) => ({ key: `${language} ${name}`, sink }))),
  ),
  ({ key }) => key,
);

/** Records a flow for each taint in a sink argument of `call`. */
export function checkSinks(state: InterpreterState, call: CallSite): void {
  const path = call.callee.path ?? '';
  // An import may have given the function another name.
  const name = call.method === 'return' ? call.method : path.slice(path.lastIndexOf('.') + 1);
  for (const { sink } of SINKS_BY_NAME.get(`${call.unit.language} ${name}`) ?? []) {
    const value = sink.selectValue ? sink.selectValue(call) : call.args[0];
    if (
      !value?.taints ||
      value.members ||
      sink.path?.test(path) === false ||
      sink.isApplicable?.(value, call) === false
    )
      continue;
    state.eventCount++;
    for (const taint of applyValidation(state, value).taints ?? []) {
      state.context.trace.flows.push({ rule: sink.rule, taint, sink: call, value, when: state.context.when });
    }
  }
}

/** After a fixed host or the start of a path, an input cannot control the request's destination. */
const canControlHost = ({ textPrefix = '' }: Taint) => /^(location:\s*)?(https?:)?\/{0,2}$/i.test(textPrefix);

/** Whether the input is inside a string literal, and cannot contain the quote that would end it. */
function isConfinedToLiteral(rule: TaintRuleId, { quote, safeRuleMask }: Taint): boolean {
  const quoteMask = getAbsenceMask((substring) => substring === quote);
  const isInert = /^(sql|xpath|code)-injection$/.test(rule) || (rule === 'command-injection' && quote === "'");
  return isInert && (safeRuleMask & quoteMask) !== 0;
}

/** Whether the input was sanitized or validated, or is not exploitable in its position. */
export function isMitigated(rule: TaintRuleId, taint: Taint): boolean {
  // Browsers percent-encode much of a URL, so only the live check can tell whether a script is vulnerable.
  if (rule === 'dom-xss') return true;
  if (addImpliedRules(taint.safeRuleMask) & getRuleMask(rule) || isConfinedToLiteral(rule, taint)) return true;
  if ((rule === 'open-redirect' || rule === 'server-side-request-forgery') && !canControlHost(taint)) return true;
  // These vulnerabilities affect the sender of the request, and a link cannot set the victim's cookies or headers.
  if ((rule === 'open-redirect' || rule === 'reflected-xss') && ['cookie', 'header'].includes(taint.position))
    return true;
  // PHP pages copy whole requests into globals, after validation that cannot be attributed to one input.
  return taint.name === null && !taint.part && taint.readSite.unit.language === 'php';
}
