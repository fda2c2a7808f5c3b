import type { InputPosition } from '../../../contracts/surface.ts';
import { getPathParameterNames } from '../../../http/path-template.ts';
import { createInputValue, REQUEST } from '../interpreter/inputs.ts';
import { createDefinitionFrame } from '../interpreter/objects.ts';
import { createBindings } from '../interpreter/state.ts';
import {
  type AbstractValue,
  type CallSite,
  type Closure,
  getArgument,
  getConstant,
  getConstants,
  getListItems,
  UNKNOWN,
} from '../interpreter/values.ts';
import type { IrNode, IrParameter } from '../syntax/ir.ts';
import { createModelInput, getHandlerSite, getViewMethod, invokePythonHandler, isCoercedType } from './parameters.ts';
import { normalizeRouteTemplate } from './paths.ts';
import {
  type FrameworkAdapter,
  type FrameworkRouter,
  getRoutePaths,
  getRoutePrefix,
  parseHttpMethods,
  type RouteDeclaration,
  unwrapHandler,
} from './table.ts';

const ROUTER_FACTORIES: [RegExp, string][] = [
  [
    /^(flask|quart|flask_smorest|apiflask)\.(\w+\.)?(API)?(Flask|Quart|Blueprint)$|^flask_rest\w+\.(Api|Namespace)$/,
    'Flask',
  ],
  [/^fastapi\.(\w+\.)?(FastAPI|APIRouter)$/, 'FastAPI'],
];
const HTTP_METHOD_NAMES = ['get', 'post', 'put', 'patch', 'delete', 'head', 'options'];
const MARKER_POSITIONS: Record<string, InputPosition> = {
  Query: 'query',
  Path: 'path',
  Header: 'header',
  Cookie: 'cookie',
  Form: 'form',
  Body: 'json',
};

