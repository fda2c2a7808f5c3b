import { type GatewaySetup, openTestGateway } from '../../support/gateway.ts';
import { startRecorder } from '../../support/recorder.ts';

export const alice = {
  role: 'alice',
  type: 'password',
  username: 'alice@shop.test',
  password: 'c0rrect h&rse',
} as const;
export const bob = { role: 'bob', type: 'password', username: 'bob', password: 'tr0ub4dor-3' } as const;

const openResources = [];
afterEach(() => Promise.all(openResources.splice(0).map((resource) => resource.close())));

export async function startTestServer(handler?: Parameters<typeof startRecorder>[0]) {
  const server = await startRecorder(handler);
  openResources.push(server);
  return server;
}

/** A gateway in front of a recording server. A string body is sent as a form, and any other as JSON. */
export async function setUpGateway(setup: Partial<GatewaySetup> = {}, handler?: Parameters<typeof startRecorder>[0]) {
  const server = await startTestServer(handler);
  const opened = openTestGateway({ origin: server.origin, credentials: [alice, bob], ...setup });
  openResources.push(opened.gateway);

  function send(line: string, body?: unknown, { headers = [], ...overrides } = {}) {
    const [method, url] = line.split(' ');
    const isForm = typeof body === 'string';
    const type = body ? [['content-type', isForm ? 'application/x-www-form-urlencoded' : 'application/json']] : [];
    return opened.gateway.send({
      method,
      url: url.startsWith('/') ? server.origin + url : url,
      headers: headers.some(([name]) => name === 'content-type') ? headers : [...type, ...headers],
      body: body && Buffer.from(isForm ? body : JSON.stringify(body)).toString('base64'),
      role: 'alice',
      purpose: 'check',
      ...overrides,
    });
  }

  /**
   * Returns "sent", or the rule or error code that stopped the request. Also asserts that the server's request count
   * agrees.
   */
  async function getDecision(...args: Parameters<typeof send>) {
    const previousCount = server.received.length;
    const response = await send(...args);
    if (args[0].includes(' /'))
      expect(server.received.length - previousCount).toBe(response.outcome === 'reply' ? 1 : 0);
    return response.outcome === 'reply' ? 'sent' : (response.rule ?? response.code);
  }
  return { ...opened, server, send, getDecision };
}
