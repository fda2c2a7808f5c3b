import { unescape as percentDecode } from 'node:querystring';
import { getBodyEncoding, type ProofStep } from '../../contracts/proof.ts';
import { revealEncodedValues } from '../../http/placeholders.ts';
import { classifyRequest } from '../../policy/classify-request.ts';
import { getMessageOperation } from '../../policy/websocket-message.ts';

/** Captures the first top-level field of a GraphQL query in a JSON body. */
const GRAPHQL_QUERY_BODY = /^\{"query":"\s*(?:query\b[^{]*)?\{(?:\s|\\n)*(?<field>\w+)/;

/** Returns the step's request line, headers and body as one string, with all of its encodings decoded. */
export function decodeRequestText(step: ProofStep): string {
  // A multipart file name escapes its quotes and backslashes.
  const body = (step.body ?? '').replace(/(?<=; filename=").*(?="\r\n)/g, (name) => name.replace(/\\(.)/g, '$1'));
  const decoded = {
    url: () => percentDecode(body.replaceAll('+', ' ')),
    json: () => body.replace(/\\(?:u[\da-f]{4}|["\\/bfnrt])/gi, (escaped) => unescapeJson(escaped)),
    none: () => body.replace(/&#(9|10|13|34|38|39|60|62);/g, (_, code) => String.fromCharCode(code)),
  }[getBodyEncoding(step)]();
  const headers = step.headers.map(([name, value]) => `${name}: ${percentDecode(value)}`);
  const text = [`${step.method} ${percentDecode(step.url.replaceAll('+', ' '))}`, ...headers, decoded].join('\n');
  return revealEncodedValues(text, step);
}

/** Removes the leading method and origin from a result of `decodeRequestText`. */
export const stripMethodAndOrigin = (requestText: string) => requestText.replace(/^\w+ \w+:\/\/[^/]*/, '');

function unescapeJson(escaped: string): string {
  try {
    return JSON.parse(`"${escaped}"`);
  } catch {
    return escaped;
  }
}

/** Whether a request may change data, according to the classifier that the gateway also uses. */
export function isWriteRequest({
  method,
  url,
  body = '',
  label,
  headers,
}: Pick<ProofStep, 'url' | 'body' | 'label'> & { method: string; headers?: ProofStep['headers'] }) {
  const { pathname = '', searchParams = [] } = URL.parse(url) ?? {};
  const field = /\bmutation\b/.test(body) ? undefined : GRAPHQL_QUERY_BODY.exec(body)?.groups?.field;
  const operation = getMessageOperation({ headers, body }) ?? (field && `query.${field}`);
  return (
    classifyRequest({ method, path: pathname, query: [...searchParams], body: [], operation, label }).effect !== 'read'
  );
}
