import { unflattenJson } from '../../lib/json.ts';
import {
  type Codec,
  type Field,
  indexFields,
  type Json,
  MAX_DOCUMENT_DEPTH,
  MAX_PATH_LENGTH,
  stringifyValue,
} from './codec.ts';

/** Sticky, so that a malformed document stops the scan at its first error. */
const TOKEN =
  /[^<]+|<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<!DOCTYPE[^>[]*(?:\[.*?\]\s*)?>|<(?<slash>\/?)(?<tag>[^\s<>/!?"'=]+)(?:\s+[^\s<>/"'=]+\s*=\s*(?:"[^"<]*"|'[^'<]*'))*\s*\/?>/gsy;
const ATTRIBUTE = /\s(?<name>[^\s<>/"'=]+)\s*=\s*(?<quoted>"[^"<]*"|'[^'<]*')/g;
/** Attributes that describe the document's structure and hold no data. */
const STRUCTURAL_ATTRIBUTE = /^(xmlns|xsi:|xml:)|:(encodingStyle|mustUnderstand|arrayType)$/;
const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };

interface XmlElement {
  tag: string;
  /** The dotted path of qualified names. Repeated siblings have an index: `order.item.1.name`. */
  name: string;
  openTag: string;
  start: number;
  contentEnd: number;
  end: number;
  children: XmlElement[];
}

const encode = (text: string) => text.replace(/[<>&\r]/g, (character) => `&#${character.charCodeAt(0)};`);
const encodeAttribute = (text: string) =>
  encode(text).replace(/["'\n\t]/g, (character) => `&#${character.charCodeAt(0)};`);

const decode = (text: string) =>
  text.replace(/<!\[CDATA\[(.*?)\]\]>|<!--.*?-->|&(#x[\da-fA-F]{1,5}|#\d{1,6}|[a-z]+);/gs, (match, cdata, entity) => {
    if (!entity) return cdata ?? '';
    if (entity.startsWith('#')) return String.fromCodePoint(Number(entity.replace('#', '0')));
    return Object.hasOwn(ENTITIES, entity) ? ENTITIES[entity] : match;
  });

function assignNames(element: XmlElement, name: string) {
  element.name = name;
  for (const [tag, siblings] of Map.groupBy(element.children, (child) => child.tag))
    for (const [index, child] of siblings.entries())
      assignNames(child, siblings.length > 1 ? `${name}.${tag}.${index}` : `${name}.${tag}`);
}

function parseTree(text: string): XmlElement | undefined {
  const stack: XmlElement[] = [];
  let root: XmlElement | undefined;
  let end = 0;
  for (const { 0: token, index: start, groups: { slash, tag } = {} } of text.matchAll(TOKEN)) {
    end = start + token.length;
    const parent = stack.at(-1);
    if (!tag) {
      if (!parent && /^\s*[^\s<]/.test(token)) return undefined;
    } else if (slash) {
      if (parent?.tag !== tag) return undefined;
      Object.assign(stack.pop() ?? {}, { contentEnd: start, end });
    } else {
      const pathLength = stack.reduce((length, ancestor) => length + ancestor.tag.length, tag.length);
      if ((root && !parent) || pathLength > MAX_PATH_LENGTH) return undefined;
      const element = { tag, name: '', openTag: token, start, contentEnd: end, end, children: [] };
      root ??= element;
      parent?.children.push(element);
      if (!token.endsWith('/>') && stack.push(element) > MAX_DOCUMENT_DEPTH) return undefined;
    }
  }
  if (!root || stack.length > 0 || end < text.length) return undefined;
  assignNames(root, root.tag);
  return root;
}

const getContent = ({ start, openTag, contentEnd }: XmlElement, text: string) =>
  text.slice(start + openTag.length, contentEnd);

function listFields(element: XmlElement, text: string): Field[] {
  const attributes = [...element.openTag.matchAll(ATTRIBUTE)].flatMap(({ groups: { name = '', quoted = '' } = {} }) =>
    STRUCTURAL_ATTRIBUTE.test(name) ? [] : { name: `${element.name}.@${name}`, value: decode(quoted.slice(1, -1)) },
  );
  if (element.children.length > 0)
    return [...attributes, ...element.children.flatMap((child) => listFields(child, text))];
  return [...attributes, { name: element.name, value: decode(getContent(element, text)) }];
}

const formatValue = ({ value, raw }: Field, encodeText = encode) =>
  raw ? stringifyValue(value) : encodeText(stringifyValue(value));

function formatElement(tag: string, value: Json): string {
  if (Array.isArray(value)) return value.map((item) => formatElement(tag, item)).join('');
  if (typeof value !== 'object' || value === null) return `<${tag}>${value}</${tag}>`;
  const attributes = Object.entries(value).map(([key, text]) =>
    key.startsWith('@') ? ` ${key.slice(1)}="${text}"` : '',
  );
  return `<${tag}${attributes.join('')}>${formatChildren(value)}</${tag}>`;
}

const formatChildren = (value: object) =>
  Object.entries(value)
    .map(([tag, child]) => (tag.startsWith('@') ? '' : formatElement(tag, child)))
    .join('');

/** Writes new elements for `fields`, whose names start with `prefix`. */
function formatFields(fields: Field[], prefix = ''): string {
  const leaves = fields.map((field): [string, string] => [
    field.name.slice(prefix.length),
    formatValue(field, field.name.includes('@') ? encodeAttribute : encode),
  ]);
  return formatChildren(unflattenJson(leaves) as object);
}

/** Removes each field that it writes from `pending`. An element whose field is missing is omitted. */
function renderElement(element: XmlElement, text: string, pending: Map<string, Field>, hasAdditions: boolean): string {
  const takeField = (name: string) => {
    const field = pending.get(name);
    pending.delete(name);
    return field;
  };
  const isUnchanged = (field: Field, observed: string) =>
    !field.raw && stringifyValue(field.value) === decode(observed);
  const openTag = element.openTag.replace(ATTRIBUTE, (attribute, name: string, quoted: string) => {
    if (STRUCTURAL_ATTRIBUTE.test(name)) return attribute;
    const field = takeField(`${element.name}.@${name}`);
    if (!field) return '';
    if (isUnchanged(field, quoted.slice(1, -1))) return attribute;
    return `${attribute.slice(0, 1 - quoted.length)}${formatValue(field, encodeAttribute)}${quoted[0]}`;
  });
  const closeTag = text.slice(element.contentEnd, element.end);
  if (element.children.length === 0) {
    const field = takeField(element.name);
    if (!field) return '';
    if (isUnchanged(field, getContent(element, text))) return openTag + getContent(element, text) + closeTag;
    return `${openTag.replace(/\/>$/, '>')}${formatValue(field)}</${element.tag}>`;
  }
  let offset = element.start + element.openTag.length;
  let content = '';
  for (const child of element.children) {
    content += text.slice(offset, child.start) + renderElement(child, text, pending, hasAdditions);
    offset = child.end;
  }
  const prefix = `${element.name}.`;
  const added = hasAdditions ? [...pending.keys()].filter((name) => name.startsWith(prefix)) : [];
  const addedText = formatFields(
    added.flatMap((name) => takeField(name) ?? []),
    prefix,
  );
  return openTag + content + addedText + text.slice(offset, element.end);
}

/** XML, including SOAP. A field is an element without child elements, or an attribute: `order.@id`. */
export const xmlCodec: Codec = {
  name: 'xml',
  isProbedWhole: true,
  // Rich text is often well-formed too.
  detect: (text) => /^\s*<(?!(p|div|span|ul|ol|h\d|b|i|a|br|img|table|html)[\s/>])/i.test(text),
  parse(text) {
    const root = parseTree(text);
    return root && listFields(root, text);
  },
  serialize(fields, observed = '') {
    const root = parseTree(observed);
    if (!root) return formatFields(fields);
    const observedNames = new Set(listFields(root, observed).map(({ name }) => name));
    const hasAdditions = fields.some(({ name }) => !observedNames.has(name));
    const rendered = renderElement(root, observed, indexFields(fields), hasAdditions);
    return observed.slice(0, root.start) + rendered + observed.slice(root.end);
  },
  encode: encodeAttribute,
  shellEncoder: `printf %s "$1" | sed 's/&/\\&amp;/g; s/</\\&lt;/g; s/"/\\&quot;/g'`,
};
