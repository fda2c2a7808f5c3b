import type { HeaderList } from '../contracts/common.ts';
import { tryParseJsonObject } from '../lib/json.ts';
import { type HtmlElement, listSelfAndAncestors } from './html-elements.ts';

/** The request that an element's attributes declare to a library such as htmx. */
export interface DeclaredRequest {
  method: string;
  /** As written. Empty for the page's own URL. */
  url: string;
  /** Values that are sent besides the fields, and that replace fields of the same name. */
  parameters?: [name: string, value: string][];
  headers?: HeaderList;
  /** Whether the fields of the enclosing form are sent. */
  includesForm?: boolean;
  /** Selectors of further elements whose fields are sent, relative to `origin`. */
  include?: { selectors: string; origin: HtmlElement };
  /** htmx's `hx-params`: `none`, a list of names, or `not` and a list. */
  filter?: string;
  enctype?: string;
}

type AttributeReader = (element: HtmlElement, metas: Map<string, string>) => DeclaredRequest | undefined;

const METHODS = ['get', 'post', 'put', 'patch', 'delete'];
const XHR_HEADER: [string, string] = ['x-requested-with', 'XMLHttpRequest'];
const OBJECT_ENTRY =
  /(?:^|[{,])\s*["']?(?<name>[\w[\].-]+)["']?\s*:\s*(?:"(?<double>[^"]*)"|'(?<single>[^']*)'|(?<literal>[\d.]+|true|false))?/g;

/** Matches the name of each attribute with which one of `ATTRIBUTE_READERS` starts a request. */
export const REQUEST_ATTRIBUTE =
  /^(data-)?((hx|ic)-(get|post|put|patch|delete|action)(-from|-to)?|fx-action|up-(href|method|params|defer))$|^data-((turbo-)?method|remote|ajax-url)$|^form(action|method)$/;

/** Parses JSON or a JavaScript object literal. A computed value becomes `1`. */
function parseObjectLiteral(text = ''): [string, string][] {
  const json = tryParseJsonObject(text);
  if (json)
    return Object.entries(json).map(([name, value]) => [
      name,
      typeof value === 'string' ? value : JSON.stringify(value),
    ]);
  return Array.from(
    text
      .slice(0, 5000)
      .replace(/^\s*(js|javascript):/, '')
      .matchAll(OBJECT_ENTRY),
    ({ groups = {} }) => [groups.name ?? '', groups.double ?? groups.single ?? groups.literal ?? '1'],
  );
}

const parseParameters = (text = '') =>
  /^\s*\{/.test(text) ? parseObjectLiteral(text) : [...new URLSearchParams(text)];

const getAttribute = ({ attributes }: HtmlElement, name: string) => attributes[name] ?? attributes[`data-${name}`];

/** Returns each value of an htmx attribute on the element and its ancestors, the nearest first. */
const listInherited = (element: HtmlElement, name: string) =>
  [...listSelfAndAncestors(element).take(100)].flatMap((origin) => {
    const value = ['', ':inherited', ':append'].map((suffix) => getAttribute(origin, name + suffix)).find(Boolean);
    return value ? { value, origin } : [];
  });

const mergeInherited = (element: HtmlElement, ...names: string[]) => [
  ...new Map(
    names.flatMap((name) => listInherited(element, name).reverse()).flatMap(({ value }) => parseObjectLiteral(value)),
  ),
];

const readHtmx: AttributeReader = (element) => {
  const verb = METHODS.find((name) => getAttribute(element, `hx-${name}`) !== undefined);
  const url = getAttribute(element, `hx-${verb ?? 'action'}`);
  if (url === undefined) return undefined;
  const method = verb ?? getAttribute(element, 'hx-method')?.toLowerCase() ?? 'get';
  const [include] = listInherited(element, 'hx-include');
  const isJson = listInherited(element, 'hx-ext').some(({ value }) => /(?<!ignore:)json-enc/.test(value));
  return {
    method,
    url,
    parameters: mergeInherited(element, 'hx-vars', 'hx-vals'),
    headers: [['hx-request', 'true'], ...mergeInherited(element, 'hx-headers')],
    includesForm: method !== 'get',
    include: include && { selectors: include.value, origin: include.origin },
    filter: listInherited(element, 'hx-params')[0]?.value,
    enctype: isJson ? 'application/json' : listInherited(element, 'hx-encoding')[0]?.value,
  };
};

/** Intercooler and fixi, the predecessor and the minimal version of htmx. */
const readHtmxRelative: AttributeReader = (element) => {
  const action = getAttribute(element, 'fx-action');
  if (action !== undefined) {
    const method = getAttribute(element, 'fx-method') ?? 'get';
    return { method, url: action, headers: [['fx-request', 'true']], includesForm: true };
  }
  for (const method of METHODS) {
    const url = getAttribute(element, `ic-${method}-from`) ?? getAttribute(element, `ic-${method}-to`);
    if (url !== undefined) return { method, url, headers: [['x-ic-request', 'true']], includesForm: true };
  }
};

/** Rails UJS, Turbo and Unpoly send other methods as a POST with `_method`, and the CSRF token of the meta tags. */
function overrideMethod(request: DeclaredRequest, metas: Map<string, string>): DeclaredRequest {
  const method = request.method.toLowerCase();
  if (method === 'get') return request;
  const parameters = [...(request.parameters ?? [])];
  const token = metas.get('csrf-token');
  if (method !== 'post') parameters.push(['_method', method]);
  if (token) parameters.push([metas.get('csrf-param') ?? '_token', token]);
  return { ...request, method: METHODS.includes(method) ? 'post' : method, parameters };
}

const readUnpoly: AttributeReader = (element, metas) => {
  const { attributes } = element;
  const url = attributes['up-href'] ?? attributes.href ?? attributes.action;
  if (url === undefined || !Object.keys(attributes).some((name) => /^up-(href|method|params|defer)$/.test(name)))
    return;
  const request: DeclaredRequest = {
    method: attributes['up-method'] ?? attributes['data-method'] ?? attributes.method ?? 'get',
    url,
    parameters: parseParameters(attributes['up-params']),
    headers: [['x-up-version', '3'], ...parseObjectLiteral(attributes['up-headers'])],
  };
  return overrideMethod(request, metas);
};

const readRails: AttributeReader = ({ tag, attributes }, metas) => {
  const method = attributes['data-turbo-method'] ?? attributes['data-method'];
  const isRemote = attributes['data-remote'] === 'true';
  const url = attributes.href ?? attributes['data-url'];
  if (tag === 'form' || url === undefined || (!method && !isRemote)) return undefined;
  const request = {
    method: method ?? 'get',
    url,
    parameters: parseParameters(attributes['data-params']),
    headers: isRemote ? [XHR_HEADER] : [],
  };
  return overrideMethod(request, metas);
};

/** ASP.NET's jQuery Unobtrusive Ajax. */
const readUnobtrusiveAjax: AttributeReader = ({ attributes }) =>
  attributes['data-ajax-url']
    ? {
        method: attributes['data-ajax-method'] ?? attributes.method ?? 'get',
        url: attributes['data-ajax-url'],
        headers: [XHR_HEADER],
      }
    : undefined;

/** A submit button with a `formaction` or a `formmethod`. */
const readSubmitOverride: AttributeReader = (element) => {
  const { formaction, formmethod, formenctype } = element.attributes;
  const form = listSelfAndAncestors(element).find(({ tag }) => tag === 'form')?.attributes;
  if (!form || (formaction ?? formmethod) === undefined) return undefined;
  const [method, url] = [formmethod ?? form.method ?? 'get', formaction ?? form.action ?? ''];
  return { method, url, includesForm: true, enctype: formenctype };
};

/** The first reader that recognises an element decides. */
const ATTRIBUTE_READERS = [readHtmx, readHtmxRelative, readUnpoly, readRails, readUnobtrusiveAjax, readSubmitOverride];

export function readDeclaredRequest(element: HtmlElement, metas: Map<string, string>): DeclaredRequest | undefined {
  const request = ATTRIBUTE_READERS.values()
    .map((readAttributes) => readAttributes(element, metas))
    .find(Boolean);
  return request && METHODS.includes(request.method.toLowerCase()) ? request : undefined;
}

/** Whether the element asks for confirmation, which marks a command in any language. */
export const asksForConfirmation = (element: HtmlElement) =>
  listSelfAndAncestors(element)
    .take(100)
    .some((it) => getAttribute(it, 'hx-confirm') || it.attributes['hx-confirm:inherited']) ||
  Object.entries(element.attributes).some(
    ([name, value]) =>
      /^(data|up|ic)-([a-z]+-)?confirm$/.test(name) || (/click/.test(name) && /\bconfirm\s*\(/.test(value)),
  );
