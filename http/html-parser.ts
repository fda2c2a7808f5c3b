import { createHash } from 'node:crypto';
import { Parser } from 'htmlparser2';
import type { HeaderList } from '../contracts/common.ts';
import { addDeclaredForms, type PageElements } from './declared-forms.ts';
import { type HtmlElement, listScriptHooks } from './html-elements.ts';
import { findLinkMethod, formatLabel, normalizeText } from './html-labels.ts';
import { REQUEST_ATTRIBUTE } from './request-attributes.ts';

const MAX_TEXT_LENGTH = 4000;

/** The parser's time grows with the square of the nesting. */
export const MAX_HTML_NESTING = 10_000;
const LINK_ATTRIBUTES: Record<string, string> = {
  a: 'href',
  area: 'href',
  frame: 'src',
  iframe: 'src',
  img: 'src',
  embed: 'src',
  object: 'data',
};
/** Attributes in which scripts specify a URL. */
const SCRIPTED_LINK = /^data-(href|url|source|link|remote-url|[\w-]+-url-value)$|^spec-url$/;
/** Attributes that hold code: event handlers, and the directives of Alpine, Vue, AngularJS and Datastar. */
const CODE_ATTRIBUTE =
  /^(on|@|(x|v|data|(data-)?hx)-on[:-]|ng-click$|x-(init|data|effect|intersect)|(x-bind)?:(href|src)$)/;
