import { Kind, parse, print, type StringValueNode, visit } from 'graphql/language/index.js';
import type { Input, ObservedEncoding } from '../contracts/surface.ts';
import { groupRepeatedFields, MAX_DOCUMENT_DEPTH } from '../http/codecs/codec.ts';
import { xmlCodec } from '../http/codecs/xml.ts';
import { computeSelector } from '../http/endpoint-key.ts';
import { PLACEHOLDER_SECRET } from '../http/sample-values.ts';
import { sanitizeForPostgres } from '../lib/postgres-text.ts';
import { mentionsSecret } from '../policy/secret-names.ts';
import { coerceToRecord, coerceToString } from './coercion.ts';
import { checkPathLength, type ParsedOperation } from './collector.ts';
import { UnusableItemError } from './errors.ts';
import { createFieldInputs, createHeaderInputs, createJsonInputs, sanitizeObservedInputs } from './inputs.ts';
import type { SecretScrubber } from './scrubber.ts';
import { parameterizePath } from './urls.ts';

const MAX_GRAPHQL_TOKENS = 20_000;

export type NameValuePair = [name: string, value: unknown];
export type RecordedBody =
  | { position: 'json'; value: unknown; text: string }
  | { position: 'xml'; text: string; inputs: Input[] }
  | { position: 'form' | 'multipart'; fields: NameValuePair[] };

/** A request as a HAR file or a Postman collection holds it, with real values. */
export interface RecordedRequest {
  method: string;
  path: string;
  pathValues?: NameValuePair[];
  query: NameValuePair[];
  /** The query string as it was sent. */
  queryText?: string;
  headers: NameValuePair[];
  body?: RecordedBody;
}

export function parseJsonBody(text: string): RecordedBody {
  try {
    return { position: 'json', value: JSON.parse(text), text };
  } catch {
    // The parser's message quotes the text, which may hold a secret.
    throw new UnusableItemError('its body is not valid JSON');
  }
}

export function parseXmlInputs(text: string): Input[] {
  const fields = xmlCodec.parse(text);
  if (!fields)
    throw new UnusableItemError(`its body is not well-formed XML, or is nested over ${MAX_DOCUMENT_DEPTH} deep`);
  return sanitizeObservedInputs(fields.map((field) => ({ ...field, position: 'xml' })));
}

export function parseXmlBody(recordedText: string): RecordedBody {
  // A comment is not an input, so a secret in it would not be removed.
  const text = sanitizeForPostgres(recordedText).replace(
    /<!\[CDATA\[.*?(?:\]\]>|$)|(<!--.*?(?:-->|$))/gs,
    (match, comment) => (comment ? '' : match),
  );
  return { position: 'xml', text, inputs: parseXmlInputs(text) };
}

function parseOperation(text: string) {
  try {
    return parse(text, { noLocation: true, maxTokens: MAX_GRAPHQL_TOKENS });
  } catch {
    return undefined;
  }
}

/** The operation that a JSON body runs, if it is GraphQL, without the secrets that are written into its document. */
function extractGraphqlOperation(body: unknown, scrubber: SecretScrubber): ParsedOperation['graphql'] {
  const { query, operationName } = coerceToRecord(body);
  const ast = typeof query === 'string' ? parseOperation(query) : undefined;
  const operation = ast?.definitions
    .filter((definition) => definition.kind === Kind.OPERATION_DEFINITION)
    .find((definition) => !operationName || definition.name?.value === operationName);
  if (!ast || !operation) return undefined;
  const fields = operation.selectionSet.selections.filter((selection) => selection.kind === Kind.FIELD);
  const name = fields.find((field) => field.name.value !== '__typename')?.name.value ?? operation.name?.value;
  const definitions = ast.definitions.filter(
    (definition) => definition === operation || definition.kind === Kind.FRAGMENT_DEFINITION,
  );
  const names: string[] = [];
  const createNameTracker = (getName: (node: never) => string) => ({
    enter: (node: unknown) => void names.push(getName(node as never)),
    leave: () => void names.pop(),
  });
  const nameTracker = createNameTracker((node: { name: { value: string } }) => node.name.value);
  const scrubbed = visit(
    { ...ast, definitions },
    {
      Argument: nameTracker,
      ObjectField: nameTracker,
      VariableDefinition: createNameTracker(
        (node: { variable: { name: { value: string } } }) => node.variable.name.value,
      ),
      StringValue: {
        leave: (node): StringValueNode =>
          scrubber.isSecret(names.join('.'), node.value) ? { ...node, value: PLACEHOLDER_SECRET } : node,
      },
      IntValue: { leave: (node) => (mentionsSecret(names.join('.')) ? { ...node, value: '1' } : node) },
    },
  );
  return { operation: `${operation.operation}.${name ?? 'anonymous'}`, document: sanitizeForPostgres(print(scrubbed)) };
}

function getBodyInputs(body: RecordedBody | undefined, isGraphql: boolean): Input[] {
  if (!body) return [];
  if (body.position === 'xml') return body.inputs;
  if (body.position !== 'json') return createFieldInputs(body.position, body.fields);
  return isGraphql
    ? createJsonInputs('graphql', coerceToRecord(body.value).variables)
    : createJsonInputs('json', body.value);
}

/** A query or a form may repeat a name, whose values are then one input. */
const groupRepeatedInputs = (inputs: Input[]): Input[] =>
  [...Map.groupBy(inputs, ({ position }) => position)].flatMap(([position, group]) =>
    ['query', 'form', 'multipart'].includes(position) ? (groupRepeatedFields(group) as Input[]) : group,
  );

function describeObservedBody({ body, headers }: RecordedRequest): ObservedEncoding | undefined {
  if (!body || !('text' in body)) return undefined;
  const contentType = coerceToString(headers.find(([name]) => name.toLowerCase() === 'content-type')?.[1]);
  const isSoap11 = body.position === 'xml' && body.text.includes('schemas.xmlsoap.org/soap/envelope');
  const mediaType = contentType.replace(/[^\x20-\x7e]/g, '') || (isSoap11 ? 'text/xml' : undefined);
  return { bodyPosition: body.position, body: body.text, mediaType };
}

export function parseRecordedRequest(request: RecordedRequest, scrubber: SecretScrubber): ParsedOperation {
  checkPathLength(request.path);
  const { path, inputs } = parameterizePath(scrubber.scrubPath(request.path), request.query);
  const graphql = request.body?.position === 'json' ? extractGraphqlOperation(request.body.value, scrubber) : undefined;
  const scrubbedInputs = scrubber.scrubInputs([
    ...createFieldInputs('path', request.pathValues ?? []),
    ...inputs,
    ...createHeaderInputs(request.headers),
    ...getBodyInputs(request.body, Boolean(graphql)),
  ]);
  return {
    method: request.method,
    path,
    graphql,
    selector: computeSelector(scrubbedInputs),
    inputs: groupRepeatedInputs(scrubbedInputs),
    observed: { query: request.queryText, ...(!graphql && describeObservedBody(request)) },
  };
}
