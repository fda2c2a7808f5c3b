import { z } from 'zod';
import { findStackFrame } from '../../analysis/stack-traces.ts';
import { assertProof, defineAssertion } from '../assertion.ts';

/** An error page contains a server-side stack trace. */
export const stackTraceAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('stack-trace'),
    probe: z.string().describe('The request that causes the error'),
    control: z.string().describe('A normal request to the same origin'),
  }),
  getFlawClass: () => 'error-disclosure',
  getControlStepNames: ({ control }) => [control],
  describeExpectedResult: ({ probe }) => `source files and line numbers in the response to "${probe}".`,

  validateProof({ probe, control }, { getStep }) {
    assertProof(
      probe !== control,
      `Step "${probe}" is both the probe and the control; the control must be a separate step`,
    );
    assertProof(
      new URL(getStep(probe).url).origin === new URL(getStep(control).url).origin,
      `Control "${control}" (${getStep(control).url}) must have the same origin as step "${probe}" (${getStep(probe).url})`,
    );
  },

  evaluateResponses({ probe, control }, { getResult, getStep, steps, getRequestText }) {
    const frame = findStackFrame(getResult(probe).response);
    assertProof(
      frame,
      `The response to step "${probe}" (status ${getResult(probe).response.status}) contains no stack frame`,
    );
    const file = /[\w-]+\.\w+(?!.*\.\w)/.exec(frame)?.[0] ?? frame;
    const line = /\d+(?!.*\d)/.exec(frame)?.[0] ?? '';
    const containsFrame = (text: string) =>
      text.includes(frame) || (!file.endsWith('.php') && text.includes(file) && text.includes(line));
    assertProof(
      !steps.some(({ name }) => containsFrame(getRequestText(name))),
      `Step "${steps.find(({ name }) => containsFrame(getRequestText(name)))?.name}" sends the stack frame itself`,
    );
    assertProof(
      findStackFrame(getResult(control).response) !== frame || getResult(control).response.status >= 400,
      `The successful response to control "${control}" (status ${getResult(control).response.status}) contains the same stack frame`,
    );
    return {
      evidence: `The response to ${getStep(probe).method} ${new URL(getStep(probe).url).pathname} showed the server's source files and line numbers.`,
      // The ellipsis makes the highlight display alone, because an error page may print secrets next to the frame.
      highlights: { [probe]: `${frame} …`, [control]: null },
    };
  },
});
