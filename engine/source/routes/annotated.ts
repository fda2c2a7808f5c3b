import type { InputPosition } from '../../../contracts/surface.ts';
import { createInputValue, REQUEST, RESPONSE } from '../interpreter/inputs.ts';
import { createDefinitionFrame, getClassHierarchy } from '../interpreter/objects.ts';
import {
  type AbstractValue,
  type Closure,
  getConstant,
  getListItems,
  getOwnMember,
  UNKNOWN,
} from '../interpreter/values.ts';
import { getBaseName } from '../program/program.ts';
import type { IrNode, IrParameter } from '../syntax/ir.ts';
import { createModelInput, getHandlerSite, getViewMethod } from './parameters.ts';
import { type FrameworkAdapter, type FrameworkRouter, getRoutePrefix, parseHttpMethods } from './table.ts';

const ANNOTATION_POSITIONS: Record<string, InputPosition> = {
  ...{ Param: 'path', Query: 'query', Body: 'json', Headers: 'header' },
  ...{
    PathVariable: 'path',
    RequestParam: 'query',
    RequestBody: 'json',
    RequestHeader: 'header',
    CookieValue: 'cookie',
  },
};
const MAPPING_ANNOTATION = /^(Get|Post|Put|Patch|Delete|Head|Options|All|Request)(Mapping)?$/;

/** Returns an annotation's unqualified name and its arguments. */
function parseAnnotation({ producedBy, path = '' }: AbstractValue) {
  const name = (producedBy?.callee.path ?? path).replace(/^@nestjs\/common\.|^@/, '');
  const [first] = producedBy?.args ?? [];
  const getOption = (key: string) => producedBy?.named.get(key) ?? getOwnMember(first, key);
  const mainArgument =
    getOption('path') ??
    getOption('value') ??
    getOption('name') ??
    (first?.members && !first.isList ? undefined : first);
  return { name, mainArgument, getOption, args: producedBy?.args ?? [] };
}

