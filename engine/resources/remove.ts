import type { CreatedResource } from '../../contracts/resources.ts';
import type { EndpointSpec } from '../../contracts/surface.ts';
import type { HtmlForm, HtmlLink, ParsedPage } from '../../http/html-parser.ts';
import { hasRecordMarker } from '../../http/record-marker.ts';
import { classifyEndpoint } from '../../policy/classify-endpoint.ts';
import { findJsonRecord, getCreatedType } from '../../policy/created-record.ts';
import { MANAGEMENT_PAGE, REMOVAL_VERB, TRASH_WORD } from '../../policy/keywords.ts';
import { findUrlReferences } from '../../policy/resource-type.ts';
import { isCsrfTokenName } from '../../policy/secret-names.ts';
import { normalizeWords } from '../../policy/unsafe-actions.ts';
import { buildRequestStep } from '../analysis/request-builder.ts';
import { getRedirectUrl, isTextField } from '../auth/sign-in-detection.ts';
import type { HttpRequest, HttpResponse, SendOptions } from '../client/client.ts';
import { fetchPage, ignoreDenial, parseResponsePage, type ResourceContext } from './context.ts';
import { findItemRoutes, getEndpointType, toOverrides } from './item-routes.ts';
import { listItemUrls } from './locate.ts';
import { buildFormSubmission } from './submit-form.ts';

const MAX_ATTEMPTS_PER_PAGE = 3;

const describeUrl = (url: string) => normalizeWords(url.replace(/^\w+:\/\/[^/]*/, ''));

function describeForm({ action, fields }: HtmlForm): string {
  const commands = fields.filter(({ type }) => type === 'hidden' || type === 'submit');
  return normalizeWords(
    [
      describeUrl(action),
      ...commands.map(({ name, value, label }) => `${isCsrfTokenName(name) ? '' : value} ${label}`),
    ].join(' '),
  );
}

const isRemovalRoute = (endpoint: EndpointSpec) =>
  classifyEndpoint(endpoint).effect === 'delete' &&
  (endpoint.method === 'DELETE' || REMOVAL_VERB.test(normalizeWords(endpoint.path)));

/** Whether `response` says that the endpoint has removed the resource itself. */
export const isRemovalOf = (endpoint: EndpointSpec, resource: CreatedResource, response: HttpResponse | undefined) =>
  response !== undefined &&
  response.status < 400 &&
  !(endpoint.recipe.graphql && /"errors"\s*:/.test(response.text)) &&
  isRemovalRoute(endpoint) &&
  getEndpointType(endpoint) === getCreatedType(resource);

