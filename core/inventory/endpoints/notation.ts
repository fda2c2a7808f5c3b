import { HttpMethod } from '../../../contracts/common.ts';
import type { EndpointType, Input } from '../../../contracts/surface.ts';
import { getPathParameterNames } from '../../../http/path-template.ts';
import { createBadRequestError } from '../../platform/errors.ts';

/**
 * Parses an endpoint typed by a user: `/orders/:id`, `POST /orders/{id}?notify=0` or a full URL, whose host is dropped.
 * Text that is not a path, such as a bucket name, is returned unchanged.
 */
export function parseEndpointNotation(text: string): { method?: HttpMethod; path: string; inputs: Input[] } {
  const [, firstWord = '', rest = ''] = /^([a-z]+)\s+(\S.*)$/is.exec(text) ?? [];
  const method = HttpMethod.safeParse(firstWord.toUpperCase()).data;
  const pathAndQuery = (method ? rest : text).replace(/^https?:\/\/[^/?]*\/?/i, '/');
  if (!pathAndQuery.startsWith('/')) return { method, path: pathAndQuery, inputs: [] };

  const [template = '', ...query] = pathAndQuery.split('?');
  const path = template.replace(/(?<=\/):(\w+)/g, '{$1}');
  const inputs: Input[] = [
    ...getPathParameterNames(path).map((name) => ({ position: 'path' as const, name, value: '1' })),
    ...[...new Map(new URLSearchParams(query.join('?')))].map(([name, value]) => ({
      position: 'query' as const,
      name,
      value,
    })),
  ];
  return { method, path, inputs };
}

/**
 * Throws if `text` is a malformed request line. An identifier such as `OrderService.Get` is accepted, unless a method or
 * a query shows that a path was intended.
 */
export function validateEndpointNotation(text: string, type: EndpointType, requestedMethod?: HttpMethod): void {
  const { method = requestedMethod, path } = parseEndpointNotation(text);
  if (path.startsWith('/') || !type.endsWith('-endpoint')) return;
  const unknownMethod = /^(?:[A-Z]+(?=\s)|[A-Za-z]+(?=\s+(?:\/|https?:)))/.exec(path)?.[0];
  if (unknownMethod)
    throw createBadRequestError(
      `endpoint: must start with a path or one of ${HttpMethod.options.join(', ')}, not "${unknownMethod}"`,
    );
  if (method || path.includes('?'))
    throw createBadRequestError(
      `endpoint: must have a path that starts with a slash, such as "/${path.slice(0, 100)}"`,
    );
}
