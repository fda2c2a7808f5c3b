import { z } from 'zod';
import { CALLBACK, formatPlaceholder } from '../../../contracts/proof.ts';
import { assertProof, assertSameEndpoint, assertStepOrder, defineAssertion } from '../assertion.ts';

export const CALLBACK_URL_PLACEHOLDER = formatPlaceholder(CALLBACK);
const CALLBACK_ENTITY_PATTERN = new RegExp(`<!ENTITY[^>]+SYSTEM\\s+["']${CALLBACK_URL_PLACEHOLDER}`);

/**
 * The server requests a URL on the operator's callback listener (out-of-band detection), whether or not it returns the
 * result.
 */
export const calledBackAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('called-back'),
    via: z.enum(['address', 'xml-entity']),
    probe: z.string().describe(`The step whose input is ${CALLBACK_URL_PLACEHOLDER}. It needs the operator's listener`),
    control: z
      .string()
      .describe('An earlier step that sends the same placeholder where the application would not fetch it'),
  }),
  getFlawClass: ({ via }) => (via === 'address' ? 'server-side-request-forgery' : 'xml-external-entity'),
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ probe, control }) =>
    `a request at your listener after "${probe}", and none after "${control}".`,

  validateProof({ via, probe, control }, plan) {
    assertSameEndpoint(plan, probe, control);
    // A proxy in front of the application may request every URL that it sees. It would request the control's first.
    assertStepOrder(plan, [control, probe]);
    for (const name of [probe, control]) {
      assertProof(
        plan.getRequestText(name).includes(CALLBACK_URL_PLACEHOLDER),
        `Step "${name}" does not contain ${CALLBACK_URL_PLACEHOLDER}`,
      );
    }
    assertProof(
      CALLBACK_ENTITY_PATTERN.test(plan.getRequestText(probe)) === (via === 'xml-entity'),
      `"via" is "${via}", but step "${probe}" ${via === 'xml-entity' ? 'does not declare' : 'declares'} an external entity with the callback URL`,
    );
  },

  evaluateResponses({ via, probe, control }, { getResult }) {
    const { callback } = getResult(probe);
    assertProof(callback, `The callback listener received no request for step "${probe}"`);
    assertProof(!getResult(control).callback, `The callback listener also received a request for control "${control}"`);
    const highlights = { [probe]: null, [control]: null };
    if (via === 'xml-entity')
      return { highlights, evidence: 'The XML parser fetched an entity from the callback listener.' };
    const explanation = callback.internal
      ? 'The listener’s IP address is not public.'
      : 'The listener’s IP address is public, so review whether internal addresses are blocked.';
    return {
      highlights,
      evidence: `The server requested the callback listener URL that the input supplied. ${explanation}`,
      needsReview: !callback.internal,
    };
  },
});
