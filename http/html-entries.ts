import { DomUtils, parseDocument } from 'htmlparser2';
import { type HtmlLink, parseHtmlPage } from './html-parser.ts';

type DomNode = ReturnType<typeof parseDocument>['children'][number];
type DomElement = Extract<DomNode, { attribs: unknown }>;

const MAX_ENTRIES = 5;
const ENTRY_TAGS = ['tr', 'li', 'article', 'section', 'main', 'body'];
const ERROR_CLASS = /(^|[\s_-])(errors?|errorlist|errornote|invalid|danger|negative)($|[\s_-])/i;

function parseDom(html: string) {
  return parseHtmlPage(html, 'http://localhost/').isTruncated ? [] : parseDocument(html).children;
}

function* listAncestors(node: DomNode): Generator<DomElement> {
  for (let parent = node.parent; parent && 'attribs' in parent; parent = parent.parent) yield parent;
}

/** The element's links, and its forms as the URL of their action with their hidden fields as the query. */
function listControls(element: DomElement, pageUrl: string): HtmlLink[] {
  const { links, forms } = parseHtmlPage(DomUtils.getOuterHTML(element), pageUrl);
  const formLinks = forms.map(({ action, fields }) => {
    const url = new URL(action);
    for (const { type, name, value } of fields) if (type === 'hidden') url.searchParams.append(name, value);
    return { url: url.href, label: fields.find(({ type }) => type === 'submit')?.label ?? '', isForm: true };
  });
  return [...links, ...formLinks];
}

/**
 * Finds the list entries whose text holds `marker`, and returns the controls of each that `isRelevant` accepts. An entry
 * is the smallest element around the text that has such a control, up to a table row or list item.
 */
export function findEntryControls(
  html: string,
  pageUrl: string,
  marker: string,
  isRelevant: (link: HtmlLink) => boolean,
) {
  const isMarkedText = (node: DomNode) => node.type === 'text' && node.data.toLowerCase().includes(marker);
  return DomUtils.find(isMarkedText, parseDom(html), true, MAX_ENTRIES).map((text) => {
    for (const element of listAncestors(text)) {
      if (['option', 'script', 'textarea', 'main', 'body'].includes(element.name)) break;
      const controls = listControls(element, pageUrl).filter(isRelevant);
      if (controls.length > 0 || ENTRY_TAGS.includes(element.name)) return controls;
    }
    return [];
  });
}

/** Returns each validation message of a page, with the names of the fields in the smallest element that has any. */
export function findValidationMessages(html: string): { message: string; fieldNames: string[] }[] {
  const isError = ({ attribs }: DomElement) => ERROR_CLASS.test(attribs.class ?? '') || attribs.role === 'alert';
  const isField = ({ name, attribs }: DomElement) =>
    ['input', 'select', 'textarea'].includes(name) && attribs.type !== 'hidden' && !!attribs.name;
  return DomUtils.findAll(isError, parseDom(html))
    .filter((element) => !DomUtils.existsOne(isError, element.children))
    .slice(0, 100)
    .map((element) => {
      const fields = [element, ...listAncestors(element)]
        .values()
        .map((container) => DomUtils.findAll(isField, [container]))
        .find((found) => found.length > 0);
      return {
        message: DomUtils.textContent(element).trim().slice(0, 300),
        fieldNames: [...new Set(fields?.map(({ attribs }) => attribs.name ?? ''))],
      };
    })
    .filter(({ message, fieldNames }) => message !== '' || fieldNames.length === 1);
}
