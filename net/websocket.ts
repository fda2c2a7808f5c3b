import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import WebSocket from 'ws';
import { HttpRequestError } from './guard.ts';

/** The replies to a message are complete once none has come for this long. */
const IDLE_MS = 80;
/** Ends the replies on a socket that pushes messages continuously. */
const MAX_COLLECTION_MS = 500;
/** The wait for a server's greeting before the first message, and for the reply to a preceding message. */
const GREETING_TIMEOUT_MS = 40;
const PRECEDING_REPLY_TIMEOUT_MS = 400;
const CLOSE_TIMEOUT_MS = 1000;
/** The pings of Engine.IO, SignalR, Action Cable and graphql-ws. */
const HEARTBEAT = /^(2$|\{"type":(6|"ping"|"ka")[,}])/;
/** The library writes these itself. */
const HANDSHAKE_HEADER = /^(sec-websocket-.*|content-.*|transfer-encoding|connection|upgrade|expect|te)$/i;

export interface WebSocketRequest {
  /** Absolute, with the scheme http or https. */
  url: string;
  headers: [name: string, value: string][];
  /** Each is sent after the replies to the one before. */
  messages: string[];
  /** The wait for the first reply to the last message, or for a greeting if there is no message. */
  replyTimeoutMs: number;
  maxBodyBytes: number;
  /** Aborting it destroys the connection. */
  signal: AbortSignal;
}

export interface WebSocketResult {
  /** The handshake's: 101 if it was accepted. */
  status: number;
  headers: [name: string, value: string][];
  /** The body of a refused handshake. */
  body: Buffer;
  /** What the server sent after the last message that could be sent. Binary messages are read as UTF-8. */
  replies: string[];
  /** Fewer than `messages.length` if the server closed the connection first. */
  sentCount: number;
  /** Set if the server closed the connection. */
  closeCode?: number;
  truncated: boolean;
  /** From the last message to its last reply; 0 without a reply. */
  timeMs: number;
}

const listHeaders = ({ headersDistinct }: IncomingMessage) =>
  Object.entries(headersDistinct).flatMap(([name, values = []]) =>
    values.map((value): [string, string] => [name, value]),
  );

function createClient(socket: Socket, { url, headers, maxBodyBytes }: WebSocketRequest): WebSocket {
  const protocols = headers.find(([name]) => /^sec-websocket-protocol$/i.test(name))?.[1].split(/\s*,\s*/);
  try {
    return new WebSocket(url.replace(/^http/i, 'ws').replace(/#.*/s, ''), protocols, {
      createConnection: () => socket,
      headers: Object.fromEntries(headers.filter(([name]) => !HANDSHAKE_HEADER.test(name))),
      perMessageDeflate: false,
      maxPayload: maxBodyBytes,
      skipUTF8Validation: true,
    });
  } catch (error) {
    socket.destroy();
    throw new HttpRequestError('invalid', (error as Error).message);
  }
}

async function readRefusal(response: IncomingMessage, maxBodyBytes: number): Promise<WebSocketResult> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBodyBytes) break;
  }
  const body = Buffer.concat(chunks, Math.min(size, maxBodyBytes));
  const status = response.statusCode ?? 0;
  return {
    status,
    headers: listHeaders(response),
    body,
    replies: [],
    sentCount: 0,
    truncated: size > maxBodyBytes,
    timeMs: 0,
  };
}

/** Performs a handshake on `socket`, sends the messages, collects the replies to the last one, and closes. */
export async function exchangeMessages(socket: Socket, request: WebSocketRequest): Promise<WebSocketResult> {
  const { messages, maxBodyBytes, signal } = request;
  const client = createClient(socket, request);
  const result: WebSocketResult = {
    status: 101,
    headers: [],
    body: Buffer.alloc(0),
    replies: [],
    sentCount: 0,
    truncated: false,
    timeMs: 0,
  };
  const handshake = Promise.withResolvers<IncomingMessage | undefined>();
  let receivedBytes = 0;
  let sentAt = performance.now();
  let onActivity = () => {};

  client.on('upgrade', (response) => Object.assign(result, { headers: listHeaders(response) }));
  client.on('open', () => handshake.resolve(undefined));
  client.on('unexpected-response', (_request, response) => handshake.resolve(response));
  client.on('error', (error: NodeJS.ErrnoException) => {
    result.truncated ||= error.code === 'WS_ERR_UNSUPPORTED_MESSAGE_LENGTH';
    handshake.reject(error);
  });
  client.on('close', (code) => {
    result.closeCode = code;
    onActivity();
  });
  client.on('message', (data: Buffer) => {
    receivedBytes += data.length + 1;
    result.truncated ||= receivedBytes > maxBodyBytes;
    const text = data.toString();
    if (result.truncated || HEARTBEAT.test(text)) return;
    result.replies.push(text);
    result.timeMs = performance.now() - sentAt;
    onActivity();
  });

  function waitForReplies(firstReplyTimeoutMs: number) {
    const { promise, resolve } = Promise.withResolvers<void>();
    let timer: NodeJS.Timeout | undefined;
    let collectionDeadline: number | undefined;
    onActivity = () => {
      clearTimeout(timer);
      if (result.replies.length > 0) collectionDeadline ??= performance.now() + MAX_COLLECTION_MS;
      if (result.closeCode !== undefined || performance.now() > (collectionDeadline ?? Number.POSITIVE_INFINITY))
        return resolve();
      // A timer runs before pending input is read, so on a busy worker it could hide a reply that has arrived.
      timer = setTimeout(() => setImmediate(resolve), collectionDeadline ? IDLE_MS : firstReplyTimeoutMs);
    };
    onActivity();
    return promise;
  }

  const destroySocket = () => socket.destroy();
  signal.addEventListener('abort', destroySocket);
  try {
    signal.throwIfAborted();
    const refusal = await handshake.promise;
    if (refusal) return await readRefusal(refusal, maxBodyBytes);
    for (const [index, message] of messages.entries()) {
      await waitForReplies(index === 0 ? GREETING_TIMEOUT_MS : PRECEDING_REPLY_TIMEOUT_MS);
      if (result.closeCode !== undefined) break;
      Object.assign(result, { replies: [], timeMs: 0, sentCount: index + 1 });
      sentAt = performance.now();
      client.send(message);
    }
    await waitForReplies(request.replyTimeoutMs);
    signal.throwIfAborted();
    return { ...result, replies: [...result.replies] };
  } finally {
    signal.removeEventListener('abort', destroySocket);
    onActivity = () => {};
    if (client.readyState === WebSocket.OPEN) {
      client.close(1000);
      setTimeout(destroySocket, CLOSE_TIMEOUT_MS).unref();
    } else destroySocket();
  }
}