/** Flask and FastAPI. */
export const createPythonAdapter: FrameworkAdapter = (interpreter, table) => {
  const { state, evaluate, invokeFunction } = interpreter;

  /** FastAPI fills each parameter by its name, type and marker. */
  function createFastApiArgument(param: IrParameter, fn: Closure, path: string, depth: number): AbstractValue {
    const evaluateOptional = (node?: IrNode) => (node ? evaluate(node, createDefinitionFrame(fn)) : UNKNOWN);
    const declaredType = evaluateOptional(param.type);
    const [type = UNKNOWN, ...metadata] = declaredType.path?.includes('Annotated')
      ? getListItems(declaredType.wraps)
      : [declaredType];
    const marker = [...metadata, evaluateOptional(param.initializer)].find((candidate) =>
      candidate.producedBy?.callee.path?.startsWith('fastapi'),
    )?.producedBy;
    if (marker && /^(Depends|Security)$/.test(marker.method)) {
      const [dependency = UNKNOWN] = marker.args;
      const injected = depth < 4 ? invokeFastApiHandler(dependency, path, depth + 1) : UNKNOWN;
      return injected === UNKNOWN ? interpreter.createInstance(type) : injected;
    }
    if (/\.Request$/.test(type.path ?? '')) return REQUEST;
    if (
      /Response|BackgroundTasks|UploadFile|WebSocket|Session/.test(type.path ?? '') ||
      param.rest ||
      param.name === 'self'
    )
      return UNKNOWN;
    const markerPosition = MARKER_POSITIONS[marker?.method ?? ''];
    const site = getHandlerSite(fn);
    if (type.class && !type.class.bases.some((base) => /Enum$/.test(base.path ?? '')))
      return createModelInput(interpreter, type, markerPosition ?? 'json', site);
    const position =
      markerPosition ?? (getPathParameterNames(normalizeRouteTemplate(path)).includes(param.name) ? 'path' : 'query');
    const name =
      getConstant(marker?.named.get('alias')) ?? (position === 'header' ? param.name.replaceAll('_', '-') : param.name);
    const value = createInputValue(state, position, name, site);
    return type.class || isCoercedType(fn, param.type) ? UNKNOWN : value;
  }

  function invokeFastApiHandler(handler: AbstractValue, path: string, depth: number): AbstractValue {
    const { fn } = handler;
    return fn
      ? invokeFunction(
          handler,
          [],
          new Map(fn.node.params.map((param) => [param.name, createFastApiArgument(param, fn, path, depth)])),
        )
      : UNKNOWN;
  }

  const invokeHandler: RouteDeclaration['invokeHandler'] = (handler, { path, framework }) =>
    framework === 'FastAPI' ? invokeFastApiHandler(handler, path, 0) : invokePythonHandler(interpreter, handler, path);

  function declareRoute(call: CallSite, router: FrameworkRouter, paths: string[], target: AbstractValue | undefined) {
    const listedMethods = HTTP_METHOD_NAMES.includes(call.method)
      ? [call.method]
      : getConstants(call.named.get('methods'));
    const view = target && unwrapHandler(target);
    const routes = view?.class
      ? HTTP_METHOD_NAMES.flatMap((verb) => {
          const handler =
            (!listedMethods.length || listedMethods.includes(verb.toUpperCase())) &&
            getViewMethod(interpreter, view, verb);
          return handler ? { methods: [verb], handlers: [handler] } : [];
        })
      : [{ methods: listedMethods.length ? listedMethods : ['GET'], handlers: view ? [view] : [] }];
    for (const path of paths) {
      for (const { methods, handlers } of routes) {
        table.declarations.push({
          router,
          methods: parseHttpMethods(methods),
          path,
          handlers,
          unit: call.unit,
          node: call.node,
          invokeHandler,
        });
      }
    }
  }

  function mountRouter(
    { unit }: CallSite,
    parent: FrameworkRouter | undefined,
    childRouter: FrameworkRouter | undefined,
    prefix?: AbstractValue,
    replacesPrefix = false,
  ) {
    if (parent)
      childRouter?.mounts.push({
        parent,
        prefix: getRoutePrefix(prefix),
        file: unit.path,
        replacesPrefix: replacesPrefix && prefix?.text !== undefined,
      });
  }

  function findReceiverRouter({ receiver, unit }: CallSite): FrameworkRouter | undefined {
    if (
      receiver &&
      !table.findRouter(receiver) &&
      /^(flask\.Flask\(\)|fastapi\.\w+\(\)|app|api|router|bp|blueprint)$/.test(receiver.path ?? '')
    ) {
      table.attachRouter(receiver, {
        ...table.createRouter(/fastapi/.test(unit.text) ? 'FastAPI' : 'Flask'),
        isGuessed: true,
      });
    }
    return table.findRouter(receiver);
  }

  return {
    onLibraryCall(call) {
      const { callee, method, args, named, unit } = call;
      if (unit.language !== 'python') return undefined;
      const framework = ROUTER_FACTORIES.find(([pattern]) => pattern.test(callee.path ?? ''))?.[1];
      if (framework) {
        const namespacePath = method === 'Namespace' ? (named.get('path') ?? args[0]) : undefined;
        const createdRouter = table.createRouter(
          framework,
          getRoutePrefix(named.get('url_prefix') ?? named.get('prefix') ?? namespacePath),
        );
        mountRouter(call, table.findRouter(args[0]), createdRouter);
        return table.attachRouter(
          { path: `${callee.path}()`, producedBy: call, members: createBindings(state) },
          createdRouter,
        );
      }
      const router = findReceiverRouter(call);
      if (!router) return undefined;
      const [first, second] = args;
      if (method === 'register_blueprint')
        mountRouter(call, router, table.findRouter(first), named.get('url_prefix'), true);
      else if (method === 'add_namespace')
        mountRouter(call, router, table.findRouter(first), getArgument(call, 1, 'path'), true);
      else if (method === 'include_router')
        mountRouter(call, router, table.findRouter(getArgument(call, 0, 'router')), named.get('prefix'));
      else if (method === 'mount') mountRouter(call, router, table.findRouter(getArgument(call, 1, 'app')), first);
      else if (method === 'init_app') mountRouter(call, table.findRouter(first), router);
      else if (method === 'namespace')
        return table.attachRouter(
          {},
          table.createChildRouter(router, getRoutePrefix(named.get('path') ?? first), unit.path),
        );
      else if (method === 'add_resource') declareRoute(call, router, args.slice(1).flatMap(getRoutePaths), first);
      else if (method === 'add_url_rule')
        declareRoute(call, router, getRoutePaths(getArgument(call, 0, 'rule')), getArgument(call, 2, 'view_func'));
      else if (method === 'add_api_route')
        declareRoute(call, router, getRoutePaths(first), second ?? named.get('endpoint'));
      else return undefined;
      return UNKNOWN;
    },

    onDecorated(target, decorators, { unit }) {
      for (const { producedBy } of unit.language === 'python' ? decorators : []) {
        const router = table.findRouter(producedBy?.receiver);
        if (!producedBy || !router) continue;
        if ([...HTTP_METHOD_NAMES, 'route', 'api_route'].includes(producedBy.method))
          declareRoute(producedBy, router, getRoutePaths(getArgument(producedBy, 0, 'rule', 'path')), target);
        else if (/^(before_request|middleware)$/.test(producedBy.method))
          router.middleware.push({ value: target, file: unit.path });
      }
    },
  };
};
