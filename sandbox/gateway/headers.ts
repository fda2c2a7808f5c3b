import type { HeaderList } from '../../contracts/common.ts';
import type { VerifiedOrigin } from '../../contracts/scope.ts';

export const findHeader = (headers: HeaderList, headerName: string) =>
  headers.find(([name]) => name.toLowerCase() === headerName)?.[1];

/** Adds a verified origin's configured headers. `verified` is null for a support origin. */
export function buildOutgoingHeaders(
  verified: VerifiedOrigin | null,
  headers: HeaderList,
  tokens: string[],
): HeaderList {
  // A support origin is a third-party server, so it receives none of the configured tokens.
  if (!verified)
    return headers.filter(([, value]) => !tokens.some((token) => value === token || value.endsWith(` ${token}`)));
  const requestHeaders = headers.filter(
    ([name]) => !/^cookie$/i.test(name) || !findHeader(Object.entries(verified.headers), 'cookie'),
  );
  const configuredHeaders = Object.entries(verified.headers).map(([name, value]): [string, string] => {
    const cookies = /^cookie$/i.test(name) && findHeader(headers, 'cookie');
    return [name, cookies ? `${cookies}; ${value}` : value];
  });
  return [
    ...requestHeaders.filter(([name]) => findHeader(configuredHeaders, name.toLowerCase()) === undefined),
    ...configuredHeaders,
  ];
}
