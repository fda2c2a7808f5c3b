import type { HeaderList } from '../../contracts/common.ts';
import type { GatewayRequest } from '../../contracts/gateway.ts';
import { FRAMING_HEADER, listRequestMessages, SESSION_TOKEN } from '../../http/websocket.ts';
import type { HttpRequest } from '../client/client.ts';

/** Returns the token in a session's headers, without its scheme. */
export const findHeaderToken = (sessionHeaders: HeaderList): string | undefined =>
  (sessionHeaders.find(([name]) => name === 'authorization') ??
    sessionHeaders.find(([name]) => name !== 'cookie'))?.[1].replace(/^\w+ /, '');

/** Returns the gateway's form of a WebSocket exchange. `headers` are the request's, with the session added. */
export function buildExchangeFields(
  request: HttpRequest,
  headers: HeaderList,
  sessionToken = SESSION_TOKEN,
): Pick<GatewayRequest, 'url' | 'headers' | 'body' | 'websocket'> {
  const insertToken = (text: string) => text.replaceAll(SESSION_TOKEN, () => sessionToken);
  const { precedingMessages, message } = listRequestMessages(request);
  const handshakeHeaders = headers
    .filter(([name]) => name.toLowerCase() !== FRAMING_HEADER)
    .map(([name, value]): [string, string] => [name, insertToken(value)]);
  if (!headers.some(([name]) => name.toLowerCase() === 'origin'))
    handshakeHeaders.push(['origin', new URL(request.url).origin]);
  return {
    url: request.url.replaceAll(SESSION_TOKEN, encodeURIComponent(sessionToken)),
    headers: handshakeHeaders,
    body: message === undefined ? undefined : Buffer.from(insertToken(message)).toString('base64'),
    websocket: { precedingMessages: precedingMessages.map(insertToken) },
  };
}
