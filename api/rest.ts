import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import express, { type Request, type Response, Router } from 'express';
import type { z } from 'zod';
import type { RouteDefinition } from '../contracts/rest/route.ts';
import { authorizeActor } from '../core/identity/members/roles.ts';
import type { Core } from '../core/platform/core.ts';
import { ClientError, createBadRequestError } from '../core/platform/errors.ts';
import { describeZodIssue, formatZodError } from '../lib/errors.ts';
import { authenticateRequest } from './authenticate.ts';
import { createFixedWindowRateLimiter, validateInput } from './guards.ts';
import type { FileDownload, ImplementedRoute, RouteContext } from './implement-routes.ts';
import { createOpenApiRouter } from './openapi/index.ts';

const MAX_JSON_BYTES = 1024 * 1024;

export function parseInput(schema: z.ZodType | undefined, value: unknown) {
  validateInput(value);
  const result = schema?.safeParse(value, { error: describeZodIssue });
  if (result?.error) throw createBadRequestError(formatZodError(result.error));
  return result?.data;
}

/** Parses the body regardless of `Content-Type`, because `curl -d` and many clients send the wrong one. */
export function createBodyReader({ upload, body }: Pick<RouteDefinition, 'upload' | 'body'>) {
  if (!upload && !body) return async () => undefined;
  const matchAnyContentType = () => true;
  const parseBody = promisify(
    upload
      ? express.raw({ type: matchAnyContentType, limit: upload.maxBytes })
      : express.json({ type: matchAnyContentType, limit: MAX_JSON_BYTES }),
  );
  return async (request: Request, response: Response) => {
    await parseBody(request, response);
    return upload ? (request.body ?? Buffer.alloc(0)) : parseInput(body, request.body ?? {});
  };
}

async function sendResult(response: Response, route: ImplementedRoute, result: unknown) {
  response.status(route.status ?? 200);
  if (route.response === 'file' || (route.alternateMediaType && Object.hasOwn(result as object, 'contentType'))) {
    const { name, contentType, body } = result as FileDownload<Buffer | Readable>;
    response.attachment(name).type(contentType);
    if (body instanceof Readable) await pipeline(body, response);
    else response.send(body);
  } else if (result instanceof Readable) {
    await pipeline(result, response.type('json'));
  } else {
    response.json(result);
  }
}

/** Every route runs the same pipeline: authentication, rate limit, authorization, input validation, handler. */
export function createRestRouter(core: Core, routes: ImplementedRoute[]): Router {
  const router = Router();
  const { apiRequestsPerMinute } = core.config;
  const countRequest = createFixedWindowRateLimiter(apiRequestsPerMinute);
  for (const route of routes) {
    const readBody = createBodyReader(route);
    router[route.method](route.path, async (request, response) => {
      response.setHeader('cache-control', 'no-store');
      const actor = await authenticateRequest(core, request);
      const retryAfterSeconds = countRequest(actor.id ?? actor.workspace.id);
      if (retryAfterSeconds) {
        response.set('retry-after', String(retryAfterSeconds));
        throw new ClientError(
          429,
          `Exceeded the rate limit of ${apiRequestsPerMinute} requests a minute; try again in ${retryAfterSeconds} s`,
        );
      }
      authorizeActor(actor, route);
      const context = {
        core,
        db: core.db,
        actor,
        workspaceId: actor.workspace.id,
        params: parseInput(route.params, request.params),
        query: route.query && parseInput(route.query, request.query),
        body: await readBody(request, response),
      };
      await sendResult(response, route, await route.handle(context as RouteContext));
    });
  }
  return router.use(createOpenApiRouter(routes));
}
