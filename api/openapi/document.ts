import { z } from 'zod';
import { createDocument, type ZodOpenApiOperationObject, type ZodOpenApiPathsObject } from 'zod-openapi';
import { accountRoutes } from '../../contracts/rest/account.ts';
import { readManifest } from '../../lib/manifest.ts';
import type { ImplementedRoute } from '../implement-routes.ts';

type DocumentedRoute = Omit<ImplementedRoute, 'handle'>;

const ACCOUNT_TAG = 'Account';

const ErrorResponse = z.object({ error: z.string() }).meta({ id: 'Error' });

const buildJsonContent = (schema: z.ZodType) => ({ 'application/json': { schema } });
const FILE_CONTENT = { '*/*': {} };
const buildErrorResponse = (description: string) => ({ description, content: buildJsonContent(ErrorResponse) });

const REQUIREMENT_DESCRIPTIONS = {
  user: 'Requires a signed-in user: an API key gets 403.',
  owner: 'Requires a signed-in owner of the workspace: an API key gets 403.',
};

const SUCCESS_DESCRIPTIONS = { 200: 'OK', 201: 'Created', 202: 'Queued' };

export const toOpenApiPath = (path: string) => path.replace(/:(\w+)/g, '{$1}');

const getOperationId = ({ tag, name }: DocumentedRoute) => `${tag.toLowerCase().replaceAll(' ', '-')}.${name}`;

function buildOperation(route: DocumentedRoute): ZodOpenApiOperationObject {
  const { tag, summary, scope, needs, params, query, body, upload, response, status = 200 } = route;
  const alternateContent = route.alternateMediaType && { [route.alternateMediaType]: {} };
  return {
    operationId: getOperationId(route),
    tags: [tag],
    summary,
    description: needs ? REQUIREMENT_DESCRIPTIONS[needs] : scope ? `Requires the \`${scope}\` scope.` : undefined,
    security: needs ? [{ session: [] }] : tag === ACCOUNT_TAG ? [] : undefined,
    requestParams: { ...(params && { path: params }), ...(query && { query }) },
    requestBody: upload
      ? { description: `A file of at most ${upload.maxBytes} bytes`, required: true, content: FILE_CONTENT }
      : body && { required: !body.safeParse({}).success, content: buildJsonContent(body) },
    responses: {
      [status]: {
        description: SUCCESS_DESCRIPTIONS[status],
        content: response === 'file' ? FILE_CONTENT : { ...buildJsonContent(response), ...alternateContent },
      },
      ...((params || query || body || upload) && { 400: buildErrorResponse('The request is not valid') }),
      401: buildErrorResponse('The key is missing, unknown or revoked'),
      403: buildErrorResponse('The caller lacks the required permission'),
      ...(params && { 404: buildErrorResponse('Not found, or not in this workspace') }),
      429: {
        ...buildErrorResponse('Rate limit exceeded'),
        headers: { 'Retry-After': { description: 'Seconds to wait', schema: { type: 'integer' } } },
      },
      default: buildErrorResponse('Any other client or server error'),
    },
  };
}

/** Builds the OpenAPI 3.1 document from the route definitions that also validate requests. */
export function buildOpenApiDocument(workspaceRoutes: DocumentedRoute[], baseUrl: string) {
  const userRoutes = Object.entries(accountRoutes).map(([name, route]) => ({ ...route, name, tag: ACCOUNT_TAG }));
  const routes: DocumentedRoute[] = [...workspaceRoutes, ...userRoutes];
  const { version, description } = readManifest();
  const paths: ZodOpenApiPathsObject = {};
  for (const route of routes) {
    const path = toOpenApiPath(route.path);
    paths[path] = { ...paths[path], [route.method]: buildOperation(route) };
  }
  return createDocument({
    openapi: '3.1.0',
    info: { title: 'Assay', version, description },
    servers: [{ url: baseUrl }],
    tags: [...new Set(routes.map(({ tag }) => tag))].map((name) => ({ name })),
    security: [{ apiKey: [] }, { bearer: [] }, { session: [] }],
    components: {
      securitySchemes: {
        apiKey: { type: 'apiKey', in: 'header', name: 'x-api-key' },
        bearer: { type: 'http', scheme: 'bearer', description: 'An API key' },
        session: {
          type: 'http',
          scheme: 'bearer',
          description: 'A session token. A member of several workspaces also sends `X-Workspace-Id`.',
        },
      },
    },
    paths,
  });
}
