import type { ProofStep } from '../../../contracts/proof.ts';
import { isWebSocketEndpoint } from '../../../http/websocket.ts';
import { normalizeWords } from '../../../policy/unsafe-actions.ts';
import { isSessionSentCrossSite } from '../../analysis/cookies.ts';
import { getSubmissionMarker, SEARCH_PATH_PATTERN } from '../../proof/assertions/forged-request.ts';
import type { EndpointCheck } from '../../scanner/check.ts';
import { getProbedInputs } from '../../scanner/endpoint-inputs.ts';
import { findOutputPages, insertMarker, isFreeText } from '../../scanner/output-pages.ts';

const UNTRUSTED_ORIGIN = 'https://assay.invalid';

export const csrfCheck: EndpointCheck = {
  id: 'csrf',
  title: 'Cross-site request forgery',
  cwe: 'CWE-352',
  cvss: { score: 6.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:R/S:U/C:N/I:H/A:N' },
  description:
    'The request requires only the session cookie, so any site that a user visits can send it on their behalf.',
  method:
    'On staging, a form with an untrusted origin and no CSRF token stores a marker that a later page shows. The session cookie has no SameSite protection, and an anonymous submission stores nothing.',
  remediation:
    'Use the framework’s CSRF token or reject requests whose Sec-Fetch-Site is cross-site, and set SameSite=Lax on the session cookie.',
  budget: 30,
  scope: 'endpoint',
  isApplicable: (endpoint, roles) =>
    roles.length > 0 &&
    endpoint.method === 'POST' &&
    endpoint.authRequired === true &&
    !endpoint.recipe.graphql &&
    !isWebSocketEndpoint(endpoint) &&
    !SEARCH_PATH_PATTERN.test(normalizeWords(endpoint.path)) &&
    getProbedInputs(endpoint).some(isFreeText),

  async *run(target) {
    const { role, endpoint, baseline } = target;
    if (role === null || baseline.response.status >= 400) return;
    const { url } = baseline.step;
    const headers = (await target.getSessionHeaders(role, url)).map(([name]) => name);
    if (!isSessionSentCrossSite({ headers, cookies: await target.getIssuedCookies(role, url) })) return;

    const textInputs = target.inputs.filter(isFreeText);
    const csrfInputs = endpoint.recipe.inputs.filter(({ kind }) => kind === 'anti-forgery');
    const buildCrossSiteStep = (name: string, side: 'forged' | 'visitor'): ProofStep => {
      const overrides = [
        ...textInputs.map((input) => ({ input, value: insertMarker(input, getSubmissionMarker(side)) })),
        ...csrfInputs.map((input) => ({ input, value: undefined })),
      ];
      const step = target.buildStep(name, overrides, side === 'forged' ? role : null);
      const contentType = step.headers.find(([header]) => header === 'content-type')?.[1] ?? '';
      return {
        ...step,
        headers: [
          ['content-type', /json|xml/.test(contentType) ? 'text/plain' : contentType],
          ['origin', UNTRUSTED_ORIGIN],
          ['referer', `${UNTRUSTED_ORIGIN}/`],
          ['sec-fetch-site', 'cross-site'],
        ],
      };
    };
    const probe = buildCrossSiteStep('forged form', 'forged');
    if ((await target.send(probe)).response.status !== baseline.response.status) return;
    for (const { step, captures } of (await findOutputPages(target, textInputs)).slice(0, 2)) {
      const steps = [{ ...probe, captures }, buildCrossSiteStep('anonymous form', 'visitor'), step];
      const assertion = { kind: 'forged-request', probe: probe.name, signedOut: 'anonymous form', read: step.name };
      yield { proof: { steps, assertion } };
    }
  },
};
