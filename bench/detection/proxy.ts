import { once } from 'node:events';
import http from 'node:http';
import net, { type AddressInfo } from 'node:net';
import { Duplex } from 'node:stream';

export interface CountingProxy {
  /** The target's URL, on the proxy's port. */
  url: URL;
  getRequestCount(): number;
  close(): void;
}

const LOOPBACK = new Map([
  ['localhost', '127.0.0.1'],
  ['127.0.0.1', '127.0.0.1'],
  ['[::1]', '::1'],
]);

/**
 * Behind the proxy every target appears local, and so is treated as verified. Only a loopback target may therefore be
 * proxied.
 */
export function requireLoopbackAddress(target: URL): string {
  const address = LOOPBACK.get(target.hostname);
  if (target.protocol !== 'http:' || !address) {
    throw new Error(`${target.href} is not a local target. Use http:// with ${[...LOOPBACK.keys()].join(', ')}.`);
  }
  return address;
}

/** Relays bytes untouched, so that odd probes and dropped connections reach both sides as they would without it. */
export async function startCountingProxy(target: URL): Promise<CountingProxy> {
  const host = requireLoopbackAddress(target);
  let requestCount = 0;
  // This server never listens. It parses a copy of what each client sends, and its responses are discarded.
  const counter = http.createServer(
    { insecureHTTPParser: true, requireHostHeader: false, maxHeaderSize: 1 << 20 },
    (request, response) => {
      requestCount++;
      request.resume().on('end', () => response.end());
    },
  );
  counter.on('clientError', (_error, copy) => {
    requestCount++;
    copy.destroy();
  });

  const clients = new Set<net.Socket>();
  const relay = net.createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    const upstream = net.connect({ host, port: Number(target.port || 80), noDelay: true, allowHalfOpen: true });
    const copy = new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() });
    counter.emit('connection', copy);
    clients.add(client);
    client.on('data', (chunk) => copy.push(chunk));
    client.on('close', () => {
      clients.delete(client);
      upstream.destroy();
      copy.destroy();
    });
    client.on('error', () => upstream.destroy());
    upstream.on('error', () => client.destroy());
    client.pipe(upstream).pipe(client);
  });
  await once(relay.listen(0, host), 'listening');

  const url = new URL(target);
  url.port = String((relay.address() as AddressInfo).port);
  return {
    url,
    getRequestCount: () => requestCount,
    close() {
      relay.close();
      for (const client of clients) client.destroy();
    },
  };
}
