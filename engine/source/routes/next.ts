import { createInputValue, REQUEST, RESPONSE } from '../interpreter/inputs.ts';
import { createBindings } from '../interpreter/state.ts';
import { type AbstractValue, getOwnMember } from '../interpreter/values.ts';
import { getBaseName, getDirectoryName, type SourceUnit } from '../program/program.ts';
import { EMPTY_NODE } from '../syntax/ir.ts';
import { type FrameworkAdapter, parseHttpMethods, type RouteDeclaration, unwrapHandler } from './table.ts';

/** Next.js: the `app` and `pages` directories next to a package.json that depends on it. */
export const createNextJsAdapter: FrameworkAdapter = ({ state, invokeFunction, loadModule }, table) => {
  const { files, units } = state.program;

  function createHandlerContext(unit: SourceUnit): AbstractValue {
    const site = { unit, node: EMPTY_NODE, symbol: '' };
    const query = createInputValue(state, 'query', null, site);
    return {
      members: createBindings(
        state,
        Object.entries({
          params: createInputValue(state, 'path', null, site),
          searchParams: query,
          query,
          req: REQUEST,
          res: RESPONSE,
        }),
      ),
    };
  }

  function declareRoute(
    unit: SourceUnit,
    path: string,
    methods: string[],
    exported: AbstractValue | undefined,
    invokeHandler: RouteDeclaration['invokeHandler'],
  ) {
    const handler = exported && unwrapHandler(exported);
    const node = handler?.fn?.unit === unit ? handler.fn.node : EMPTY_NODE;
    table.declarations.push({
      router: table.createRouter('Next.js'),
      methods: parseHttpMethods(methods),
      path,
      handlers: handler ? [handler] : [],
      unit,
      node,
      invokeHandler,
    });
  }

  function declareFile(unit: SourceUnit, kind: string, relativePath: string) {
    const module = loadModule(unit.path);
    const invokePage = (handler: AbstractValue) => invokeFunction(handler, [createHandlerContext(unit)]);
    if (kind === 'pages') {
      const path = relativePath.replace(/\/index$/, '') || '/';
      if (/^\/api(\/|$)/.test(path))
        declareRoute(unit, path, [], getOwnMember(module, 'default') ?? module, (handler) =>
          invokeFunction(handler, [REQUEST, RESPONSE]),
        );
      else if (!/^\/(_|404$|500$)/.test(path))
        declareRoute(unit, path, ['GET'], getOwnMember(module, 'getServerSideProps'), invokePage);
      return;
    }
    // Route groups and slots are not part of the URL; private and intercepting directories have no route.
    const path = getDirectoryName(relativePath).replace(/\/(\([^/.]*\)|@[^/]*)(?=\/|$)/g, '') || '/';
    if (/\/[_(]/.test(path)) return;
    if (getBaseName(relativePath) === 'page')
      declareRoute(unit, path, ['GET'], getOwnMember(module, 'default'), invokePage);
    if (getBaseName(relativePath) !== 'route') return;
    for (const method of parseHttpMethods([...(module.members?.map.keys() ?? [])])) {
      declareRoute(unit, path, [method], getOwnMember(module, method), (handler) =>
        invokeFunction(handler, [REQUEST, createHandlerContext(unit)]),
      );
    }
  }

  return {
    finishRoutes() {
      const roots = [...files]
        .filter(([path, text]) => getBaseName(path) === 'package.json' && /"next"\s*:/.test(text))
        .map(([path]) => path.slice(0, -'package.json'.length));
      for (const unit of roots.length ? units.values() : []) {
        const root = roots.findLast((candidate) => unit.path.startsWith(candidate));
        const [, kind, relativePath] =
          (root !== undefined && /^(?:src\/)?(app|pages)(\/.*)\.[jt]sx?$/.exec(unit.path.slice(root.length))) || [];
        if (kind && relativePath) declareFile(unit, kind, relativePath);
      }
    },
  };
};
