import { z } from 'zod';
import { formatPlaceholder, NONCE } from '../../../contracts/proof.ts';
import { findReflectionContexts } from '../../analysis/reflection-contexts.ts';
import { isHtmlResponse } from '../../analysis/response-diff.ts';
import type { HttpResponse } from '../../client/client.ts';
import { assertProof, assertSameEndpoint, defineAssertion } from '../assertion.ts';
import { getExternalHost, isExternalHostUrl } from './redirect.ts';

/**
 * The attributes that determine where a page submits data or loads code from, each with the CSP directive that can
 * restrict it.
 */
const URL_SINK_ATTRIBUTES: Record<string, { effect: string; policy: RegExp }> = {
  'form action': { effect: 'the form submits its data', policy: /form-action/ },
  'base href': { effect: 'the page’s relative links, forms and scripts resolve', policy: /base-uri/ },
  'script src': { effect: 'the page loads a script from', policy: /(?:script|default)-src/ },
};

/** Returns the `URL_SINK_ATTRIBUTES` in `response` that contain `text` and that its CSP does not restrict. */
export const findControlledUrls = (response: HttpResponse, text: string) =>
  (isHtmlResponse(response) ? findReflectionContexts(response.text, text) : []).flatMap((context) => {
    const sink = context.in === 'attribute' ? URL_SINK_ATTRIBUTES[`${context.tag} ${context.name}`] : undefined;
    if (!sink || sink.policy.test(response.header('content-security-policy') ?? '')) return [];
    return { effect: sink.effect, url: URL.parse(`${context.before}${text}${context.after}`, response.url) };
  });

/** The input sets a page's form action, base URL or script source to an external host. */
export const addressTakenAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('address-taken'),
    probe: z.string().describe(`The step whose URL or form contains ${getExternalHost()}`),
    control: z.string().describe('The same request with the baseline value'),
  }),
  getFlawClass: () => 'page-address-injection',
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ probe }) =>
    `a form, base or script element in the response to "${probe}" that points to a host under .invalid.`,

  validateProof({ probe, control }, plan) {
    assertSameEndpoint(plan, probe, control);
    assertProof(
      !JSON.stringify(plan.getStep(probe).headers).includes(formatPlaceholder(NONCE)),
      `Step "${probe}" must not send the nonce in a header, because a link cannot set headers`,
    );
    assertProof(!/[<>]/.test(plan.getRequestText(probe)), `Step "${probe}" must not inject markup ("<" or ">")`);
  },

  evaluateResponses({ probe, control }, { getResult, nonce }) {
    const host = getExternalHost(nonce);
    const controlledUrl = findControlledUrls(getResult(probe).response, host).find(({ url }) =>
      isExternalHostUrl(url, nonce),
    );
    assertProof(
      controlledUrl,
      `No form action, base URL or script source in the response to step "${probe}" points to ${host}`,
    );
    assertProof(
      !getResult(control).response.text.includes(host),
      `The response to control "${control}" also contains ${host}`,
    );
    return {
      evidence: `The input made ${host} the host where ${controlledUrl.effect}.`,
      highlights: { [probe]: host, [control]: null },
    };
  },
});
