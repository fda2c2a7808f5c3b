import { REQUEST, RESPONSE } from '../interpreter/inputs.ts';
import { createBindings } from '../interpreter/state.ts';
import {
  type AbstractValue,
  type CallSite,
  getConstant,
  getConstants,
  getListItems,
  getOwnMember,
  UNKNOWN,
} from '../interpreter/values.ts';
import { joinRepositoryPath } from '../program/modules.ts';
import { getDirectoryName } from '../program/program.ts';
import {
  type FrameworkAdapter,
  type FrameworkRouter,
  getRoutePaths,
  getRoutePrefix,
  parseHttpMethods,
  unwrapHandler,
} from './table.ts';

const ROUTER_FACTORIES: [RegExp, string][] = [
  [/^(express(\.Router)?|express-promise-router)$/, 'Express'],
  [/^fastify(\.[fF]astify)?$/, 'Fastify'],
];
/** Matches a parameter whose type or name indicates a router. */
const ROUTER_PARAMETER = /^(express\.\w+\(\)|fastify\.\w+\(\)|app|router|fastify|server|instance)$/;

/** Express and Fastify. */
export const createNodeAdapter: FrameworkAdapter = ({ state, invokeFunction, loadModule, evaluateMember }, table) => {
  const invokeHandler = (handler: AbstractValue) => invokeFunction(handler, [REQUEST, RESPONSE]);
  /** The routers that `.route('/path')` returns, whose methods take no path. */
  const fixedPathRouters = new Set<FrameworkRouter>();

  function findReceiverRouter({ receiver, unit }: CallSite): FrameworkRouter | undefined {
    if (receiver && !table.findRouter(receiver) && ROUTER_PARAMETER.test(receiver.path ?? '')) {
      table.attachRouter(receiver, {
        ...table.createRouter(/fastify/i.test(unit.text) ? 'Fastify' : 'Express'),
        isGuessed: true,
      });
    }
    return table.findRouter(receiver);
  }

  function declareRoute(
    { unit, node }: CallSite,
    router: FrameworkRouter,
    methods: string[],
    paths: string[],
    handlerArguments: AbstractValue[],
  ) {
    const hookNames = ['onRequest', 'preHandler', 'handler'];
    const candidates = handlerArguments
      .flatMap(getListItems)
      .flatMap((handler) =>
        handler.members && !handler.fn ? hookNames.flatMap((key) => getListItems(getOwnMember(handler, key))) : handler,
      );
    const handlers = candidates.map((handler) => unwrapHandler(handler) ?? handler);
    if (router.isGuessed && !handlers.some((handler) => handler.fn)) return;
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

  function registerMiddleware({ args, unit }: CallSite, router: FrameworkRouter) {
    const hasPath =
      getListItems(args[0])[0]?.text !== undefined ||
      (args.length > 1 && args[0]?.path && !args[0].producedBy && !table.findRouter(args[0]));
    for (const value of args.slice(hasPath ? 1 : 0).flatMap(getListItems)) {
      const childRouter = table.findRouter(value);
      if (!childRouter) router.middleware.push({ value: unwrapHandler(value) ?? value, file: unit.path });
      else
        for (const prefix of hasPath ? getListItems(args[0]).map(getRoutePrefix) : [''])
          childRouter.mounts.push({ parent: router, prefix, file: unit.path });
    }
  }

  function registerPlugin(
    call: CallSite,
    router: FrameworkRouter,
    pluginArgument: AbstractValue,
    options: AbstractValue,
    prefix: string,
  ) {
    const plugin = unwrapHandler(
      pluginArgument.members ? (getOwnMember(pluginArgument, 'default') ?? pluginArgument) : pluginArgument,
    );
    // A plugin that is wrapped in fastify-plugin shares its parent's prefix.
    const pluginPrefix = pluginArgument.producedBy?.callee.path === 'fastify-plugin' ? '' : prefix;
    if (plugin)
      invokeFunction(plugin, [
        table.attachRouter({ path: 'fastify()' }, table.createChildRouter(router, pluginPrefix, call.unit.path)),
        options,
      ]);
  }

  function registerAutoloadedPlugins(call: CallSite, router: FrameworkRouter, options: AbstractValue) {
    const directory = joinRepositoryPath(getRoutePrefix(getOwnMember(options, 'dir')));
    const basePrefix = getRoutePrefix(getOwnMember(getOwnMember(options, 'options'), 'prefix'));
    for (const { path } of directory ? state.program.units.values() : []) {
      if (!path.startsWith(`${directory}/`) || /hooks\.\w+$/.test(path)) continue;
      const frame = { unit: call.unit, scope: createBindings(state), symbol: '', hasExited: false };
      const autoPrefix = getConstant(evaluateMember(loadModule(path), 'autoPrefix', call.node, frame));
      registerPlugin(
        call,
        router,
        loadModule(path),
        options,
        `${basePrefix}/${autoPrefix ?? getDirectoryName(path).slice(directory.length).replaceAll('/_', '/:')}`.replace(
          /\/+$/,
          '',
        ),
      );
    }
  }

  return {
    onLibraryCall(call) {
      const { callee, method, args, unit, receiver } = call;
      if (unit.language !== 'javascript') return undefined;
      const framework = ROUTER_FACTORIES.find(([pattern]) => pattern.test(callee.path ?? ''))?.[1];
      if (framework)
        return table.attachRouter(
          { path: `${callee.path}()`, producedBy: call, members: createBindings(state) },
          table.createRouter(framework),
        );
      const router = findReceiverRouter(call);
      const [first = UNKNOWN, second = UNKNOWN] = args;
      if (!router) return undefined;

      if (/^(get|post|put|patch|delete|head|options|all)$/.test(method)) {
        if (fixedPathRouters.has(router)) declareRoute(call, router, [method], [''], args);
        else if (args.length > 1) declareRoute(call, router, [method], getRoutePaths(first), args.slice(1));
        else return undefined;
      } else if (method === 'route' && first.members && !first.isList) {
        declareRoute(
          call,
          router,
          getConstants(getOwnMember(first, 'method')),
          getRoutePaths(getOwnMember(first, 'url') ?? getOwnMember(first, 'path')),
          [first],
        );
      } else if (method === 'route') {
        const routeRouter = table.createChildRouter(router, getRoutePrefix(getListItems(first)[0]), unit.path);
        fixedPathRouters.add(routeRouter);
        return table.attachRouter({}, routeRouter);
      } else if (method === 'use' || method === 'addHook') registerMiddleware(call, router);
      else if (method === 'register' && /autoload/.test(first.path ?? ''))
        registerAutoloadedPlugins(call, router, second);
      else if (method === 'register')
        registerPlugin(call, router, first, second, getRoutePrefix(getOwnMember(second, 'prefix')));
      else if (!/^(withTypeProvider|set|disable|enable|param)$/.test(method)) return undefined;
      return receiver;
    },
  };
};
