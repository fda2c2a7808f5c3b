import { once } from 'node:events';
import { createServer, request as httpRequest, STATUS_CODES } from 'node:http';
import { type AddressInfo, isIPv6, type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { pipeline } from 'node:stream';
import { isLoopback } from './address.ts';
import { isLocalhost, stripIpv6Brackets } from './dns.ts';
import { HttpRequestError } from './guard.ts';

const CONNECT_TIMEOUT_MS = 10_000;

/** Loopback addresses bypass a proxy on another host, where they would name that host. */
export function shouldUseProxy(proxyUrl: string, addresses: string[]): boolean {
  const proxyHost = stripIpv6Brackets(new URL(proxyUrl).hostname);
  return !addresses.some(isLoopback) || isLoopback(proxyHost) || isLocalhost(proxyHost);
}

function requestTunnel({ hostname, host, port, username, password }: URL, authority: string): Promise<Socket> {
  const { promise, resolve, reject } = Promise.withResolvers<Socket>();
  const fail = (cause: string) => reject(new HttpRequestError('unreachable', `The outbound proxy ${host} ${cause}`));
  const userInfo = Buffer.from(percentDecode(`${username}:${password}`)).toString('base64');
  const request = httpRequest({
    host: stripIpv6Brackets(hostname),
    port,
    method: 'CONNECT',
    path: authority,
    headers: { host: authority, ...(username && { 'proxy-authorization': `Basic ${userInfo}` }) },
    agent: false,
  });
  const timer = setTimeout(() => {
    fail(`did not answer CONNECT ${authority} within ${CONNECT_TIMEOUT_MS} ms`);
    request.destroy();
  }, CONNECT_TIMEOUT_MS);
  request.on('error', (error: NodeJS.ErrnoException) => fail(`cannot be reached (${error.code ?? error.message})`));
  request.on('connect', ({ statusCode = 0 }, socket) => {
    if (statusCode >= 200 && statusCode < 300) return resolve(socket.setNoDelay());
    socket.destroy();
    const hint = statusCode === 407 ? '; check the user name and password in SERVICE_OUTBOUND_PROXY' : '';
    fail(`refused CONNECT ${authority} with ${statusCode} ${STATUS_CODES[statusCode] ?? ''}${hint}`);
  });
  request.end();
  return promise.finally(() => clearTimeout(timer));
}

/**
 * Opens a tunnel to the first of `addresses` that the proxy can connect to. The proxy is never given a host name,
 * which it could resolve to an address that the guard has not checked. Throws `HttpRequestError`.
 */
export async function openProxyTunnel(proxyUrl: string, addresses: string[], port: number): Promise<Socket> {
  let firstError: unknown;
  for (const address of addresses) {
    try {
      return await requestTunnel(new URL(proxyUrl), `${isIPv6(address) ? `[${address}]` : address}:${port}`);
    } catch (error) {
      firstError ??= error;
    }
  }
  throw firstError;
}

/**
 * Starts a loopback proxy for a program that can only send host names to a proxy. It connects every CONNECT request to
 * `addresses` through the proxy at `proxyUrl`.
 */
export async function startProxyRelay(proxyUrl: string, addresses: string[], port: number) {
  const server = createServer((_request, response) => response.writeHead(405).end());
  server.on('connect', async (_request, socket) => {
    socket.on('error', () => {});
    const tunnel = await openProxyTunnel(proxyUrl, addresses, port).catch(() => undefined);
    if (!tunnel) return void socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, tunnel, socket, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]: () => void server.close(),
  };
}
