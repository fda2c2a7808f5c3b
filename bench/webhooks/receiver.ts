import { once } from 'node:events';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import type { WebhookEvent } from '../../contracts/events.ts';

export interface ReceivedWebhook {
  /** From `performance.now()`. */
  at: number;
  method: string | undefined;
  headers: IncomingHttpHeaders;
  body: Buffer;
  event: WebhookEvent;
}

export type InboxHandler = (response: ServerResponse, request: ReceivedWebhook) => unknown;

/**
 * A real TLS server on loopback. Each inbox is one path, with its own handler and its own list of received requests.
 */
export async function startWebhookReceiver(certificate: { key: string; cert: string }) {
  const inboxes = new Map<string, (response: ServerResponse, request: ReceivedWebhook) => void>();
  const server = createServer(certificate, async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    const deliver = inboxes.get(request.url ?? '');
    if (!body || !deliver) return void response.writeHead(404).end();
    const { method, headers } = request;
    deliver(response, { at: performance.now(), method, headers, body, event: JSON.parse(body.toString()) });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  return {
    port,
    inbox(host: string, handler: InboxHandler = (response) => response.end('ok')) {
      const path = `/inbox/${inboxes.size}`;
      const waiters = new Map<number, PromiseWithResolvers<ReceivedWebhook>>();
      const inbox = {
        url: `https://${host}:${port}${path}`,
        received: [] as ReceivedWebhook[],
        handler,
        /** Resolves with request number `count`, counted from 1, once it has arrived. */
        async waitForRequest(count: number): Promise<ReceivedWebhook> {
          const waiter = waiters.getOrInsertComputed(count, () => Promise.withResolvers<ReceivedWebhook>());
          return inbox.received[count - 1] ?? waiter.promise;
        },
      };
      inboxes.set(path, (response, request) => {
        waiters.get(inbox.received.push(request))?.resolve(request);
        inbox.handler(response, request);
      });
      return inbox;
    },
    close: () => server.close().closeAllConnections(),
  };
}

export type ReceiverInbox = ReturnType<Awaited<ReturnType<typeof startWebhookReceiver>>['inbox']>;
