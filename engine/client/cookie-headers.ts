import type { Cookie } from 'tough-cookie';
import type { HeaderList } from '../../contracts/common.ts';
import type { IssuedCookie } from './client.ts';

export function toIssuedCookie({ key: name, httpOnly, secure, sameSite }: Cookie): IssuedCookie {
  return { name, httpOnly, secure, sameSite };
}

/** Returns the `name=value` pairs of every `cookie` header in `headers`. */
export function parseCookieHeaders(headers: HeaderList): [name: string, value: string][] {
  return headers
    .filter(([name]) => name.toLowerCase() === 'cookie')
    .flatMap(([, line]) => line.split(';'))
    .filter((pair) => pair.trim() !== '')
    .map((pair) => {
      const separatorIndex = pair.indexOf('=');
      return [pair.slice(0, Math.max(separatorIndex, 0)).trim(), pair.slice(separatorIndex + 1).trim()];
    });
}
