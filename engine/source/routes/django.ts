import { createDefinitionFrame, getClassHierarchy } from '../interpreter/objects.ts';
import {
  type AbstractValue,
  type CallSite,
  getArgument,
  getConstant,
  getConstants,
  getListItems,
  getOwnMember,
  UNKNOWN,
} from '../interpreter/values.ts';
import type { SourceUnit } from '../program/program.ts';
import { getViewMethod, invokePythonHandler } from './parameters.ts';
import { convertRegexToPath } from './paths.ts';
import {
  type FrameworkAdapter,
  type FrameworkRouter,
  getRoutePrefix,
  parseHttpMethods,
  type RouteDeclaration,
  unwrapHandler,
} from './table.ts';

const HTTP_METHOD_NAMES = ['get', 'post', 'put', 'patch', 'delete'];

/** The HTTP methods that Django's generic views handle, by a pattern for the class name. */
const GENERIC_VIEW_METHODS: [RegExp, string[]][] = [
  [/(List|Retrieve)\w*APIView$|(List|Detail|Template|Redirect|Archive|Done|Complete)View$/, ['get']],
  [/(Create|Update|Delete|Form|Login|Reset|Change|Confirm)View$/, ['get', 'post']],
  [/Create\w*APIView$|LogoutView$|Token\w*View$/, ['post']],
  [/Update\w*APIView$/, ['put', 'patch']],
  [/Destroy\w*APIView$/, ['delete']],
];

/** A view set's actions: name, HTTP method, whether it is a detail route, and the base classes that provide it. */
const VIEW_SET_ACTIONS: [string, string, boolean, RegExp][] = [
  ['list', 'get', false, /ModelViewSet|ListModel/],
  ['create', 'post', false, /\.ModelViewSet|CreateModel/],
  ['retrieve', 'get', true, /ModelViewSet|RetrieveModel/],
  ['update', 'put', true, /\.ModelViewSet|UpdateModel/],
  ['partial_update', 'patch', true, /\.ModelViewSet|UpdateModel/],
  ['destroy', 'delete', true, /\.ModelViewSet|DestroyModel/],
];

