// A WebSocket exchange is written as an ordinary request, so that checks and proofs need not know of it: a GET with
// `upgrade: websocket` is the handshake alone, and a POST also sends its JSON body as a message.
import { z } from 'zod';
import type { HeaderList } from '../contracts/common.ts';
import type { EndpointSpec } from '../contracts/surface.ts';
import { tryParseJsonObject } from '../lib/json.ts';

/** Holds the JSON of `MessageFraming`. It is never sent. */
export const FRAMING_HEADER = 'x-assay-websocket';
/** The selector of a handshake's endpoint. */
export const HANDSHAKE_SELECTOR = 'websocket';
/** Stands for the role's bearer token in a URL or message, because a browser cannot set a handshake's headers. */
export const SESSION_TOKEN = 'assay-session-token';
export const MAX_PRECEDING_MESSAGES = 5;

const MessageFraming = z
  .object({
    /** Sent first, to authenticate or subscribe. */
    precedingMessages: z.array(z.string()).max(MAX_PRECEDING_MESSAGES),
    /** The text around the payload, such as Socket.IO's `42`. */
    prefix: z.string(),
    suffix: z.string(),
    /** The payload is not JSON, but the body's `message` field. */
    isText: z.boolean(),
  })
  .partial();
export type MessageFraming = z.infer<typeof MessageFraming>;

/** Socket.IO's packet type, namespace and acknowledgement id, and SignalR's record separator. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: SignalR ends each message with U+001E
const JSON_MESSAGE = /^(?<prefix>\d{1,2}(?:\/[\w/-]{0,99},)?\d{0,9})?(?<json>\s*[[{].*?)(?<suffix>\x1e)?$/s;
const TEXT_COMMAND = /^[a-z][\w.-]{0,59}[: ] ?/i;

/** Splits a message into its JSON payload and the framing with which `frameMessage` builds it again. */
export function parseMessage(text: string): { payload: object; framing: MessageFraming } {
  const { prefix, json = '', suffix } = JSON_MESSAGE.exec(text)?.groups ?? {};
  const payload = tryParseJsonObject(json);
  if (payload) return { payload, framing: { prefix, suffix } };
  const command = TEXT_COMMAND.exec(text)?.[0];
  return { payload: { message: text.slice(command?.length) }, framing: { prefix: command, isText: true } };
}

export function frameMessage(body: string, { prefix = '', suffix = '', isText }: MessageFraming): string {
  const message = isText ? (tryParseJsonObject(body)?.message ?? '') : body;
  return prefix + (typeof message === 'string' ? message : JSON.stringify(message)) + suffix;
}

/** The result is ASCII, as a header's value must be. */
export const formatFraming = (framing: MessageFraming): string =>
  JSON.stringify(framing).replace(
    /[^ -~]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

export const isWebSocketRequest = ({ headers = [] }: { headers?: HeaderList }): boolean =>
  headers.some(([name, value]) => name.toLowerCase() === 'upgrade' && value.toLowerCase() === 'websocket');

export const isWebSocketEndpoint = ({ recipe }: Pick<EndpointSpec, 'recipe'>): boolean =>
  recipe.inputs.some(
    ({ position, name, value }) => position === 'header' && name === 'upgrade' && value === 'websocket',
  );

/** Returns the messages that the request sends after its handshake. `message` is undefined if it has no body. */
export function listRequestMessages({ headers = [], body }: { headers?: HeaderList; body?: string }) {
  const framingJson = headers.find(([name]) => name.toLowerCase() === FRAMING_HEADER)?.[1] ?? '';
  const framing = MessageFraming.safeParse(tryParseJsonObject(framingJson)).data ?? {};
  return {
    precedingMessages: framing.precedingMessages ?? [],
    message: body === undefined ? undefined : frameMessage(body, framing),
  };
}

/** Returns the replies as one body: a JSON value, an array of several, or lines of text. It is never HTML. */
export function formatReplies(replies: string[]): { mediaType: string; body: string } {
  const parsed = replies.map(parseMessage);
  if (replies.length === 0 || parsed.some(({ framing }) => framing.isText))
    return { mediaType: 'text/plain; charset=utf-8', body: replies.join('\n') };
  const texts = replies.map((reply) => JSON_MESSAGE.exec(reply)?.groups?.json ?? '');
  return { mediaType: 'application/json', body: texts.length === 1 ? texts.join() : `[${texts.join(',\n')}]` };
}
