import type { z } from 'zod';
import type { RouteDefinition } from '../../contracts/rest/route.ts';
import { formatApiError } from './error-text.ts';

/** A query with its parsed value types (numbers, lists), in which parameters that have a default are optional. */
type QueryInput<Schema extends z.ZodType, SchemaInput = z.input<Schema>> = {
  [Key in keyof SchemaInput]: z.output<Schema>[Key & keyof z.output<Schema>];
};

export type RouteInput<R extends RouteDefinition> = (R extends { params: z.ZodType }
  ? { params: z.input<R['params']> }
  : { params?: never }) &
  (R extends { query: z.ZodType } ? { query: QueryInput<R['query']> } : { query?: never }) &
  (R extends { body: z.ZodType }
    ? { body: z.input<R['body']> }
    : R extends { upload: object }
      ? { body: Blob }
      : { body?: never });

export type RouteOutput<R extends RouteDefinition> = R['response'] extends z.ZodType ? z.output<R['response']> : File;

export class ApiError extends Error {
  /** The HTTP status, or 0 for a network error. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

interface RequestParts {
  params?: Record<string, string>;
  query?: object;
  body?: unknown;
}

/** Omits undefined and empty values, and joins lists with commas. */
export function buildQueryString(query: object): string {
  const definedEntries = Object.entries(query).filter(([, value]) => value !== undefined && String(value) !== '');
  const text = String(new URLSearchParams(definedEntries.map(([name, value]) => [name, String(value)])));
  return text && `?${text}`;
}

export async function callApi<R extends RouteDefinition>(
  route: R,
  input: RouteInput<R>,
  workspaceId?: string,
  signal?: AbortSignal,
): Promise<RouteOutput<R>> {
  const { params = {}, query = {}, body } = input as RequestParts;
  if (route.upload && (body as Blob).size > route.upload.maxBytes)
    throw new ApiError(413, `The file is larger than the limit of ${route.upload.maxBytes / 2 ** 20} MB`);
  const path = route.path.replace(/:(\w+)/g, (_, name) => encodeURIComponent(params[name] ?? ''));
  const response = await fetch(`/api/v1${path}${buildQueryString(query)}`, {
    method: route.method.toUpperCase(),
    headers: {
      ...(workspaceId && { 'x-workspace-id': workspaceId }),
      ...(route.body && { 'content-type': 'application/json' }),
    },
    body: route.upload ? (body as Blob) : JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new ApiError(0, 'Assay did not respond. Check your connection, and that the service is running');
  });
  if (!response.ok) {
    const errorBody = await response.json().catch(() => null);
    const message = errorBody?.error ?? `The server responded with HTTP ${response.status}`;
    throw new ApiError(response.status, formatApiError(message, [query, body]));
  }
  if (route.response !== 'file') return response.json();
  const name = /filename="?([^";]+)/.exec(response.headers.get('content-disposition') ?? '')?.[1];
  // Ignores the response's content type, because an HTML blob would run as a page of this origin.
  return new File([await response.blob()], name ?? 'download', { type: 'application/octet-stream' }) as RouteOutput<R>;
}
