import { createElementSelector, type HtmlElement, listSelfAndAncestors } from './html-elements.ts';
import type { FormField, HtmlForm, ParsedPage } from './html-parser.ts';
import { asksForConfirmation, type DeclaredRequest, readDeclaredRequest } from './request-attributes.ts';

/** Each control may include every field of the page, so their number is limited. */
const MAX_CONTROLS = 2000;
const MAX_FIELDS = 500;

/** What `parseHtmlPage` collects for `addDeclaredForms`. */
export interface PageElements {
  elements: HtmlElement[];
  /** The elements with a `REQUEST_ATTRIBUTE`, and their labels. */
  controls: Map<HtmlElement, { label: string }>;
  fields: Map<HtmlElement, FormField>;
  forms: Map<HtmlElement, HtmlForm>;
}

function isParameterSent(name: string, filter = '*') {
  const names = filter.replace(/^not /, '').split(/\s*,\s*/);
  return filter === '*' || (filter !== 'none' && names.includes(name) !== filter.startsWith('not '));
}

const createField = (type: string, name: string, value: string, label = ''): FormField => ({
  name,
  type,
  value,
  label,
  attributes: {},
});

/**
 * Adds a form to `page` for each element that declares a request in its attributes, or updates the form if the element
 * is one. Crawler, gateway and clean-up then treat the request as any other form.
 */
export function addDeclaredForms(page: ParsedPage, { elements, controls, fields, forms }: PageElements) {
  const selectElements = createElementSelector(elements);
  const listFields = ({ index, endIndex }: HtmlElement) =>
    elements.slice(index, endIndex + 1).flatMap((element) => fields.get(element) ?? []);
  const fieldsByContainer = new Map<HtmlElement, FormField[]>();

  function listSentFields(element: HtmlElement, request: DeclaredRequest, enclosingForm?: HtmlForm) {
    const containers = request.include ? selectElements(request.include.selectors, request.include.origin) : [];
    const included = containers
      .slice(0, MAX_FIELDS)
      .flatMap((container) => fieldsByContainer.getOrInsertComputed(container, listFields).slice(0, MAX_FIELDS));
    const ownField = fields.get(element);
    const candidates = new Set([...(ownField ? [ownField] : []), ...(enclosingForm?.fields ?? []), ...included]);
    const parameters = new Map(request.parameters);
    return [
      ...candidates
        .values()
        .filter((field) => !parameters.has(field.name))
        .filter((field) => field.type !== 'submit' || field === ownField || element.tag === 'form')
        .take(MAX_FIELDS),
      ...Array.from(parameters, ([name, value]) => createField('hidden', name, value)),
    ].filter(({ name }) => name === '' || isParameterSent(name, request.filter));
  }

  if (controls.size > MAX_CONTROLS) page.hasUnreadControls = true;
  for (const [element, { label }] of controls.entries().take(MAX_CONTROLS)) {
    const request = readDeclaredRequest(element, page.metas);
    const action = request && (request.url.trim() ? URL.parse(request.url, page.baseUrl)?.href : page.url);
    if (!request || !action?.startsWith('http')) continue;
    const ownForm = forms.get(element);
    const formElement = request.includesForm ? listSelfAndAncestors(element).find((it) => forms.has(it)) : undefined;
    const enclosingForm = ownForm ?? (formElement && forms.get(formElement));
    const sentFields = listSentFields(element, request, enclosingForm);
    if (!ownForm && !sentFields.some(({ type }) => type === 'submit'))
      sentFields.push(createField('submit', '', '', label));
    const isCommand = asksForConfirmation(element) || (element.tag === 'a' && !request.headers?.length);
    const hasOnlyConstants = sentFields.every(({ type }) => ['hidden', 'submit', 'button'].includes(type));
    const form: HtmlForm = {
      action,
      method: request.method.toUpperCase(),
      attributes: { ...enclosingForm?.attributes, action, ...(request.enctype && { enctype: request.enctype }) },
      fields: sentFields,
      declared: {
        headers: (request.headers ?? []).map(([name, value]) => [name.toLowerCase(), value]),
        label,
        isPlainCall: hasOnlyConstants && !isCommand && !enclosingForm,
      },
    };
    if (ownForm) Object.assign(ownForm, form);
    else page.forms.push(form);
    // A CSRF token in an attribute is then found by name, like one in a meta tag.
    for (const [name, value] of [...(request.headers ?? []), ...(request.parameters ?? [])])
      page.metas.getOrInsert(name.toLowerCase(), value);
  }
}
