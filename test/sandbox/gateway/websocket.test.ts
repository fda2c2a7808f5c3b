import { once } from 'node:events';
import * as fc from 'fast-check';
import { WebSocketServer } from 'ws';
import { formatFraming, frameMessage, parseMessage } from '../../../http/websocket.ts';
import { describeMessage } from '../../../policy/websocket-message.ts';
import { openTestGateway } from '../../support/gateway.ts';

test.each([
  ['{"type":"search","q":"a"}', 'query.search'],
  ['{"jsonrpc":"2.0","method":"orders.list","id":1}', 'query.ordersList'],
  ['42/shop,7["getOrder",{"id":1}]', 'query.getOrder'],
  ['["1","2","room:1","phx_join",{}]', 'query.phxJoin'],
  ['{"type":1,"target":"FindUser","arguments":["a"]}\x1e', 'query.findUser'],
  ['{"command":"message","data":"{\\"action\\":\\"search\\"}"}', 'query.messageSearch'],
  ['{"type":"subscribe","payload":{"query":"query Q { orders { id } }"}}', 'query.orders'],
  ['{"search":{"title":"a"}}', 'query.search'],
  ['search:dune', 'query.search'],
  ['{"type":"join","room":"lobby"}', 'query.join'],
  ['{"type":"join","groupId":1}', 'mutation.join'],
  ['{"type":"orders"}', 'mutation.orders'],
  ['{"type":"list.shuffle"}', 'mutation.listShuffle'],
  ['{"type":"getOrCreateCart"}', 'mutation.getOrCreateCart'],
  ['{"type":"save_search"}', 'mutation.saveSearch'],
  ['{"type":"list","payload":{"action":"archive"}}', 'mutation.listArchive'],
  ['{"type":"subscribe","payload":{"query":"mutation { pay }"}}', 'mutation.pay'],
  ['{"type":"auth","password":"a"}', 'mutation.auth'],
  ['[{"type":"search"},{"type":"delete"}]', 'mutation.unnamed'],
  ['{"user":"ann","text":"search for it"}', 'mutation.unnamed'],
])('%s is the operation %s', (message, operation) => {
  expect(describeMessage(message).operation).toBe(operation);
});

test('any message is built again from its payload and framing', async () => {
  const jsonMessage = fc
    .tuple(fc.constantFrom('', '42', '42/chat,13'), fc.array(fc.jsonValue()), fc.constantFrom('', '\x1e'))
    .map(([prefix, payload, suffix]) => prefix + JSON.stringify(payload) + suffix);
  const textMessage = fc.string({ unit: 'grapheme' }).filter((text) => !/[[{]/.test(text));
  const property = fc.property(fc.oneof(jsonMessage, textMessage), (message) => {
    const { payload, framing } = parseMessage(message);
    expect(frameMessage(JSON.stringify(payload), JSON.parse(formatFraming(framing)))).toBe(message);
    expect(describeMessage(message).operation).toMatch(/^(query|mutation)\.\w+$/);
  });
  await fc.assert(property, { seed: 1 });
});

const openResources = [];
afterEach(() => Promise.all(openResources.splice(0).map((resource) => resource.close())));

async function setUpSocket(getSetup = (_origin) => ({})) {
  const received = [];
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 }).on('connection', (socket, { url }) => {
    received.push(url);
    socket.on('message', (data) => {
      received.push(String(data));
      const closeCode = JSON.parse(data).closeCode;
      return closeCode ? socket.close(closeCode) : socket.send(`{"count":${received.length}}`);
    });
  });
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  const { gateway } = openTestGateway({ origin, ...getSetup(origin) });
  openResources.push(gateway, server);
  const exchange = (message, { precedingMessages = [], path = '/live' } = {}) =>
    gateway.send({
      method: 'POST',
      url: origin + path,
      headers: [],
      body: btoa(JSON.stringify(message)),
      websocket: { precedingMessages: precedingMessages.map((other) => JSON.stringify(other)) },
      role: null,
      purpose: 'browser',
    });
  return { received, exchange };
}

test('an exchange returns the replies to its last message, and a close code as a status', async () => {
  const { exchange } = await setUpSocket();
  const response = await exchange({ type: 'search' }, { precedingMessages: [{ type: 'auth' }] });
  expect(response).toMatchObject({ status: 200, messages: expect.arrayContaining(['{"count":3}']) });
  expect(await exchange({ type: 'search', closeCode: 1008 })).toMatchObject({ status: 403 });
  expect(await exchange({ type: 'search', closeCode: 1011 })).toMatchObject({ status: 500 });
});

test.each([
  ['production', 'shelve', 'write-policy'],
  ['production', 'createNote', 'write-policy'],
  ['production', 'getNotes', undefined],
  ['staging', 'shelve', 'write-policy'],
  ['staging', 'editNote', 'write-policy'],
  ['staging', 'createNote', undefined],
  ['disposable', 'shelve', undefined],
  ['disposable', 'logout', 'guarded'],
  ['disposable', 'sendMessage', 'guarded'],
])('on %s, the message %s is denied by the rule %s', async (environment, type, rule) => {
  const { exchange, received } = await setUpSocket(() => ({ environment }));
  expect((await exchange({ type, text: 'a' })).rule).toBe(rule);
  expect(received).toHaveLength(rule ? 0 : 2);
});

test('the handshake and the preceding messages are under the policy too', async () => {
  const { exchange, received } = await setUpSocket((origin) => ({
    disallowedActions: 'Stay out of /billing/*.',
    excluded: [
      { origin, method: 'GET', path: '/excluded#websocket' },
      { origin, method: 'POST', path: '/live#query.subscribe' },
    ],
  }));
  const search = { type: 'search' };
  for (const path of ['/billing/live', '/excluded']) expect((await exchange(search, { path })).rule).toBe('disallowed');
  expect((await exchange(search, { precedingMessages: [{ type: 'subscribe' }] })).rule).toBe('disallowed');
  expect((await exchange(search, { precedingMessages: [{ type: 'createNote' }] })).code).toBe('invalid');
  expect(received).toEqual([]);
});

test.each([
  ['a support origin', (origin) => ({ origin: 'http://127.0.0.1:9', supportOrigins: [origin] })],
  ['an address that is not allowed', () => ({ allowedCidrs: [] })],
])('no socket is opened to %s', async (_name, getSetup) => {
  const { exchange, received } = await setUpSocket(getSetup);
  expect((await exchange({ type: 'search' })).rule).toBe('scope');
  expect(received).toEqual([]);
});
