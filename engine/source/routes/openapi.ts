import type { InputPosition } from '../../../contracts/surface.ts';
import { REQUEST, RESPONSE } from '../interpreter/inputs.ts';
import { type AbstractValue, getOwnMember } from '../interpreter/values.ts';
import type { OpenApiOperations } from '../program/operations.ts';
import type { SourceUnit } from '../program/program.ts';
import { invokePythonHandler } from './parameters.ts';
import { type FrameworkAdapter, unwrapHandler } from './table.ts';

/** Applications that are routed by an OpenAPI document, where `operationId` names the handler function. */
export const createOpenApiAdapter: FrameworkAdapter = (interpreter, table) => {
  const { state, loadModule, invokeFunction } = interpreter;

  function declareOperations(
    { path, text, prefix, operations }: OpenApiOperations,
    handlersByName: Map<string, AbstractValue[]>,
  ) {
    const router = table.createRouter('OpenAPI', prefix);
    const unit: SourceUnit = { path, text, language: 'python', isValid: true, body: [], imports: [] };
    for (const { method, template, nameSegments, query } of operations) {
      const module = `/${nameSegments.slice(0, -1).join('/')}.`;
      const candidates = handlersByName
        .get(nameSegments.at(-1) ?? '')
        ?.filter(
          ({ fn }) => nameSegments.length === 1 || `/${fn?.unit.path.replace('/__init__', '')}`.includes(module),
        );
      const handler = candidates?.length === 1 && candidates[0];
      if (!handler) continue;
      const queryInputs = query.map((name): [string, InputPosition] => [name, 'query']);
      const hasBodyParameter = handler.fn?.node.params.some(({ name }) => name === 'body');
      const invokeHandler = () =>
        handler.fn?.unit.language === 'python'
          ? invokePythonHandler(
              interpreter,
              handler,
              template,
              hasBodyParameter ? [...queryInputs, ['body', 'json']] : queryInputs,
            )
          : invokeFunction(handler, [REQUEST, RESPONSE]);
      const node = { start: 0, end: 0 };
      table.declarations.push({
        router,
        methods: [method],
        path: template,
        handlers: [handler],
        unit,
        node,
        invokeHandler,
      });
    }
  }

  return {
    finishRoutes() {
      const { documents, units } = state.program;
      // A purely descriptive document also has operation ids, and must not duplicate routes that the code declares.
      const routedFunctions = new Set(table.declarations.flatMap(({ handlers }) => handlers.map(({ fn }) => fn?.node)));
      const exportedHandlers = (documents.length ? [...units.values()] : [])
        .filter(({ language }) => language === 'python' || language === 'javascript')
        .flatMap(({ path }) =>
          [...(loadModule(path).members?.map.keys() ?? [])].flatMap((name) => {
            const value = unwrapHandler(getOwnMember(loadModule(path), name) ?? {});
            const isHandler =
              value?.fn?.unit.language === 'python' || /^_?req/.test(value?.fn?.node.params[0]?.name ?? '');
            return value?.fn?.unit.path === path && isHandler && !routedFunctions.has(value.fn.node)
              ? { name, value }
              : [];
          }),
        );
      const handlersByName = new Map(
        [...Map.groupBy(exportedHandlers, ({ name }) => name)].map(([name, group]) => [
          name,
          group.map(({ value }) => value),
        ]),
      );
      for (const document of documents) declareOperations(document, handlersByName);
    },
  };
};