/** NestJS and Spring, where annotations on a class and its methods declare the routes. */
export const createAnnotationAdapter: FrameworkAdapter = (interpreter, table) => {
  const { state, evaluate, invokeFunction } = interpreter;
  const roots = { javascript: table.createRouter('NestJS'), java: table.createRouter('Spring') };
  const controllers: AbstractValue[] = [];
  const versioning = { inPath: false, fallback: '' };

  const evaluateAnnotations = (owner: Closure<unknown>, nodes: IrNode[] = []) =>
    nodes.map((node) => parseAnnotation(evaluate(node, createDefinitionFrame(owner))));
  const getAnnotationPaths = (mainArgument?: AbstractValue) =>
    mainArgument ? getListItems(mainArgument).map(getRoutePrefix) : [''];

  function createArgument(param: IrParameter, fn: Closure, method: string): AbstractValue {
    const annotations = evaluateAnnotations(fn, param.decorators);
    if (annotations.some(({ name }) => /^Req(uest)?$/.test(name))) return REQUEST;
    if (annotations.some(({ name }) => /^Res(ponse)?$/.test(name))) return RESPONSE;
    const annotation = annotations.find(({ name }) => name in ANNOTATION_POSITIONS);
    const type = param.type ? evaluate(param.type, createDefinitionFrame(fn)) : UNKNOWN;
    const isJava = fn.unit.language === 'java';
    // Spring fills an object that has no annotation from the query or the form.
    const implicitPosition =
      isJava && type.class && annotations.every(({ name }) => /Valid|ModelAttribute/.test(name)) ? 'query' : undefined;
    const declaredPosition = ANNOTATION_POSITIONS[annotation?.name ?? ''] ?? implicitPosition;
    if (!declaredPosition) return UNKNOWN;
    const position = isJava && declaredPosition === 'query' && method === 'Post' ? 'form' : declaredPosition;
    const name =
      getConstant(annotation?.mainArgument) ?? (isJava && position !== 'json' && !type.class ? param.name : null);
    if (name === null && type.class) return createModelInput(interpreter, type, position, getHandlerSite(fn));
    const value = createInputValue(state, position, name, getHandlerSite(fn));
    return annotation?.args.some(({ path }) => /Parse\w+Pipe/.test(path ?? '')) ? UNKNOWN : value;
  }

  function declareMethods(
    controller: AbstractValue,
    router: FrameworkRouter,
    owner: AbstractValue,
    controllerVersion?: AbstractValue,
  ) {
    for (const methodNode of owner.class?.node.methods ?? []) {
      const fn = { ...(owner.class as Closure<unknown>), node: methodNode };
      const annotations = evaluateAnnotations(fn, methodNode.decorators);
      const annotation = annotations.find(({ name }) => MAPPING_ANNOTATION.test(name));
      if (!annotation) continue;
      const verb = annotation.name.replace('Mapping', '');
      const listedMethods = getListItems(annotation.getOption('method')).map(
        ({ path = '' }) => path.split('.').at(-1) as string,
      );
      // Java's overloads share a name, so the handler is built from `methodNode` instead of being looked up.
      const boundMethod = getViewMethod(interpreter, controller, methodNode.name);
      const handler = owner !== controller && boundMethod ? boundMethod : { fn, self: boundMethod?.self };
      const version =
        versioning.inPath &&
        (getConstant(annotations.find(({ name }) => name === 'Version')?.mainArgument ?? controllerVersion) ??
          versioning.fallback);
      const invokeHandler = () =>
        invokeFunction(
          handler,
          methodNode.params.map((param) => createArgument(param, fn, verb)),
        );
      for (const path of getAnnotationPaths(annotation.mainArgument)) {
        const versioned = version
          ? { ...router, mounts: router.mounts.map((mount) => ({ ...mount, prefix: `v${version}/${mount.prefix}` })) }
          : router;
        table.declarations.push({
          router: versioned,
          methods: parseHttpMethods([verb, ...listedMethods]),
          path,
          handlers: [handler],
          unit: fn.unit,
          node: methodNode,
          invokeHandler,
        });
      }
    }
  }

  return {
    onLibraryCall({ method, args: [first], unit }) {
      if (method === 'setGlobalPrefix') roots.javascript.prefix = getRoutePrefix(first);
      else if (method === 'enableVersioning') {
        versioning.inPath = !/HEADER|MEDIA|CUSTOM/.test(getOwnMember(first, 'type')?.path ?? '');
        versioning.fallback = getRoutePrefix(getListItems(getOwnMember(first, 'defaultVersion'))[0]);
      } else return undefined;
      roots.javascript.middleware.push({ value: UNKNOWN, file: unit.path });
      return UNKNOWN;
    },

    onDecorated(target, decorators) {
      if (target.class && decorators.some((decorator) => /^(Rest)?Controller$/.test(parseAnnotation(decorator).name)))
        controllers.push(target);
    },

    finishRoutes() {
      for (const [path, text] of state.program.files) {
        const contextPath =
          /^application\.(properties|ya?ml)$/.test(getBaseName(path)) &&
          /context-path\s*[=:]\s*["']?(\/[\w/.-]*)/.exec(text)?.[1];
        if (contextPath) roots.java.prefix = contextPath;
      }
      for (const controller of controllers) {
        const hierarchy = getClassHierarchy(controller).filter((classValue) => classValue.class);
        const annotations = hierarchy.flatMap((classValue) =>
          classValue.class ? evaluateAnnotations(classValue.class, classValue.class.node.decorators) : [],
        );
        const { language, path: file } = (controller.class as Closure<unknown>).unit;
        const annotation = annotations.find(
          ({ name }) => name === (language === 'java' ? 'RequestMapping' : 'Controller'),
        );
        for (const prefix of getAnnotationPaths(annotation?.mainArgument)) {
          const router = table.createChildRouter(language === 'java' ? roots.java : roots.javascript, prefix, file);
          for (const owner of hierarchy) declareMethods(controller, router, owner, annotation?.getOption('version'));
        }
      }
    },
  };
};
