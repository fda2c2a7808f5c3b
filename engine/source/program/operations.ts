import { load as readYaml } from 'js-yaml';
import { z } from 'zod';
import { parseHttpMethod } from '../../../contracts/http-methods.ts';

const makeLenient = <Type extends z.ZodType>(type: Type) => type.optional().catch(undefined);
const Parameters = makeLenient(z.array(z.looseObject({ name: z.string().optional(), in: z.string().optional() })));
const Operation = z.looseObject({ operationId: z.string(), parameters: Parameters });
const Document = z.object({
  basePath: makeLenient(z.string()),
  servers: makeLenient(z.array(z.object({ url: z.string() }))),
  paths: z.record(z.string(), z.record(z.string(), z.unknown()).catch({})),
});

const CONTROLLER_KEYS = ['x-openapi-router-controller', 'x-swagger-router-controller', 'x-eov-operation-handler'];

function parseOpenApiDocument(text: string) {
  try {
    return Document.safeParse(readYaml(text)).data;
  } catch {
    // An unparsable schema declares no routes. The schema import reports the error.
    return undefined;
  }
}

/** Returns an OpenAPI document's operations, each with the segments of its handler's dotted name. */
export function parseOpenApiOperations(path: string, text: string) {
  const document = parseOpenApiDocument(text);
  const operations = Object.entries(document?.paths ?? {}).flatMap(([template, pathItem]) =>
    Object.entries(pathItem).flatMap(([key, definition]) => {
      const [method, operation] = [parseHttpMethod(key), Operation.safeParse(definition).data];
      if (!method || !operation) return [];
      const controller = CONTROLLER_KEYS.map((key) => operation[key] ?? pathItem[key]).find(
        (value) => typeof value === 'string',
      );
      const nameSegments = [controller, operation.operationId].filter(Boolean).join('.').split(/[./:]/);
      const query = (operation.parameters ?? []).flatMap(
        (parameter) => (parameter.in === 'query' && parameter.name) || [],
      );
      return { method, template, nameSegments, query };
    }),
  );
  const prefix = document?.basePath ?? document?.servers?.[0]?.url.replace(/^[^/]*\/\/[^/]*|\{.*/g, '');
  return { path, text, prefix, operations };
}
export type OpenApiOperations = ReturnType<typeof parseOpenApiOperations>;
