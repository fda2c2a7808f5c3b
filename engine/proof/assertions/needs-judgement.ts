import { z } from 'zod';
import { isWriteRequest } from '../../analysis/request-text.ts';
import { isSuccessResponse } from '../../analysis/response-diff.ts';
import { isBlockPage } from '../../analysis/waf.ts';
import { assertProof, assertSameEndpoint, defineAssertion } from '../assertion.ts';

/** The metadata for findings of this kind. No built-in check proposes one, because each needs manual review. */
export const BUSINESS_RULE_METADATA = {
  id: 'business-rule',
  title: 'Possible business rule violation',
  cwe: 'CWE-840',
  cvss: { score: 4.3, vector: 'CVSS:3.1/AV:N/AC:L/PR:L/UI:N/S:U/C:N/I:L/A:N' },
  description:
    'A model reached a result that it considers a business rule violation. The result is reproducible; review whether it is a vulnerability.',
  remediation:
    'If the result is not intended, enforce the rule on the server at each step, from stored state and not from the order of requests.',
};

/** A sequence of requests reproducibly leads to a state. It proves the state, and not that the state is wrong. */
export const needsJudgementAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('needs-judgement'),
    claim: z.string().min(10).max(400).describe('Which rule this breaks, for the person who will review it'),
    control: z.string().describe('A step that shows the state before the rule is broken'),
    probe: z.string().describe('A later step, to the same endpoint as the same role, that shows the state afterwards'),
    shows: z
      .string()
      .min(4)
      .max(200)
      .describe('Text in the response to the probe that is not in the response to the control'),
  }),
  getFlawClass: () => BUSINESS_RULE_METADATA.id,
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ probe, control, shows }) =>
    `${JSON.stringify(shows)} in the response to "${probe}", and not in the response to "${control}".`,

  validateProof({ probe, control, shows }, plan) {
    assertSameEndpoint(plan, probe, control);
    const { steps, getStep, getRequestText } = plan;
    const stepsBetween = steps.slice(steps.indexOf(getStep(control)) + 1, steps.indexOf(getStep(probe)) + 1);
    assertProof(
      stepsBetween.some(isWriteRequest),
      `A write must follow control "${control}", no later than step "${probe}"; otherwise the proof only shows that two pages differ`,
    );
    assertProof(
      !steps.some(({ name }) => getRequestText(name).includes(shows)),
      `Step "${steps.find(({ name }) => getRequestText(name).includes(shows))?.name}" sends the expected text ${JSON.stringify(shows)} itself`,
    );
  },

  evaluateResponses({ claim, probe, control, shows }, { getResult, steps, getRequestText }) {
    const [controlResponse, probeResponse] = [getResult(control).response, getResult(probe).response];
    assertProof(
      controlResponse.status < 500 && !isBlockPage(controlResponse),
      `Control "${control}" got a server error or a WAF block page (status ${controlResponse.status})`,
    );
    assertProof(
      isSuccessResponse(probeResponse) && probeResponse.text.includes(shows),
      `The response to step "${probe}" (status ${probeResponse.status}) must be a 2xx that contains ${JSON.stringify(shows)}`,
    );
    assertProof(
      !controlResponse.text.includes(shows),
      `The response to control "${control}" also contains ${JSON.stringify(shows)}`,
    );
    assertProof(
      !steps.some(({ name }) => getRequestText(name).includes(shows)),
      `Step "${steps.find(({ name }) => getRequestText(name).includes(shows))?.name}" sends the expected text ${JSON.stringify(shows)} itself`,
    );
    return {
      evidence: `After these requests the response shows ${JSON.stringify(shows)}, which it did not before. The model's claim, which is unproven: ${claim}`,
      highlights: { [control]: null, [probe]: shows },
      needsReview: true,
    };
  },
});
