import type { HttpMethod } from '../../../contracts/common.ts';
import { evaluateAndRollBack } from '../interpreter/branches.ts';
import { getSymbolName } from '../interpreter/calls.ts';
import { REQUEST, RESPONSE } from '../interpreter/inputs.ts';
import type { Interpreter } from '../interpreter/interpreter.ts';
import { hasRequestParameter } from '../interpreter/library.ts';
import { evaluateIsolated } from '../interpreter/loader.ts';
import { checkSinks } from '../interpreter/sinks.ts';
import type { ExecutionTrace } from '../interpreter/state.ts';
import { type AbstractValue, type Closure, getListItems, UNKNOWN } from '../interpreter/values.ts';
import { getDirectoryName, type SourceUnit } from '../program/program.ts';
import type { SourceSpan } from '../syntax/ir.ts';
import { createAnnotationAdapter } from './annotated.ts';
import { createDjangoAdapter } from './django.ts';
import { createGoAdapter } from './go.ts';
import { createNextJsAdapter } from './next.ts';
import { createNodeAdapter } from './node.ts';
import { createOpenApiAdapter } from './openapi.ts';
import { joinRoutePath, normalizeRouteTemplate } from './paths.ts';
import { createPhpAdapter } from './php.ts';
import { createPythonAdapter } from './python.ts';
import { createRouteTable, type RouteDeclaration, type RouterMount } from './table.ts';

/** OpenAPI comes last, because it considers only functions that have no route yet. */
const ADAPTER_FACTORIES = [
  createNodeAdapter,
  createNextJsAdapter,
  createPythonAdapter,
  createDjangoAdapter,
  createAnnotationAdapter,
  createGoAdapter,
  createPhpAdapter,
  createOpenApiAdapter,
];

/** Frameworks in which `/users` and `/users/` are different routes. */
const STRICT_SLASH_FRAMEWORKS = ['Flask', 'FastAPI', 'Django', 'gin', 'net/http', 'PHP', 'OpenAPI'];

/** An entry point and the trace of its evaluation. `methods` is empty for a handler whose route was not found. */
export interface EntryPoint {
  methods: HttpMethod[];
  path: string;
  framework: string;
  unit: SourceUnit;
  node: SourceSpan;
  /** The files that register and mount it. */
  wiring: string[];
  /** True if its middleware parses forms and not JSON. */
  parsesForms?: boolean;
  trace: ExecutionTrace;
}

/** Loads every file, then evaluates the functions that were never called, likely application factories first. */
function evaluateStartupCode({ state, loadModule, invokeFunction }: Interpreter): void {
  for (const { language, path } of state.program.units.values()) {
    if (language !== 'php') loadModule(language === 'go' ? `${getDirectoryName(path)}/` : path);
  }
  const getPriority = ({ node }: Closure) =>
    /^(main|bootstrap|create_?app)$/i.test(node.name) ? 0 : node.params.length ? 2 : 1;
  for (const fn of state.topLevelFunctions.toSorted((a, b) => getPriority(a) - getPriority(b))) {
    if (
      state.calledFunctions.has(fn.node) ||
      fn.unit.language === 'java' ||
      fn.node.decorators?.length ||
      hasRequestParameter({ fn })
    )
      continue;
    evaluateIsolated(state, fn.unit, () => invokeFunction({ fn }, []));
  }
}

/** Evaluates `callback` as one request, and rolls back its writes so that other requests do not see them. */
function evaluateRequest({ state }: Interpreter, unit: SourceUnit, callback: () => void): ExecutionTrace {
  const frame = { unit, scope: { map: new Map(), createdAtTick: 0 }, symbol: '', hasExited: false };
  return evaluateIsolated(state, unit, () =>
    evaluateAndRollBack(state, frame, [], () => {
      state.context.globals.createdAtTick = state.clock;
      state.context.requestStartTick = state.clock;
      const handlerCount = state.handlers.size;
      try {
        callback();
      } finally {
        // The trace would otherwise keep a copy of every PHP declaration. A newly found handler still needs them.
        if (state.handlers.size === handlerCount) state.context.globals.map.clear();
      }
      return UNKNOWN;
    }),
  );
}

/** Evaluates the uncalled functions that take a request: middleware, or handlers of an unsupported framework. */
function evaluateUnroutedHandlers(interpreter: Interpreter): EntryPoint[] {
  const { state, invokeFunction } = interpreter;
  const candidates = [...state.handlers].filter(([node]) => !state.calledHandlers.has(node));
  return candidates.map(([, fn]) => {
    const trace = evaluateRequest(interpreter, fn.unit, () => invokeFunction({ fn }, [REQUEST, RESPONSE]));
    return { methods: [], path: '', framework: '', unit: fn.unit, node: fn.node, wiring: [], trace };
  });
}

