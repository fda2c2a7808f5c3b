import { type HeaderList, HttpMethod } from '../../contracts/common.ts';
import type { FormStructure } from '../../contracts/effect.ts';
import type { EndpointType, Input, ObservedEncoding } from '../../contracts/surface.ts';
import { getFormCharset, UTF_8 } from '../../http/charset.ts';
import { computeSelector, listSelectorInputs } from '../../http/endpoint-key.ts';
import { generateFieldExample } from '../../http/field-values.ts';
import type { FormField, HtmlForm, ParsedPage } from '../../http/html-parser.ts';
import { parseRequestTemplate } from '../../http/request-template.ts';
import { createHeaderInputs } from '../../importers/inputs.ts';
import { classifyRequest, isDisplayPreference } from '../../policy/classify-request.ts';
import { describeFormStructure, hasFormStructure, isSubmittable } from '../../policy/form-structure.ts';

import { isCsrfTokenName } from '../../policy/secret-names.ts';
import { classifyUnsafeAction, looksLikeId } from '../../policy/unsafe-actions.ts';
import { hasSignOutControl, isSignInForm, isTextField, SIGN_IN_WORDS } from '../auth/sign-in-detection.ts';

const MAX_INPUTS = 300;
const SESSION_FIELD =
  /nonce|^form_?(key|token|build_id)$|^sec_?tok|^sess(key|ion_?id)$|^(php|j)sess(ion)?id$|viewstate|^__eventvalidation/i;