/** Django's `urlpatterns`, and the routers of Django REST framework. */
export const createDjangoAdapter: FrameworkAdapter = (interpreter, table) => {
  const { state, evaluate, evaluateImport } = interpreter;
  const viewSetRegistrations = new Map<CallSite, CallSite[]>();
  const routers = new Map<AbstractValue, FrameworkRouter>();
  const invokeHandler: RouteDeclaration['invokeHandler'] = (handler, { path }) =>
    invokePythonHandler(interpreter, handler, path);

  const getBasePaths = (view?: AbstractValue) => getClassHierarchy(view).flatMap((classValue) => classValue.path ?? []);
  const evaluateDecorators = ({ fn }: AbstractValue) =>
    fn?.node.decorators?.map((node) => evaluate(node, createDefinitionFrame(fn))) ?? [];

  function declareRoute(
    { unit, node }: CallSite,
    router: FrameworkRouter,
    path: string,
    methods: string[],
    handler?: AbstractValue,
  ) {
    table.declarations.push({
      router,
      methods: parseHttpMethods(methods),
      path,
      handlers: handler ? [handler] : [],
      unit,
      node,
      invokeHandler,
    });
  }

  function declareView(call: CallSite, router: FrameworkRouter, path: string, argument: AbstractValue) {
    const view =
      unwrapHandler(argument) ?? (argument.producedBy?.method === 'as_view' ? argument.producedBy.receiver : undefined);
    if (!view) return;
    if (view.fn) {
      const methods = evaluateDecorators(view).flatMap(({ path: name = '', producedBy }) =>
        /api_view|require_http_methods/.test(name)
          ? getConstants(producedBy?.args[0])
          : (/require_(GET|POST)/.exec(name)?.[1] ?? []),
      );
      return declareRoute(call, router, path, methods, view);
    }
    const inheritedMethods = GENERIC_VIEW_METHODS.flatMap(([pattern, verbs]) =>
      getBasePaths(view).some((base) => pattern.test(base)) ? verbs : [],
    );
    for (const verb of HTTP_METHOD_NAMES) {
      const action = getConstant(getOwnMember(argument.producedBy?.args[0], verb));
      const fallbackNames =
        verb === 'get'
          ? ['list', 'retrieve', 'get_queryset', 'get_context_data']
          : verb === 'post'
            ? ['create', 'form_valid']
            : [];
      const viewMethod = getViewMethod(interpreter, view, action ?? verb);
      if (!viewMethod && !action && !inheritedMethods.includes(verb)) continue;
      declareRoute(
        call,
        router,
        path,
        [verb],
        viewMethod ?? fallbackNames.map((name) => getViewMethod(interpreter, view, name)).find(Boolean) ?? view,
      );
    }
  }

  function declareViewSet(call: CallSite, router: FrameworkRouter, trailingSlash: string) {
    const [prefix, view = UNKNOWN] = [
      convertRegexToPath(getRoutePrefix(getArgument(call, 0, 'prefix'))),
      getArgument(call, 1, 'viewset'),
    ];
    const lookupField = getClassHierarchy(view)
      .flatMap((classValue) => classValue.class?.node.fields ?? [])
      .find(({ name }) => name === 'lookup_field')?.initializer;
    const buildPath = (isDetail: boolean, rest = '') =>
      `${prefix}${isDetail ? `/<${lookupField?.kind === 'text' ? lookupField.value : 'pk'}>` : ''}${rest}${trailingSlash}`;
    for (const [action, method, isDetail, basePattern] of VIEW_SET_ACTIONS) {
      const viewMethod = getViewMethod(interpreter, view, action);
      const fallback = getViewMethod(interpreter, view, 'get_queryset') ?? view;
      if (viewMethod || getBasePaths(view).some((base) => basePattern.test(base)))
        declareRoute(call, router, buildPath(isDetail), [method], viewMethod ?? fallback);
    }
    for (const [name, member] of getClassHierarchy(view).flatMap((classValue) => [
      ...(classValue.members?.map ?? []),
    ])) {
      const { named } =
        evaluateDecorators(member).find(({ producedBy }) => producedBy?.method === 'action')?.producedBy ?? {};
      if (!named) continue;
      const path = buildPath(
        named.get('detail')?.exact === true,
        `/${convertRegexToPath(getConstant(named.get('url_path')) ?? name)}`,
      );
      declareRoute(call, router, path, named.has('methods') ? getConstants(named.get('methods')) : ['get'], member);
    }
  }

  /** The router for a list of patterns, or for a REST router's `urls`. */
  function getRouter(patterns: AbstractValue): FrameworkRouter {
    const cached = routers.get(patterns);
    if (cached) return cached;
    const router = table.createRouter('Django');
    routers.set(patterns, router);
    for (const { producedBy, self } of getListItems(patterns)) {
      const trailingSlash =
        self?.producedBy?.named.has('trailing_slash') && self.producedBy.named.get('trailing_slash')?.exact !== true
          ? ''
          : '/';
      for (const call of (self?.producedBy && viewSetRegistrations.get(self.producedBy)) ?? [])
        declareViewSet(call, router, trailingSlash);
      if (!producedBy || !/^(path|re_path|url)$/.test(producedBy.method)) continue;
      const routePattern = getRoutePrefix(getArgument(producedBy, 0, 'route'));
      const path = producedBy.method === 'path' ? routePattern : convertRegexToPath(routePattern);
      const view = getArgument(producedBy, 1, 'view') ?? UNKNOWN;
      const includedPatterns =
        view.producedBy?.method === 'include'
          ? resolveIncludedPatterns(view.producedBy.args[0] ?? UNKNOWN, producedBy.unit)
          : undefined;
      if (includedPatterns)
        getRouter(includedPatterns).mounts.push({ parent: router, prefix: path, file: producedBy.unit.path });
      else declareView(producedBy, router, path, view);
    }
    return router;
  }

  function resolveIncludedPatterns(argument: AbstractValue, unit: SourceUnit): AbstractValue | undefined {
    // `include` also takes a tuple of the patterns and an application name.
    const value =
      argument.isList && getConstant(getOwnMember(argument, '1'))
        ? (getOwnMember(argument, '0') as AbstractValue)
        : argument;
    const module = value.text === undefined ? value : evaluateImport(value, { unit });
    return module.module ? getOwnMember(module, 'urlpatterns') : value;
  }

  return {
    onLibraryCall(call) {
      const { receiver, method, callee, args, unit } = call;
      if (unit.language !== 'python') return undefined;
      if (/^(i18n_patterns|format_suffix_patterns)$/.test(callee.path?.split('.').at(-1) ?? '')) {
        return {
          isList: true,
          members: {
            createdAtTick: 0,
            map: new Map(args.flatMap(getListItems).map((item, index) => [String(index), item])),
          },
        };
      }
      if (method !== 'register' || !receiver?.producedBy || !/Router\(\)$/.test(receiver.path ?? '')) return undefined;
      viewSetRegistrations.set(receiver.producedBy, [...(viewSetRegistrations.get(receiver.producedBy) ?? []), call]);
      return UNKNOWN;
    },

    finishRoutes() {
      for (const module of state.modules.values()) {
        const patterns = getOwnMember(module, 'urlpatterns');
        if (patterns) getRouter(patterns);
      }
    },
  };
};
