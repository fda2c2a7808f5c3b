import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';

const VULNERABLE_ROUTES = ['away', 'leave', 'exit'];
const SAFE_ROUTES = ['news', 'help', 'about'];

/** A small site with three open redirects, which responds after `latencyMs`. Testing it needs no browser. */
export async function startRedirectSite(latencyMs: number) {
  const server = createServer(async (request, response) => {
    await delay(latencyMs);
    const url = URL.parse(request.url ?? '', 'http://site');
    const name = url?.pathname.slice(1) ?? '-';
    if (VULNERABLE_ROUTES.includes(name)) {
      const location = (url?.searchParams.get('next') ?? '/').replace(/[^ -~]/g, '');
      return void response.writeHead(302, { location }).end();
    }
    if (name && !SAFE_ROUTES.includes(name)) return void response.writeHead(404).end();
    const links = [...VULNERABLE_ROUTES, ...SAFE_ROUTES].map((route) => `<a href="/${route}?next=/">${route}</a>`);
    response.writeHead(200, { 'content-type': 'text/html' }).end(links.join(' '));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
