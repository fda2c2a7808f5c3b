// Taint flows in client-side scripts. They are used only to locate DOM cross-site scripting that a live check has
// proven.
import { getGrammar, isTestFile } from '../../../policy/source-files.ts';
import { createInputValue } from '../interpreter/inputs.ts';
import { createInterpreter } from '../interpreter/interpreter.ts';
import { evaluateIsolated } from '../interpreter/loader.ts';
import { getRuleMask } from '../interpreter/rules.ts';
import {
  createBindings,
  createLexicalScope,
  type ExecutionTrace,
  type InterpreterObserver,
  type InterpreterState,
} from '../interpreter/state.ts';
import { type AbstractValue, type CallSite, type CodeSite, getConstant, getOwnMember } from '../interpreter/values.ts';
import type { ModuleResolver } from '../program/modules.ts';
import type { SourceProgram, SourceUnit } from '../program/program.ts';
import { EMPTY_NODE } from '../syntax/ir.ts';
import { lowerJavaScript } from '../syntax/javascript.ts';
import { ParseError } from '../syntax/parser.ts';

const READS_URL = /\blocation\b(\.(hash|search|href|pathname)\b|\s*[);,+])|\bdocument\.(URL|documentURI|baseURI)\b/;
const URL_PROPERTIES = ['hash', 'search', 'href', 'pathname'];

