import { z } from 'zod';
import { findInOutput } from '../../analysis/output-encoding.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import { assertProof, assertSameEndpoint, assertStepOrder, defineAssertion } from '../assertion.ts';
import { QUERY_LANGUAGES } from '../query-languages.ts';

const MARKER_SOURCE = 'zq[a-z\\d]{6}';
const Marker = z.string().regex(new RegExp(`^${MARKER_SOURCE}$`));

/** Returns the part of an SQL syntax error in `text` that cites `marker`, by default any marker, as its position. */
export const findCitedMarker = (text: string, marker = MARKER_SOURCE) =>
  findInOutput(QUERY_LANGUAGES.sql.syntaxError, text) &&
  findInOutput(new RegExp(`\\b(?:near|token:)\\W{1,6}${marker}`, 'i'), text);

/**
 * Second-order SQL injection: a page's syntax error cites a marker that an earlier request stored after a quote. Unlike
 * `syntax-error`, it holds on a page that keeps failing for as long as the value is stored.
 */
export const storedSyntaxErrorAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('stored-syntax-error'),
    marker: Marker,
    controlMarker: Marker,
    control: z.string().describe('A write that stores `controlMarker` without a quote'),
    probe: z.string().describe('The same write with a quote, a space and `marker`'),
    read: z.string().describe('A later read that uses the stored value'),
  }),
  getFlawClass: () => 'sql-injection',
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ marker, read }) => `an SQL syntax error near ${marker} in the response to "${read}".`,

  validateProof({ marker, controlMarker, probe, control, read }, plan) {
    const { getRequestText, getStep, steps } = plan;
    assertSameEndpoint(plan, probe, control);
    assertStepOrder(plan, [control, probe, read]);
    assertProof(
      getRequestText(probe).includes(`' ${marker}`) && getRequestText(control).includes(controlMarker),
      `Step "${probe}" must send "' ${marker}", and control "${control}" must send ${controlMarker}`,
    );
    assertProof(
      !isWriteRequest(getStep(read)) && !getRequestText(read).includes(marker),
      `Step "${read}" must be read-only, and must not send ${marker}`,
    );
    const citingStep = steps.find(({ name }) => findInOutput(/\b(?:near|token:)\W+zq/i, getRequestText(name)));
    assertProof(!citingStep, `Step "${citingStep?.name}" sends the text of the error itself`);
  },

  evaluateResponses({ marker, controlMarker, control, read }, { getResult, isRetest }) {
    const { response } = getResult(read);
    // A query stops at the first invalid record, which another test may have stored since.
    const citation = findCitedMarker(response.text, isRetest ? undefined : marker);
    assertProof(
      citation,
      `The response to step "${read}" (status ${response.status}) contains no SQL syntax error near ${marker}`,
    );
    assertProof(
      !findCitedMarker(response.text, controlMarker),
      `The error of step "${read}" also cites ${controlMarker}, which control "${control}" stored without a quote`,
    );
    return {
      evidence: `The input was stored, and a later request failed with an SQL syntax error at the marker that followed its quote (${citation}). A marker that was stored without a quote was not cited.`,
      highlights: { [read]: citation, [control]: null },
    };
  },
});
