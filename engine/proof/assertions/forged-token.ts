import { z } from 'zod';
import { isAccessGranted } from '../../analysis/access-control.ts';
import { isWriteRequest } from '../../analysis/request-text.ts';
import { diffResponses } from '../../analysis/response-diff.ts';
import { isBlockPage } from '../../analysis/waf.ts';
import { assertProof, defineAssertion } from '../assertion.ts';

/** A role's JWT is still accepted when its signature is invalid or absent. */
export const forgedTokenAssertion = defineAssertion({
  schema: z.object({
    kind: z.literal('forged-token'),
    genuine: z.string().describe('A request as a role whose session holds a JWT'),
    probe: z.string().describe('The same step with `token` set to "unsigned" or "wrong-signature"'),
    control: z.string().describe('The same step with `token` set to "removed"'),
  }),
  getFlawClass: () => 'unverified-token',
  getControlStepNames: ({ genuine }) => [genuine],
  describeExpectedResult: ({ genuine, probe, control }) =>
    `the same response to "${probe}" as to "${genuine}", and access denied in the response to "${control}".`,

  validateProof({ genuine, probe, control }, { getStep, getRequestText }) {
    const [genuineStep, forgedStep, controlStep] = [getStep(genuine), getStep(probe), getStep(control)];
    assertProof(
      genuineStep.role && forgedStep.role === genuineStep.role && controlStep.role === genuineStep.role,
      `Steps "${genuine}", "${probe}" and "${control}" must use the same role, but use ${genuineStep.role}, ${forgedStep.role} and ${controlStep.role}`,
    );
    assertProof(
      getRequestText(genuine) === getRequestText(probe) && getRequestText(genuine) === getRequestText(control),
      `Steps "${genuine}", "${probe}" and "${control}" must send the same request`,
    );
    assertProof(
      !genuineStep.token && forgedStep.token && forgedStep.token !== 'removed' && controlStep.token === 'removed',
      `"token" must be unset in step "${genuine}", "unsigned" or "wrong-signature" in step "${probe}", and "removed" in step "${control}"; found ${genuineStep.token}, ${forgedStep.token} and ${controlStep.token}`,
    );
    assertProof(
      !isWriteRequest(genuineStep),
      `Step "${genuine}" (${genuineStep.method} ${genuineStep.url}) must be read-only`,
    );
  },

  evaluateResponses({ genuine, probe, control }, execution) {
    const { getResult, getStep } = execution;
    assertProof(
      isAccessGranted(getResult(genuine).response, execution),
      `Step "${genuine}" was denied with the genuine token (status ${getResult(genuine).response.status})`,
    );
    const controlResponse = getResult(control).response;
    assertProof(
      !isAccessGranted(controlResponse, execution) && !isBlockPage(controlResponse),
      `Control "${control}" (status ${controlResponse.status}) was not denied by the application, so the token is not what grants access`,
    );
    assertProof(
      isAccessGranted(getResult(probe).response, execution),
      `Step "${probe}" was denied with the forged token (status ${getResult(probe).response.status})`,
    );
    const { leftOnly } = diffResponses([getResult(genuine)], [getResult(probe)]);
    const sharedWords = diffResponses([getResult(genuine), getResult(probe)], [getResult(control)]).leftOnly;
    assertProof(
      leftOnly.length <= sharedWords.length / 4,
      `The response to step "${probe}" lacks ${leftOnly.length} words of the response to step "${genuine}"`,
    );
    const forgery = getStep(probe).token === 'unsigned' ? 'the algorithm "none" and no signature' : 'a wrong signature';
    return {
      evidence: `The token of ${getStep(probe).role} was accepted with ${forgery}. Without the token the request was denied.`,
      highlights: { [genuine]: null, [probe]: null, [control]: null },
    };
  },
});
