import { DOMParser } from '@xmldom/xmldom';
import type { Request } from 'express';

/** The request that a page's script sends. `path` follows the URL of the case. */
export interface ScriptRequest {
  path?: string;
  headers?: Record<string, string>;
  body?: string;
  /** The page sets this cookie. */
  cookie?: [name: string, value: string];
}

/** Where a request carries a value. Neither side uses Assay's codecs. */
export interface Location {
  id: string;
  build(name: string, value: string): ScriptRequest;
  read(request: Request, name: string): unknown;
  /** The checks that cannot apply here, or that do not by design. */
  excludedChecks?: RegExp;
}

const FORM = 'application/x-www-form-urlencoded';
/** A header holds no line break, and a browser's request cannot be forged with one. */
const NOT_IN_HEADERS = /^(header-injection|nosql-injection|file-inclusion|server-side-request-forgery)$/;

const encodeBase64 = (text: string) => Buffer.from(text).toString('base64');
const decodeBase64 = (text = '') => Buffer.from(text, 'base64').toString();
const escapeXml = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('"', '&quot;');
const toQuery = (name: string, value: string) => `${encodeURIComponent(name)}=${encodeURIComponent(value)}`;
const withBody = (mediaType: string, body: string) => ({ headers: { 'content-type': mediaType }, body });
const getQuery = ({ url }: Request) => new URL(url, 'http://localhost').searchParams;
const getField = ({ body }: Request, name: string) => new URLSearchParams(body).get(name) ?? '';
const getElement = (xml: string, tag: string) =>
  new DOMParser({ onError() {} }).parseFromString(xml, 'text/xml').getElementsByTagName(tag)[0];
const withPart = (disposition: string, content: string) =>
  withBody(
    'multipart/form-data; boundary=part',
    `--part\r\nContent-Disposition: form-data; ${disposition}\r\n\r\n${content}\r\n--part--\r\n`,
  );

export const getCookie = (request: Request, name: string) =>
  decodeURIComponent(new RegExp(`(?:^|; )${name}=([^;]*)`).exec(request.get('cookie') ?? '')?.[1] ?? '');

const defineLocation = (id: string, build: Location['build'], read: Location['read'], excludedChecks?: RegExp) => ({
  id,
  build,
  read,
  excludedChecks,
});

export const LOCATIONS: Location[] = [
  defineLocation(
    'query',
    (name, value) => ({ path: `?${toQuery(name, value)}` }),
    (request, name) => getQuery(request).get(name),
  ),
  defineLocation(
    'repeated query',
    (name, value) => ({ path: `?${toQuery(name, value)}&${toQuery(name, value)}` }),
    (request, name) => getQuery(request).getAll(name)[1],
  ),
  defineLocation(
    'query, base64',
    (name, value) => ({ path: `?${toQuery(name, encodeBase64(`${value}`))}` }),
    (request, name) => decodeBase64(getQuery(request).get(name) ?? ''),
  ),
  defineLocation(
    'query, base64, JSON',
    (name, value) => ({ path: `?${toQuery('s', encodeBase64(JSON.stringify({ [name]: value })))}` }),
    (request, name) => JSON.parse(decodeBase64(getQuery(request).get('s') ?? ''))[name],
  ),
  defineLocation('form', (name, value) => withBody(FORM, toQuery(name, value)), getField),
  defineLocation(
    'form, JSON',
    (name, value) => withBody(FORM, toQuery('data', JSON.stringify({ rules: [{ [name]: value }] }))),
    (request, name) => JSON.parse(getField(request, 'data')).rules[0][name],
  ),
  defineLocation(
    'form, XML',
    (name, value) => withBody(FORM, toQuery('data', `<filter><${name}>${escapeXml(value)}</${name}></filter>`)),
    (request, name) => getElement(getField(request, 'data'), name)?.textContent,
  ),
  defineLocation(
    'JSON',
    (name, value) => withBody('application/vnd.api+json', JSON.stringify({ ratings: { 5: { [name]: value } } })),
    (request, name) => {
      const { ratings } = JSON.parse(request.body);
      return request.is('application/vnd.api+json') && !Array.isArray(ratings) ? ratings[5][name] : undefined;
    },
  ),
  defineLocation(
    'JSON, base64url, form',
    (name, value) =>
      withBody('application/json', JSON.stringify({ filter: Buffer.from(toQuery(name, value)).toString('base64url') })),
    ({ body }, name) => new URLSearchParams(decodeBase64(JSON.parse(body).filter)).get(name),
  ),
  defineLocation(
    'GraphQL',
    (name, value) =>
      withBody(
        'application/json',
        JSON.stringify({ query: `query ($${name}: String) { find(${name}: $${name}) }`, variables: { [name]: value } }),
      ),
    ({ body }, name) => JSON.parse(body).variables[name],
  ),
  defineLocation(
    'SOAP',
    (name, value) =>
      withBody(
        'text/xml; charset=utf-8',
        `<?xml version="1.0"?><s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body><Find xmlns="urn:reach"><${name}>${escapeXml(value)}</${name}></Find></s:Body></s:Envelope>`,
      ),
    ({ body }, name) => {
      const element = getElement(body, name);
      return element?.namespaceURI === 'urn:reach' ? element.textContent : undefined;
    },
  ),
  defineLocation(
    'XML attribute',
    (name, value) => withBody('application/xml', `<find ${name}="${escapeXml(value)}"><limit>1</limit></find>`),
    ({ body }, name) => getElement(body, 'find')?.getAttribute(name),
  ),
  defineLocation(
    'multipart',
    (name, value) => withPart(`name="${name}"`, value),
    ({ body }) => /\r\n\r\n(.*?)\r\n--/s.exec(body)?.[1],
  ),
  // An upload would overwrite the file that a traversal in its name leads to.
  defineLocation(
    'file name',
    (name, value) => withPart(`name="${name}"; filename="${value}"`, 'text'),
    ({ body }) => /filename="(.*)"\r\n/.exec(body)?.[1]?.replace(/\\(.)/g, '$1'),
    /^(header-injection|path-traversal|file-inclusion)$/,
  ),
  defineLocation(
    'header',
    (name, value) => ({ headers: { [`x-${name}`]: value } }),
    (request, name) => request.get(`x-${name}`),
    NOT_IN_HEADERS,
  ),
  defineLocation(
    'cookie, URL, base64, JSON',
    (name, value) => ({ cookie: ['prefs', encodeBase64(JSON.stringify({ rules: [{ [name]: value }] }))] }),
    (request, name) => JSON.parse(decodeBase64(getCookie(request, `prefs${request.params.id}`))).rules[0][name],
    /^header-injection$/,
  ),
  defineLocation(
    'parameter name',
    (_name, value) => withBody('application/json', JSON.stringify({ where: { [value]: 1 } })),
    ({ body }) => Object.keys(JSON.parse(body).where).at(-1),
    /^(path-traversal|file-inclusion|server-side-request-forgery|xml-external-entity)$/,
  ),
];
