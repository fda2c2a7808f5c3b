import { z } from 'zod';
import { formatPlaceholder, NONCE } from '../../../contracts/proof.ts';
import { decodeRequestText } from '../../analysis/request-text.ts';
import { assertProof, defineAssertion } from '../assertion.ts';
import { XSS_HOOK_NAME } from '../page-script.ts';

/** The only JavaScript that an XSS payload executes. */
export const HOOK_CALL = `${XSS_HOOK_NAME}(${formatPlaceholder(NONCE)})`;

const SIDE_EFFECT_PATTERN = /\b(?:alert|confirm|prompt|fetch|import|eval)\s*[(`]|document\s*\.\s*cookie|XMLHttpRequest/;

/** A marker from an input ran as script in a real browser, in the application's own origin. */
export const scriptRanAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('script-ran'),
    via: z.enum(['reflected', 'stored', 'dom']),
    probe: z
      .string()
      .describe(`The step, with \`browser\`, in which ${HOOK_CALL} runs; if stored, an earlier one sends it`),
    control: z.string().describe('The same page without the marker: after the probe, or if stored before the write'),
  }),
  getFlawClass: ({ via }) => `${via}-xss`,
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ via, probe }) =>
    `${via === 'dom' ? `the page of "${probe}" calling ${XSS_HOOK_NAME}` : `the call to ${XSS_HOOK_NAME}, live as script, in the response to "${probe}"`}. No ordinary browser has that function, so its console says "${XSS_HOOK_NAME} is not defined".`,

  validateProof({ via, probe, control }, { steps, getStep, getRequestText }) {
    const payloadSteps = steps.filter(({ name }) => getRequestText(name).includes(formatPlaceholder(NONCE)));
    const [payloadStep] = payloadSteps;
    assertProof(
      payloadStep && payloadSteps.length === 1,
      `Exactly one step must send ${HOOK_CALL}, but ${payloadSteps.length} do: [${payloadSteps.map(({ name }) => name).join(', ')}]`,
    );
    assertProof(
      !SIDE_EFFECT_PATTERN.test(getRequestText(payloadStep.name)),
      `The payload of step "${payloadStep.name}" may call nothing but ${XSS_HOOK_NAME}`,
    );
    assertProof(getStep(probe).browser, `Step "${probe}" must set "browser", so that it is opened in the browser`);
    const [payloadIndex = 0, probeIndex = 0, controlIndex = 0] = [payloadStep, getStep(probe), getStep(control)].map(
      (orderedStep) => steps.indexOf(orderedStep),
    );
    if (via === 'stored')
      assertProof(
        controlIndex < payloadIndex && payloadIndex < probeIndex,
        `The order must be control "${control}", write "${payloadStep.name}", probe "${probe}", but their indexes are ${controlIndex}, ${payloadIndex}, ${probeIndex}`,
      );
    else
      assertProof(
        payloadIndex === probeIndex && probeIndex < controlIndex,
        `Step "${probe}" must send the payload (step "${payloadStep.name}" does), and control "${control}" must follow it`,
      );
  },

  evaluateResponses({ via, probe, control }, { getResult, nonce }) {
    const { step, response, rendering } = getResult(probe);
    assertProof(
      rendering?.hookCallOrigins.includes(new URL(step.url).origin),
      `The browser did not call ${XSS_HOOK_NAME} in the origin of step "${probe}"`,
    );
    assertProof(
      !getResult(control).response.text.includes(nonce),
      `The response to control "${control}" also contains the nonce`,
    );
    const isReflected = response.text.includes(nonce);
    assertProof(
      via !== 'reflected' || isReflected,
      `"via" is "reflected", but the response to step "${probe}" does not contain the nonce, so the vulnerability is DOM-based`,
    );
    // Another site can make a browser follow a link or post a form, but not choose its headers or post JSON.
    const contentType = step.headers.find(([name]) => name.toLowerCase() === 'content-type')?.[1] ?? '';
    const hasNonce = (part: Partial<typeof step>) =>
      decodeRequestText({ ...step, headers: [], ...part }).includes(nonce);
    const isFormPost = step.method === 'POST' && /form/.test(contentType) && hasNonce({ url: '' });
    const isDeliverable = via === 'stored' || isFormPost || (hasNonce({ body: '' }) && /GET|POST/.test(step.method));
    const descriptions = {
      reflected: 'was reflected in the page',
      stored: 'was stored',
      dom: 'was read by the page’s script',
    };
    return {
      evidence: `The marker ${descriptions[via]} and ran as script in Chromium.${isDeliverable ? '' : ' Another site cannot make a browser send this request, so review whether anything else can.'}`,
      highlights: {
        [probe]: isReflected
          ? (new RegExp(`${XSS_HOOK_NAME}.{1,6}${nonce}\\)?`).exec(response.text)?.[0] ?? nonce)
          : null,
        [control]: null,
      },
      needsReview: !isDeliverable,
    };
  },
});
