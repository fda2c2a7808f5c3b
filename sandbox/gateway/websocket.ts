import type { GatewayRequest } from '../../contracts/gateway.ts';
import { formatReplies, HANDSHAKE_SELECTOR } from '../../http/websocket.ts';
import type { HttpClient, RawHttpRequest, RawHttpResponse } from '../../net/client.ts';
import type { WebSocketResult } from '../../net/websocket.ts';
import { describeMessage } from '../../policy/websocket-message.ts';
import { type NormalizedRequest, normalizeRequest } from './normalized-request.ts';

/** The wait for a reply to an operation that was never sent, to any other, and to a probe that asks for a delay. */
const REPLY_TIMEOUTS_MS = { first: 3000, minimum: 1000, delayed: 15_000 };
const GREETING_TIMEOUT_MS = 500;
const DELAY_PAYLOAD = /sleep|waitfor|benchmark|randomblob|recursive|receive_message/i;
/** Close codes for a policy violation, and the registered and customary ones for a refused client. */
const STATUS_BY_CLOSE_CODE = new Map([
  [1008, 403],
  [3000, 401],
  [3003, 403],
  [4001, 401],
  [4003, 403],
  [4401, 401],
  [4403, 403],
]);

/** A message is judged as a GraphQL call is: by its operation's name and its fields. */
function normalizeMessage(handshake: NormalizedRequest, request: GatewayRequest, message: string): NormalizedRequest {
  const { operation, fields } = describeMessage(message);
  const mutates = !operation.startsWith('query.');
  return {
    ...handshake,
    request: { ...request, method: 'POST' },
    methods: ['POST'],
    fields: [...new URLSearchParams(handshake.query), ...fields],
    body: fields,
    graphql: { operations: [operation], mutates, isReadOnly: !mutates, fields },
    isWrite: mutates,
  };
}

/**
 * Returns the exchange's last message, or its handshake if it has none. The parts before that are its `prerequisites`,
 * each of which the policy must allow too.
 */
export function normalizeExchange(
  request: GatewayRequest,
  origin: string,
  target: string,
  body: Buffer | undefined,
): NormalizedRequest {
  const handshake = normalizeRequest({ ...request, method: 'GET', label: undefined }, origin, target, undefined);
  handshake.fields.push([HANDSHAKE_SELECTOR, '']);
  const parts = [
    handshake,
    ...(request.websocket?.precedingMessages ?? []).map((message) =>
      normalizeMessage(handshake, handshake.request, message),
    ),
    ...(body ? [normalizeMessage(handshake, request, body.toString())] : []),
  ];
  // The write tracker sees only the last part.
  if (parts.slice(0, body ? -1 : undefined).some(({ isWrite }) => isWrite))
    throw new RangeError('A WebSocket handshake and each of its precedingMessages must be a read');
  return { ...(parts.at(-1) as NormalizedRequest), prerequisites: parts.slice(0, -1) };
}

/** Returns the HTTP status that means what the exchange's outcome means. */
function getEquivalentStatus({ replies, closeCode, sentCount }: WebSocketResult, messageCount: number): number {
  const refusalStatus = STATUS_BY_CLOSE_CODE.get(closeCode ?? 0);
  if (refusalStatus) return refusalStatus;
  if (closeCode === undefined) return replies.length > 0 ? 200 : 204;
  if (sentCount < messageCount || (messageCount === 0 && replies.length === 0)) return 403;
  if (closeCode === 1000 || closeCode === 1005) return replies.length > 0 ? 200 : 400;
  return closeCode === 1006 || closeCode === 1011 ? 500 : 400;
}

/** Returns a function that performs an exchange, and gives its replies as the body of an HTTP response. */
export function createWebSocketSender() {
  /** The latency of each operation's first reply. A handler that ignores invalid input must not cost a long wait. */
  const latenciesByOperation = new Map<string, number>();

  return async function sendExchange(
    client: HttpClient,
    normalized: NormalizedRequest,
    request: RawHttpRequest,
  ): Promise<RawHttpResponse & { messages?: string[] }> {
    const message = request.body?.toString();
    const messages = [
      ...(normalized.request.websocket?.precedingMessages ?? []),
      ...(message === undefined ? [] : [message]),
    ];
    const key = `${normalized.origin}${normalized.paths[0]} ${normalized.graphql?.operations}`;
    const latencyMs = latenciesByOperation.get(key);
    const usualTimeoutMs =
      latencyMs === undefined ? REPLY_TIMEOUTS_MS.first : Math.max(REPLY_TIMEOUTS_MS.minimum, 3 * latencyMs);
    const messageTimeoutMs =
      latencyMs && DELAY_PAYLOAD.test(message ?? '') ? REPLY_TIMEOUTS_MS.delayed : usualTimeoutMs;
    const replyTimeoutMs = message === undefined ? GREETING_TIMEOUT_MS : messageTimeoutMs;
    const result = await client.exchangeMessages({ ...request, messages, replyTimeoutMs });

    const { status, headers, body, replies, truncated, timeMs, certificate, remote } = result;
    const response = { headers, body, truncated, timeMs, certificate, remote };
    // A page that ignores the upgrade must not count as an accepted exchange.
    if (status !== 101) return { ...response, status: status < 300 ? 426 : status };
    if (!latencyMs) latenciesByOperation.set(key, timeMs);
    const formatted = formatReplies(replies);
    return {
      ...response,
      status: getEquivalentStatus(result, messages.length),
      headers: [['content-type', formatted.mediaType], ...headers.filter(([name]) => name === 'set-cookie')],
      body: Buffer.from(formatted.body),
      messages: replies,
    };
  };
}
