import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import express from 'express';
import { createGitHubMock } from './github.ts';
import { createJiraMock } from './jira.ts';
import { createLinearMock } from './linear.ts';

export const TRACKER_TOKEN = 'tracker-token-0123456789';
const PROVIDERS = { github: createGitHubMock, jira: createJiraMock, linear: createLinearMock };

/**
 * Starts a mock tracker on loopback with TLS. `errorInjection.getNextError(request)` may return an HTTP status to fail
 * with, or `drop-response` to process the request and then close the socket. Like the real trackers, it sends a signed
 * webhook for every change, including Assay's own.
 */
export async function startMockTracker(provider, { service, certificate }) {
  const errorInjection = { getNextError: (_request) => undefined, retryAfter: undefined };
  const hook = { url: undefined, secret: undefined, sent: [] };
  const tickets = [];
  const writes = [];

  function sendWebhook(ticket, secret = hook.secret) {
    const body = JSON.stringify(providerMock.buildWebhookEvent(ticket));
    const headers = providerMock.buildSignatureHeaders(createHmac('sha256', secret).update(body).digest('hex'));
    return fetch(hook.url, { method: 'POST', headers: { 'content-type': 'application/json', ...headers }, body });
  }
  const store = {
    tickets,
    isPrivate: true,
    add(fields) {
      const now = new Date();
      tickets.push({
        id: randomUUID(),
        number: tickets.length + 1,
        outcome: 'open',
        comments: [],
        created: now,
        updated: now,
        ...fields,
      });
      return tickets.at(-1);
    },
    change(ticket, fields) {
      Object.assign(ticket, fields, { updated: new Date() });
      if (hook.url) hook.sent.push(sendWebhook(ticket).catch(() => undefined));
    },
    comment: (ticket, text) => store.change(ticket, { comments: [...ticket.comments, text] }),
  };
  const providerMock = PROVIDERS[provider](store, TRACKER_TOKEN);

  const app = express().use(express.json({ limit: '1mb' }), (request, response, next) => {
    request.isWrite = providerMock.isWrite(request);
    const injectedError = errorInjection.getNextError(request);
    if (errorInjection.retryAfter) response.set('retry-after', errorInjection.retryAfter);
    if (typeof injectedError === 'number')
      return response.status(injectedError).json({ message: `No, ${request.get('authorization')}` });
    if (request.isWrite) writes.push(request.path);
    if (injectedError === 'drop-response') response.json = () => request.socket.destroy();
    next();
  });
  const server = createServer(certificate, app.use(providerMock.router));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  service.dns.a.set('tracker.example.com', ['127.0.0.1']);
  const baseUrl = `https://tracker.example.com:${server.address().port}`;

  return {
    store,
    tickets,
    writes,
    errorInjection,
    hook,
    sendWebhook,
    formatKey: providerMock.formatKey,
    settings: { provider, baseUrl, token: TRACKER_TOKEN, ...providerMock.settings },
    close: () => server.close().closeAllConnections(),
  };
}
