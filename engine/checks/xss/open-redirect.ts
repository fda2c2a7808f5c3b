import { NONCE } from '../../../contracts/proof.ts';
import { findReflectionContexts } from '../../analysis/reflection-contexts.ts';
import { isHtmlResponse } from '../../analysis/response-diff.ts';
import type { HttpResponse } from '../../client/client.ts';
import { getExternalHost, isExternalHostUrl, parseRedirectHeader } from '../../proof/assertions/redirect.ts';
import { createPlaceholderValues } from '../../proof/replay.ts';
import type { InputCheck } from '../../scanner/check.ts';
import type { InsertionPoint } from '../../scanner/insertion-point.ts';
import { NAVIGATION_PATTERN } from '../../scanner/xss-payloads.ts';

const REDIRECT_PARAMETER_PATTERN =
  /url|uri|next|redir|return|back|goto|dest|target|continue|forward|callback|link|^(?:to|r|u)$/i;

/** Returns the payloads, most likely first. Each later one bypasses a common, incomplete validation. */
function buildRedirectPayloads({ value, target }: InsertionPoint): string[] {
  const host = getExternalHost();
  const trustedHost = URL.parse(value)?.host || new URL(target.origin).host;
  const scheme = URL.parse(value)?.protocol === 'http:' || target.origin.startsWith('http:') ? 'http' : 'https';
  return [
    `https://${host}/`,
    `//${host}/`,
    `/\\${host}/`,
    `${scheme}://${trustedHost}@${host}/`,
    `https://${host}/${value.replace(/^\//, '')}?${trustedHost}`,
    // For an application that puts a scheme, a slash or its own origin in front.
    host,
    `/${host}`,
    `@${host}`,
  ];
}

/** Whether `text` is reflected in a meta refresh or in a script that navigates. */
const isInNavigationContext = (response: HttpResponse, text: string) =>
  isHtmlResponse(response) &&
  findReflectionContexts(response.text, text).some((context) =>
    context.in === 'attribute' && context.tag === 'meta'
      ? /refresh/i.test(context.attributes['http-equiv'] ?? '')
      : (context.in === 'script' || (context.in === 'attribute' && context.name === 'onload')) &&
        NAVIGATION_PATTERN.test(context.before + context.after),
  );

export const openRedirectCheck: InputCheck = {
  id: 'open-redirect',
  title: 'Open redirect',
  cwe: 'CWE-601',
  cvss: { score: 6.1, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:C/C:L/I:L/A:N' },
  description:
    'The input chooses the redirect destination, on any host. A link to the application’s own domain can lead to a phishing page, or leak an authorization code to it.',
  method: 'A header, meta tag or script sends the browser to a reserved host name that only the input supplied.',
  remediation:
    'Resolve the destination against the application’s own origin with a URL parser, and redirect only if the result’s origin is that one or is on an allowlist.',
  budget: 40,
  scope: 'input',
  isApplicable: ({ position, value }) =>
    ['query', 'form', 'multipart', 'path'].includes(position) && typeof value === 'string',

  async *run(insertionPoint) {
    const { target, input, value } = insertionPoint;
    const { markerProbe, marker } = await insertionPoint.profileParameter();
    const controlsRedirect =
      parseRedirectHeader(markerProbe.response)?.rawValue.includes(marker) ||
      isInNavigationContext(markerProbe.response, marker);
    const looksLikeDestination = REDIRECT_PARAMETER_PATTERN.test(input.name) || /^(?:https?:)?\//i.test(value);
    if (!controlsRedirect && !looksLikeDestination) return;
    const isRedirecting = controlsRedirect || parseRedirectHeader(target.baseline.response) !== undefined;

    for (const destination of buildRedirectPayloads(insertionPoint).slice(0, isRedirecting ? undefined : 1)) {
      const values = createPlaceholderValues();
      const nonce = values.get(NONCE) ?? '';
      const probe = insertionPoint.buildStep('external host', destination);
      const { response } = await target.send(probe, values);
      const isHeaderRedirect = isExternalHostUrl(parseRedirectHeader(response)?.url, nonce);
      if (!isHeaderRedirect && !isInNavigationContext(response, getExternalHost(nonce))) continue;
      yield target.buildProof(
        [isHeaderRedirect ? probe : { ...probe, browser: true }, target.buildStep('baseline value')],
        {
          kind: 'redirect',
          probe: 'external host',
          control: 'baseline value',
        },
      );
    }
  },
};
