import type { Readable } from 'node:stream';
import type { z } from 'zod';
import type { RouteDefinition } from '../contracts/rest/route.ts';
import type { Actor, Core } from '../core/platform/core.ts';
import type { Db } from '../core/platform/db/connect.ts';

type Parsed<Schema> = Schema extends z.ZodType ? z.output<Schema> : undefined;

export interface RouteContext<Definition extends RouteDefinition = RouteDefinition> {
  core: Core;
  db: Db;
  actor: Actor;
  workspaceId: string;
  params: Parsed<Definition['params']>;
  query: Parsed<Definition['query']>;
  body: Definition extends { upload: object } ? Buffer : Parsed<Definition['body']>;
}

export interface FileDownload<Body = Buffer> {
  name: string;
  contentType: string;
  body: Body;
}

/** A JSON response is a value, or a stream of serialized JSON if it may be large. */
type RouteResult<Definition extends RouteDefinition> = Definition['response'] extends 'file'
  ? FileDownload
  :
      | Parsed<Definition['response']>
      | Readable
      | (Definition extends { alternateMediaType: string } ? FileDownload<Readable> : never);

type RouteHandler<Definition extends RouteDefinition> = (
  context: RouteContext<Definition>,
) => Promise<RouteResult<Definition>>;

export interface ImplementedRoute extends RouteDefinition {
  /** The OpenAPI tag, which groups routes in the API reference. */
  tag: string;
  /** Unique within the tag. */
  name: string;
  handle(context: RouteContext): Promise<unknown>;
}

/** Pairs each route definition with its handler. The types require a handler for every route. */
export function implementRoutes<Routes extends Record<string, RouteDefinition>>(
  tag: string,
  routes: Routes,
  handlers: { [Name in keyof Routes]: RouteHandler<Routes[Name]> },
): ImplementedRoute[] {
  return Object.entries(routes).map(([name, route]) => ({
    ...route,
    tag,
    name,
    handle: handlers[name] as ImplementedRoute['handle'],
  }));
}
