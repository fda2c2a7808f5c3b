import { REQUEST, RESPONSE } from '../interpreter/inputs.ts';
import { type AbstractValue, type CallSite, getConstant, getConstants, UNKNOWN } from '../interpreter/values.ts';
import { getViewMethod } from './parameters.ts';
import {
  type FrameworkAdapter,
  type FrameworkRouter,
  getRoutePaths,
  getRoutePrefix,
  parseHttpMethods,
  unwrapHandler,
} from './table.ts';

const ROUTER_FACTORIES: [RegExp, string][] = [
  [/gin\.(Default|New)$/, 'gin'],
  [/^net\/http\.NewServeMux$/, 'net/http'],
];
const ROUTER_TYPES: [RegExp, string][] = [
  [/gin\.(Engine|RouterGroup|IRout\w+)\(\)$/, 'gin'],
  [/^net\/http\.ServeMux\(\)$/, 'net/http'],
];

/** Go's net/http and gin. */
export const createGoAdapter: FrameworkAdapter = (interpreter, table) => {
  const defaultMux = table.createRouter('net/http');
  /** gin passes one context that is both the request and the response. */
  const invokeHandler = (handler: AbstractValue) =>
    interpreter.invokeFunction(
      handler,
      (handler.fn?.node.params.length ?? 0) - Number(handler.fn?.node.takesSelf ?? 0) > 1
        ? [RESPONSE, REQUEST]
        : [REQUEST],
    );

  function findReceiverRouter({ receiver }: CallSite): FrameworkRouter | undefined {
    if (receiver?.path === 'net/http') return defaultMux;
    const framework =
      !table.findRouter(receiver) && ROUTER_TYPES.find(([pattern]) => pattern.test(receiver?.path ?? ''))?.[1];
    if (receiver && framework) table.attachRouter(receiver, { ...table.createRouter(framework), isGuessed: true });
    return table.findRouter(receiver);
  }

  function declareRoute(
    { unit, node }: CallSite,
    router: FrameworkRouter,
    methods: string[],
    paths: string[],
    handlerArguments: AbstractValue[],
  ) {
    const handlers = handlerArguments.map(
      (handler) =>
        unwrapHandler(handler) ??
        (handler.instanceOf && getViewMethod(interpreter, handler.instanceOf, 'ServeHTTP')) ??
        handler,
    );
    for (const path of paths)
      table.declarations.push({
        router,
        methods: parseHttpMethods(methods),
        path,
        handlers,
        unit,
        node,
        invokeHandler,
      });
  }

  /** A pattern is `[METHOD ][host]/path`, and its handler may be another mux. */
  function declareMuxRoute(call: CallSite, router: FrameworkRouter) {
    const [pattern, handler = UNKNOWN] = call.args;
    const stripPrefixArguments = handler.producedBy?.method === 'StripPrefix' ? handler.producedBy.args : [];
    const childRouter = table.findRouter(stripPrefixArguments[1] ?? handler);
    const [, method = '', path] = /^(?:([A-Z]+)\s+)?[^/]*(\/.*)$/.exec(getRoutePaths(pattern)[0] ?? '') ?? [];
    if (childRouter)
      childRouter.mounts.push({
        parent: router,
        prefix: getRoutePrefix(stripPrefixArguments[0]),
        file: call.unit.path,
      });
    else if (path) declareRoute(call, router, [method], [path], [handler]);
  }

  return {
    onLibraryCall(call) {
      const { callee, method, args, unit, receiver } = call;
      if (unit.language !== 'go') return undefined;
      const framework = ROUTER_FACTORIES.find(([pattern]) => pattern.test(callee.path ?? ''))?.[1];
      if (framework)
        return table.attachRouter({ path: `${callee.path}()`, producedBy: call }, table.createRouter(framework));
      const router = findReceiverRouter(call);
      if (!router) return undefined;
      if (method === 'Group')
        return table.attachRouter(
          { path: 'group', producedBy: call },
          table.createChildRouter(router, getRoutePrefix(args[0]), unit.path),
        );
      if (router.framework === 'net/http' && /^Handle(Func)?$/.test(method)) declareMuxRoute(call, router);
      else if (router.framework !== 'gin') return undefined;
      else if (/^(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|Any)$/.test(method))
        declareRoute(call, router, [method], getRoutePaths(args[0]), args.slice(1));
      else if (method === 'Handle' || method === 'Match') {
        declareRoute(
          call,
          router,
          getConstant(args[0]) ? getConstants(args[0]) : [args[0]?.path?.replace(/.*Method/, '') ?? ''],
          getRoutePaths(args[1]),
          args.slice(2),
        );
      } else if (method === 'Use') router.middleware.push(...args.map((value) => ({ value, file: unit.path })));
      else return undefined;
      return receiver;
    },
  };
};
