import { PLACEHOLDER_PATTERN } from '../../contracts/proof.ts';
import type { EndpointSpec, Input, PrerequisiteStep } from '../../contracts/surface.ts';
import { formatEndpointPath } from '../../http/endpoint-key.ts';
import { inferPathTemplate } from '../../http/path-template.ts';
import {
  FRAMING_HEADER,
  formatFraming,
  HANDSHAKE_SELECTOR,
  parseMessage,
  SESSION_TOKEN,
} from '../../http/websocket.ts';
import { createJsonInputs } from '../../importers/inputs.ts';
import { sanitizeForPostgres } from '../../lib/postgres-text.ts';
import { describeMessage } from '../../policy/websocket-message.ts';

/** Fields that only pair a reply with its message. */
const ENVELOPE_FIELD = /^(jsonrpc|invocationId|(request|correlation|message|msg)_?id|ref|join_ref|seq)$/i;

/** A socket that a page opened. Its tokens have been replaced with placeholders. */
export interface ObservedSocket {
  /** With the scheme http or https. */
  url: URL;
  /** The value of `Sec-WebSocket-Protocol`. */
  protocols: string;
  pageOrigin: string;
  /** The page's authentications and subscriptions so far. */
  precedingMessages: string[];
}

const hasTokenPlaceholder = (value = '') => value.includes(SESSION_TOKEN) || PLACEHOLDER_PATTERN.test(value);

/** Returns the headers that make a request an exchange on `socket`. */
export function buildExchangeHeaders(
  { url, protocols, pageOrigin, precedingMessages }: ObservedSocket,
  message?: string,
) {
  const framing = formatFraming({
    ...(precedingMessages.length > 0 && { precedingMessages }),
    ...(message !== undefined && parseMessage(message).framing),
  });
  const headers = {
    upgrade: 'websocket',
    // The default is the socket's own origin, which also holds for a preview of the app.
    origin: pageOrigin === url.origin ? '' : pageOrigin,
    'sec-websocket-protocol': protocols,
    [FRAMING_HEADER]: framing === '{}' ? '' : framing,
  };
  return Object.entries(headers).filter(([, value]) => value);
}

function createMessageInputs(message: string): Input[] {
  const { payload } = parseMessage(message);
  const { selectorPaths, fields } = describeMessage(message);
  const values = new Map(fields);
  const isRpcId = (name: string) => name === 'id' && ['jsonrpc', 'payload'].some((key) => key in payload);
  return createJsonInputs('json', payload).map((input): Input => {
    const { name } = input;
    // `createJsonInputs` replaces whatever has a secret's name.
    if (hasTokenPlaceholder(values.get(name))) return { ...input, value: values.get(name) ?? '', kind: 'fixed' };
    return selectorPaths.includes(name) || ENVELOPE_FIELD.test(name) || isRpcId(name)
      ? { ...input, kind: 'fixed' }
      : input;
  });
}

/** Builds the endpoint of one message on `socket`, or of its handshake if there is no `message`. */
export function buildSocketEndpoint(
  socket: ObservedSocket,
  prerequisites: PrerequisiteStep[],
  message?: string,
): EndpointSpec {
  const { origin, pathname, searchParams } = socket.url;
  const { template, values } = inferPathTemplate(pathname);
  const isHandshake = message === undefined;
  // The URL's parameters are tested once, with the handshake.
  const createUrlInput = (position: 'path' | 'query', [name, value]: [string, string]): Input => ({
    position,
    name: sanitizeForPostgres(name),
    value: sanitizeForPostgres(value),
    ...((!isHandshake || hasTokenPlaceholder(value)) && { kind: 'fixed' }),
  });
  const inputs = [
    ...Object.entries(values).map((parameter) => createUrlInput('path', parameter)),
    ...Array.from(searchParams, (parameter) => createUrlInput('query', parameter)),
    ...buildExchangeHeaders(socket, message).map(
      ([name, value]): Input => ({ position: 'header', name, value, kind: 'fixed' }),
    ),
    ...(isHandshake ? [] : createMessageInputs(message)),
  ];
  return {
    origin,
    method: isHandshake ? 'GET' : 'POST',
    path: formatEndpointPath(template, isHandshake ? HANDSHAKE_SELECTOR : describeMessage(message).operation),
    type: 'api-endpoint',
    description: isHandshake ? 'WebSocket handshake' : 'WebSocket message',
    authRequired: null,
    recipe: { inputs, ...(prerequisites.length > 0 && { prerequisites }) },
  };
}