/** Matches server-side template expressions, and the backslash before a quote in a server-side string. */
const SERVER_SIDE_SYNTAX = /<\?[^<]{0,500}?\?>|<%[^<]{0,500}?%>|\{\{[^{}]{0,500}\}\}|\{%[^{}]{0,500}%\}|\\(?=["'`$])/g;

const DOM_SINK_CALLS =
  /(^|\.)(document\.write(ln)?|location\.(assign|replace)|insertAdjacentHTML|setHTMLUnsafe|createContextualFragment)$|^(window\.)?(eval|Function|setTimeout|setInterval|open)$|^(\$|jQuery)($|\(\).*\.(html|append|prepend|before|after|replaceWith)$)/;
const DOM_SINK_PROPERTIES = /^(innerHTML|outerHTML|srcdoc|href|src|action|location|on\w+)$/;

const replaceWithSpaces = (text: string) => text.replace(/[^\n]/g, ' ');

/** Replaces everything outside `<script>` elements with spaces, which preserves offsets and line numbers. */
function extractScripts(text: string): string {
  let [result, scriptStart] = ['', -1];
  for (const { 0: tag, 1: closingSlash, index } of text.matchAll(/<(\\?\/)?script\b[^<>]{0,500}>/gi)) {
    if (!closingSlash && scriptStart < 0) scriptStart = index + tag.length;
    if (!closingSlash || scriptStart < 0) continue;
    const script = text.slice(scriptStart, index).replace(SERVER_SIDE_SYNTAX, (part) => {
      return part === '\\' || part.startsWith('{%') ? replaceWithSpaces(part) : `_${replaceWithSpaces(part.slice(1))}`;
    });
    result += `${replaceWithSpaces(text.slice(result.length, scriptStart - 1))};${script}`;
    scriptStart = -1;
  }
  return result;
}

/** Parses a file's `<script>` elements, or returns the file's own unit if it is a script without any. */
function parseBrowserUnit({ units, parse }: SourceProgram, path: string, text: string): SourceUnit | undefined {
  if (!READS_URL.test(text) || isTestFile(path) || /\.(mdx?|txt|rst)$/i.test(path)) return undefined;
  const scripts = extractScripts(text);
  if (!READS_URL.test(scripts)) return getGrammar(path)?.startsWith('t') ? units.get(path) : undefined;
  try {
    const { root, isValid } = parse('typescript', scripts);
    return { path, text, language: 'javascript', isValid, ...lowerJavaScript(root, scripts) };
  } catch (error) {
    if (error instanceof ParseError) return undefined;
    throw error;
  }
}

function createDomSinkObserver(state: InterpreterState): InterpreterObserver {
  function recordDomSink(value: AbstractValue | undefined, site: CodeSite) {
    const sink: CallSite = { ...site, callee: {}, method: '', args: [], named: new Map() };
    for (const taint of value?.taints ?? []) {
      if (!value || taint.safeRuleMask & getRuleMask('reflected-xss')) continue;
      state.eventCount++;
      state.context.trace.flows.push({ rule: 'dom-xss', taint, sink, value, when: [] });
    }
  }
  return {
    onTaintedAssignment: (key, value, site) => void (DOM_SINK_PROPERTIES.test(key) && recordDomSink(value, site)),
    onLibraryCall(call) {
      const { callee, method, args, unit, node } = call;
      const name = node.kind === 'call' ? unit.text.slice(node.callee.start, node.callee.end) : '';
      const setsSinkAttribute = method === 'setAttribute' && DOM_SINK_PROPERTIES.test(getConstant(args[0]) ?? '');
      if (setsSinkAttribute || DOM_SINK_CALLS.test(callee.path ?? '') || DOM_SINK_CALLS.test(name))
        for (const arg of args) recordDomSink(arg, call);
      if (!/^URL(SearchParams)?$/.test(method) || !(args[0]?.taints || getOwnMember(args[0], 'href'))) return undefined;
      const parameters = createInputValue(state, 'query', null, call);
      return method === 'URL'
        ? { ...parameters, members: createBindings(state, [['searchParams', parameters]]) }
        : parameters;
    },
  };
}

function traceBrowserUnit(program: SourceProgram, resolver: ModuleResolver, unit: SourceUnit): ExecutionTrace {
  const { state, evaluate, invokeFunction } = createInterpreter({ ...program, units: new Map() }, resolver);
  const trace = evaluateIsolated(state, unit, () => {
    const urlInput = {
      ...createInputValue(state, 'query', null, { unit, node: unit.body[0] ?? EMPTY_NODE, symbol: '' }),
      isRawInput: false,
    };
    const createObject = (path: string, members: [string, AbstractValue][]): AbstractValue => ({
      path,
      members: createBindings(state, members),
    });
    const parts = URL_PROPERTIES.map((part): [string, AbstractValue] => [part, urlInput]);
    const location: [string, AbstractValue] = ['location', { ...urlInput, ...createObject('location', parts) }];
    const document = createObject('document', [
      location,
      ['URL', urlInput],
      ['documentURI', urlInput],
      ['baseURI', urlInput],
    ]);
    const scope = createLexicalScope(state);
    scope.map.set(...location).set('document', document);
    scope.map.set('window', createObject('window', [location, ['document', document]]));

    state.observers = [createDomSinkObserver(state)];
    for (const statement of unit.body) evaluate(statement, { unit, scope, symbol: '', hasExited: false });
    // Any function may be an event handler.
    for (const fn of [...state.topLevelFunctions]) if (!state.calledFunctions.has(fn.node)) invokeFunction({ fn }, []);
  });
  // Server-side rules, such as the one for `eval`, do not apply in a browser.
  return { ...trace, flows: trace.flows.filter(({ rule }) => rule === 'dom-xss') };
}

/** Returns a trace for each file in whose scripts a part of the URL reaches a DOM sink. */
export function traceBrowserScripts(
  program: SourceProgram,
  resolver: ModuleResolver,
): { unit: SourceUnit; trace: ExecutionTrace }[] {
  const isolatedResolver = { ...resolver, resolveImport: () => undefined };
  return [...program.files].flatMap(([path, text]) => {
    const unit = parseBrowserUnit(program, path, text);
    const trace = unit && traceBrowserUnit(program, isolatedResolver, unit);
    return trace?.flows.length ? { unit: unit as SourceUnit, trace } : [];
  });
}
