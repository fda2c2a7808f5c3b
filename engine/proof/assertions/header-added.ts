import { z } from 'zod';
import { formatPlaceholder, NONCE } from '../../../contracts/proof.ts';
import { assertProof, assertSameEndpoint, defineAssertion } from '../assertion.ts';

const MARKER_HEADER_NAME = 'x-assay-marker';
/** A header that no browser or proxy acts on. */
export const MARKER_HEADER = `${MARKER_HEADER_NAME}: ${formatPlaceholder(NONCE)}`;

/** CRLF injection: a line break in the input starts a new response header. */
export const headerAddedAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('header-added'),
    probe: z.string().describe(`The step whose URL or body contains a line break and then "${MARKER_HEADER}"`),
    control: z.string().describe('The same request with the baseline value'),
  }),
  getFlawClass: () => 'header-injection',
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ probe }) => `a header named ${MARKER_HEADER_NAME} in the response to "${probe}".`,

  validateProof({ probe, control }, plan) {
    assertSameEndpoint(plan, probe, control);
    assertProof(
      !plan.steps.some(({ headers }) => headers.some(([name]) => name.toLowerCase() === MARKER_HEADER_NAME)),
      `Step "${plan.steps.find(({ headers }) => headers.some(([name]) => name.toLowerCase() === MARKER_HEADER_NAME))?.name}" sends the header ${MARKER_HEADER_NAME} itself`,
    );
    assertProof(
      /[\r\n\u010a]/.test(plan.getRequestText(probe).split(MARKER_HEADER).at(-2)?.slice(-1) ?? ''),
      `Step "${probe}" must send "${MARKER_HEADER}" directly after a line break`,
    );
  },

  evaluateResponses({ probe, control }, { getResult, nonce }) {
    assertProof(
      getResult(probe).response.header(MARKER_HEADER_NAME)?.startsWith(nonce),
      `The response to step "${probe}" has no ${MARKER_HEADER_NAME} header that starts with the nonce`,
    );
    assertProof(
      !getResult(control).response.header(MARKER_HEADER_NAME)?.includes(nonce),
      `The response to control "${control}" also has the ${MARKER_HEADER_NAME} header`,
    );
    return {
      evidence: `A line break in the input added the header ${MARKER_HEADER_NAME} to the response.`,
      highlights: { [probe]: `${MARKER_HEADER_NAME}: ${nonce}`, [control]: null },
    };
  },
});
