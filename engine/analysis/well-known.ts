import type { ImportResult } from '../../importers/index.ts';
import type { HttpResponse } from '../client/client.ts';

/** Where the common frameworks publish an OpenAPI document. */
export const SCHEMA_PATHS = [
  '/openapi.json',
  '/openapi.yaml',
  '/swagger.json',
  '/api-docs',
  '/v3/api-docs',
  '/v2/api-docs',
  '/swagger/v1/swagger.json',
  '/api/openapi.json',
  '/api/swagger.json',
  '/api/schema/',
];

export const GRAPHQL_PATHS = ['/graphql', '/api/graphql'];

export const looksLikeSchema = ({ status, text }: HttpResponse) =>
  status === 200 &&
  (/^\s*</.test(text)
    ? /<(\w+:)?definitions\s[^<>]*schemas\.xmlsoap\.org\/wsdl\//.test(text.slice(0, 10_000))
    : /"(openapi|swagger)"\s*:\s*"[23]|^(openapi|swagger):\s*["']?[23]|"_postman_id"/m.test(text));

/** Imports the schema in `bytes`. Throws `SchemaError`. The importers are loaded lazily. */
export async function loadSchema(bytes: Uint8Array, origin: string): Promise<ImportResult> {
  const { decodeSchema, importSchema } = await import('../../importers/index.ts');
  return importSchema(decodeSchema(bytes), { origin });
}
