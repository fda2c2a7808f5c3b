import { mentionsSecret } from '../policy/secret-names.ts';
import { coerceToArray, coerceToRecord, coerceToString, type UnknownRecord } from './coercion.ts';
import type { EndpointCollector } from './collector.ts';
import { UnusableItemError } from './errors.ts';
import { getBodyPosition } from './inputs.ts';
import {
  type NameValuePair,
  parseJsonBody,
  parseRecordedRequest,
  parseXmlBody,
  type RecordedBody,
} from './recorded-request.ts';
import { FILE_UPLOAD } from './schema-sampler.ts';
import { createSecretScrubber, type SecretScrubber } from './scrubber.ts';

const ASSET = /\.(css|m?js|map|png|jpe?g|gif|svg|webp|avif|ico|woff2?|ttf|otf|eot|mp[34]|webm)$/i;

const isStaticFile = (url: URL) =>
  ASSET.test(url.pathname) && [...url.searchParams].every(([name, value]) => !value || /^(v|ver)$/.test(name));

const toPairs = (list: unknown): [string, string][] =>
  coerceToArray(list).map((pair) => [
    coerceToString(coerceToRecord(pair).name),
    coerceToString(coerceToRecord(pair).value),
  ]);

const findHeader = (headers: [string, string][], headerName: string) =>
  headers.find(([name]) => name.toLowerCase() === headerName)?.[1];

function collectSecrets(message: UnknownRecord, scrubber: SecretScrubber): void {
  const headers = toPairs(message.headers);
  // HTTP/2 may send each cookie in a header of its own.
  const cookies = headers
    .flatMap(([name, value]) => (name.toLowerCase() === 'cookie' ? value.split(/; */) : []))
    .map((cookie) => cookie.split(/=(.*)/s));
  for (const [name = '', value = ''] of [...headers, ...toPairs(message.cookies), ...cookies]) {
    if (mentionsSecret(name)) scrubber.addSecret(value);
  }
}

/** Browsers differ in whether they list a multipart body's parts or give its text. */
function parseMultipartFields(params: unknown, text: string, mediaType: string): NameValuePair[] {
  const listed = coerceToArray(params).map(coerceToRecord);
  if (listed.length > 0) {
    return listed.map(({ name, value, fileName }) => [
      coerceToString(name),
      fileName || value === '(binary)' ? FILE_UPLOAD : coerceToString(value),
    ]);
  }
  const boundary = /boundary="?([^";]+)/i.exec(mediaType)?.[1];
  return (boundary ? text.split(`--${boundary}`) : []).flatMap((part): NameValuePair[] => {
    const [head = '', value = ''] = part.split(/\r\n\r\n(.*)/s);
    const name = /\bname="([^"]*)"/.exec(head)?.[1];
    return name ? [[name, head.includes('filename=') ? FILE_UPLOAD : value.trimEnd()]] : [];
  });
}

/** `contentType` is the request's header, which keeps the parameters that `mimeType` may omit. */
function parseBody(postData: UnknownRecord, contentType?: string): RecordedBody | undefined {
  // HAR 1.2 defines `encoding` only for responses, but proxies use it for requests too.
  const recordedText = coerceToString(postData.text);
  const text = postData.encoding === 'base64' ? Buffer.from(recordedText, 'base64').toString() : recordedText;
  const mediaType = contentType || coerceToString(postData.mimeType);
  const position = getBodyPosition(mediaType) ?? (/^\s*\{/.test(text) ? 'json' : undefined);
  if (position === 'multipart') return { position, fields: parseMultipartFields(postData.params, text, mediaType) };
  if (position === 'form')
    return { position, fields: text ? [...new URLSearchParams(text)] : toPairs(postData.params) };
  if (!text) return undefined;
  if (/^\s*</.test(text) && !/html/i.test(mediaType)) return parseXmlBody(text);
  if (position) return parseJsonBody(text);
  throw new UnusableItemError(
    `its body is ${mediaType || 'of no stated type'}; Assay sends JSON, XML, form and multipart bodies`,
  );
}

/** A browser records everything that a page loads, so only the entries for the app's own host count. */
export function importHar(list: unknown[], collector: EndpointCollector): void {
  const { host } = new URL(collector.origin);
  const entries = list.map((entry) => ({
    request: coerceToRecord(coerceToRecord(entry).request),
    response: coerceToRecord(coerceToRecord(entry).response),
  }));
  const scrubber = createSecretScrubber();
  for (const { request, response } of entries)
    for (const message of [request, response]) collectSecrets(message, scrubber);

  for (const [index, { request, response }] of entries.entries()) {
    const url = URL.parse(coerceToString(request.url));
    if (!url) collector.skip(`Entry ${index + 1}`, 'it has no valid URL');
    else if (!/^https?:$/.test(url.protocol)) collector.skip(`${url.protocol} entries`, 'they are not http or https');
    else if (url.host !== host) collector.skip(url.origin, `its entries are for another host than ${host}`);
    else if (findHeader(toPairs(request.headers), 'access-control-request-method')) {
      collector.skip('CORS preflights', 'the browser sends them by itself');
    } else if (request.method === 'GET' && isStaticFile(url))
      collector.skip('Static files', 'scripts, styles, images and fonts take no input');
    else
      collector.processItem(`${coerceToString(request.method)} ${scrubber.scrubPath(url.pathname)}`, () =>
        importEntry(url, request, response),
      );
  }

  function importEntry(url: URL, request: UnknownRecord, response: UnknownRecord): void {
    const method = coerceToString(request.method).toUpperCase();
    const headers = toPairs(request.headers);
    const body = parseBody(coerceToRecord(request.postData), findHeader(headers, 'content-type'));
    const operation = parseRecordedRequest(
      { method, path: url.pathname, query: [...url.searchParams], queryText: url.search.slice(1), headers, body },
      scrubber,
    );
    const referrer = URL.parse(findHeader(headers, 'referer') ?? '');
    const hasToken = operation.inputs.some(({ kind }) => kind === 'anti-forgery');
    const formPage = hasToken && referrer?.host === host ? scrubber.scrubPath(referrer.pathname) : undefined;
    const isPage = body?.position === 'form' || /html/i.test(coerceToString(coerceToRecord(response.content).mimeType));
    collector.add({
      ...operation,
      formPage: formPage && !formPage.includes('{') ? collector.origin + formPage : undefined,
      type: isPage ? 'web-endpoint' : 'api-endpoint',
      authRequired: response.status === 401 && method === 'GET' ? true : null,
    });
  }
}
