import type { HttpMethod } from '../../../contracts/common.ts';
import { parseHttpMethod } from '../../../contracts/http-methods.ts';
import type { Interpreter } from '../interpreter/interpreter.ts';
import type { InterpreterObserver } from '../interpreter/state.ts';
import { type AbstractValue, getConstant, getListItems, UNKNOWN_TEXT } from '../interpreter/values.ts';
import type { SourceUnit } from '../program/program.ts';
import type { SourceSpan } from '../syntax/ir.ts';
import { joinRoutePath } from './paths.ts';

export interface FrameworkRouter {
  framework: string;
  prefix: string;
  /** `replacesPrefix` is true if the mount's prefix replaces the router's own. */
  mounts: { parent: FrameworkRouter; prefix: string; file: string; replacesPrefix?: boolean }[];
  middleware: { value: AbstractValue; file: string }[];
  /** True for a parameter that is assumed to be a router, in a function whose caller was not found. */
  isGuessed?: boolean;
}

/** A route as declared in the source, without router prefixes. */
export interface RouteDeclaration {
  router: FrameworkRouter;
  /** Empty for any method. */
  methods: HttpMethod[];
  path: string;
  /** In execution order; the last one sends the response. */
  handlers: AbstractValue[];
  unit: SourceUnit;
  node: SourceSpan;
  /** Evaluates `handler` with the arguments that its framework would pass, and returns its result. */
  invokeHandler(handler: AbstractValue, route: { path: string; framework: string }): AbstractValue;
}

/**
 * Finds one framework's routes. It observes the evaluation, and `finishRoutes` adds the routes that are only known
 * afterwards.
 */
export type FrameworkAdapter = (
  interpreter: Interpreter,
  table: RouteTable,
) => InterpreterObserver & { finishRoutes?(): void };

export const parseHttpMethods = (names: string[]) => names.flatMap((name) => parseHttpMethod(name) ?? []);

/** Unknown parts of a prefix, such as a configuration value, are treated as empty. */
export const getRoutePrefix = (value?: AbstractValue) =>
  (value?.alternatives?.[0]?.text ?? value?.text ?? '').replaceAll(UNKNOWN_TEXT, '');

export const getRoutePaths = (value?: AbstractValue) =>
  getListItems(value).flatMap((item) =>
    getConstant(item) !== undefined || item.text?.lastIndexOf(UNKNOWN_TEXT) === 0 ? getRoutePrefix(item) : [],
  );

/** Returns the function inside a handler that libraries have wrapped: `asyncHandler(list)`, `login_required(view)`. */
export function unwrapHandler(value: AbstractValue, depth = 4): AbstractValue | undefined {
  if (value.fn || value.class) return value;
  const { args = [], method, receiver } = value.producedBy ?? {};
  if (method === 'as_view' && receiver?.class) return receiver;
  return depth ? args.map((arg) => unwrapHandler(arg, depth - 1)).findLast(Boolean) : undefined;
}

const MAX_MOUNTS = 50;

export interface RouterMount {
  prefix: string;
  files: string[];
  middleware: FrameworkRouter['middleware'];
}

export function createRouteTable() {
  const routers = new Map<AbstractValue, FrameworkRouter>();
  const declarations: RouteDeclaration[] = [];

  const createRouter = (framework: string, prefix = ''): FrameworkRouter => ({
    framework,
    prefix,
    mounts: [],
    middleware: [],
  });

  /** Every full prefix under which a router is reachable. */
  function resolveMounts(router: FrameworkRouter, visited: FrameworkRouter[] = []): RouterMount[] {
    const mounts = router.mounts.filter(({ parent }) => !visited.includes(parent) && parent !== router);
    const confirmedMounts = mounts.filter(({ parent }) => !parent.isGuessed);
    if (mounts.length === 0) return [{ prefix: router.prefix, files: [], middleware: router.middleware }];
    return (confirmedMounts.length ? confirmedMounts : mounts)
      .flatMap(({ parent, prefix, file, replacesPrefix }) =>
        resolveMounts(parent, [...visited, router]).map((parentMount) => ({
          prefix: joinRoutePath(joinRoutePath(parentMount.prefix, prefix), replacesPrefix ? '' : router.prefix),
          files: [...parentMount.files, file],
          middleware: [...parentMount.middleware, ...router.middleware],
        })),
      )
      .slice(0, MAX_MOUNTS);
  }

  return {
    declarations,
    createRouter,
    resolveMounts,
    findRouter: (value?: AbstractValue) => value && routers.get(value),
    /** Associates `value` with `router`. */
    attachRouter(value: AbstractValue, router: FrameworkRouter): AbstractValue {
      routers.set(value, router);
      return value;
    },
    createChildRouter(parent: FrameworkRouter, prefix: string, file: string): FrameworkRouter {
      return { ...createRouter(parent.framework), isGuessed: parent.isGuessed, mounts: [{ parent, prefix, file }] };
    },
  };
}
export type RouteTable = ReturnType<typeof createRouteTable>;