const MAX_EMBEDDING_DEPTH = 3;
/** A placeholder of a client-side template, as it appears in a resolved URL. */
const TEMPLATE_SYNTAX = /\{|%7B|%3C%/;
const APP_ROOT = /^(root|app|main-app|__next|__nuxt|q-app|svelte|app-root)$/;

export interface HtmlLink {
  url: string;
  label: string;
  /** The method with which a script sends it, if that is not GET. */
  method?: 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Whether it stands for a form. */
  isForm?: boolean;
}

export interface FormField {
  name: string;
  /** An input's `type`, or `select` or `textarea`. A submit button of either kind is `submit`. */
  type: string;
  value: string;
  label: string;
  /** The first five option values of a `select`. */
  options?: string[];
  /** The values that a `select` submits as it is served: none or several with `multiple`, otherwise one. */
  selected?: string[];
  attributes: Record<string, string>;
}

export interface HtmlForm {
  action: string;
  method: string;
  attributes: Record<string, string>;
  fields: FormField[];
  /** Set if attributes such as `hx-post` or `data-method` declare the request. */
  declared?: {
    headers: HeaderList;
    label: string;
    /** It sends only constants and asks for no confirmation, like a script's call to an API. */
    isPlainCall: boolean;
  };
}

export interface ParsedPage {
  url: string;
  /** The charset from which the page was decoded, if known. */
  charset?: string;
  /** The URL against which relative URLs are resolved. */
  baseUrl: string;
  /** The title and the main headings. */
  heading: string;
  /** The start of the visible text, one line for each text node. */
  text: string;
  links: HtmlLink[];
  forms: HtmlForm[];
  scripts: string[];
  /** Inline scripts and event handlers. */
  code: string[];
  /** The event handlers and `javascript:` URLs, with their element's label. */
  handlers: { code: string; label: string }[];
  /** The target URL of a meta refresh. */
  refresh?: string;
  metas: Map<string, string>;
  /** Whether it has an empty element that a script is meant to fill. */
  hasAppRoot: boolean;
  /** The custom elements, `data-` attributes and buttons to which a script may attach. */
  scriptHooks: Set<string>;
  /** A hash of the tag names, field names and inline scripts, which is equal for pages rendered from one template. */
  structureHash: string;
  /** Whether parsing stopped at `MAX_HTML_NESTING`. */
  isTruncated?: boolean;
  /** Whether it declares more requests in attributes than are read. */
  hasUnreadControls?: boolean;
}

export const isHtmlResponse = (response: { text: string; header(name: string): string | undefined }) =>
  /html/i.test(response.header('content-type') ?? (/^\s*</.test(response.text.slice(0, 200)) ? 'html' : ''));

/** Whether an `<option>` belongs to a menu that navigates to the value of its selection. */
const isJumpTarget = ({ parent }: HtmlElement) =>
  /\b(location(\.href)?\s*=|open\()\s*this\./.test(
    parent?.attributes.onchange ?? parent?.parent?.attributes.onchange ?? '',
  );

/** Extracts a page's links, forms, scripts and text in one pass, without building a DOM tree. */
export function parseHtmlPage(html: string, url: string, charset?: string, embeddingDepth = 0): ParsedPage {
  const page: ParsedPage = {
    url,
    charset,
    baseUrl: url,
    handlers: [],
    heading: '',
    text: '',
    links: [],
    forms: [],
    scripts: [],
    code: [],
    metas: new Map(),
    hasAppRoot: false,
    scriptHooks: new Set(),
    structureHash: '',
  };
  const structureTokens = new Set<string>();
  const fieldsByFormId: [formId: string, FormField][] = [];
  const pageElements: PageElements = { elements: [], controls: new Map(), fields: new Map(), forms: new Map() };
  /** The markup in `srcdoc` attributes and in script templates. */
  const embeddedDocuments: string[] = [];
  /** The open elements whose text becomes the label of each of their `targets`. */
  const openLabels: { element: HtmlElement; text: string; targets: { label: string }[] }[] = [];
  let openElement: HtmlElement | undefined;
  let form: HtmlForm | undefined;
  // As in a browser, a form that opens inside a table cell goes on until its own end tag.
  let formEnd = -1;
  let select: FormField | undefined;
  /** The options of each `<datalist>`, by its id. */
  const suggestions = new Map<string, string[]>();
  let isInEmptyAppRoot = false;
  let depth = 0;
  /** The depth of the outermost open `<fieldset disabled>` or `<template>`, whose fields a browser does not submit. */
  let disabledFieldsetDepth = 0;
  /** The open elements whose text is being captured, by tag name. */
  const textCaptures = new Map<string, { text: string; onText(text: string): void }>();
  const captureText = (tag: string, onText: (text: string) => void) => textCaptures.set(tag, { text: '', onText });
  const resolveUrl = (href: string) => URL.parse(href, page.baseUrl)?.href;

  /** Sets `target.label` to the text of `element` once that closes. */
  function assignLabel<Target extends { label: string }>(element: HtmlElement, target: Target): Target {
    if (openLabels.at(-1)?.element !== element) openLabels.push({ element, text: '', targets: [] });
    openLabels.at(-1)?.targets.push(target);
    return target;
  }

  function appendToLabels(text: string) {
    for (const openLabel of openLabels.slice(-5)) if (openLabel.text.length < MAX_TEXT_LENGTH) openLabel.text += text;
  }

  function addHandler(code: string, element: HtmlElement) {
    page.code.push(code);
    page.handlers.push(assignLabel(element, { code, label: '' }));
  }

  function addLink(href: string, element: HtmlElement) {
    if (/^\s*javascript:/i.test(href)) addHandler(href, element);
    const target = resolveUrl(href);
    // An empty or fragment-only href (other than a `#/` route) is a placeholder for a click handler.
    if (!target?.startsWith('http') || /^(#(?!!?\/).*)?$/.test(href)) return;
    page.links.push(assignLabel(element, { url: target, label: '', ...findLinkMethod(element.attributes) }));
  }

  function addField(element: HtmlElement) {
    const { tag, attributes } = element;
    const declaredType = (attributes.type ?? (tag === 'button' ? 'submit' : 'text')).toLowerCase();
    const type = tag === 'select' || tag === 'textarea' ? tag : declaredType === 'image' ? 'submit' : declaredType;
    const value = attributes.value ?? '';
    const field = {
      name: attributes.name ?? '',
      type,
      value,
      label: type === 'submit' ? normalizeText(value) : '',
      attributes,
    };
    structureTokens.add(`field ${field.name.replace(/\d+/g, '')}`);
    pageElements.fields.set(element, field);
    if (disabledFieldsetDepth > 0) attributes.disabled = '';
    if (attributes.form) fieldsByFormId.push([attributes.form, field]);
    else if (parser.startIndex < formEnd) form?.fields.push(field);
    if (tag === 'select') select = Object.assign(field, { selected: [] });
    if (tag === 'textarea')
      captureText(tag, (text) => Object.assign(field, { value: text.replace(/^\r?\n/, '').replace(/\r?\n/g, '\r\n') }));
    if (tag === 'button' && !textCaptures.has(tag)) {
      captureText(tag, (text) =>
        Object.assign(field, { label: normalizeText(text) || normalizeText(attributes['aria-label'] ?? value) }),
      );
    }
  }

  function addOption({ value, selected, disabled }: Record<string, string>) {
    const list =
      openElement?.parent?.tag === 'datalist'
        ? suggestions.getOrInsert(openElement.parent.attributes.id ?? '', [])
        : undefined;
    const field = list ? undefined : select;
    captureText('option', (text) => {
      const optionValue = value ?? text.trim();
      if (list) list.push(optionValue);
      if (!field?.selected || disabled !== undefined) return;
      if ('multiple' in field.attributes) {
        if (selected !== undefined) field.selected.push(optionValue);
      } else if (selected !== undefined || field.selected.length === 0) field.selected = [optionValue];
      field.value = field.selected[0] ?? '';
      if (!optionValue) return;
      field.options = [...(field.options ?? []), optionValue].slice(0, 5);
    });
  }

  function onopentag(tag: string, attributes: Record<string, string>) {
    if (++depth > MAX_HTML_NESTING) {
      page.isTruncated = true;
      parser.pause();
    }
    const index = pageElements.elements.length;
    const element: HtmlElement = { tag, attributes, parent: openElement, index, endIndex: index };
    pageElements.elements.push(element);
    openElement = element;
    structureTokens.add(tag);
    for (const hook of listScriptHooks(element)) page.scriptHooks.add(hook);
    if ((tag === 'template' && form && parser.startIndex < formEnd) || (tag === 'fieldset' && 'disabled' in attributes))
      disabledFieldsetDepth ||= depth;
    isInEmptyAppRoot = APP_ROOT.test(attributes.id ?? tag);
    if ('ng-app' in attributes || 'data-ng-app' in attributes) page.hasAppRoot = true;
    // A custom element with a `src`, such as `<turbo-frame>`, loads it as a frame does.
    const href = attributes[tag.includes('-') ? 'src' : (LINK_ATTRIBUTES[tag] ?? '')];
    if (href !== undefined) addLink(href, element);
    for (const [name, value] of Object.entries(attributes)) {
      if (CODE_ATTRIBUTE.test(name)) addHandler(value, element);
      else if (REQUEST_ATTRIBUTE.test(name)) pageElements.controls.set(element, assignLabel(element, { label: '' }));
      else if (SCRIPTED_LINK.test(name) || (tag === 'option' && name === 'value' && isJumpTarget(element)))
        addLink(value, element);
    }
    if (attributes.srcdoc) embeddedDocuments.push(attributes.srcdoc);
    if (attributes.alt || attributes.title) {
      const button = textCaptures.get('button');
      if (button) button.text += ` ${attributes.alt || attributes.title} `;
      appendToLabels(` ${attributes.alt || attributes.title} `);
    }

    if (tag === 'base' && attributes.href && page.baseUrl === url) page.baseUrl = resolveUrl(attributes.href) ?? url;
    else if (tag === 'form') {
      const { action } = attributes;
      const method = attributes.method?.toUpperCase() === 'POST' ? 'POST' : 'GET';
      form = { action: (action?.trim() && resolveUrl(action)) || url, method, attributes, fields: [] };
      page.forms.push(form);
      pageElements.forms.set(element, form);
      if (formEnd < parser.startIndex)
        formEnd = parser.startIndex + html.slice(parser.startIndex).search(/<\/form\b|$/i);
    } else if (['input', 'select', 'textarea', 'button'].includes(tag)) addField(element);
    else if (tag === 'option') addOption(attributes);
    else if (tag === 'script' || (tag === 'link' && attributes.rel === 'modulepreload')) {
      const source = resolveUrl(attributes.src ?? attributes.href ?? 'about:');
      if (source?.startsWith('http')) page.scripts.push(source);
      const isMarkup = /html|template/i.test(attributes.type ?? '');
      if (tag === 'script')
        captureText(tag, (text) => text.trim() && (isMarkup ? embeddedDocuments : page.code).push(text));
    } else if (tag === 'style' || tag === 'noscript') captureText(tag, () => {});
    else if (tag === 'title' || tag === 'h1' || tag === 'h2' || tag === 'legend') {
      captureText(tag, (text) => Object.assign(page, { heading: normalizeText(`${page.heading} ${text}`, 300) }));
    } else if (tag === 'meta') {
      const refreshUrl = /url\s*=\s*['"]?([^'"]+)/i.exec(attributes.content ?? '')?.[1];
      if (refreshUrl && attributes['http-equiv']?.toLowerCase() === 'refresh') page.refresh = resolveUrl(refreshUrl);
      if (attributes.name) page.metas.set(attributes.name.toLowerCase(), attributes.content ?? '');
    }
  }

  const parser = new Parser({
    onopentag,
    ontext(text) {
      for (const capture of textCaptures.values()) capture.text += text;
      if (textCaptures.has('script') || textCaptures.has('style') || textCaptures.has('noscript')) return;
      appendToLabels(text);
      if (page.text.length < MAX_TEXT_LENGTH && /\S/.test(text))
        page.text += `${normalizeText(text, MAX_TEXT_LENGTH)}\n`;
    },
    onclosetag(tag) {
      if (depth-- === disabledFieldsetDepth) disabledFieldsetDepth = 0;
      if (isInEmptyAppRoot) page.hasAppRoot = true;
      isInEmptyAppRoot = false;
      textCaptures.get(tag)?.onText(textCaptures.get(tag)?.text ?? '');
      textCaptures.delete(tag);
      if (!openElement) return;
      openElement.endIndex = pageElements.elements.length - 1;
      const openLabel = openLabels.at(-1)?.element === openElement ? openLabels.pop() : undefined;
      if (openLabel) for (const target of openLabel.targets) target.label = formatLabel(openElement, openLabel.text);
      openElement = openElement.parent;
    },
  });
  parser.end(html);

  const formsById = new Map(page.forms.map((pageForm) => [pageForm.attributes.id, pageForm]));
  for (const [id, field] of fieldsByFormId) formsById.get(id)?.fields.push(field);
  for (const field of pageElements.fields.values())
    if (field.attributes.list) field.options = suggestions.get(field.attributes.list)?.slice(0, 5);
  addDeclaredForms(page, pageElements);
  for (const markup of embeddingDepth < MAX_EMBEDDING_DEPTH ? embeddedDocuments : []) {
    const embedded = parseHtmlPage(markup, page.baseUrl, charset, embeddingDepth + 1);
    for (const link of embedded.links) if (!TEMPLATE_SYNTAX.test(link.url)) page.links.push(link);
    for (const it of embedded.forms) if (it.attributes.action && !TEMPLATE_SYNTAX.test(it.action)) page.forms.push(it);
    for (const handler of embedded.handlers) page.handlers.push(handler);
  }
  const code = page.code.map((script) => script.replace(/(["'])[^"'\n]*\1|\d+/g, ''));
  page.structureHash = createHash('sha1')
    .update([...new Set([...structureTokens, ...code])].sort().join('\n'))
    .digest('base64');
  return page;
}
