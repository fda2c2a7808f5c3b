import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { CookieJar } from 'tough-cookie';
import type { Directories } from './host.ts';
import { ORIGIN } from './nginx.ts';

interface RequestOptions {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
}

export type HttpClient = ReturnType<typeof createHttpClient>;

/** A client with its own cookie jar, which reaches the application through the control socket. */
export function createHttpClient({ controlSocket }: Directories) {
  const cookieJar = new CookieJar();
  return {
    async sendRequest(path: string, { method = 'GET', headers, body }: RequestOptions = {}) {
      const url = new URL(path, ORIGIN);
      const cookie = await cookieJar.getCookieString(url.href);
      const outgoing = request({
        socketPath: controlSocket,
        agent: false,
        method,
        path: url.pathname + url.search,
        headers: { host: url.host, cookie, ...headers },
      });
      const [response] = (await once(outgoing.end(body), 'response')) as [IncomingMessage];
      for (const header of response.headers['set-cookie'] ?? []) await cookieJar.setCookie(header, url.href);
      return { status: response.statusCode ?? 0, body: await text(response) };
    },
  };
}