/** Some frameworks send what a handler returns as HTML. */
function checkReturnValue(
  { state }: Interpreter,
  { fn }: AbstractValue,
  framework: string,
  result: AbstractValue,
): void {
  const body = framework === 'Flask' ? getListItems(result)[0] : result;
  if (!fn || !body?.taints || !/^(Flask|NestJS)$/.test(framework)) return;
  const site = body.concatSite ?? { unit: fn.unit, node: fn.node, symbol: getSymbolName(fn) };
  checkSinks(state, { ...site, callee: { path: framework }, method: 'return', args: [body], named: new Map() });
}

/** For a route that accepts any method, infers the methods from what its handler compares and reads. */
function inferHttpMethods(trace: ExecutionTrace, sharedFiles: Set<string>): HttpMethod[] {
  const readsBody = trace.inputReads.some(
    ({ taint: { position, readSite } }) => ['form', 'json'].includes(position) && !sharedFiles.has(readSite.unit.path),
  );
  const comparedMethods = [...trace.methods] as HttpMethod[];
  return [
    ...new Set<HttpMethod>([
      'GET',
      ...comparedMethods,
      ...(readsBody && comparedMethods.length === 0 ? (['POST'] as const) : []),
    ]),
  ];
}

function evaluateRoute(
  interpreter: Interpreter,
  declaration: RouteDeclaration,
  mount: RouterMount,
  { unit, node }: Pick<EntryPoint, 'unit' | 'node'>,
): EntryPoint {
  const { framework } = declaration.router;
  const path = joinRoutePath(mount.prefix, declaration.path);
  const trace = evaluateRequest(interpreter, unit, () => {
    for (const handler of declaration.handlers)
      checkReturnValue(interpreter, handler, framework, declaration.invokeHandler(handler, { path, framework }));
  });
  for (const { value } of mount.middleware) if (value.fn) trace.files.add(value.fn.unit.path);
  const template = STRICT_SLASH_FRAMEWORKS.includes(framework)
    ? normalizeRouteTemplate(path)
    : normalizeRouteTemplate(path).replace(/(?<=.)\/$/, '');
  const wiring = [declaration.unit.path, ...mount.files, ...mount.middleware.map(({ file }) => file)];
  const parsers = [...mount.middleware.map(({ value }) => value), ...declaration.handlers].map(
    ({ producedBy }) => producedBy?.method,
  );
  const parsesForms = parsers.includes('urlencoded') && !parsers.includes('json');
  return { methods: declaration.methods, path: template, framework, unit, node, wiring, parsesForms, trace };
}

/** Returns the location of a route's last handler, inside any wrappers. */
function getHandlerLocation({ handlers, unit, node }: RouteDeclaration): Pick<EntryPoint, 'unit' | 'node'> {
  let handler = handlers.at(-1);
  while (handler?.wraps) handler = handler.wraps;
  const location = handler?.fn ?? handler?.class;
  return location ? { unit: location.unit, node: location.node } : { unit, node };
}

/** Returns the files that many pages include. A form read in one of them does not imply that a page accepts POST. */
function findSharedIncludes(pages: EntryPoint[]): Set<string> {
  const uses = Map.groupBy(
    pages.flatMap(({ trace }) => [...trace.files]),
    (file) => file,
  );
  return new Set([...uses].flatMap(([file, { length }]) => (length > Math.max(3, pages.length / 4) ? file : [])));
}

/** Finds every route, and evaluates its handlers. */
export function findEntryPoints(interpreter: Interpreter): EntryPoint[] {
  const { state } = interpreter;
  const table = createRouteTable();
  const adapters = ADAPTER_FACTORIES.map((createAdapter) => createAdapter(interpreter, table));
  state.observers = adapters;
  evaluateStartupCode(interpreter);
  state.context.remainingSteps = Number.POSITIVE_INFINITY;
  for (const adapter of adapters) adapter.finishRoutes?.();
  state.observers = [];
  state.calledHandlers.clear();
  state.resultCache.clear();

  const confirmedNodes = new Set(
    table.declarations.filter(({ router }) => !router.isGuessed).map((declaration) => declaration.node),
  );
  const entryPoints = table.declarations.flatMap((declaration) => {
    const location = getHandlerLocation(declaration);
    if (declaration.router.isGuessed && confirmedNodes.has(declaration.node)) return [];
    return table
      .resolveMounts(declaration.router)
      .map((mount) => evaluateRoute(interpreter, declaration, mount, location));
  });
  const included = new Set(
    [...state.includes].flatMap(([from, includedFiles]) => [...includedFiles].filter((path) => path !== from)),
  );
  const isPage = ({ unit, trace, path }: EntryPoint) =>
    (path.endsWith('/') || !included.has(unit.path)) && (trace.sendsResponse || trace.flows.length > 0);
  const routed = entryPoints.filter((entryPoint) => entryPoint.framework !== 'PHP' || isPage(entryPoint));
  const sharedFiles = findSharedIncludes(routed.filter(({ framework }) => framework === 'PHP'));
  for (const entryPoint of routed)
    if (entryPoint.methods.length === 0) entryPoint.methods = inferHttpMethods(entryPoint.trace, sharedFiles);
  return [...routed, ...evaluateUnroutedHandlers(interpreter)];
}
