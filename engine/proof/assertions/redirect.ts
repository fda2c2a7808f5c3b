import { z } from 'zod';
import { formatPlaceholder, NONCE } from '../../../contracts/proof.ts';
import { decodeRequestText } from '../../analysis/request-text.ts';
import type { HttpResponse } from '../../client/client.ts';
import { assertProof, assertSameEndpoint, defineAssertion } from '../assertion.ts';

/** The top-level domain `.invalid` is reserved, so nobody can ever own this host. */
export const getExternalHost = (nonce = formatPlaceholder(NONCE)) => `assay${nonce}.invalid`;

/** Returns the target of the Location or Refresh header of `response`, resolved as a browser would. */
export function parseRedirectHeader(response: HttpResponse): { url: URL; rawValue: string } | undefined {
  const rawValue = [301, 302, 303, 307, 308].includes(response.status)
    ? response.header('location')
    : /^\s*\d+\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)/i.exec(response.header('refresh') ?? '')?.[1];
  const url = rawValue ? URL.parse(rawValue, response.url) : null;
  return url && rawValue ? { url, rawValue } : undefined;
}

export const isExternalHostUrl = (url: URL | null | undefined, nonce: string) =>
  /^https?:$/.test(url?.protocol ?? '') && `.${url?.hostname}`.endsWith(`.${getExternalHost(nonce)}`);

/** Open redirect: the application redirects the browser to a host from the input. */
export const redirectAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('redirect'),
    via: z.enum(['reply', 'dom']).default('reply').describe('`dom` when the page’s script takes the host from its URL'),
    probe: z
      .string()
      .describe(`The step whose input names ${getExternalHost()}; with \`browser\` for a script's redirect`),
    control: z.string().describe('The same request with the baseline value'),
  }),
  getFlawClass: ({ via }) => (via === 'dom' ? 'dom-open-redirect' : 'open-redirect'),
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ probe }, { getStep }) =>
    `${getStep(probe).browser ? 'a browser that the page' : 'a Location or Refresh header that the response'} of "${probe}" points to a host under .invalid.`,

  validateProof({ probe, control }, plan) {
    assertSameEndpoint(plan, probe, control);
    const urlAndBody = decodeRequestText({ ...plan.getStep(probe), headers: [] });
    assertProof(
      urlAndBody.includes(formatPlaceholder(NONCE)),
      `The URL or body of step "${probe}" must contain ${getExternalHost()}`,
    );
    assertProof(
      plan.steps.every((step) => !JSON.stringify(step.headers).includes(formatPlaceholder(NONCE))),
      `Step "${plan.steps.find((step) => JSON.stringify(step.headers).includes(formatPlaceholder(NONCE)))?.name}" sends the host in a header, which a link cannot set`,
    );
    assertProof(
      !plan.getRequestText(control).includes(formatPlaceholder(NONCE)),
      `Control "${control}" also contains ${getExternalHost()}`,
    );
    assertProof(
      !/<\w|location\s*[=.]/.test(plan.getRequestText(probe)),
      `Step "${probe}" must not inject script or markup`,
    );
  },

  evaluateResponses({ via, probe, control }, { getResult, nonce }) {
    const { response, rendering } = getResult(probe);
    const headerRedirect = parseRedirectHeader(response);
    const isHeaderRedirect = isExternalHostUrl(headerRedirect?.url, nonce);
    assertProof(
      isHeaderRedirect || rendering?.externalNavigations.some((url) => isExternalHostUrl(URL.parse(url), nonce)),
      `Step "${probe}" (status ${response.status}) does not redirect to ${getExternalHost(nonce)}`,
    );
    assertProof(
      via === 'dom' ? !isHeaderRedirect : isHeaderRedirect || response.text.includes(nonce),
      `"via" is "${via}", but the redirect of step "${probe}" comes from ${isHeaderRedirect ? 'a response header' : 'a script that reads the URL'}`,
    );
    assertProof(
      !isExternalHostUrl(parseRedirectHeader(getResult(control).response)?.url, nonce),
      `Control "${control}" also redirects to ${getExternalHost(nonce)}`,
    );
    return {
      evidence: `${isHeaderRedirect ? 'The response redirects' : 'The page sent the browser'} to ${getExternalHost(nonce)}, a host that only the input supplied.`,
      highlights: { [probe]: getExternalHost(nonce), [control]: null },
    };
  },
});
