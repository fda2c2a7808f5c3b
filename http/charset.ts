import { isUtf8 } from 'node:buffer';
import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import { percentEncodeAfterEncoding } from '@exodus/bytes/whatwg.js';
import sniffHtmlEncoding from 'html-encoding-sniffer';
import { LEGACY_CHARSETS } from '../contracts/charsets.ts';
import type { HeaderList } from '../contracts/common.ts';

export const UTF_8 = 'utf-8';

/** The `application/x-www-form-urlencoded` percent-encode set of the URL Standard. */
const FORM_ENCODE_SET = ' !"#$%&\'()+,/:;<=>?@[\\]^`{|}~';

/** Decodes a body in the charset of its BOM, its `contentType` or, for HTML, its meta tag. The default is UTF-8. */
export function decodeResponseBody(bytes: Buffer, contentType = ''): { text: string; charset: string } {
  const label = /;\s*charset\s*=\s*["']?(?<label>[\w:.-]+)/i.exec(contentType)?.groups?.label;
  const charset = /html|^$/i.test(contentType)
    ? sniffHtmlEncoding(bytes, { transportLayerEncodingLabel: label, defaultEncoding: UTF_8 }).toLowerCase()
    : (normalizeEncoding(label ?? UTF_8) ?? UTF_8);
  // Browsers read JSON as UTF-8 whatever its label, and show nothing of a page in the `replacement` encoding.
  if (/json/i.test(contentType) || charset === 'replacement') return { text: legacyHookDecode(bytes), charset: UTF_8 };
  return { text: legacyHookDecode(bytes, charset), charset };
}

/** Returns the charset in which a browser submits a form with this `accept-charset` attribute. */
export function getFormCharset(pageCharset = UTF_8, acceptCharset?: string): string {
  const charset =
    acceptCharset === undefined
      ? pageCharset
      : acceptCharset
          .split(/[\s,]+/)
          .map(normalizeEncoding)
          .find(Boolean);
  return charset && LEGACY_CHARSETS.includes(charset) ? charset : UTF_8;
}

/** Encodes a name or value of a form. As in a browser, a character that `charset` lacks becomes `&#NNN;`. */
export const encodeFormComponent = (text: string, charset: string): string =>
  percentEncodeAfterEncoding(charset, text, FORM_ENCODE_SET, true);

export const serializeForm = (fields: Iterable<[name: string, value: string]>, charset: string): string =>
  Array.from(fields, (field) => field.map((text) => encodeFormComponent(text, charset)).join('=')).join('&');

/**
 * Returns how `text` appears in a form of each legacy charset: percent-encoded, and as a UTF-8 parser reads that.
 * Returns nothing for ASCII, which every charset encodes alike.
 */
export function listLegacyEncodings(text: string): { encoded: string; readAsUtf8: string }[] {
  if (/^\p{ASCII}*$/u.test(text)) return [];
  return Array.from(new Set(LEGACY_CHARSETS.map((charset) => encodeFormComponent(text, charset))), (encoded) => ({
    encoded,
    readAsUtf8: new URLSearchParams(`value=${encoded}`).get('value') ?? '',
  }));
}

const PERCENT_ENCODED_NON_ASCII = /(?:%[89a-f][\da-f])+/gi;

/** Bytes that are not UTF-8 are kept, because they were observed in `charset` already. */
const transcodePercentEncoding = (text: string, charset: string) =>
  text.replace(PERCENT_ENCODED_NON_ASCII, (encoded) => {
    const bytes = Buffer.from(encoded.replaceAll('%', ''), 'hex');
    return isUtf8(bytes) ? encodeFormComponent(bytes.toString(), charset) : encoded;
  });

/** Converts the query and the URL-encoded body of a form submission, which are built in UTF-8, to its `charset`. */
export function transcodeForm<Request extends { url: string; headers?: HeaderList; body?: string; charset?: string }>(
  request: Request,
): Request {
  const { url, body, charset } = request;
  if (!charset) return request;
  return {
    ...request,
    url: url.replace(/\?[^#]*/, (query) => transcodePercentEncoding(query, charset)),
    body: body && /urlencoded/i.test(getMediaType(request)) ? transcodePercentEncoding(body, charset) : body,
  };
}

const getMediaType = ({ headers = [] }: { headers?: HeaderList }) =>
  headers.find(([name]) => name.toLowerCase() === 'content-type')?.[1] ?? '';

/** Returns the bytes of the request's body. A multipart form's text is in its `charset`. */
export function encodeRequestBody(request: { headers?: HeaderList; body: string; charset?: string }): Buffer {
  const { body, charset } = request;
  if (!charset || !/multipart/i.test(getMediaType(request))) return Buffer.from(body);
  const decodeByte = (escaped: string) => String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
  return Buffer.from(percentEncodeAfterEncoding(charset, body, '%').replace(/%../g, decodeByte), 'latin1');
}