const TEMPLATE_FIELD = /__[a-z]+__|\{\{|%[a-z]+%/i;

/** A request extracted from a page, script or response. */
export interface ObservedRequest {
  method: HttpMethod;
  origin: string;
  /** A real path, not a template. */
  path: string;
  inputs: Input[];
  /** The names of the inputs whose values the page supplied. Those values may identify an object. */
  presetNames: string[];
  observed?: ObservedEncoding;
  /** Distinguishes it from other templates with the same method and path: its selector, then a form's field names. */
  variant: string;
  /** The names of the inputs whose values determine `variant`. */
  selectors: string[];
  type?: EndpointType;
  label?: string;
  formPage?: string;
  form?: FormStructure;
  /** Set for a GET that changes state. */
  isCommand?: boolean;
}

/** Whether a field or parameter holds a token that belongs to one session. */
export function isSessionTokenField({ name, value }: Pick<FormField, 'name' | 'value'>) {
  const isRandom = /^(?=.*\d)(?=.*[a-z])[\w+/=:.-]{20,}$/i.test(value.slice(0, 200));
  return (
    isCsrfTokenName(name) || SESSION_FIELD.test(name) || (isRandom && /tok(en)?$|^(sid|session|auth)$/i.test(name))
  );
}

/** Whether a URL appears to be the same for every user: it contains no digit outside its origin and API version. */
export const isUrlWithoutIds = (url: string) => !/\d/.test(url.replace(/^\w+:\/\/[^/]+|\/v\d+/g, ''));

function getQueryInputs(url: URL): Input[] {
  // A parameter named `_` or only with digits is a cache buster.
  const inputs = parseRequestTemplate({ url: url.href }).inputs.filter(({ name }) => !/^(\d*|_)$/.test(name));
  return inputs.map((input) =>
    isSessionTokenField({ name: input.name, value: String(input.value) })
      ? { ...input, value: '', kind: 'anti-forgery' }
      : input,
  );
}

/** Returns `selector` and the names of the form's fields, which tell sibling forms apart. */
export function computeFormVariant(selector: string, inputs: Input[]) {
  const fields = inputs.filter(
    ({ position, kind }) => ['form', 'multipart'].includes(position) && kind !== 'anti-forgery',
  );
  const names = new Set(fields.map(({ name }) => name.replace(/[\d=]+/g, '')).sort());
  return [selector, ...names].filter(Boolean).join();
}

/** Describes a link, or a request that a page's script sent. */
export function createObservedRequest(
  method: HttpMethod,
  url: URL,
  body: Input[] = [],
  presetBodyNames: string[] = [],
): ObservedRequest {
  const query = getQueryInputs(url).filter(
    ({ name }) => !body.some((input) => input.position === 'query' && input.name === name),
  );
  const inputs = [...query, ...body].slice(0, MAX_INPUTS);
  const presetNames = [...query.filter(({ kind }) => !kind).map(({ name }) => name), ...presetBodyNames];
  const selectors = listSelectorInputs(inputs).filter(({ name }) => presetNames.includes(name));
  const selector = computeSelector(inputs, selectors);
  return {
    method,
    origin: url.origin,
    path: url.pathname,
    inputs,
    presetNames,
    observed: { query: url.search.slice(1) },
    variant: method === 'GET' ? selector : computeFormVariant(selector, inputs),
    selectors: selectors.map(({ name }) => name),
  };
}

/** A link. One that is a command is an endpoint of its own, so that its parameters do not become those of its page. */
export function createLinkRequest(url: URL, label: string | undefined): ObservedRequest {
  const request = createObservedRequest('GET', url);
  const query = [...url.searchParams];
  if (query.length === 0) return request;
  if (classifyRequest({ method: 'GET', path: url.pathname, query, body: [], label }).effect === 'read') return request;
  const names = request.inputs.filter(({ kind }) => !kind).map(({ name }) => name);
  return { ...request, variant: request.variant || names.sort().slice(0, 3).join(), isCommand: true };
}

const isSafeLabel = (label: string) => label !== '' && !classifyUnsafeAction({ method: 'GET', url: '/', label });

/** What a `select` submits. An empty choice is filled in, unless it is an optional reference in a write. */
function chooseOptions({ selected = [], options = [], attributes }: FormField, isGet: boolean): string | string[] {
  const isMultiple = 'multiple' in attributes;
  const isOptional = !isGet && !('required' in attributes) && (isMultiple || options.every(looksLikeId));
  const keepsSelection = isOptional || (selected.length > 0 && selected.every(isSafeLabel));
  const values = keepsSelection ? selected : options.filter(isSafeLabel).slice(0, 1);
  return isMultiple ? values : (values[0] ?? selected[0] ?? '');
}

function getFieldPosition({ method, attributes: { enctype = '' }, declared }: HtmlForm): Input['position'] {
  if (method === 'GET' || method === 'DELETE') return 'query';
  if (declared && /json/i.test(enctype)) return 'json';
  return /multipart/i.test(enctype) ? 'multipart' : 'form';
}

/** The headers that a page declares for a request in its attributes. */
export const createDeclaredHeaderInputs = (headers: HeaderList = []): Input[] =>
  headers.flatMap(([name, value]): Input[] =>
    isSessionTokenField({ name, value })
      ? [{ position: 'header', name, value: '', kind: 'anti-forgery' }]
      : createHeaderInputs([[name, value]]),
  );

export function createFormRequest(form: HtmlForm, page: ParsedPage): ObservedRequest {
  const isGet = form.method === 'GET';
  const url = new URL(form.action);
  // A browser replaces the query of a GET form's action.
  if (isGet) url.search = '';
  const position = getFieldPosition(form);
  const buttons = form.fields.filter(({ type }) => type === 'submit');
  const button =
    buttons.find(({ label }) => !classifyUnsafeAction({ method: form.method, url: '/', label })) ?? buttons[0];

  const inputs = new Map<string, Input>();
  for (const field of form.fields) {
    const { name, type, value, attributes } = field;
    if (!isSubmittable(field) || type === 'button' || type === 'reset' || (type === 'submit' && field !== button))
      continue;
    const isChecked = 'checked' in attributes;
    const previous = inputs.get(name);
    if (previous && type === 'radio' && !isChecked) continue;
    // Checking a box in a write could grant a permission or delete data, so only preselected, required and consent
    // boxes are checked.
    const isTicked = isChecked || 'required' in attributes || /agree|terms|accept|consent/i.test(name);
    if (type === 'checkbox' && !isTicked && (!isGet || previous)) continue;
    // The row that a script clones for each new entry of a list is ignored by the server.
    if (TEMPLATE_FIELD.test(name) || (isGet && isDisplayPreference([name, value]))) continue;
    const isBlank =
      !isGet &&
      value.trim() === '' &&
      !('required' in attributes) &&
      !['hidden', 'checkbox', 'radio', 'password'].includes(type);
    const optional = isBlank && ({ optional: true } as const);
    if (type === 'hidden' && isSessionTokenField(field))
      inputs.set(name, { position, name, value: '', kind: 'anti-forgery' });
    else if (type === 'submit' || name === '_method') inputs.set(name, { position, name, value, kind: 'submit' });
    else if (type === 'file') inputs.set(name, { position, name, value: 'assay.txt', kind: 'file', ...optional });
    else if (field.selected) inputs.set(name, { position, name, value: chooseOptions(field, isGet), choice: true });
    else {
      const entered =
        type === 'hidden' ? value : (type !== 'password' && value.trim() && value) || generateFieldExample(field);
      // A browser sends every field of a repeated name, apart from the unchecked buttons of a radio group.
      const isRepeated = previous && !previous.kind && type !== 'radio';
      inputs.set(name, { position, name, value: isRepeated ? [previous.value, entered].flat() : entered, ...optional });
    }
  }
  const hiddenFields = form.fields.filter(
    (field) => field.type === 'hidden' && inputs.has(field.name) && !isSessionTokenField(field),
  );
  // Scripts send UTF-8 whatever the page's charset.
  const charset = form.declared ? UTF_8 : getFormCharset(page.charset, form.attributes['accept-charset']);
  const hasCredentialFields = isSignInForm(form) && form.fields.some(isTextField);
  const isSignIn =
    hasCredentialFields && (SIGN_IN_WORDS.test(`${button?.label} ${url.pathname}`) || !hasSignOutControl(page));
  return {
    ...createObservedRequest(
      HttpMethod.parse(form.method),
      url,
      [
        ...inputs.values().map((input) => (charset === UTF_8 ? input : { ...input, charset })),
        ...createDeclaredHeaderInputs(form.declared?.headers),
      ],
      hiddenFields.map(({ name }) => name),
    ),
    type: !isGet && isSignIn ? 'auth-endpoint' : 'web-endpoint',
    label: button?.label,
    formPage: page.url,
    form: !isGet && hasFormStructure(form) ? describeFormStructure(form) : undefined,
  };
}

/** The query string that a GET with these inputs has. */
export function buildQueryString(inputs: Input[], values: Record<string, string> = {}) {
  const pairs = inputs.filter(({ position }) => position === 'query');
  const query = new URLSearchParams(
    pairs.flatMap(({ name, value }) =>
      [Array.isArray(value) ? value : (values[name] ?? value)]
        .flat()
        .map((item): [string, string] => [name, String(item ?? '')]),
    ),
  );
  return pairs.length > 0 ? `?${query}` : '';
}
