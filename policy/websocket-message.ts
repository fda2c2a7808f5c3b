import type { HeaderList } from '../contracts/common.ts';
import { isWebSocketRequest, listRequestMessages, parseMessage } from '../http/websocket.ts';
import { flattenJson, tryParseJsonObject } from '../lib/json.ts';
import {
  COMMAND_VERB,
  CREATE_VERB,
  MODIFY_VERB,
  matchAtStart,
  matchExactly,
  REMOVAL_VERB,
  RESOURCE_VERB,
  STORE_VERB,
} from './keywords.ts';
import type { Parameter } from './resource-type.ts';
import { isPasswordField, normalizeWords } from './unsafe-actions.ts';

export interface MessageDescription {
  /** As for GraphQL: `query.NAME` if the message has evidence of being a read, and otherwise `mutation.NAME`. */
  operation: string;
  /** Whether it is a read that later messages may depend on: an authentication or a subscription. */
  isSetup: boolean;
  /** The payload's values by dotted path, including those of JSON inside a string. */
  fields: Parameter[];
  /** The paths of the fields that select the handler, which a probe must not change. */
  selectorPaths: string[];
}

const MAX_DEPTH = 64;
const MAX_FIELDS = 20_000;

/** Fields that name a message's handler, the most specific first. */
const SELECTOR_FIELDS = [
  /^(data|payload|params|body)\.(action|op|operation|cmd|command|method)$/i,
  /^(action|op|operation|cmd|command|method)$/i,
  /^((data|payload)\.)?event(_?name)?$/i,
  /^(type|t|kind|(message|msg)_?type)$/i,
];
const IDENTIFIER = /^(?=.*[a-z])[\w.:/ -]{1,60}$/i;
const GRAPHQL_DOCUMENT = /^\s*(?:query|subscription)?[^{]{0,500}\{\s*(?:\w+\s*:\s*)?(?<field>\w+)/;

const READ_VERB = matchAtStart(
  'get list search find fetch load query look_up filter suggest autocomplete show echo ping pong heartbeat',
);
const TRAILING_READ_VERB = / (get|search|fetch|lookup|query)$/;
const SETUP_NAME =
  matchExactly(`auth authenticate identify hello (?:connection_)?init connect sub subscribe(?:_\\w+){0,2}
  phx_join join_(?:room|channel|topic)`);
const ROOM_FIELD = /^((data|payload|1)\.)?(room|channel|topic)(_?(id|name))?$/i;
/** Verbs that no list in keywords.ts has, and that make a name such as `listClear` a write. */
const OTHER_WRITE_VERB = matchExactly(
  'clear reset empty flush drop send post write push append reorder share cancel import and or',
);
/** Socket.IO's connect and heartbeat packets, and SignalR's handshake. */
const PROTOCOL_PACKET = /^(?:[23](?:probe)?$|40(?:\/[\w/-]*,?)?(?:\{|$)|\{"protocol":"json","version":\d\}.$)/s;

const isWriteWord = (word: string) =>
  [COMMAND_VERB, MODIFY_VERB, STORE_VERB, CREATE_VERB, REMOVAL_VERB, RESOURCE_VERB, OTHER_WRITE_VERB].some((verbs) =>
    verbs.test(word),
  );

function listFields(payload: object): Parameter[] {
  const flatten = (value: unknown) => flattenJson(value, { maxDepth: MAX_DEPTH });
  return flatten(payload)
    .flatMap(([path, value]): Parameter[] => {
      const nested = typeof value === 'string' && tryParseJsonObject(value);
      if (!nested) return [[path, String(value)]];
      return Array.from(flatten(nested), ([key, leaf]) => [`${path}.${key}`, String(leaf)]);
    })
    .take(MAX_FIELDS)
    .toArray();
}

/** Returns the fields that name the handler, the most specific first. */
function findSelectors(payload: object, fields: Parameter[]): Parameter[] {
  // Phoenix sends `[joinRef, ref, topic, event, payload]`, and Socket.IO `[event, ...arguments]`.
  const eventIndex =
    Array.isArray(payload) && (payload.length === 5 && !IDENTIFIER.test(payload[0] ?? '') ? /^3$/ : /^0$/);
  // SignalR names the hub method in `target`.
  const patterns = eventIndex ? [eventIndex] : [...('arguments' in payload ? [/^target$/] : []), ...SELECTOR_FIELDS];
  return patterns.flatMap((pattern) => fields.filter(([path, value]) => pattern.test(path) && IDENTIFIER.test(value)));
}

/** Names a message and decides whether it is a read. Only a verb is evidence: a noun such as `orders` is none. */
export function describeMessage(text: string): MessageDescription {
  const { payload, framing } = parseMessage(text);
  const fields = listFields(payload);
  if (PROTOCOL_PACKET.test(text))
    return {
      operation: 'query.connect',
      isSetup: text.length > 1,
      fields,
      selectorPaths: fields.map(([path]) => path),
    };

  const selectors = framing.isText ? [] : findSelectors(payload, fields);
  const keys = Object.keys(payload);
  // Without a selector, the name is a text command or the only key, as in `{"search": {…}}`.
  const fallbackName = framing.isText
    ? (framing.prefix ?? (text === 'ping' ? text : ''))
    : keys.length === 1
      ? keys[0]
      : '';
  const names = selectors.length > 0 ? selectors.map(([, value]) => value) : [fallbackName ?? ''];
  const verbPhrase = normalizeWords(names[0]?.split(/[.:/]/).findLast((part) => part.trim()) ?? '');

  const document = fields.find(
    ([path, value]) => /(^|\.)query$/.test(path) && GRAPHQL_DOCUMENT.test(value) && path !== 'query',
  );
  const graphqlField =
    /^(start|subscribe)$/.test(verbPhrase) && GRAPHQL_DOCUMENT.exec(document?.[1] ?? '')?.groups?.field;
  const nameWords = normalizeWords(graphqlField || names.toReversed().join(' ')).slice(0, 100);
  const isSetup =
    !graphqlField &&
    (SETUP_NAME.test(verbPhrase) || (verbPhrase === 'join' && fields.some(([path]) => ROOM_FIELD.test(path))));
  const isRead =
    (isSetup || !!graphqlField || READ_VERB.test(verbPhrase) || TRAILING_READ_VERB.test(verbPhrase)) &&
    !nameWords.split(' ').some((word) => isWriteWord(word) && !(isSetup && word === 'join')) &&
    !fields.some((field) => isPasswordField(field) || (/\bmutation\b/.test(field[1]) && field[1].includes('{')));

  const name = nameWords
    .replace(/[^a-z\d ]/g, '')
    .trim()
    .replace(/ +(.)/g, (_, letter) => letter.toUpperCase());
  return {
    operation: `${isRead ? 'query' : 'mutation'}.${/[a-z]/.test(name) ? name : 'unnamed'}`,
    isSetup: isRead && isSetup,
    fields,
    selectorPaths: [...selectors, ...(graphqlField && document ? [document] : [])].map(([path]) => path),
  };
}

/** Returns the operation of the request's WebSocket message, or undefined if it sends none. */
export const getMessageOperation = (request: { headers?: HeaderList; body?: string }): string | undefined =>
  request.body && isWebSocketRequest(request)
    ? describeMessage(listRequestMessages(request).message ?? '').operation
    : undefined;
