import { type JSONSchema7, jsonSchema } from 'ai';
import { z } from 'zod';

type SchemaNode = z.core.JSONSchema.BaseSchema;

function describeLimits({ maxLength, maxItems, minimum, maximum, pattern }: SchemaNode): string[] {
  const isStated = (bound?: number) => bound !== undefined && Math.abs(bound) < Number.MAX_SAFE_INTEGER;
  return [
    maxLength !== undefined && `At most ${maxLength} characters`,
    maxItems !== undefined && `At most ${maxItems} items`,
    isStated(minimum) && `At least ${minimum}`,
    isStated(maximum) && `At most ${maximum}`,
    pattern !== undefined && `Must match ${pattern}`,
  ].filter((limit) => limit !== false);
}

/**
 * Converts `schema` to the JSON Schema subset that every provider accepts, with its limits moved into descriptions.
 * OpenAI compiles `pattern` with Python's `re`. llama.cpp compiles the schema to a grammar, which fails on an
 * unanchored `pattern` and on a large `maxLength` or `maxItems`.
 */
export function toPortableSchema(schema: z.ZodType): JSONSchema7 {
  const { $schema: _, ...portableSchema } = z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema: node }) {
      const description = [node.description ?? [], describeLimits(node)].flat().join('. ');
      if (description) node.description = description;
      for (const keyword of ['minLength', 'maxLength', 'maxItems', 'minimum', 'maximum', 'pattern', 'format'])
        delete node[keyword];
    },
  });
  return portableSchema as JSONSchema7;
}

/** Declares the portable form of `schema` to the provider, and validates each call against the whole of it. */
export const declareToolInput = (schema: z.ZodType) =>
  jsonSchema(toPortableSchema(schema), {
    validate(input) {
      const result = schema.safeParse(input);
      return result.success
        ? { success: true, value: result.data }
        : { success: false, error: new Error(z.prettifyError(result.error)) };
    },
  });