/** Removes one resource as one role, by the routes and controls that the application offers for it. */
export function createRemoval(context: ResourceContext, resource: CreatedResource, options: SendOptions) {
  const { client, getSurface } = context;
  const send = (request: HttpRequest) => client.send(request, options).catch(ignoreDenial);
  const readPage = async (url: string) => parseResponsePage(await fetchPage(client, url, options));
  // The role that removes the resource may be unable to read it, for example an API token on a web page.
  const readerOptions = { ...options, role: resource.role };
  const [itemUrl] = resource.url ? [resource.url] : listItemUrls(context, resource);

  /** Whether the innermost resource that the URL names is this one, and not a child of it. */
  const namesResource = (url: string) => {
    const reference = findUrlReferences(new URL(url)).at(-1);
    return reference !== undefined && resource.ownershipKeys.includes(`${new URL(url).origin} ${reference.key}`);
  };
  const isRemovalLink = ({ url, label }: HtmlLink) =>
    namesResource(url) && REMOVAL_VERB.test(`${describeUrl(url)} ${normalizeWords(label)}`);
  const isRemovalForm = (form: HtmlForm) =>
    form.method === 'POST' &&
    REMOVAL_VERB.test(describeForm(form)) &&
    (namesResource(form.action) ||
      form.fields.some(({ type, value }) => type === 'hidden' && resource.ids.includes(value)));

  const showsResource = (response: HttpResponse) =>
    (resource.marker !== null && response.text.toLowerCase().includes(resource.marker)) ||
    (parseResponsePage(response)?.links.some(({ url }) => namesResource(url)) ??
      Object.values(findJsonRecord(response.text, getCreatedType(resource), null) ?? {}).some((value) =>
        resource.ids.includes(String(value)),
      ));

  /** Reads the resource back. Only its own page, or else its lists, can show that it is gone. */
  async function isGone(): Promise<boolean> {
    const response = itemUrl && (await client.send({ method: 'GET', url: itemUrl }, readerOptions).catch(ignoreDenial));
    if (response && client.isAuthenticationRequired(response)) return false;
    if (response && response.status < 500 && ![403, 429].includes(response.status)) {
      const redirectUrl = getRedirectUrl(response);
      if (redirectUrl) return !namesResource(redirectUrl);
      return response.status !== 200 || !showsResource(response);
    }
    // Some applications answer 403 or 500 for a record that does not exist.
    const pages = await Array.fromAsync(resource.listUrls, (url) => fetchPage(client, url, readerOptions));
    const lists = pages.filter((page): page is HttpResponse => page?.status === 200);
    return (lists.length > 0 || !itemUrl) && !lists.some(showsResource);
  }

  /** A confirmation may ask for the resource's name. */
  function submitForm(form: HtmlForm, page: ParsedPage) {
    const name = resource.ids.find(hasRecordMarker) ?? resource.marker ?? '';
    const blankFields = form.fields.filter((field) => isTextField(field) && field.value === '');
    return send(buildFormSubmission(form, page, Object.fromEntries(blankFields.map((field) => [field.name, name]))));
  }

  /** A link opens a confirmation page or removes the resource itself, unless a script sends it with another method. */
  async function followLink({ url, method }: HtmlLink, page: ParsedPage) {
    if (!method) {
      const response = await send({ method: 'GET', url });
      const confirmation = parseResponsePage(response);
      const form = confirmation?.forms.find(isRemovalForm);
      if (confirmation && form) return submitForm(form, confirmation);
      if (!response || ![404, 405].includes(response.status)) return response;
    }
    const tokenField = page.forms.flatMap(({ fields }) => fields).find(({ name }) => isCsrfTokenName(name));
    const token = page.metas.get('csrf-token') ?? tokenField?.value ?? '';
    const body = new URLSearchParams({
      [page.metas.get('csrf-param') ?? tokenField?.name ?? '_csrf']: token,
    }).toString();
    const headers: HttpRequest['headers'] = [
      ['content-type', 'application/x-www-form-urlencoded'],
      ['x-csrf-token', token],
    ];
    return send({ method: method ?? 'POST', url, headers, body });
  }

  /** A record in the trash still exists. The list that the removal leads to has a link to the trash. */
  async function emptyFromTrash(response: HttpResponse): Promise<boolean> {
    for (const url of [getRedirectUrl(response) ?? [], resource.listUrls].flat()) {
      const trashLink = (await readPage(url))?.links.find(
        (link) => TRASH_WORD.test(normalizeWords(link.label)) && findUrlReferences(new URL(link.url)).length === 0,
      );
      const trash = trashLink && (await readPage(trashLink.url));
      const link = trash?.links.find(
        (candidate) => isRemovalLink(candidate) && !TRASH_WORD.test(describeUrl(candidate.url)),
      );
      if (trash && link) return ((await followLink(link, trash))?.status ?? 500) < 400;
    }
    return false;
  }

  async function removeFromPage(page: ParsedPage | undefined): Promise<boolean> {
    if (!page) return false;
    const attempts = [
      ...page.forms
        .filter(isRemovalForm)
        .map((form) => ({ text: describeForm(form), run: () => submitForm(form, page) })),
      ...page.links
        .filter(isRemovalLink)
        .map((link) => ({ text: describeUrl(link.url), run: () => followLink(link, page) })),
    ];
    // The plainest control comes first: `delete` before `delete-wiki`.
    for (const { text, run } of attempts
      .sort((a, b) => a.text.length - b.text.length)
      .slice(0, MAX_ATTEMPTS_PER_PAGE)) {
      const response = await run();
      if (!response || response.status >= 400) continue;
      if (TRASH_WORD.test(text) && !(await emptyFromTrash(response))) continue;
      if (await isGone()) return true;
    }
    return false;
  }

  async function removeByRoutes(): Promise<boolean> {
    const username = client.roles.find(({ name }) => name === resource.role)?.username;
    // A route that needs a CSRF token is reached through its page.
    const isDirect = (endpoint: EndpointSpec) =>
      endpoint.method !== 'GET' && !endpoint.recipe.inputs.some(({ kind }) => kind === 'anti-forgery');
    const routes = findItemRoutes(getSurface(), resource, username).filter(
      ({ endpoint }) => isDirect(endpoint) && isRemovalRoute(endpoint),
    );
    for (const { endpoint, values } of routes.slice(0, MAX_ATTEMPTS_PER_PAGE)) {
      const response = await send(buildRequestStep(endpoint, 'remove', null, toOverrides(endpoint, values)));
      if (isRemovalOf(endpoint, resource, response) && (await isGone())) return true;
    }
    return false;
  }

  async function removeByPages(): Promise<boolean> {
    const itemPage = itemUrl ? await readPage(itemUrl) : undefined;
    if (await removeFromPage(itemPage)) return true;
    const managementUrls = (itemPage?.links ?? [])
      .filter(
        ({ url, label }) => namesResource(url) && MANAGEMENT_PAGE.test(`${describeUrl(url)} ${normalizeWords(label)}`),
      )
      .map(({ url }) => url);
    const urls = new Set([...managementUrls.slice(0, MAX_ATTEMPTS_PER_PAGE), ...resource.listUrls]);
    for (const url of urls) if (url !== itemUrl && (await removeFromPage(await readPage(url)))) return true;
    return false;
  }

  return {
    /** Whether the resource is gone without a removal. If no page could show it, only `wasRemoved` is evidence. */
    isGone: async (wasRemoved = false) =>
      (wasRemoved || itemUrl !== undefined || resource.listUrls.length > 0) && isGone(),
    /** Returns whether the resource was removed and read back as gone. */
    remove: async () => (await removeByRoutes()) || removeByPages(),
  };
}
