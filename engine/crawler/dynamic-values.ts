import type { Input } from '../../contracts/surface.ts';
import { FRAMEWORK_SESSION_COOKIE_NAME, isCsrfTokenName } from '../../policy/secret-names.ts';
import { addInputs, type DiscoveredEndpoint } from './endpoint-registry.ts';
import type { TokenSourceIndex } from './token-sources.ts';

/** Gives a write the CSRF token of its page: in its empty token field, or else in the framework's header. */
function addPageToken(endpoint: DiscoveredEndpoint, tokenSources: TokenSourceIndex) {
  const { formPage, inputs, origin } = endpoint;
  const page = formPage ? tokenSources.getPage(formPage) : undefined;
  const token = formPage ? page?.token : tokenSources.getFirstToken(origin);
  if (!token) return;
  const tokenInputs = [...inputs].filter(([, { kind }]) => kind === 'anti-forgery');
  for (const [key, input] of tokenInputs) {
    const isSetByScript =
      isCsrfTokenName(input.name) && input.position !== 'query' && !page?.servedNames.includes(input.name);
    if (isSetByScript && !input.source) inputs.set(key, { ...input, source: token.source });
  }
  // The browser shows which headers a script sends, and a plain form does not send the token of a sibling form.
  const isComplete = endpoint.scriptPage || (endpoint.form && page?.servedNames.includes(token.source.key));
  if (tokenInputs.length === 0 && isComplete) return;
  if (tokenInputs.length === 0)
    addInputs(endpoint, [
      { position: 'header', name: token.header, value: '', kind: 'anti-forgery', source: token.source },
    ]);
  endpoint.formPage ??= token.url;
}

/** Completes each form or script request with what its page provides: a CSRF token and cookies. */
export function addPageValues(endpoints: DiscoveredEndpoint[], tokenSources: TokenSourceIndex) {
  const cookiesByPage = new Map<string, Input[]>();
  for (const { successfulRequest, inputs } of endpoints) {
    const cookies = [...inputs.values()].filter(({ position }) => position === 'cookie');
    if (successfulRequest?.method === 'GET') cookiesByPage.set(successfulRequest.url, cookies);
  }
  for (const endpoint of endpoints) {
    const { formPage, method, graphql } = endpoint;
    const cookies = cookiesByPage.get(endpoint.scriptPage ?? formPage ?? '') ?? [];
    addInputs(endpoint, cookies);
    // A schema describes its own headers.
    const isDeclaredApi = endpoint.source === 'declared' && !formPage;
    if (method === 'GET' || graphql || isDeclaredApi) continue;
    addPageToken(endpoint, tokenSources);

    const fetchesPage = [...endpoint.inputs.values()].some(({ kind }) => kind === 'anti-forgery');
    const isStateCookie = (name: string) =>
      !FRAMEWORK_SESSION_COOKIE_NAME.test(name) && !cookies.some((cookie) => cookie.name === name);
    endpoint.needsPageCookies ||= !fetchesPage && tokenSources.getPage(formPage ?? '')?.cookieNames.some(isStateCookie);
  }
}
